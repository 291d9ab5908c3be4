"""Made-up families that shaped nothing: they are for the final figures, and never for choosing."""

import numpy as np

from benchmarks.tuning.families import JUMPING_GOALS, SLIDING_GOALS, Problem, sigmoid


def terraces(seed):
    """A query planner: each metric climbs in steps, at thresholds that move with the situation."""
    rng = np.random.default_rng([seed, 30])
    thresholds, slide = rng.uniform(0.2, 0.8, (2, 6)), rng.normal(0, 0.25, (4, 6))
    heights = rng.dirichlet(np.full(6, 0.8), 2)
    sides = np.array(
        [sides := rng.choice([-1, 1], 6), np.where(rng.random(6) < 0.5, sides, -sides)]
    )
    taste = rng.uniform(0.85, 1, (2, 3))

    def response(situation, setting):
        moved = setting[..., :6] - (situation - 0.5) @ slide
        strain = 1 - 0.35 * ((setting[..., :6] - 0.5) ** 2).mean(-1) / 0.25
        metrics = [
            (0.3 + 0.7 * sigmoid(25 * sides[m] * (moved - thresholds[m])) @ heights[m])
            * strain
            * taste[m][setting[..., 6].astype(int)]
            for m in range(2)
        ]
        return np.stack(metrics, -1) * (1 - 0.25 * situation[..., 1:2])

    return Problem("terraces", seed, response, JUMPING_GOALS)


def collector(seed):
    """A garbage collector: throughput against pauses, and three algorithms with their own knobs."""
    rng = np.random.default_rng([seed, 31])
    overhead, pause_factor = (
        rng.uniform(0.7, 1.3, 3) * [0.5, 1, 1.6],
        rng.uniform(0.7, 1.3, 3) * [2, 0.9, 0.35],
    )

    def response(situation, setting):
        rate, survival, live, cores = np.moveaxis(situation, -1, 0)
        heap, young, trigger, ageing, threads, regions, kind = np.moveaxis(setting, -1, 0)
        kind = kind.astype(int)
        size = 1.6 + 4 * heap
        nursery, free = (
            size * (0.08 + 0.6 * young),
            np.maximum(size * (0.92 - 0.6 * young) - 0.3 - live, 0.05),
        )
        parallel = (1 + 7 * threads) / (1 + (threads / (0.3 + 0.6 * cores)) ** 2)
        promoted = (0.05 + 0.3 * survival) * (1 + 3 * (ageing - 0.3 - 0.5 * survival) ** 2)
        work = (0.3 + rate) * (
            0.25 / nursery
            + 2 * promoted / (free * (0.5 + trigger * (kind > 0) + 0.7 * (kind == 0)))
        )
        pause = (
            pause_factor[kind]
            * (nursery * promoted + 0.25 * size * (trigger**3 * (kind > 0) + 0.3))
            / parallel
        )
        pause = pause * (1 + 1.5 * (regions - 0.2 - 0.6 * heap) ** 2 * (kind == 1))
        return np.stack([1 / (1 + overhead[kind] * work + 0.03 * size), 1 / (1 + 2 * pause)], -1)

    return Problem("collector", seed, response, SLIDING_GOALS)


UNSEEN = {family.__name__: family for family in (terraces, collector)}
