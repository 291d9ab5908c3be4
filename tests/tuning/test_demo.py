"""The demo. Its clock is replaced, so that nothing here depends on the machine's speed."""

import numpy as np
import pytest

from tropism.tuning.demo import experiment, stage

SPEEDS = {-20: 1100, -5: 700, -1: 560, 1: 500, 3: 360, 5: 185, 7: 115, 9: 88, 12: 50}
"""Megabytes a second at some levels, as measured on one machine."""


@pytest.fixture
def steady_speeds(monkeypatch):
    """Real ratios, and speeds that fall with the level as zstd's do."""

    def compress(chunk, setting):
        speed = np.interp(setting["level"], list(SPEEDS), list(SPEEDS.values()))
        return stage.compress(chunk, setting) | {"speed": speed}

    monkeypatch.setattr(experiment, "compress", compress)


def test_the_demo_gains_under_each_goal_and_draws_its_report(
    cli, tmp_path, open_page, steady_speeds
):
    phases = cli("demo", "--steps", 360, "--seconds", 600, "--json", "--report", "demo.html").json[
        "phases"
    ]
    small, fast, small_again = (
        {m: p["tuned"][m] / p["default"][m] for m in p["tuned"]} for p in phases
    )
    assert [list(phase["goal"]["weights"]) for phase in phases] == [["ratio"], ["speed"], ["ratio"]]
    assert min(small["ratio"], small_again["ratio"]) > 1.02
    assert (fast["speed"] > 1.2, fast["ratio"] < 0.9) == (True, True)
    assert all(phase["rules"] for phase in phases)
    page = open_page(tmp_path / "demo.html")
    assert page.locator(".annotation", has_text="goal: fastest").count() == 1


def test_the_demo_prints_tables_and_rules(cli):
    outcome = cli("demo", "--steps", 24)
    assert outcome.status == 0
    assert "Goal 2: fastest" in outcome.out
    assert "play" in outcome.out
