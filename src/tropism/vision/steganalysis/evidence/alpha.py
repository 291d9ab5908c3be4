"""Bits in an alpha channel that only pretends to be opaque."""

import numpy as np

from tropism.vision.images.stored import StoredPage
from tropism.vision.steganalysis.evidence.record import Evidence

INVISIBLE = 3
"""Alpha within this many codes of opaque looks opaque."""

FEWEST_SPECKS = 24
"""Pixels that differ from both the one before and the one above. A box or a line has only one."""

MOST_SOFT = 0.5
"""A real soft edge has more half-clear pixels than this for each speck that rounding leaves."""


def bits_in_alpha(page: StoredPage) -> list[Evidence]:
    """Find nearly opaque alpha that varies at random, with no regard to the picture's edges."""
    if page.alpha is None:
        return []
    alpha = np.pad(page.alpha, ((1, 0), (1, 0)), constant_values=255)
    opaque = alpha >= 255 - INVISIBLE
    here, above, before = np.s_[1:, 1:], np.s_[:-1, 1:], np.s_[1:, :-1]
    specks = (alpha[here] != alpha[above]) & (alpha[here] != alpha[before])
    specks &= opaque[here] & opaque[above] & opaque[before]
    count = np.count_nonzero(specks)
    if count < FEWEST_SPECKS or np.count_nonzero(~opaque & (alpha > INVISIBLE)) > MOST_SOFT * count:
        return []
    marked = opaque[here] & (alpha[here] < 255)
    rows = np.flatnonzero(marked.any(axis=1))
    span = np.s_[rows[0] : rows[-1] + 1]
    green = np.atleast_3d(page.pixels)[span].mean(axis=2, dtype=np.float32)
    edges = abs(np.diff(green, axis=1, prepend=green[:, :1]))
    if edges[marked[span]].mean() > 2 * edges.mean() + 1:
        return []  # blending has left its rounding along the outlines of text
    least = int(page.alpha[marked].min())
    values = "254 or 255" if least == 254 else f"{least} to 255"
    text = f"alpha is {values} at random in rows {rows[0]} to {rows[-1]}"
    bits = 2 * np.count_nonzero(page.alpha[marked] % 2 == 0) * (255 - least).bit_length()
    return [Evidence("alpha", text, int(bits) // 8)]
