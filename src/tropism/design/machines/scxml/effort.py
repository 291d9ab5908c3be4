"""The settings of a chart's search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    """How far the search of a chart goes where it cannot be complete.

    Attributes
    ----------
    steps_in_doubt
        The steps that are still tried, in search of a violation, once nothing can be proved.
    copies
        How many timers with one event may be pending. A chart that sets a timer again and again,
        and never cancels it, has no bound on them.
    """

    steps_in_doubt: int = 50_000
    copies: int = 4
