"""Packings against published results. `all` takes every instance, not the held-out samples."""

import sys
import time
from statistics import median
from unittest import mock

from benchmarks.decide.packing import sets
from benchmarks.measure import header, row
from tests.decide.packing import naive
from tropism.decide.packing import solve
from tropism.decide.packing.greedy import first_fit
from tropism.decide.packing.instance import Translation

CUTTING_LISTS = 500


def results(instances, seconds):
    """Name, packing and reference value of each; a bound above the reference is a fault."""
    found = []
    for name, problem, known in instances:
        packing = solve(problem, seconds)
        naive.check(problem, packing)
        assert packing.lower_bound <= known and not packing.unpacked, name
        found.append((name, packing, known))
    return found


def met(found):
    count = sum(packing.cost <= known for _, packing, known in found)
    proven = sum(packing.optimal for _, packing, _ in found)
    return f"{count} of {len(found)} ({count / len(found):.1%}); {proven} proven"


def totals(found):
    ours, known = sum(each[1].cost for each in found), sum(each[2] for each in found)
    return f"{ours:,} ({ours / known - 1:+.2%})", f"{known:,}"


def priced_hosts():
    gaps = []
    for seed in range(100, 106):
        problem = naive.priced_hosts(seed, (30, 100, 300)[seed % 3])
        packing = solve(problem, 10)
        naive.check(problem, packing)
        gaps.append(packing.cost / packing.lower_bound - 1)
    figure = f"median {median(gaps):.1%}, worst {max(gaps):.1%}"
    row("Proven gap on 6 random sets of priced hosts, 10 s", figure, "", "3%")


def cutting_lists():
    equal = 0
    for problem in map(naive.random_cutting, range(CUTTING_LISTS)):
        bars = [(each.type, each.items) for each in solve(problem, 60).bins]
        equal += naive.cutting_score(problem, bars) == naive.best_cutting(problem)
    row(
        "Cutting lists with the least cost, scrap and offcuts",
        f"{equal} of {CUTTING_LISTS}",
        "brute force",
        "all",
    )


@mock.patch("time.perf_counter", time.process_time)  # so that a busy machine changes little
def main(everything=False):
    def part(step):
        return slice(None) if everything else slice(1, None, step)

    header()
    cutting_lists()
    priced_hosts()
    classic = [each for family in sets.CLASSIC for each in sets.bpplib(family)]
    easy = sum(len(first_fit(Translation(p).instance).types) == best for _, p, best in classic)
    row("Classic BPPLIB optima that first fit decreasing finds", f"{easy} of {len(classic)}")
    row("Classic BPPLIB optima, 3 s", met(results(classic, 3)), "published 99.8%", "99.3%")
    hard = list(sets.bpplib("hard28"))
    found = results(hard, 3)
    row("Hard28 optima, 3 s", met(found), "packingsolver 9 of 28 (quoted)", "21 of 28 (75%)")
    for index, (_, packing, known) in enumerate(found):
        if packing.cost > known:
            [found[index]] = results([hard[index]], 60)
    row("Hard28 optima, 60 s if missed", met(found), "published 25 of 28", "25 of 28 (89%)")
    row("VMP A and B, best known met, 3 s", met(results(sets.vmp("AB", part(2)), 3)), "", "95%")
    found = results(sets.vmp("C", part(6)), 3)
    row(f"VMP C, hosts for {len(found)} instances, 3 s", *totals(found), "within 0.5%")
    found = results(sets.vectorpack(part(12)), 3)
    row("Vectorpack, best heuristic met, 3 s", met(found), "", "95%")
    row("Vectorpack, bins in all", *totals(found))
    found = results(sets.huawei(), 10)
    row("Huawei, hosts for four sets of requests, 10 s", *totals(found), "within 0.5%")


if __name__ == "__main__":
    main("all" in sys.argv)
