"""Findings, plans, imports and placements against references, on seeds apart from the tests'."""

import json
import warnings

from benchmarks.measure import data, header, row
from tests.design.architecture import models, naive
from tropism.design import architecture
from tropism.design.architecture.document import from_document

SEEDS = range(100_000, 101_000)
MOST_STATES = 3_000


def checked(path):
    return architecture.check(architecture.load(path))


def first_fit_decreasing(document):
    hosts = []
    sizes = [[*each["needs"].values()] for each in document["repository"].values()]
    for cpu, memory in sorted(sizes, key=sum, reverse=True):
        host = next((h for h in hosts if h[0] >= cpu and h[1] >= memory), None)
        if host is None:
            hosts.append(host := [*document["host"].values()])
        host[:] = host[0] - cpu, host[1] - memory
    return len(hosts)


def main():
    folder = data() / "modelling"
    header()
    expected = json.loads((folder / "dedal/broadleaf-4.0.26.findings.json").read_text())
    found = checked(folder / "dedal/broadleaf-4.0.26.dedal.gz")["findings"]
    found = [f for f in found if f["rule"] not in ("name", "unimplemented", "unconfigured")]
    same = sum(each in expected for each in found)
    row("Broadleaf's findings", f"{same} of {len(expected)}, {len(found) - same} more", "", "all")
    for kind, level in (("compose", "assembly"), ("structurizr", "configuration")):
        expected = json.loads((folder / kind / "expected.json").read_text())
        same = sum(checked(folder / kind / n)["levels"][level] == e for n, e in expected.items())
        row(f"{kind.capitalize()} files", f"{same} of {len(expected)} equal", "", "all")
    same = settled = 0
    for seed in SEEDS:
        world, change, revise = naive.random_case(seed)
        model = from_document(world.document, "model")
        found = architecture.check(model)["findings"]
        same += {(f["rule"], f["level"], *f["subjects"]) for f in found} == world.findings(
            world.start
        )
        planned = architecture.plan(model, change, revise)
        settled += naive.compare(world, change, revise, planned, MOST_STATES)
    row("Findings on damaged models", f"{same} of {len(SEEDS)} equal", "a plain checker", "all")
    ours = f"{settled} settled, all equal; none shorter in the other {len(SEEDS) - settled}"
    row("Plans on the same, all replayed", ours, "breadth-first search", "all")
    documents = [models.full_hosts(12, seed) for seed in SEEDS[:5]]
    hosts = [len(architecture.place(from_document(each, "model"))["hosts"]) for each in documents]
    peer = f"first fit decreasing {[*map(first_fit_decreasing, documents)]}"
    row("Hosts for 36 instances cut from 12, five sets", hosts, peer, "12")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
