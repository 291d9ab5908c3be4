"""Goals that are both worth having and achievable, after Sow et al. (the CAP method)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
