"""Trying a knob where it has never been.

Many settings do nothing up to a threshold, and a model takes a plateau to go on. And the least
move of an option or a coarse integer can be too uncertain ever to count as safe.
"""

import numpy as np

from tropism.tuning.knobs import Choice, Integer
from tropism.tuning.learning.fuzzy import judging, moves
from tropism.tuning.learning.fuzzy.bench import CURRENT, LEAST, MOST, SCORE, STICKINESS, VALUE
from tropism.tuning.learning.fuzzy.choice import ROWS, Chooser

UNSEEN = 0.04
"""The end of a range is scouted until a measurement lies this near to it."""
COST = 0.025
"""The share of the goal that scouting may be expected to lose, beyond half the noise."""
PLATEAU = 0.05
"""A smooth knob is scouted only while the search stays put, having gained less than this."""
STRIDES = np.array([1, 0.6, 0.35, 0.2])
COARSE = 0.15

Outing = tuple[int, list[float], bool]
"""A knob, positions to try in turn, and whether the last is the least move that it can make."""


def _outings(chooser: Chooser) -> list[Outing]:
    """Options never played, or else the ways beyond the numbers played."""
    bounds, (low, high) = chooser.bench.bounds, chooser.model.extent
    column = 1 + chooser.model.seeds[0].shape[1]
    options: list[Outing] = []
    numbers: list[Outing] = []
    for index, knob in enumerate(chooser.space.knobs.values()):
        least, most = bounds[LEAST, index], bounds[MOST, index]
        if isinstance(knob, Choice):
            reach = range(int(least), int(most) + 1)
            options += [(index, [float(at)], True) for at in reach if not high[column + at]]
            column += len(knob.options)
            continue
        for way, edge, end in ((-1, float(low[column]), least), (1, float(high[column]), most)):
            if way * (end - edge) > UNSEEN:
                positions = (edge + STRIDES * (end - edge)).tolist()
                step = knob.position(knob.at(edge) + way) if isinstance(knob, Integer) else edge
                if coarse := abs(step - edge) > COARSE:
                    positions = [at for at in positions if way * (at - step) > 0] + [step]
                numbers.append((index, positions, coarse))
        column += 1
    return options or numbers


def scout(chooser: Chooser, best: int, roll: int) -> int:
    """After a search, `best` with one knob moved to new ground, if that is safe and costs little.

    A knob's least move need only be expected to cost little.
    """
    bench, outings = chooser.bench, _outings(chooser)
    if not outings or bench.dials[STICKINESS] > COST * chooser.unit:
        return best
    knob, positions, least_move = outings[roll % len(outings)]
    if not least_move and (best > CURRENT or chooser.gain(best)[0] > PLATEAU):
        return best
    rows = range(ROWS - len(positions), ROWS)
    bench.settings[rows] = bench.settings[best]
    bench.settings[rows, knob] = positions
    moves.snap_all(bench, rows.start, ROWS)
    chooser.judge(rows.start, ROWS, rows.start)
    for row in rows:
        least = least_move and row == rows[-1]
        floor = -(judging.UNSAFE + judging.BREACH if least else judging.RISKY) / 2
        allowed = (2 if least else 1) * COST * chooser.unit + chooser.noise / 2
        loss = bench.marks[VALUE, best] - bench.marks[VALUE, row]
        if loss < allowed and bench.marks[SCORE, row] > floor:
            return row
    return best
