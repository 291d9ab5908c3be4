"""Packings against published results. `all` takes every instance, not the held-out samples."""

import sys

from benchmarks.decide.packing import sets
from benchmarks.measure import header, row
from tests.decide.packing.naive import check
from tropism.decide.packing import solve


def results(instances, seconds):
    """Name, packing and reference value of each; a bound above the reference is a fault."""
    found = []
    for name, problem, known in instances:
        packing = solve(problem, seconds)
        check(problem, packing)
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


def main(everything=False):
    def part(step):
        return slice(None) if everything else slice(1, None, step)

    header()
    classic = [each for family in sets.CLASSIC for each in sets.bpplib(family, part(2))]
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
