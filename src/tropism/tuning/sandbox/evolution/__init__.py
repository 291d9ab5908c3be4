"""The Layer 2 searches of Becker, Hähner and Tomforde (2012), for `Tuner(search=...)`."""

from tropism.tuning.sandbox.evolution.sms_emoa import SmsEmoa
from tropism.tuning.sandbox.evolution.strategies import (
    CumulativeSearch,
    EvolutionStrategy,
    SelectiveSearch,
)

__all__ = ["CumulativeSearch", "EvolutionStrategy", "SelectiveSearch", "SmsEmoa"]
