"""The Kalman filter that finds iodine and xenon, and whatever the model leaves out."""

import numpy as np

from tropism.learn.control import DisturbanceObserver
from tropism.learn.reactor.lpv import RODS, START, STATES
from tropism.learn.reactor.plant import Array

MEASURED = STATES[:3]
_N = len(STATES)
# Standard deviations: of the readings, and in a step of the states and the three disturbances.
_SENSOR_NOISE = np.array([0.002, 0.05, 0.1])
_PROCESS_NOISE = np.array([1e-3, 0.03, 0.03, *[2e-5] * 4, 0.12, 0.12, 1e-4])
_READING = np.eye(len(MEASURED), _N)


class Estimator:
    """The model's states, and one integrating disturbance for each output.

    Two disturbances are reactivity in each node, counted in rod steps. The third is an offset of
    the power reading.
    """

    def __init__(self) -> None:
        self._observer = DisturbanceObserver(
            START[:_N], 2, [0], _SENSOR_NOISE, _PROCESS_NOISE, 10**0.5 * _PROCESS_NOISE
        )

    def update(self, readings: Array) -> None:
        """Take in power, temperature and axial offset; one that is NaN is passed over."""
        self._observer.update(readings, _READING @ self._observer.state, _READING)

    def situation(self, load: float, bottom: float, top: float, boron: float) -> Array:
        """(states, inputs, 1), with the disturbances added to the rods."""
        below, above = self._observer.input_disturbances.tolist()
        return np.concatenate([self._observer.state, (load, bottom + below, top + above, boron, 1)])

    def predict(self, matrix: Array, load: float, bottom: float, top: float, boron: float) -> None:
        """Step through one period of these inputs, under the model's `matrix` at this load."""
        following = matrix @ self.situation(load, bottom, top, boron)
        self._observer.predict(following, matrix[:, :_N], matrix[:, RODS : RODS + 2])
