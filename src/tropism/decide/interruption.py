"""Ctrl-C that carries the best answer so far."""

from typing import Any


class Interrupted(KeyboardInterrupt):
    """Stops a program like any Ctrl-C; a caller that catches it finds the answer in `best`."""

    def __init__(self, best: Any) -> None:
        super().__init__()
        self.best = best
