"""A simulator of broadcast in mobile ad-hoc networks, and the goal-change experiment on it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
