"""The worth index (Labreuche, 2004): the mean gain as some criteria rise together to 1."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.choquet import Capacity, Floats, check_listable, members, subset_sums
from tropism.core.errors import InputError


def worth(capacity: Capacity, profile: ArrayLike) -> Floats:
    """The worth of each of the 2**n coalitions, indexed by bit mask.

    Parameters
    ----------
    capacity
        A capacity on n criteria, 20 at most.
    profile
        Their present scores, from 0 to 1.

    Raises
    ------
    InputError
        If the profile does not suit the capacity, or there are too many coalitions to list.

    Examples
    --------
    >>> worth(Capacity([0, 0.5, 0.5, 1]), [0.0, 0.5]).tolist()
    [0.0, 0.25, 0.125, 0.375]
    """
    scores, size = np.asarray(profile, dtype=np.float64), len(capacity.names)
    if scores.shape != (size,) or not ((scores >= 0) & (scores <= 1)).all():
        raise InputError(f"expected a profile of {size} scores from 0 to 1")
    check_listable(size)
    terms, table = worth_terms(capacity, scores.tolist()), np.zeros(1 << size)
    table[list(terms)] = list(terms.values())
    return subset_sums(table)


def worth_terms(capacity: Capacity, profile: Sequence[float]) -> dict[int, float]:
    """The Möbius masses of worth: a coalition's worth is the sum of those within it.

    A mass gains only from its lowest criterion, until that meets the lowest one left behind.
    So each longer run of its criteria, from the lowest up, adds one term.
    """
    terms: dict[int, float] = defaultdict(float)
    for mask, mass in capacity.masses.items():
        rising = sorted(members(mask), key=profile.__getitem__)
        low, run, before = profile[rising[0]], 0, 0.0
        ceilings = [*(profile[i] for i in rising[1:]), 1.0]
        for criterion, ceiling in zip(rising, ceilings, strict=True):
            run |= 1 << criterion
            if room := ceiling - low:
                gain = room - room * room / (2 * (1 - low))
                terms[run] += mass * (gain - before)
                before = gain
    return {mask: term for mask, term in terms.items() if term}
