"""What a tuner answers with."""

from typing import Any, NamedTuple

from tropism.tuning.problem.samples import Role


class Decision(NamedTuple):
    """A setting to play, and why.

    Attributes
    ----------
    id
        What to report it by.
    setting
        A value for each knob.
    expected
        The model's estimate of each metric. There is none at the very start.
    reason
        Why this setting, in words.
    stored
        False while the store is away. The decision would then not outlast a restart.
    role
        "baseline", "incumbent", "trial" or "control"; or "pinned" under an operator's pin.
    """

    id: str
    setting: dict[str, Any]
    expected: dict[str, float]
    reason: str
    stored: bool = True
    role: Role = Role.TRIAL
