"""The checker against plain searches on random networks, the W3C tests, and real XMI files."""

import json
import logging
import subprocess
import tempfile
import warnings
from html import escape
from pathlib import Path
from random import Random

from benchmarks.measure import data, header, row
from tests.design.machines import charts, naive
from tests.design.machines.networks import (
    condition,
    formula,
    loose_network,
    private_network,
    random_network,
    spelt,
)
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


def compare_reduction():
    equal = reduced = 0
    for random in map(Random, SEEDS):
        document, names = private_network(random)
        text, network = condition(random, names, 0), machines.build(document)
        rules = {"a": {"always": text}, "r": {"reachable": text}}
        rules["l"] = {"ltl": spelt(formula(random, names, 3))}
        full, fewer = network.check(rules), network.check(rules, exact_states=0)
        if fewer["states"] < full["states"]:
            reduced += 1
            pairs = zip(full["results"].values(), fewer["results"].values(), strict=True)
            equal += all(one["holds"] == other["holds"] for one, other in pairs)
    row(
        "Random networks that reduce: all verdicts",
        f"{equal} of {reduced} equal",
        "the full search",
    )


def contradict_charts(path):
    totals = []
    for random in map(Random, SEEDS):
        path.write_text(charts.random_chart(random))
        with warnings.catch_warnings(action="ignore"):
            totals.append(charts.contradictions(machines.load(path), random, runs=10))
    proofs, wrong = map(sum, zip(*totals, strict=True))
    work = (
        f"{len(SEEDS)} random charts: runs against {proofs} `holds`, and traces that do not replay"
    )
    row(work, wrong, "random runs")


def expression(random, depth=3):
    atoms = "0 1 -2 2.5 '1' 'ab' '' true null undefined [] [1,2] ({}) NaN 1e21"
    if depth == 0:
        return f"({random.choice(atoms.split())})"
    a, b = (expression(random, random.randrange(depth)) for _ in "ab")
    signs = "+ - * / % ** < <= == === != && || ?? & | ^ << >> >>>"
    forms = [f"({a} {sign} {b})" for sign in signs.split()] + [f"({x} {a})" for x in "!~-+"]
    calls = (
        f"Math.max({a}, {b})",
        f"String({a}).substr({b})",
        f"parseInt({a})",
        f"[{a}, {b}].sort()",
    )
    return random.choice([*forms, *calls, f"(typeof {a})", f"Number({a}).toFixed(2)"])


def compare_with_node(path):
    shown = "(v => typeof v + ' ' + v)"
    texts = [shown + expression(Random(seed)).join("()") for seed in range(5000)]
    script = f"console.log(JSON.stringify([{','.join(texts)}]))"
    theirs = json.loads(subprocess.check_output(["node"], input=script.encode()))
    given = "".join(f'<data id="v{n}" expr="{escape(text)}"/>' for n, text in enumerate(texts))
    path.write_text(charts.ROOT.format("ecmascript", f"<datamodel>{given}</datamodel><state/>"))
    ours = machines.load(path).start().state
    equal = sum(ours[f"v{n}"] == value for n, value in enumerate(theirs))
    row("Random ECMAScript expressions", f"{equal:,} of {len(texts):,} equal", "Node.js")


def run_charts():
    logging.disable()
    paths, passed = list((data() / "modelling/scxml").glob("*.scxml")), 0
    for path in paths:
        with warnings.catch_warnings(action="ignore"):
            session = machines.load(path).start()
            session.finish()
        passed += session.active == ["pass"]
    row("A selection of the W3C's SCXML tests", f"{passed} of {len(paths)} pass", "", "all")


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
    compare_reduction()
    with tempfile.TemporaryDirectory() as scratch:
        contradict_charts(Path(scratch, "random.scxml"))
        compare_with_node(Path(scratch, "values.scxml"))
    run_charts()
    read_models()
