"""Which column of a table feeds which input. A named column never goes under another input."""

import re
import warnings
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cache

from tropism.core.errors import InputError, InputWarning
from tropism.core.tables import column_key, split_unit

LIKENESS = 0.7
SERIAL = re.compile(r"id|index|idx|row|rownames?|no\.?|nr\.?|#|column1|unnamed:0")
"""The keys of headers over row numbers."""
_PLACEHOLDER = re.compile(r"([a-z]|in|input|var|variable|col|column|feature|field)?\d*")

Suits = Callable[[str, int], bool]
"""Says whether the values of the column of this name are usual for the input at this place."""


def storable(name: str) -> str:
    """A name without the marks that end a name or a line for some reader of `.fis` files."""
    return re.sub(r"""['"=%#\x00-\x1f]""", "_", name)


def match_columns(
    wanted: Sequence[str], outputs: Sequence[str], header: Sequence[str], source: str, suits: Suits
) -> list[str]:
    """The name in `header` for each of the `wanted` ones.

    If none of them is there, the first columns are taken in order with a warning, unless their
    names or their values leave that order in doubt.
    """
    found = [_named(name, header, source) for name in wanted]
    if all(found) and len(set(found)) == len(found):
        return [name for name in found if name]
    first = list(header[: len(wanted)])
    if any(re.fullmatch(r"[-+]?[\d.,]+", name) for name in first) and first != _numbered(first):
        raise InputError(f"{source}: starts with numbers; add the header {','.join(wanted)}")
    misplaced = any(
        _likeness(name, other) > max(_likeness(name, own), LIKENESS)
        for name, own in zip(first, wanted, strict=False)
        for other in [*wanted, *outputs]
    )
    short = len(first) < len(wanted)
    if any(found) or misplaced or short or not _plainly_in_order(wanted, header, cache(suits)):
        lacking = [name for name, column in zip(wanted, found, strict=True) if not column]
        raise InputError(
            f'{source}: has no column "{(lacking or wanted)[0]}" (there are: {", ".join(header)}). '
            f"Rename it, or give --inputs with the columns for: {', '.join(wanted)}"
        )
    pairs = ", ".join(f'"{a}" as "{b}"' for a, b in zip(first, wanted, strict=True))
    warnings.warn(f"{source}: columns taken in order: {pairs}", InputWarning, stacklevel=3)
    return first


def _plainly_in_order(wanted: Sequence[str], header: Sequence[str], suits: Suits) -> bool:
    """Whether the first columns can only be the inputs in their order.

    Placeholders such as `x1` say nothing but their place, so they stay in order unless their
    values suit another better. Real names must have values that suit this order and no other.
    """
    first = header[: len(wanted)]
    if SERIAL.fullmatch(column_key(first[0])) or any(map(_differ_in_unit, first, wanted)):
        return False
    unnamed = any(
        all(_PLACEHOLDER.fullmatch(column_key(name)) for name in names) for names in (first, wanted)
    )
    for at, (name, own) in enumerate(zip(first, wanted, strict=True)):
        if _likeness(name, own) > LIKENESS:
            continue
        usual = suits(name, at)
        if usual and unnamed:
            continue
        rivalled = any(
            suits(other, at) and (place >= len(wanted) or suits(name, place))
            for place, other in enumerate(header)
            if place != at
        )
        if rivalled or not (usual or unnamed or len(header) == 1):
            return False
    return True


def _numbered(names: Sequence[str]) -> list[str]:
    """The header of a data frame whose columns have no names."""
    return [str(number) for number in range(len(names))]


def _bracketed(name: str) -> tuple[str, str]:
    """The keys of a header's quantity and of any unit in brackets."""
    quantity, unit = split_unit(name) if name.endswith((")", "]")) else (name, "")
    return column_key(storable(quantity)), column_key(storable(unit))


def _differ_in_unit(one: str, other: str) -> bool:
    units = {_bracketed(one)[1], _bracketed(other)[1]}
    return len(units) == 2 and "" not in units


def _named(name: str, header: Sequence[str], source: str) -> str | None:
    """The column of this name, in any letter case. Either may have a unit in brackets."""
    if name in header and f"{name}_" not in header:
        return name
    key = column_key(storable(name))
    found = [each for each in header if column_key(storable(each)) == key] or [
        each
        for each in header
        if _bracketed(each)[0] == _bracketed(name)[0] and not _differ_in_unit(each, name)
    ]
    if len(found) > 1:
        raise InputError(f'{source}: several columns are called "{name}"; rename one')
    return found[0] if found else None


def _likeness(one: str, other: str) -> float:
    """From 0 to 1. A name that holds the other, as "load_pct" holds "load", is very like it."""
    shorter, longer = sorted((column_key(one), column_key(other)), key=len)
    within = len(shorter) > 2 and shorter in longer
    return max(SequenceMatcher(None, shorter, longer).ratio(), 0.9 * within)
