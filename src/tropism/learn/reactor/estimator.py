"""The Kalman filter that finds iodine and xenon, and whatever the model leaves out."""

import numpy as np

from tropism.learn.identification import KalmanFilter
from tropism.learn.reactor.lpv import RODS, START, STATES
from tropism.learn.reactor.plant import Array

MEASURED = STATES[:3]
_N = len(STATES)
# Standard deviations: of the readings, and in a step of the states and the three disturbances.
_SENSOR_NOISE = np.diag(np.square([0.002, 0.05, 0.1]))
_PROCESS_NOISE = np.diag(np.square([1e-3, 0.03, 0.03, *[2e-5] * 4, 0.12, 0.12, 1e-4]))
_READING = np.eye(len(MEASURED), _N + 3)
_READING[0, -1] = 1


class Estimator:
    """The model's states, and one integrating disturbance for each output.

    Two disturbances are reactivity in each node, counted in rod steps. The third is an offset of
    the power reading.
    """

    def __init__(self) -> None:
        self._filter = KalmanFilter(np.r_[START[:_N], 0, 0, 0], 10 * _PROCESS_NOISE)
        self._transition = np.eye(_N + 3)

    def update(self, readings: Array) -> None:
        """Take in power, temperature and axial offset; one that is NaN is passed over."""
        self._filter.update(readings, _READING, _SENSOR_NOISE)

    def situation(self, load: float, bottom: float, top: float, boron: float) -> Array:
        """(states, inputs, 1), with the disturbances added to the rods."""
        x = self._filter.x
        return np.concatenate([x[:_N], (load, bottom + x[_N], top + x[_N + 1], boron, 1)])

    def predict(self, matrix: Array, load: float, bottom: float, top: float, boron: float) -> None:
        """Step through one period of these inputs, under the model's `matrix` at this load."""
        self._transition[:_N, :_N] = matrix[:, :_N]
        self._transition[:_N, _N : _N + 2] = matrix[:, RODS : RODS + 2]
        drive = np.zeros(_N + 3)
        drive[:_N] = matrix[:, _N:] @ (load, bottom, top, boron, 1)
        self._filter.predict(self._transition, drive, _PROCESS_NOISE)
