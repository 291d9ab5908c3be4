"""What makes a predictive controller offset-free: a Kalman filter of states and disturbances."""

from collections.abc import Sequence

import numpy as np

from tropism.learn.identification import KalmanFilter
from tropism.learn.identification.arrays import Array


class DisturbanceObserver:
    """Estimates a model's states, and random walks that are added to some inputs and outputs.

    The walks take up whatever the model gets wrong, so that predictions have no steady error.
    The caller evaluates the model and passes its slopes, which may change at every step.

    Parameters
    ----------
    state
        The first estimate of the model's states.
    inputs
        How many inputs have a disturbance.
    outputs
        The places of the outputs that have one.
    sensor_noise
        The standard deviation of each reading.
    process_noise, doubt
        Standard deviations of a step's change, and of the first estimate: for the states, then
        the input disturbances, then the output disturbances.
    """

    def __init__(
        self,
        state: Array,
        inputs: int,
        outputs: Sequence[int],
        sensor_noise: Array,
        process_noise: Array,
        doubt: Array,
    ) -> None:
        n, size = len(state), len(state) + inputs + len(outputs)
        self._states, self._inputs = slice(0, n), slice(n, n + inputs)
        self._filter = KalmanFilter(np.r_[state, np.zeros(size - n)], doubt**2)
        self._sensor, self._process = np.diag(sensor_noise**2), np.diag(process_noise**2)
        self._offsets = np.zeros((len(sensor_noise), size))
        self._offsets[list(outputs), np.arange(n + inputs, size)] = 1
        self._reading, self._transition = self._offsets.copy(), np.eye(size)

    @property
    def state(self) -> Array:
        """The estimate of the model's states."""
        return self._filter.x[self._states]

    @property
    def input_disturbances(self) -> Array:
        """What to add to the disturbed inputs before the model sees them."""
        return self._filter.x[self._inputs]

    @property
    def output_disturbances(self) -> Array:
        """What to add to each of the model's outputs."""
        return np.asarray(self._offsets @ self._filter.x)

    def update(self, readings: Array, expected: Array, C: Array, D: Array | float = 0.0) -> None:
        """Take in readings, of which a NaN is passed over.

        `expected` holds the model's outputs at `state` and the disturbed inputs. `C` and `D` are
        their slopes to the states and to those inputs.
        """
        self._reading[:, self._states], self._reading[:, self._inputs] = C, D
        innovation = readings - expected - self.output_disturbances
        self._filter.update(
            innovation + self._reading @ self._filter.x, self._reading, self._sensor
        )

    def predict(self, following: Array, A: Array, B: Array) -> None:
        """Step to the model's next state, whose slopes to states and disturbed inputs are given."""
        self._transition[self._states, self._states] = A
        self._transition[self._states, self._inputs] = B
        drive = np.zeros(len(self._transition))
        drive[self._states] = following - self._transition[self._states] @ self._filter.x
        self._filter.predict(self._transition, drive, self._process)
