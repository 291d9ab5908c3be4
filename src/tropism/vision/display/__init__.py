"""Display characterisation and luminance limiting, after Benkhaled, Marc and Lafon-Pham (2015)."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
