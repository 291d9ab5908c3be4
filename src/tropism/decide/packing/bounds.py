"""Lower bounds that need no patterns."""

import math
from fractions import Fraction

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.highs import add_columns, new_model
from tropism.decide.packing.instance import MAX_PIECES, Floats, Instance

SAFETY = 1e-9
"""The share by which a bound in floating point is lowered: more than its sums can be off."""
MOST_STEPS = 40
STEP_WORK = 1_000_000


def rounded_up(instance: Instance, bound: float) -> int:
    """A bound in shares of the highest cost, as a whole number of cost units."""
    return math.ceil(Fraction(bound * (1 - SAFETY)) * (max(instance.costs) or 1))


def quick_bound(instance: Instance) -> int:
    """The best of the bounds on each resource alone, and of that on all volumes together."""
    # Rounded sizes are up to two units too large, and rounded capacities one too small.
    sizes = instance.sizes if instance.exact else np.maximum(instance.sizes - 2, 0)
    capacities = instance.capacities + (not instance.exact)
    steps = min(MOST_STEPS, STEP_WORK // sizes.size)
    volumes = instance.counts.astype(np.float64) @ sizes * (1 - instance.rebates).clip(0)
    bins, cost = 1.0, 0.0
    if min(capacities.shape) > 1:
        cost = _cheapest_fleet(instance, capacities, volumes)
    resources = zip(sizes.T, capacities.T, volumes, instance.rebates, strict=True)
    for column, rooms, volume, rebate in resources:
        if largest := int(rooms.max()):
            if not rebate:
                order = np.argsort(column)
                bins = max(bins, fewest_bins(column[order], instance.counts[order], largest, steps))
            if rebate or len(rooms) > 1:
                cost = max(cost, _cheapest_room(instance, rooms, volume))
    return max(math.ceil(bins * (1 - SAFETY)) * min(instance.costs), rounded_up(instance, cost))


def resource_prices(instance: Instance, capacities: Ints, volumes: Floats, stocks: Ints) -> Floats:
    """What one unit of each resource costs in the cheapest fractional set of bins for `volumes`.

    These are the duals of a linear programme with a row for each resource.
    """
    (types, resources), largest = capacities.shape, np.maximum(capacities.max(axis=0), 1)
    highs = new_model(volumes / largest, np.full(resources, np.inf))
    starts, rows = np.arange(types) * resources, np.tile(np.arange(resources), types)
    add_columns(highs, instance.prices, starts, rows, (capacities / largest).ravel())
    limits = np.where(instance.stocks == MAX_PIECES, np.inf, stocks)
    highs.changeColsBounds(types, np.arange(types, dtype=np.int32), np.zeros(types), limits)
    highs.run()
    solution = highs.getSolution()
    duals = np.array(solution.row_dual).clip(0) if solution.dual_valid else np.zeros(resources)
    return duals / largest if duals.any() else instance.scarcity


def _cheapest_fleet(instance: Instance, capacities: Ints, volumes: Floats) -> float:
    """The least cost of a fractional set of bins that holds the volume of every resource.

    It is Lagrange's bound, which holds at any prices, so it does not rest on HiGHS's tolerances.
    """
    prices = resource_prices(instance, capacities, volumes, instance.stocks)
    worths, unlimited = capacities @ prices * (1 + 1e-12) + 1e-300, instance.stocks == MAX_PIECES
    scale = (instance.prices / worths)[unlimited].min(initial=1.0)
    rents = (scale * worths - instance.prices).clip(0)[~unlimited]
    return max(float(scale * (volumes @ prices) - rents @ instance.stocks[~unlimited]), 0.0)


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
