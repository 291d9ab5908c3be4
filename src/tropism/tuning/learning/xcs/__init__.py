"""The modified XCS of Becker, Hähner and Tomforde (2012), for `Tuner(learner=...)`."""

from tropism.tuning.learning.xcs.approaches import Cumulative, MultiDimensional, Selective
from tropism.tuning.learning.xcs.learner import XCS

__all__ = ["XCS", "Cumulative", "MultiDimensional", "Selective"]
