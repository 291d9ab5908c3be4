"""A model that is run one sample at a time, as a controller or a simulated loop needs it."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import block_diag

from tropism.learn.identification.arrays import Array
from tropism.learn.identification.member import consensus

if TYPE_CHECKING:
    from tropism.learn.identification.model import Model


class Stepper:
    """Steps and linearises a model. Inputs and outputs are in the data's units.

    A state is one vector that holds every member's state and the inputs that are still on their
    way through a dead time. The caller keeps it.

    Parameters
    ----------
    model
        A fitted model.
    leader_only
        Use only the best of the averaged members, which is smaller and has smooth slopes.
    """

    def __init__(self, model: "Model", *, leader_only: bool = False) -> None:
        self.model = model
        self.members = model.members[:1] if leader_only else model.members
        self._spread = model.input_spread / model.input_scaling.scale
        ends = np.cumsum([0, *(m.dynamics.order + m.delays.sum() for m in self.members)]).tolist()
        self._parts = list(zip(self.members, map(slice, ends, ends[1:]), strict=False))

    @property
    def state_scale(self) -> Array:
        """How far each state moved in the fit."""
        scales = (np.r_[m.state_scale, self._spread.repeat(m.delays)] for m in self.members)
        return np.concatenate(list(scales))

    @property
    def noise(self) -> Array:
        """The standard deviation of each output's noise in the fit."""
        return np.asarray(self.members[0].noise * self.model.output_scaling.scale)

    def steady_state(self, u: Array) -> Array:
        """The state at rest under the inputs `u`; for an integrator, the nearest to rest."""
        scaled = self.model.input_scaling.apply(u)
        return np.concatenate([each.steady_state(scaled, self._spread) for each in self.members])

    def hold(self, state: Array, u: Array, rows: int = 1) -> tuple[Array, Array]:
        """The outputs [rows, m] from this row on while `u` is held, and the next row's state."""
        scaled = self.model.input_scaling.apply(u)
        held = [member.hold(state[part], scaled, rows) for member, part in self._parts]
        runs, states = zip(*held, strict=True)
        outputs = consensus(runs, self.model.summary.kind) if len(runs) > 1 else runs[0]
        return self.model.output_scaling.undo(outputs), np.concatenate(states)

    def linearise(
        self, state: Array, u: Array, nudge: float = 1e-5
    ) -> tuple[Array, Array, Array, Array]:
        """A, B, C and D of the members' mean. Slopes span `nudge` times each variable's spread."""
        scaling = self.model.input_scaling
        each = [
            m.linearise(state[p], scaling.apply(u), self._spread, nudge) for m, p in self._parts
        ]
        A, B, C, D = zip(*each, strict=True)
        share = self.model.output_scaling.scale[:, None] / len(each)
        joined = block_diag(*A) if len(each) > 1 else A[0]
        through = np.sum(D, axis=0) * share / scaling.scale
        return joined, np.vstack(B) / scaling.scale, np.hstack(C) * share, through
