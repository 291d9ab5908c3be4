"""The paper's plain ensemble: fixed CSP members, of which only the weights adapt."""

from collections.abc import Sequence

import numpy as np

from tropism.learn.bci.csp import Csp, fit_csp
from tropism.learn.bci.trials import Trials
from tropism.learn.ensemble.scores import Floats, Scores


def train_plain_members(sources: Sequence[Trials], classes: int) -> list[Csp]:
    """One member for each source, in the unit of its own usual power."""
    return [
        fit_csp(Trials(matrices / _unit(matrices), codes), classes) for matrices, codes in sources
    ]


def _unit(covariances: Floats) -> float:
    return float(np.median(np.einsum("nii->n", covariances))) or 1.0


class PlainEnsemble:
    """One user's session. A trial without feedback is scored against the ensemble's own answer."""

    def __init__(self, members: list[Csp], calibration: Trials) -> None:
        self.members, self.unit = members, _unit(calibration.covariances)
        self.certain = np.eye(len(members[0].offsets))
        self.scores = Scores(len(members), len(self.certain))
        self.scores.add(self._ask(calibration.covariances), self.certain[calibration.codes])
        self.unscored = False

    def step(self, covariance: Floats) -> int:
        """Classify one trial."""
        if self.unscored:
            self.learn(self.certain[self.chances.argmax()], 1.0)
        self.answers, self.unscored = self._ask(covariance[None]), True
        self.chances: Floats = self.weights() @ self.answers[:, 0]
        return int(self.chances.argmax())

    def belief(self) -> list[float]:
        """The chance of each class at the last step."""
        return list(self.chances)

    def learn(self, chances: Floats, trust: float) -> None:
        """Take the chance that each class was the true one. The paper trusts all trials alike."""
        self.scores.add(self.answers, chances[None])
        self.unscored = False

    def probabilities(self, covariances: Floats) -> Floats:
        """The chances [trials, classes], without adapting."""
        return np.tensordot(self.weights(), self._ask(covariances), 1)

    def weights(self) -> Floats:
        """Each source's share."""
        return self.scores.weights()

    def _ask(self, covariances: Floats) -> Floats:
        scaled = covariances / self.unit
        return np.array([member.probabilities(scaled) for member in self.members])
