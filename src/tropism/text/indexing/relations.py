"""How a candidate heading stands to the same text's other candidates in the ontology."""

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.text.indexing.selection import MU, select
from tropism.text.ontology.hierarchy import Hierarchy, Lists, similarities

RELATIONS = (
    *("similar_voted", "similar_stated", "narrower_voted", "narrower_stated"),
    *("broader_voted", "broader_stated", "more_voted", "more_stated", "usi"),
)
SIMILAR, NARROWER, BROADER, MORE, USI = 0, 2, 4, 6, 8


@kernel
def relate(
    hierarchy: Hierarchy,
    candidates: Lists,
    strengths: NDArray[np.float64],
    nearest: NDArray[np.int32],
    subjects: Lists,
) -> NDArray[np.float32]:
    """`RELATIONS` for each candidate, from two `strengths`: how it is voted for, and stated.

    They are the strongest other candidate times its Lin, the strongest below and above, the
    number that are stronger, and whether USI keeps it, given the `nearest` rows of `subjects`.
    """
    related = np.zeros((len(candidates.items), USI + 1), np.float32)
    place = np.zeros(len(hierarchy.content), np.int32)  # among the text's candidates, plus one
    for text in range(len(nearest)):
        start = candidates.starts[text]
        headings = candidates.items[start : candidates.starts[text + 1]]
        lin = similarities(hierarchy, headings, headings, True)
        for own in range(len(headings)):
            place[headings[own]] = own + 1
        for own in range(len(headings)):
            row, heading = start + own, headings[own]
            for kind in range(2):
                similar, stronger = 0.0, 0
                for other in range(len(headings)):
                    strength = strengths[start + other, kind]
                    similar = max(similar, strength * lin[own, other] * (other != own))
                    stronger += strength > strengths[row, kind]
                related[row, SIMILAR + kind], related[row, MORE + kind] = similar, stronger
            starts, ancestors = hierarchy.ancestors
            for at in range(starts[heading] + 1, starts[heading + 1]):
                if place[ancestors[at]]:
                    above = start + place[ancestors[at]] - 1
                    for kind in range(2):
                        below, over = NARROWER + kind, BROADER + kind
                        related[above, below] = max(related[above, below], strengths[row, kind])
                        related[row, over] = max(related[row, over], strengths[above, kind])
        kept = select(lin, _places(nearest[text], subjects, place), MU)
        for own in range(len(headings)):
            related[start + own, USI] = kept[own]
            place[headings[own]] = 0
    return related


@kernel
def _places(documents: NDArray[np.int32], subjects: Lists, place: NDArray[np.int32]) -> Lists:
    """The subjects of the documents found, as places among the candidates."""
    starts, found = np.zeros(len(documents) + 1, np.int64), 0
    for document in documents:
        if document >= 0:
            size = subjects.starts[document + 1] - subjects.starts[document]
            starts[found + 1] = starts[found] + size
            found += 1
    items = np.zeros(starts[found], np.int32)
    for rank in range(found):
        offset = subjects.starts[documents[rank]] - starts[rank]
        for at in range(starts[rank], starts[rank + 1]):
            items[at] = place[subjects.items[offset + at]] - 1
    return Lists(starts[: found + 1], items)
