"""Student intervals, and the verdicts that they allow."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit

from tropism.design.interop.results import Effect, Estimate, Verdict
from tropism.design.interop.simulator import Floats

RISK = 0.05
"""That an interval misses, or that any of a family of intervals does."""


def _half_width(deviation: float, count: int, risk: float) -> float:
    return float(stdtrit(count - 1, 1 - risk / 2)) * deviation / math.sqrt(count)


def estimate(values: Floats, risk: float = RISK) -> Estimate:
    """The mean of the values that are not NaN, with an interval at level 1 − `risk`."""
    defined = values[~np.isnan(values)]
    if len(defined) < 2:
        return {"mean": None, "low": None, "high": None}
    mean, half = float(defined.mean()), _half_width(float(defined.std(ddof=1)), len(defined), risk)
    return {"mean": mean, "low": mean - half, "high": mean + half}


def effect(differences: Floats, risk: float, margin: float) -> Effect:
    """The estimate of paired differences, with its verdict."""
    found = estimate(differences, risk)
    low, high = found["low"], found["high"]
    verdict: Verdict = "undetermined"
    if low is not None and high is not None:
        if -margin <= low and high <= margin:
            verdict = "stable"
        elif low > 0 or high < 0:
            verdict = "increase" if low > 0 else "decrease"
    return {**found, "verdict": verdict}


def needed(differences: Floats, risk: float, margin: float) -> int | None:
    """The replications that would give a verdict, if mean and spread stayed as they are."""
    defined = differences[~np.isnan(differences)]
    if len(defined) < 2:
        return None
    size, deviation = abs(float(defined.mean())), float(defined.std(ddof=1))
    room = max(size, margin - size)
    if room < 1e-6 * deviation:
        return None
    count = max(len(defined) + 1, int((ndtri(1 - risk / 2) * deviation / room) ** 2))
    while _half_width(deviation, count, risk) > room:
        count += 1 + count // 1000
    return math.ceil(count * len(differences) / len(defined))
