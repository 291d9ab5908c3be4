"""Progress of long work. Algorithms call `track`; only the command line draws it."""

from collections.abc import Callable, Iterable, Sized
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """The same items, counted on the display if there is one."""
    show = display.get()
    if show is None:
        return items
    return show(items, label, len(items) if total is None and isinstance(items, Sized) else total)
