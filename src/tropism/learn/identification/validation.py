"""The error on unseen rows: refit without the end of each experiment, and run on into it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tropism.learn.identification.arrays import Array
from tropism.learn.identification.choice import mean_error
from tropism.learn.identification.member import consensus
from tropism.learn.identification.refine import Fit, Record


class Validation(NamedTuple):
    """The readings [rows, m] that were left out, and each member's free run over their rows."""

    readings: Array
    runs: Sequence[Array]

    def error(self, kind: str = "linear") -> float:
        """The error of the members' consensus, which is infinite if that diverges."""
        run = consensus(self.runs, kind)
        return mean_error(self.readings - run) if np.isfinite(run).all() else math.inf


def heads(records: Sequence[Record], share: float) -> list[Record]:
    """Each experiment without the rows that hold the last `share` of its readings."""
    kept = []
    for record in records:
        read = np.cumsum(~np.isnan(record.y).all(axis=1))
        kept.append(record.rows(0, int(np.searchsorted(read, (1 - share) * read[-1])) + 1))
    return kept


def run_on(
    fits: Sequence[tuple[Fit[Any], Sequence[Record]]], fitted: Sequence[Record]
) -> Validation:
    """Run each fit through its whole records, and keep the rows that follow those in `fitted`."""
    runs, cuts = [], [len(head.u) for head in fitted]
    for fit, records in fits:
        blind = [Record(record.u, np.full(record.y.shape, np.nan)) for record in records]
        whole = [fit.dynamics.run(*pair)[0] for pair in zip(fit.starts, blind, strict=True)]
        runs.append(np.concatenate([run[cut:] for run, cut in zip(whole, cuts, strict=True)]))
    tails = [record.y[cut:] for record, cut in zip(fits[0][1], cuts, strict=True)]
    return Validation(np.concatenate(tails), runs)
