"""ANFIS: first-order Sugeno fuzzy systems that learn from data, and MATLAB's `.fis` files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
