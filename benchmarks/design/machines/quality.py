"""The checker against plain searches on random networks, the W3C tests, and real XMI files."""

import json
import logging
import warnings
from random import Random

from benchmarks.measure import data, header, row
from tests.design.machines import naive
from tests.design.machines.networks import formula, loose_network, random_network, spelt
from tropism.core.files import read_bytes
from tropism.design import machines

SEEDS = range(10_000, 10_500)
"""Apart from those of the tests."""


def compare_searches():
    equal = formulas = agreed = 0
    for random in map(Random, SEEDS):
        document, names = random.choice([random_network, loose_network])(random)
        network, space = machines.build(document), naive.explore(document)
        outcome = network.check()
        broken = {k: len(v["trace"]) - 1 for k, v in outcome["results"].items() if not v["holds"]}
        equal += (outcome["states"], broken) == (len(space.states), space.broken)
        for fairness in ("none", "weak") if len(space.states) < 100 else ():
            tree = formula(random, names, 4)
            found = network.check({"p": {"ltl": spelt(tree), "fairness": fairness}})["results"]["p"]
            formulas += 1
            agreed += found["holds"] == naive.ltl_holds(document, space, tree, fairness == "weak")
    work = "Random networks: states, verdicts, trace lengths"
    row(work, f"{equal} of {len(SEEDS)} equal", "a plain search", "all")
    row("Random LTL formulas", f"{agreed} of {formulas} equal", "a plain tableau", "all")


def run_charts():
    logging.disable()
    paths, passed = list((data() / "modelling/scxml").glob("*.scxml")), 0
    for path in paths:
        with warnings.catch_warnings(action="ignore"):
            session = machines.load(path).start()
            session.finish()
        passed += session.active == ["pass"]
    row("W3C SCXML tests in scope", f"{passed} of {len(paths)} pass", "", "all")


def read_models():
    folder = data() / "modelling/ecore"
    expected, matched = json.loads(read_bytes(folder / "expected.json.gz")), 0
    for name, known in expected.items():
        paths = [folder / "MiniFsm.ecore"] * name.endswith(".xmi") + [*folder.glob(f"{name}*")]
        matched += machines.inspect(*paths).items() >= known.items()
    row("Real `.ecore` and `.xmi` files", f"{matched} of {len(expected)} match", "", "all")


if __name__ == "__main__":
    header()
    compare_searches()
    run_charts()
    read_models()
