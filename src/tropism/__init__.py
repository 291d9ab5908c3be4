"""Keeps a running system tuned to its situation and to a goal that can change at any time."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
