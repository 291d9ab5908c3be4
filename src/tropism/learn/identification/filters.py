"""Extended and unscented Kalman filters over whole sequences, and a linear one step by step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from tropism.core.errors import InputError
from tropism.learn.identification import kalman
from tropism.learn.identification.arrays import Array, columns, numbers

Function = Callable[[Array, Array], Any]

MAX_COVARIANCE_BYTES = 2**33
_VECTOR, _MATRIX = numba.float64[::1], numba.float64[:, ::1]


@dataclass(frozen=True)
class Filtered:
    """What a filter made of a sequence.

    Attributes
    ----------
    x, P
        The state [T, n] and its covariance [T, n, n] after each row's update.
    loglik
        The log-likelihood of all readings.
    """

    x: Array
    P: Array
    loglik: float


def ukf(
    f: Function, h: Function, y: ArrayLike, u: ArrayLike | None = None, *,
    x0: ArrayLike, P0: ArrayLike, Q: ArrayLike, R: ArrayLike,
    alpha: float = 1.0, beta: float = 2.0, kappa: float = 0.0,
) -> Filtered:  # fmt: skip
    """The unscented Kalman filter of `x[k+1] = f(x[k], u[k])`, `y[k] = h(x[k], u[k])`.

    Parameters
    ----------
    f, h
        The next state and the outputs. If both are Numba functions, the whole loop is compiled.
    y, u
        Outputs [T, m], with NaN for a missing reading, and inputs [T, k].
    x0, P0
        The prior of row 0. To estimate a parameter, append it to the state.
    Q, R
        The covariances of process and sensor noise, or their diagonals. They may be singular.
    alpha, beta, kappa
        The spread and weights of the sigma points.

    Returns
    -------
    Filtered
        The states, their covariances and the log-likelihood.

    Raises
    ------
    InputError
        If a shape is wrong, or a function gives values that are not finite.
    """
    arrays = _checked(y, u, x0, P0, Q, R)
    n, m = len(arrays[2]), arrays[0].shape[1]
    spread = float(alpha**2 * (n + kappa))
    if not spread > 0:
        raise InputError(f"alpha² (n + kappa) is {spread:g}; expected a positive number")
    weights = kalman.Weights(spread, float(1 - n / spread + 1 - alpha**2 + beta))
    functions = {"f": (f, (n,)), "h": (h, (m,))}
    return _filter(kalman.unscented, functions, arrays, (*arrays, weights))


def ekf(
    f: Function, h: Function, y: ArrayLike, u: ArrayLike | None = None, *,
    x0: ArrayLike, P0: ArrayLike, Q: ArrayLike, R: ArrayLike,
    F: Function | None = None, H: Function | None = None,
) -> Filtered:  # fmt: skip
    """The extended Kalman filter.

    Parameters
    ----------
    f, h, y, u, x0, P0, Q, R
        As for `ukf`.
    F, H
        The Jacobians [n, n] and [m, n] at `(x, u)`; central differences replace a missing one.

    Returns
    -------
    Filtered
        The states, their covariances and the log-likelihood.

    Raises
    ------
    InputError
        If a shape is wrong, or a function gives values that are not finite.
    """
    arrays = _checked(y, u, x0, P0, Q, R)
    n, m = len(arrays[2]), arrays[0].shape[1]
    functions = {"f": (f, (n,)), "h": (h, (m,)), "F": (F, (n, n)), "H": (H, (m, n))}
    return _filter(kalman.extended, functions, arrays, (F is not None, H is not None, *arrays))


class KalmanFilter:
    """A linear filter that is stepped from outside, for a plant whose matrices change.

    Parameters
    ----------
    x0, P0
        The first state and its covariance, which are kept up to date as `x` and `P`.
    """

    def __init__(self, x0: ArrayLike, P0: ArrayLike) -> None:
        self.x = numbers("x0", x0).ravel()
        self.P = _covariance("P0", P0, len(self.x))

    def update(self, y: Array, H: Array, R: Array) -> None:
        """Take in the reading `y = H x + noise`; a NaN is passed over."""
        m = len(y)
        if H.shape != (m, len(self.x)) or R.shape != (m, m):
            raise InputError(f"H is {H.shape} and R is {R.shape}, for {m} outputs")
        cross = H @ self.P
        kalman.correct(self.x, self.P, y - H @ self.x, cross @ H.T + R, cross)

    def predict(self, F: Array, drive: Array, Q: Array) -> None:
        """Step to `F x + drive + noise`."""
        self.x, self.P = F @ self.x + drive, F @ self.P @ F.T + Q


def _checked(
    y: ArrayLike, u: ArrayLike | None, x0: ArrayLike, P0: ArrayLike, Q: ArrayLike, R: ArrayLike
) -> tuple[Array, ...]:
    outputs, x = columns("y", y, missing=True), columns("x0", np.ravel(x0)).ravel()
    inputs = np.zeros((len(outputs), 0)) if u is None else columns("u", u)
    if len(inputs) != len(outputs) or not outputs.size or not x.size:
        raise InputError(
            f"y is {outputs.shape}, u is {inputs.shape} and x0 is {x.shape}; "
            "expected a state, and at least one row with as many in u as in y"
        )
    n, m = len(x), outputs.shape[1]
    if 8 * len(outputs) * n * n > MAX_COVARIANCE_BYTES:
        raise InputError("the covariances would pass the limit of 8 GiB; filter y in parts")
    spreads = _covariance("P0", P0, n), _covariance("Q", Q, n), _covariance("R", R, m)
    return outputs, inputs, x, *spreads


def _covariance(name: str, values: ArrayLike, size: int) -> Array:
    """A square matrix as it is; a vector or a number as a diagonal."""
    matrix = numbers(name, values)
    if matrix.shape in ((), (size,)):
        matrix = np.eye(size) * matrix
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise InputError(f"{name} has shape {matrix.shape}; expected {size}×{size} finite numbers")
    scale = np.sqrt(np.abs(matrix.diagonal()))
    scale[scale == 0] = scale.max() or 1
    scaled = matrix / scale / scale[:, None]
    if np.abs(scaled - scaled.T).max() > 1e-6 or np.linalg.eigvalsh(scaled)[0] < -1e-6:
        raise InputError(f"{name} is not symmetric and positive semidefinite")
    return np.ascontiguousarray(matrix + matrix.T) / 2


def _filter(
    loop: Any,
    functions: Mapping[str, tuple[Function | None, tuple[int, ...]]],
    arrays: tuple[Array, ...],
    arguments: tuple[Any, ...],
) -> Filtered:
    y, u, x = arrays[:3]
    for name, (function, shape) in functions.items():
        found = shape if function is None else np.shape(function(x.copy(), u[0].copy()))
        if found != shape and not (shape[0] == 1 and found == shape[1:]):
            raise InputError(f"{name}(x, u) returns shape {found}; expected {shape}")
    means, covariances = np.empty((len(y), len(x))), np.empty((len(y), len(x), len(x)))
    arguments = (*arguments, means, covariances)
    given = [(function or kalman.no_jacobian, shape) for function, shape in functions.values()]
    if all(is_jitted(function) for function, _ in given):
        # Passed as pointers of one type, so that the cached loop serves every caller's functions.
        kinds = [numba.types.FunctionType(_signature(shape)) for _, shape in given]
        entry = loop.compile((*kinds, *map(numba.typeof, arguments)))
        loglik = entry(*(_compiled(*each) for each in given), *arguments)
    else:
        loglik = loop.py_func(*(_plain(*each) for each in given), *arguments)
    if not np.isfinite(loglik + means[-1].sum()):
        lost = np.flatnonzero(~np.isfinite(means).all(axis=1))
        place = f" from row {lost[0]}" if len(lost) else ""
        raise InputError(f"f or h gives values that are not finite{place}; check them and P0")
    return Filtered(means, covariances, float(loglik))


def _signature(shape: tuple[int, ...]) -> Any:
    return (_VECTOR if len(shape) == 1 else _MATRIX)(_VECTOR, _VECTOR)


@lru_cache(maxsize=64)
def _compiled(function: Any, shape: tuple[int, ...]) -> Any:
    """`function` itself if it returns a plain array of floats, else a wrapper that does."""
    signature = _signature(shape)
    if function is kalman.no_jacobian or signature in function.nopython_signatures:
        return function
    return numba.njit(signature)(
        lambda x, u: np.asarray(function(x, u)).astype(np.float64).copy().reshape(shape)
    )


def _plain(function: Function, shape: tuple[int, ...]) -> Function:
    return lambda x, u: np.array(function(x.copy(), u), dtype=np.float64, order="C").reshape(shape)
