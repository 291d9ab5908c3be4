"""Load-following control of a textbook pressurised-water plant. It describes no real plant."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
