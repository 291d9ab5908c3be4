"""Channels matched by name, however an amplifier spells them."""

import re
from collections.abc import Sequence

from tropism.core.errors import InputError, unknown

_DECORATION = re.compile(r"^EEG[\s:_-]+|(?:-(?:REF|LE|AVG))?[.\s]*$", re.IGNORECASE)
_RENAMED = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # from the 10-20 to the 10-10 system


def bare(name: str) -> str:
    """A name without an amplifier's additions.

    >>> bare("EEG C3-Ref"), bare("Cz..")
    ('C3', 'Cz')
    """
    return _DECORATION.sub("", name.strip()) or name


def key(name: str) -> str:
    """What all spellings of one electrode share."""
    folded = bare(name).casefold()
    return _RENAMED.get(folded, folded)


def places(wanted: Sequence[str], held: Sequence[str], source: object) -> list[int]:
    """Where each wanted channel is among those that `source` holds."""
    spellings: dict[str, list[int]] = {}
    for place, name in enumerate(held):
        spellings.setdefault(key(name), []).append(place)
    found: list[int] = []
    for name in wanted:
        matches = spellings.get(key(name), [])
        matches = [place for place in matches if held[place] == name] or matches
        if not matches:
            raise InputError(f"{source}: {not_held('channel', name, list(map(bare, held)))}")
        if len(matches) > 1:
            rivals = " and ".join(f'"{held[place]}"' for place in matches)
            raise InputError(f'{source}: the channel "{name}" could be {rivals}; name one')
        if matches[0] in found:
            raise InputError(f'{source}: the channel "{name}" is asked for twice')
        found += matches
    return found


def not_held(kind: str, name: str, held: Sequence[str]) -> str:
    """As `unknown`, but with room for a whole cap."""
    return f"{unknown(kind, name, held).rpartition('; there are: ')[0]}; it holds: {listed(held)}"


def listed(names: Sequence[str], most: int = 300) -> str:
    """Names for a message."""
    return ", ".join(names[:most]) + ", …" * (len(names) > most) or "none"
