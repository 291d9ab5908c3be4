from .classifier import WeightedEnsemble as WeightedEnsemble
