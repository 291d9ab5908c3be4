"""Many replications, on threads or a cluster, and the indicators of each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError
from tropism.core.events import Heap
from tropism.core.parallel import executor
from tropism.core.progress import track
from tropism.design.interop.model import MAX_EVENTS
from tropism.design.interop.simulator import (
    ARRIVED,
    CUT_SHORT,
    FIRST_MISSION,
    ON_TIME,
    WINDOWS,
    Floats,
    Floor,
    Tables,
    Tally,
    replicate,
)

MAX_REPLICATIONS = 1_000_000
BATCH_EVENTS = 200_000
"""The work of one task: long beside its overhead, and short enough for Ctrl-C."""
BATCH_REPLICATIONS = 256


class Sample(NamedTuple):
    """The three `indicators` of each replication, NaN where undefined, and the tallies' sum."""

    indicators: Floats
    total: Tally


def sample(
    variants: Sequence[Tables],
    replications: int,
    jobs: int | None,
    scheduler: str | None,
) -> Iterator[Sample]:
    """The same replications of each variant of a model."""
    if not 1 <= replications <= MAX_REPLICATIONS:
        raise InputError(f"replications is {replications:,}; expected 1 to {MAX_REPLICATIONS:,}")
    size = min(
        int(BATCH_EVENTS / (variants[0].pace * variants[0].horizon + 1)) + 1, BATCH_REPLICATIONS
    )
    batches = [range(replications)[start : start + size] for start in range(0, replications, size)]
    with executor(jobs, scheduler) as pool:
        repeated = [tables for tables in variants for _ in batches]
        results = pool.map(_batch, repeated, batches * len(variants))
        done = iter(track(results, "Simulating", len(repeated)))
        for _ in variants:
            indicators, totals = zip(*islice(done, len(batches)), strict=True)
            counts, worked = (np.sum(parts, axis=0) for parts in zip(*totals, strict=True))
            yield Sample(np.concatenate(indicators), Tally(counts, worked))
        next(done, None)  # lets the display end


def _floor(tables: Tables, rows: int) -> Floor:
    events = rows + len(tables.servers)
    ranks, payloads = np.empty((2, events), np.int64)
    return Floor(
        Heap(np.empty(events), ranks, payloads, np.zeros(1, np.int64)),
        np.empty((rows, 6), np.int32),
        np.empty(rows),
        np.empty(rows, np.uint64),
        np.empty((len(tables.servers), 7), np.int64),
    )


def _batch(tables: Tables, replications: range) -> Sample:
    floor = _floor(tables, 4096 + len(tables.rates))
    counts = np.zeros((len(replications), FIRST_MISSION + len(tables.rates), 3), np.int64)
    worked = np.zeros((len(replications), len(tables.servers)))
    until = MAX_EVENTS / tables.pace if tables.pace else tables.end
    for row, replication in enumerate(replications):
        tally = Tally(counts[row], worked[row])
        while status := replicate(tables, floor, replication, until, tally):
            if status == CUT_SHORT:
                raise InputError(
                    f"jobs still wait after the limit of {MAX_EVENTS:,} steps and stays in one "
                    "replication; shorten the longest deadline"
                )
            counts[row], worked[row] = 0, 0
            floor = _floor(tables, 8 * len(floor.jobs))
    arrived, on_time = counts[:, :, ARRIVED], counts[:, :, ON_TIME]
    with np.errstate(invalid="ignore"):
        performance = on_time[:, :WINDOWS].sum(axis=1) / arrived[:, :WINDOWS].sum(axis=1)
        shares = on_time / arrived
    stability = np.fmin.reduce(shares[:, :WINDOWS], axis=1)
    indicators = np.column_stack([performance, shares[:, WINDOWS], stability])
    return Sample(indicators, Tally(counts.sum(axis=0), worked.sum(axis=0)))
