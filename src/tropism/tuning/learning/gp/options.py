"""The numbers that steer the model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    """Priors and sizes of the Gaussian processes. Variances are of targets, which are shares.

    They were chosen on other seeds than are reported. `benchmarks/tuning/ablation.py` varies them.
    """

    hamming_weight: float = 0.15
    """The prior median weight of a knob's having another value."""
    level_weight: float = 0.3
    """The same for the distance between two values of an ordered knob with few of them."""
    number_weight: float = 3.0
    """The same for a knob with many values, which has no Hamming term."""
    few_knobs: float = 8.0
    """With more knobs than this, each of those weights shrinks in proportion."""
    few_values: int = 8
    """An ordered knob with up to so many values has a Hamming term."""
    input_weight: float = 1.0
    """The prior median weight of an input, and of a change of the system."""
    time_weight: float = 0.0001
    """The prior median weight of a hundred steps, in what the knobs do."""
    prior_deviation: float = 1.2
    """The scale of the prior on the logarithm of each weight."""
    shear_deviation: float = 0.2
    """The prior deviation of how far a knob's best position slides over an input's range."""
    signal_variance: float = 0.15
    """The prior median variance of what the knobs do."""
    noise_variance: float = 0.0004
    """The prior median variance of one measurement."""
    drift_variance: float = 0.00003
    """The prior median variance of what time does, whatever the setting."""
    softening: float = 0.3
    """A loss larger than this counts by its logarithm, so that one cliff does not hide all else."""
    outlier_deviations: float = 3.5
    """A single measurement further than this from what the others predict may be an outlier."""
    change_threshold: float = 12.0
    """The system has changed when the CUSUM of the errors on familiar ground passes this."""
    inducing_points: int = 256
    """Up to so many distinct points the process is exact, and beyond them sparse."""
    fitted_points: int = 240
    """The hyperparameters are fitted on at most so many points."""
    refit_growth: float = 0.25
    """They are fitted again whenever the data have grown by this share."""
