"""Agreement with Kappalab's reference values and with brute force."""

import json

import numpy as np

from benchmarks.measure import data, header, row
from tests.decide.improvement import naive
from tropism.decide.improvement import Capacity, plan, worth

PROBLEMS = 1000


def main():
    header()
    errors = []
    for case in json.loads((data() / "packing/choquet/kappalab.json").read_text()):
        capacity = Capacity(case["values"])
        found = {form: getattr(capacity, form) for form in ("moebius", "shapley", "interaction")}
        found["choquet"] = capacity.choquet(case["profiles"])
        found["worth"] = worth(capacity, case["profiles"][0])
        errors += [np.abs(figures - case[form]).max() for form, figures in found.items()]
    row("Largest difference in any form", f"{max(errors):.1e}", "Kappalab", "1e-10")
    for objective in ("net", "paper"):
        equal = lowering = 0
        for seed in range(PROBLEMS):
            attitude = ("pessimistic", "optimistic")[seed % 2]
            problem = naive.random_problem(seed, 2 + seed % 5, 4 + seed % 7, attitude)
            found = plan(problem, objective=objective)
            equal += np.allclose((found.value, found.cost), naive.best(problem, objective), 0, 1e-9)
            lowering += found.score_after < found.score_before - 1e-9
        row(f"Equal value and cost, {objective}", f"{equal} of {PROBLEMS}", "brute force")
        row(f"Plans expected to lower the overall score, {objective}", lowering)


if __name__ == "__main__":
    main()
