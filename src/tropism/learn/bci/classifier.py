"""Online transfer between people as a scikit-learn estimator."""

from tropism.core.errors import needs_extra
from tropism.learn.bci.decoder import Decoder

with needs_extra("bci"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.exceptions import NotFittedError


class TransferClassifier(Decoder, ClassifierMixin, BaseEstimator):
    """Classify a new user's EEG after a few trials, helped by earlier people, and learn in use.

    After Dalhoumi, Dray and Montmain (2015). Trials are covariance matrices, in any unit for each
    person, with the same channels in the same order. They may be singular.

    Parameters
    ----------
    sources
        Each earlier person's covariances [trials, channels, channels] and labels. Their members
        are trained at the first `fit`, and serve every later one. None are needed.
    errp
        The share of wrong answers on which the detector of error potentials fires, and the share
        of right ones on which it is silent.
    random_state
        Has no effect, because neither method draws on chance.
    method
        "recentred" recentres each person and keeps the user's own model as a member. "paper" is
        the plain ensemble of the sources' CSP models.

    Attributes
    ----------
    classes_
        The calibration's classes, sorted.
    weights_
        Shares that sum to 1: each source's, then by default the pooled and the own member's.

    Examples
    --------
    >>> import numpy as np
    >>> trials, labels = np.array([np.diag([3.0, 1]), np.diag([1.0, 3])]), ["left", "right"]
    >>> model = TransferClassifier([(trials, labels)]).fit(trials * 1e-12, labels)
    >>> model.step(np.diag([1e-12, 2e-12]))
    'right'
    >>> model.feedback(error=False)
    """

    _unfitted = NotFittedError
