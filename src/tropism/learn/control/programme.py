"""The quadratic programme of a predictive controller, condensed onto the inputs' moves."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tropism.core.errors import needs_extra
from tropism.learn.identification.arrays import Array, Mask

with needs_extra("control"):
    import osqp


class Bounds(NamedTuple):
    """Least and greatest values, which may be infinite."""

    low: Array
    high: Array


class MoveProgramme:
    """Finds the cheapest moves of some inputs over the blocks of a horizon.

    A *point* is one output at one time. Its predicted value is `drift + effects @ moves`. Limits
    on the inputs are hard. Bands on the points are soft, so there is always a solution. Variables
    should be scaled to a size of about one.

    Parameters
    ----------
    move_costs
        The cost [inputs, blocks] of the square of each move.
    breach_costs
        The cost [points] of the square of the distance outside the band; zero for no band.
    felt
        Whether each move [points, inputs × blocks] can ever affect each point.
    weights
        The cost [points] of the square of a point's value, if set points are tracked.
    priced
        Whether moves also cost their absolute value, which keeps an input still until needed.
    accuracy, max_iterations
        The tolerance of the solver, OSQP, and the most iterations that it gets.
    """

    def __init__(
        self,
        *,
        move_costs: Array,
        breach_costs: Array,
        felt: Mask,
        weights: Array | None = None,
        priced: bool = False,
        accuracy: float = 1e-5,
        max_iterations: int = 10_000,
    ) -> None:
        inputs, blocks = self._shape = move_costs.shape
        self._weights, self._move_costs = weights, np.diag(move_costs.ravel())
        self._banded = np.flatnonzero(breach_costs)
        # A priced move is a rise less a fall, both of which are variables.
        self._net = np.kron([1, -1] if priced else [1], np.eye(move_costs.size))
        self._priced, size, bands = priced, self._net.shape[1], len(self._banded)
        travel = np.kron(np.eye(inputs), np.tri(blocks)) @ self._net
        self._rows = np.block(
            [
                [felt[self._banded] @ self._net, np.eye(bands)],
                [travel, np.zeros((len(travel), bands))],
                [np.eye(size, size + bands)],
            ]
        )
        self._squares = np.r_[np.resize(move_costs, size), breach_costs[self._banded]]
        self._hessian = np.diag(self._squares)
        self._hessian[:size, :size] += weights is not None
        self._in_rows, self._in_hessian = self._rows.T != 0, np.triu(self._hessian).T != 0
        self._solver, self._stale = osqp.OSQP(), True
        self._solver.setup(
            sparse.csc_matrix(np.triu(2 * self._hessian)), np.zeros(size + bands),
            sparse.csc_matrix(self._rows), np.zeros(len(self._rows)), np.ones(len(self._rows)),
            verbose=False, eps_abs=2 * accuracy, eps_rel=accuracy, max_iter=max_iterations,
            scaling=10, adaptive_rho_interval=50, check_termination=10, check_dualgap=False,
            rho=1.0,
        )  # fmt: skip

    def set_effects(self, effects: Array) -> None:
        """Give the change of each point [points, inputs × blocks] for a unit of each move."""
        self._effects, self._stale = effects, True
        if self._weights is not None:
            self._pull = effects.T * self._weights
            self._curvature = self._pull @ effects
            self._free_gain = -np.linalg.inv(self._curvature + self._move_costs)

    def solve(
        self,
        drift: Array,
        *,
        bands: Bounds,
        travel: Bounds,
        moves: Bounds,
        prices: Array | None = None,
    ) -> Array | None:
        """The best moves [inputs, blocks], or None if the solver stops short.

        Parameters
        ----------
        drift, bands
            Each point's value if no input moves, and its band, both less its set point.
        travel
            How far each input may go from where it is.
        moves
            The bounds [inputs, blocks] of each move.
        prices
            If moves are priced: the cost [2 × inputs, blocks] of a unit of rise, then of fall.
        """
        size, banded = self._net.shape[1], self._banded
        gradient = np.zeros(len(self._squares))
        room = Bounds((bands.low - drift)[banded], (bands.high - drift)[banded])
        if self._weights is not None:
            pull = self._pull @ drift
            free = (self._free_gain @ pull).reshape(self._shape)
            if not self._priced and self._allows(free, room, travel, moves):
                return np.asarray(free)
            gradient[:size] = 2 * pull @ self._net
        if prices is not None:
            gradient[:size] += prices.ravel()
        own = moves
        if self._priced:
            own = Bounds(np.zeros(size), np.concatenate([moves.high, -moves.low]))
        low, high = (
            np.concatenate([band, far.repeat(self._shape[1]), move.ravel()])
            for band, far, move in zip(room, travel, own, strict=True)
        )
        self._solver.update(q=gradient, l=low, u=high, **self._new_matrices())
        result = self._solver.solve(raise_error=False)
        if result.info.status_val != osqp.SolverStatus.OSQP_SOLVED:
            return None
        return np.asarray(self._net @ result.x[:size]).reshape(self._shape)

    def _allows(self, free: Array, room: Bounds, travel: Bounds, moves: Bounds) -> bool:
        """Say whether the optimum without limits keeps them all, which spares the solver."""
        places = free.cumsum(axis=1).T
        if ((places < travel.low) | (places > travel.high)).any():
            return False
        if ((free < moves.low) | (free > moves.high)).any():
            return False
        changes = (self._effects @ free.ravel())[self._banded]
        return not ((changes < room.low) | (changes > room.high)).any()

    def _new_matrices(self) -> dict[str, Array]:
        """What the solver must factorise again, if the effects have changed since it last ran."""
        if not self._stale:
            return {}
        self._stale, size = False, self._net.shape[1]
        self._rows[: len(self._banded), :size] = self._effects[self._banded] @ self._net
        changed = {"Ax": self._rows.T[self._in_rows]}
        if self._weights is not None:
            self._hessian = np.diag(self._squares)
            self._hessian[:size, :size] += self._net.T @ self._curvature @ self._net
            changed["Px"] = 2 * self._hessian.T[self._in_hessian]
        return changed
