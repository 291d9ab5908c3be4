"""Whether tuning helps: controls on the baseline at random times, and the gain that they show."""

from tropism.tuning.proof.controls import ControlSchedule
from tropism.tuning.proof.gain import Gain, MetricGain

__all__ = ["ControlSchedule", "Gain", "MetricGain"]
