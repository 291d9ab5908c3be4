"""Layer 0: tuner files, adapters for real systems, and the loop that drives one."""

from tropism.tuning.systems.protocol import NoReadingError, RefusedError, System

__all__ = ["NoReadingError", "RefusedError", "System"]
