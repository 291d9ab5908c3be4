"""Whether tuning helps: the gain of the last steps over what the baseline would have done."""

from dataclasses import dataclass

import numpy as np

from tropism.tuning.learning.protocol import Forecast, Samples

LEAST_STEPS = 20
DEVIATIONS = 1.96


@dataclass(frozen=True)
class Gain:
    """A share of the goal's value, 0.1 being ten per cent, within a 95% interval."""

    value: float
    low: float
    high: float
    steps: int

    def __str__(self) -> str:
        verdict = "helps" if self.low > 0 else "harms" if self.high < 0 else "no clear gain"
        return (
            f"{verdict}: {self.value:+.1%} over the baseline "
            f"({self.low:+.1%} to {self.high:+.1%}), in the last {self.steps} steps"
        )


def gain_of(samples: Samples, forecast: Forecast | None) -> Gain | None:
    """The model's estimate, or None while it is not yet known.

    The baseline is seldom played, so its errors are taken to be the same at every step: the
    interval does not narrow with their number.
    """
    measured = ~np.isnan(samples.metrics).all(axis=1)
    if forecast is None or measured.sum() < LEAST_STEPS:
        return None
    value, doubt = float(forecast.gain[measured].mean()), float(forecast.deviation[measured].mean())
    return Gain(value, value - DEVIATIONS * doubt, value + DEVIATIONS * doubt, int(measured.sum()))
