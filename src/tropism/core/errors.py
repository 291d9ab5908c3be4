"""The errors that users meet. Each is one line with place, cause and mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from tropism.core.redaction import masked

MOST_NAMES_LISTED = 20


class TropismError(Exception):
    """Base of our errors; `status` is the command line's exit status."""

    status = 1

    def __init__(self, *parts: object) -> None:
        super().__init__(*(masked(part) if isinstance(part, str) else part for part in parts))


class InputError(TropismError, ValueError):
    """Bad input or usage. Nothing was changed."""

    status = 2


class UnknownIdError(InputError):
    """An id that was never given out, or has been forgotten."""


class UnavailableError(TropismError, OSError):
    """A server or disk failed. The call can be tried again."""

    status = 3


class MissingExtraError(TropismError, ImportError):
    """An optional dependency is not installed."""

    status = 3


class Interrupted(KeyboardInterrupt):
    """Stops a program like any Ctrl-C; whoever catches it finds the answer so far in `best`."""

    def __init__(self, best: Any) -> None:
        super().__init__()
        self.best = best


class InputWarning(UserWarning):
    """Part of the input was left out or is doubtful, and the work went on."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into one line with the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{error.name} is not installed; run: pip install 'tropism[{extra}]'"
        ) from error


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that `name` is not among `known`, with the nearest one and what there is.

    >>> unknown("metric", "latncy", ["latency", "cost"])
    'unknown metric "latncy" (did you mean "latency"?); there are: latency, cost'
    """
    names = [str(each) for each in known]
    folded = {each.casefold(): each for each in names}
    close = get_close_matches(str(name).casefold(), folded, n=1)
    hint = f' (did you mean "{folded[close[0]]}"?)' if close else ""
    listed = ", ".join(names[:MOST_NAMES_LISTED]) + (", …" * (len(names) > MOST_NAMES_LISTED))
    return f'unknown {kind} "{name}"{hint}; there are: {listed or "none"}'
