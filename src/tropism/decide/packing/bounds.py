"""Lower bounds that need no linear programme."""

import math
from fractions import Fraction

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.instance import Instance

SAFETY = 1e-9
"""The share by which a bound in floating point is lowered: more than its sums can be off."""
MOST_STEPS = 40
STEP_WORK = 1_000_000


def rounded_up(instance: Instance, bound: float) -> int:
    """A bound in shares of the highest cost, as a whole number of cost units."""
    return math.ceil(Fraction(bound * (1 - SAFETY)) * (max(instance.costs) or 1))


def quick_bound(instance: Instance) -> int:
    """The best of the bounds on each resource alone."""
    # Rounded sizes are up to two units too large, and rounded capacities one too small.
    sizes = instance.sizes if instance.exact else np.maximum(instance.sizes - 2, 0)
    capacities = instance.capacities + (not instance.exact)
    steps = min(MOST_STEPS, STEP_WORK // sizes.size)
    bins, cost = 1.0, 0.0
    for column, rooms, rebate in zip(sizes.T, capacities.T, instance.rebates, strict=True):
        if largest := int(rooms.max()):
            if not rebate:
                order = np.argsort(column)
                bins = max(bins, fewest_bins(column[order], instance.counts[order], largest, steps))
            if rebate or len(rooms) > 1:
                volume = float(instance.counts.astype(np.float64) @ column) * max(0, 1 - rebate)
                cost = max(cost, _cheapest_room(instance, rooms, volume))
    return max(math.ceil(bins * (1 - SAFETY)) * min(instance.costs), rounded_up(instance, cost))


def _cheapest_room(instance: Instance, rooms: Ints, volume: float) -> float:
    """The least that `volume` costs if parts of bins can be bought."""
    useful = np.flatnonzero(rooms)
    order = useful[np.argsort(instance.prices[useful] / rooms[useful])]
    stocks = np.append(0.0, instance.stocks[order])
    room = (stocks * np.append(0, rooms[order])).cumsum()
    cost = (stocks * np.append(0, instance.prices[order])).cumsum()
    return float(np.interp(volume * (1 - SAFETY), room, cost))


@kernel
def fewest_bins(sizes: Ints, counts: Ints, capacity: int, steps: int) -> float:
    """A bound, not yet rounded up, for one resource with `sizes` rising.

    It is the best of Martello and Toth's L2, at every threshold, and of the dual feasible
    function of Carlier, Clautiaux and Moukrim (2007), at up to twice `steps` step lengths.
    """
    small, volume = 0, 0.0
    for i in range(len(sizes)):
        small += 2 * sizes[i] <= capacity
        volume += counts[i] * (sizes[i] / capacity)
    best, large = volume, len(sizes) - 1
    for i in range(small + 1):
        while large >= small and (i == small or sizes[large] + sizes[i] > capacity):
            volume += counts[large] * ((capacity - sizes[large]) / capacity)
            large -= 1
        best = max(best, volume)
        if i < small:
            volume -= counts[i] * (sizes[i] / capacity)
    for trial in range(2 * steps if small else 0):
        step = (
            sizes[trial * small // steps] if trial < steps else capacity // (trial - steps + 3) + 1
        )
        if step and 2 * step <= capacity:
            whole, total = capacity // step, 0.0
            for i in range(len(sizes)):
                if 2 * sizes[i] == capacity:
                    total += counts[i] * (whole / 2)
                elif i < small:
                    total += counts[i] * float(sizes[i] // step)
                else:
                    total += counts[i] * float(whole - (capacity - sizes[i]) // step)
            best = max(best, total / whole)
    return best
