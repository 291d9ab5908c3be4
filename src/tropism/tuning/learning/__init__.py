"""What is worth trying: the default learner, and the paper's own in `xcs`."""

from tropism.tuning.learning.bayesian import BayesianLearner
from tropism.tuning.learning.gp.options import Model
from tropism.tuning.learning.policy.options import Policy

__all__ = ["BayesianLearner", "Model", "Policy"]
