"""The default learner: fuzzy rules that predict every metric, so any goal is served at once."""

from tropism.tuning.learning.fuzzy.learner import FuzzyRules

__all__ = ["FuzzyRules"]
