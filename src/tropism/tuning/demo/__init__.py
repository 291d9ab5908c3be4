"""The demo: a real zstd stage, tuned on this machine's own bytes while the goal changes."""

from tropism.tuning.demo.experiment import Demo, run_demo

__all__ = ["Demo", "run_demo"]
