"""Finding runs of UTF-8 text in a stream of bits, at any alignment."""

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Bytes = NDArray[np.uint8]

SHORTEST = 40
"""Random bytes are text for this long about once in 10¹⁴ places."""

SHORTEST_AT_START = 20
"""The same at the very start of a stream, where there is only one place."""

FEWEST_SYMBOLS = 10
"""The bits of a smooth ramp repeat, and can spell a few characters over and over."""

_PROBE_STEP = 16


@kernel(inline="always")
def _byte(packed: Bytes, at: int, shift: int, spelling: Bytes) -> int:
    word = np.int64(packed[at]) << 8 | np.int64(packed[at + 1])
    return int(spelling[word >> (8 - shift) & 255])


@kernel
def _text_end(packed: Bytes, at: int, shift: int, spelling: Bytes) -> int:
    """Where the printable UTF-8 that begins at a byte ends."""
    last = len(packed) - 1
    while at < last:
        first = _byte(packed, at, shift, spelling)
        if 32 <= first < 127 or first in (9, 10, 13):
            at += 1
            continue
        size = 2 if 0xC2 <= first < 0xE0 else 3 if 0xE0 <= first < 0xF0 else 4 * (first == 0xF0)
        if size == 0 or at + size > last:
            return at
        for follower in range(at + 1, at + size):
            if _byte(packed, follower, shift, spelling) >> 6 != 2:
                return at
        at += size
    return at


@kernel
def text_runs(packed: Bytes, shift: int, spelling: Bytes, most: int) -> list[tuple[int, int]]:
    """The starts and ends, in bytes, of up to `most` runs of varied text.

    The stream is read `shift` bits late, and each byte through the table `spelling`. Only every
    sixteenth place is probed, since a run that is long enough must pass one.
    """
    runs = [(0, 0)][:0]
    seen = np.zeros(256, np.bool_)
    probe = done = 0
    while probe + 4 < len(packed) and len(runs) < most:
        at = probe
        while at < probe + 3 and _byte(packed, at, shift, spelling) >> 6 == 2:
            at += 1  # the middle of a character
        end = _text_end(packed, at, shift, spelling)
        if end - probe >= _PROBE_STEP:
            start = max(done, probe - 2 * _PROBE_STEP)
            while _text_end(packed, start, shift, spelling) < end:
                start += 1
            seen[:] = False
            for place in range(start, end):
                seen[_byte(packed, place, shift, spelling)] = True
            long_enough = end - start >= (SHORTEST if start or shift else SHORTEST_AT_START)
            if long_enough and seen.sum() >= FEWEST_SYMBOLS:
                runs.append((start, end))
            done = end
        probe = max(probe + _PROBE_STEP, done)
    return runs
