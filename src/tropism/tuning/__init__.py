"""The tuner, with one folder for each layer of the Organic Computing architecture."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
