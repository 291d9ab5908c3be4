"""Indicators and effects against SimPy with draws of its own, and against queueing theory."""

import numpy as np
from scipy import stats

from benchmarks.measure import header, row
from tests.design.interop import naive
from tropism.core.examples import EXAMPLES
from tropism.design import interop

OURS, THEIRS, SEEDS = 4000, 200, range(1000, 3000)


def compare_with_simpy():
    model, draws = interop.load(EXAMPLES / "interop/rescue.yaml"), naive.Independent(0)

    def peer(variant):
        values = [naive.replicate(variant, draws) for _ in range(THEIRS)]
        return np.mean(values, axis=0), stats.sem(values)

    found, (base, error) = interop.impact(model, OURS), peer(model)
    gaps = [([cell["mean"] for cell in found["indicators"].values()] - base) / error]
    for lever, cells in found["matrix"].items():
        changed, other = peer(naive.raised(model, lever))
        means = [cell["mean"] for cell in cells.values()]
        gaps.append((means - (changed - base)) / np.hypot(error, other))
    worst = f"{np.abs(gaps).max():.1f} standard errors at most"
    row("3 indicators and 12 effects of `rescue.yaml`", worst, "SimPy", "4")


def compare_with_theory():
    document, exact = naive.tandem(300)
    model = interop.Model.model_validate(document)
    matrices = [interop.impact(model, 6, seed)["matrix"] for seed in SEEDS]
    for lever, change in {
        "compatibility": {"barrier": 0.1},
        "interoperation": {"delay": 0.5},
    }.items():
        truth = naive.tandem(300, **change)[1] - exact
        low, high = np.array(
            [[m[lever]["performance"][end] for m in matrices] for end in ("low", "high")]
        )
        held = np.mean((low <= truth) & (truth <= high))
        row(f"Two queues: interval holds the exact effect of {lever}", f"{held:.1%}", "", "95%")
    widths = f"mean {np.mean(high - low):.3f}; within 0.08 in {np.mean(high - low <= 0.08):.1%}"
    row("Its width for interoperation, 6 replications of 300 jobs", widths, "", "0.08")


if __name__ == "__main__":
    header()
    compare_with_simpy()
    compare_with_theory()
