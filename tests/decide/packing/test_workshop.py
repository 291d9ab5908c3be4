import csv
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.decide.packing import naive
from tropism.core.errors import InputError, Interrupted
from tropism.decide.packing import BinType, Problem, offcuts, pack, solve, solver


def score(problem, found):
    placed = Counter(item for each in found.bins for item in each.items)
    assert placed == dict(enumerate(problem.counts))
    return naive.cutting_score(problem, [(each.type, each.items) for each in found.bins])


@given(st.integers(0, 10**6))
def test_cost_scrap_and_offcuts_equal_brute_force(seed):
    problem = naive.random_cutting(seed)
    found = solve(problem, 60)
    stated = found.cost, found.scrap, sum(each.pieces for each in found.offcuts)
    assert score(problem, found) == stated == naive.best_cutting(problem)
    assert found.optimal and found.least_scrap


@pytest.mark.parametrize(("bar", "trim", "bars"), [(2403, 0, 1), (2402, 0, 2), (2422, 10, 2)])
def test_two_pieces_need_one_kerf_and_two_trims(bar, trim, bars):
    assert pack([1200], bar, [2], kerf=3, trim=trim).cost == bars


def test_a_piece_that_fits_only_untrimmed_is_named():
    with pytest.raises(InputError, match="has 2380 once trimmed"):
        pack([2400], 2400, trim=10)


def test_a_list_too_long_to_prove_is_recut_in_parts(monkeypatch):
    monkeypatch.setattr(offcuts, "MAX_PATTERNS", 0)
    monkeypatch.setattr(offcuts, "PATIENCE", 8)
    sizes = np.random.default_rng(0).integers(900, 2000, 14).tolist()
    bins = [BinType(4800)]
    problem = Problem(sizes, bins, [1] * 14, materials=["oak"] * 14, kerf=3, min_offcut=600)
    found, first = solve(problem, 60), solve(replace(problem, min_offcut=None), 60)
    assert found.cost == first.cost
    assert found.scrap == score(problem, found)[1] < score(problem, first)[1]
    assert not found.least_scrap


def test_ctrl_c_keeps_a_packing_of_every_material(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(solver._Solver, "_turn", interrupt)
    problem = Problem([5, 4, 4, 3, 2, 2] * 2, [BinType(10)], materials="aaaaaabbbbbb")
    with pytest.raises(Interrupted) as stop:
        solve(problem)
    naive.check(problem, stop.value.best)


def test_offcuts_are_listed_in_inches_and_serve_as_the_next_stock(cli):
    Path("a.csv").write_text("part,length,qty,material\nleg,29 1/2,3,oak\ntop,40 1/4,1,Ash\n")
    saw = ("--kerf", "1/8", "--trim", "1/2", "--min-offcut", "2ft")
    written = ("--offcuts", "rack.csv", "--cutting-list", "cuts.csv")
    assert cli("pack", "a.csv", "--capacity", "8'", *saw, *written).status == 0
    assert list(csv.reader(Path("cuts.csv").read_text().splitlines()))[1:] == [
        ["1", "type 0", "3 × leg", '6 1/8"', "oak", '96"', '3 × 29 1/2"', ""],
        ["1", "type 0", "top", '54 5/8"', "Ash", '96"', '40 1/4"', "keep"],
    ]
    Path("b.csv").write_text("length,material\n54 5/8,ash\n")
    found = cli("pack", "b.csv", "--bins", "rack.csv", "--json").json
    assert (found["cost"], found["unpacked"]) == (0, [])
