"""The orders in which tools without a key visit the pixels."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int64]

HEAD = 8192
"""How many pixels of a sparse order are read. That finds a message and its length."""

# fmt: off
_LFSR_TAPS = {
    10: (3,), 11: (2,), 12: (6, 4, 1), 13: (4, 3, 1), 14: (8, 6, 1), 15: (1,), 16: (12, 3, 1),
    17: (3,), 18: (7,), 19: (5, 2, 1), 20: (3,), 21: (2,), 22: (1,), 23: (5,), 24: (7, 2, 1),
    25: (3,), 26: (6, 2, 1), 27: (5, 2, 1),
}
"""The lower terms of the primitive polynomial of each degree, as Stegano chooses them."""
# fmt: on


def sparse_orders(pixels: int) -> dict[str, Places]:
    """The first places of each order, counted along the rows, in a picture of so many pixels."""
    orders = dict(_sequences())
    if (degree := pixels.bit_length() - 1) in _LFSR_TAPS:
        orders["in the order of a shift register"] = _shift_register(degree)
    return {name: places[places < pixels] for name, places in orders.items()}


@cache
def _sequences() -> dict[str, Places]:
    numbers = np.arange(12 * HEAD)
    composite = np.zeros(len(numbers), bool)
    for factor in range(2, int(len(numbers) ** 0.5) + 1):
        composite[factor * factor :: factor] = True
    return {
        "at prime places": numbers[~composite][2:][:HEAD],
        "at composite places": numbers[composite][:HEAD],
        "at triangular places": numbers[:HEAD].cumsum(),
        "at even places": numbers[: 2 * HEAD : 2],
        "at odd places": numbers[1 : 2 * HEAD : 2],
    }


@cache
def _shift_register(degree: int) -> Places:
    taps = sum(1 << (power - 1) for power in (degree, *_LFSR_TAPS[degree]))
    states = [1]
    for _ in range(HEAD):
        feedback = (states[-1] & taps).bit_count() % 2
        states.append((states[-1] << 1 | feedback) % 2**degree)
    return np.array(states[1:])
