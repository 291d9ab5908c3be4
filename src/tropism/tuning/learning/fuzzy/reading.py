"""What a model believes, asked without exploring: the best setting, forecasts and rules."""

import numpy as np

from tropism.tuning.learning.fuzzy import summary
from tropism.tuning.learning.fuzzy.bench import BASELINE, CURRENT
from tropism.tuning.learning.fuzzy.choice import Chooser, Effort, Temper
from tropism.tuning.learning.fuzzy.scales import filled
from tropism.tuning.learning.protocol import Forecast, Rule, Terms
from tropism.tuning.space import Array

SOBER = Temper(boldness=-0.4, caution=0.8)
THOROUGH = Effort(seeds=96, rounds=8)
SITUATIONS, SETTINGS = 72, 24
"""Rules are drawn from so many situations, and from the best settings of so many of them."""


def best_row(chooser: Chooser, situation: Array, terms: Terms, clock: float) -> int:
    """Search for the setting believed best."""
    chooser.begin(situation, terms, clock, SOBER)
    return BASELINE if chooser.is_strange() else chooser.search(THOROUGH, 0)


def forecast(
    chooser: Chooser, situations: Array, settings: Array, terms: Terms, clock: float
) -> Forecast:
    """What to expect of each pair of rows."""
    expected, gains = np.empty((len(settings), len(chooser.expected))), np.empty((len(settings), 2))
    for row, (situation, setting) in enumerate(zip(situations, settings, strict=True)):
        chooser.begin(situation, terms.at(setting), clock, SOBER)
        expected[row], gains[row] = chooser.metrics(CURRENT), chooser.gain(CURRENT)
    return Forecast(expected, gains[:, 0], gains[:, 1])


def rules(chooser: Chooser, seen: Array, terms: Terms, clock: float) -> list[Rule]:
    """Rules that cover the situations `seen`."""
    space, seen = chooser.space, np.nan_to_num(filled(seen))
    sample = seen[np.random.default_rng(0).permutation(len(seen))[:SITUATIONS]]
    settings = np.array(
        [
            chooser.bench.settings[best_row(chooser, situation, terms, clock)].copy()
            for situation in np.unique(sample[:SETTINGS], axis=0)
        ]
    )
    scores = np.empty((len(sample), len(settings)))
    for row, situation in enumerate(sample):
        chooser.begin(situation, terms, clock, SOBER)
        scores[row] = chooser.scores(settings) / chooser.unit
    found = []
    for box, column in summary.leaves(sample, scores):
        inside = sample[summary.within(box, sample)]
        played = np.tile(settings[column], (len(inside), 1))
        expected = np.median(forecast(chooser, inside, played, terms, clock).expected, axis=0)
        found.append(
            Rule(
                summary.described(box, space, seen),
                space.setting(settings[column]),
                dict(zip(space.metrics, expected.tolist(), strict=True)),
                int(summary.within(box, seen).sum()),
            )
        )
    return found
