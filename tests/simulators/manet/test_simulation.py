import csv
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.simulators.manet.naive import Naive
from tropism.core.errors import InputError, InputWarning
from tropism.simulators.manet import Setting, flood, rbcast, read_network, simulation

CASES = Path(__file__).parent / "cases"
PAIR = [(0, 0, 0, 0), (1, 0, 100, 0)]
MESSAGE = [(1, 0, 100)]


def network(folder, name):
    return read_network(folder / f"{name}.waypoints.csv", folder / f"{name}.traffic.csv")


def random_network(seed, nodes, side, messages, seconds):
    chance = np.random.default_rng(seed)
    waypoints = []
    for node in range(nodes):
        place = chance.uniform(-side / 2, side / 2, 2)
        for time in chance.uniform(0, seconds + 2, chance.integers(1, 4)):
            waypoints.append((node, time, *(place + chance.normal(0, 60, 2))))
    sources = chance.integers(min(nodes, 3), size=messages)
    sizes = chance.choice([64, 1400], messages)
    return waypoints, np.column_stack((chance.uniform(1, 1 + seconds, messages), sources, sizes))


def counts(outcome):
    return outcome.received, outcome.transmissions


@pytest.mark.parametrize(
    ("name", "in_ns2"),
    [
        ("edge-of-range", (1, 2)),
        ("same-place", (2, 3)),
        ("hidden-sender", (0, 2)),
        ("drive-by", (1, 5)),
    ],
)
def test_small_networks_give_the_counts_of_ns2(name, in_ns2):
    for seed in range(5):
        assert counts(flood(*network(CASES, name), jitter=0.01, duration=30, seed=seed)) == in_ns2


def test_of_two_frames_in_one_slot_the_shorter_path_arrives_first():
    # Node 2 is ten times stronger at node 3, but node 1 hears the source sooner, so its frame gets
    # there first and both are lost. The two draw the same slot one time in 31. ns-2 loses 93.
    waypoints = [(0, 0, 0, 0), (1, 0, 60, 0), (2, 0, 216, 100), (3, 0, 300, 0)]
    traffic = [(1 + number / 100, 0, 64) for number in range(3000)]
    runs = [flood(waypoints, traffic, jitter=0, duration=40, seed=seed) for seed in range(10)]
    assert np.mean([3 * 3000 - run.received for run in runs]) == pytest.approx(3000 / 31, rel=0.1)


def test_a_burst_overflows_the_queue_of_fifty():
    outcome = flood(*network(CASES, "burst"), jitter=0.01, duration=30)
    assert 42 <= outcome.received <= 50
    assert outcome.transmissions == outcome.received + 50


@pytest.mark.parametrize("table", ["ns2.csv", "ns2-rbcast.csv"])
def test_the_reference_runs_of_ns2_are_met(data, table):
    for row in csv.DictReader((data / "manet" / table).read_text().splitlines()):
        arrays = network(data / "manet/scenarios", row["scenario"])
        if "jitter" in row:
            protocol, options = flood, {"jitter": float(row["jitter"])}
        else:
            protocol, options = rbcast, {"setting": {k: float(row[k]) for k in Setting._fields}}
        duration = float(row["duration"])
        runs = [protocol(*arrays, duration=duration, seed=seed, **options) for seed in range(20)]
        delivery, frames = np.mean([(r.delivery_ratio, r.transmissions) for r in runs], axis=0)
        assert delivery == pytest.approx(float(row["delivery_mean"]), abs=0.05), row
        assert frames == pytest.approx(float(row["transmissions_mean"]), rel=0.08), row


SETTINGS = st.builds(
    Setting,
    st.floats(0.001, 0.3),
    st.integers(1, 3),
    st.floats(0.2, 1),
    st.floats(0, 1),
    st.integers(1, 30),
    st.floats(0.05, 1),
    st.floats(0.02, 0.5),
    st.integers(0, 4),
)


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(2, 9), st.sampled_from([300, 700]), SETTINGS)
def test_the_kernels_agree_with_the_plain_simulator(seed, nodes, side, setting):
    arrays = random_network(seed, nodes, side, messages=40, seconds=0.4)
    ours = rbcast(*arrays, duration=3, setting=setting._asdict(), seed=seed)
    assert counts(ours) == counts(Naive(*arrays, 3, setting, seed))
    ours = flood(*arrays, jitter=setting.delay, duration=3, seed=seed)
    assert counts(ours) == counts(Naive(*arrays, 3, setting._replace(nack_retries=0), seed, False))


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_crowded_slots_agree_with_the_plain_simulator(jitter):
    arrays, setting = random_network(4, 30, 700, 25, 0.3), Setting(delay=jitter, nack_retries=0)
    ours = flood(*arrays, jitter=jitter, duration=4)
    assert counts(ours) == counts(Naive(*arrays, 4, setting, 0, False))


def test_more_than_64_nodes_agree_with_the_plain_simulator():
    arrays, setting = random_network(1, 70, 700, 4, 0.5), Setting(hello_interval=0.6)
    ours = rbcast(*arrays, duration=2, setting=setting._asdict(), seed=1)
    assert counts(ours) == counts(Naive(*arrays, 2, setting, 1))


def test_a_nack_lists_only_the_last_hundred_messages():
    away = [(0, 0, 0, 0), (1, 3.99, 900, 0), (1, 4, 100, 0)]
    traffic = [(time, source, 64) for time in np.arange(0.025, 4.1, 0.05) for source in (0, 2)]
    waypoints, setting = [*away, (2, 0, 0, 50)], Setting(packet_count=100)
    ours = rbcast(waypoints, traffic, duration=8, setting=setting._asdict())
    assert counts(ours) == counts(Naive(waypoints, traffic, 8, setting, 0))


def test_a_run_that_outgrows_its_timers_gives_the_same_counts(monkeypatch):
    arrays = random_network(2, 8, 400, 100, 0.2)
    roomy = rbcast(*arrays, duration=4, setting={"delay": 1})
    monkeypatch.setattr(simulation, "TIMERS_PER_NODE", 1)
    assert rbcast(*arrays, duration=4, setting={"delay": 1}) == roomy


def test_the_order_of_rows_and_the_numbers_of_nodes_do_not_matter():
    waypoints, traffic = map(np.array, random_network(3, 12, 700, 50, 2))
    first = rbcast(waypoints, traffic, duration=5, seed=7)
    waypoints[:, 0], traffic[:, 1] = 10 * waypoints[:, 0] + 5, 10 * traffic[:, 1] + 5
    assert rbcast(waypoints[::-1], traffic[::-1], duration=5, seed=7) == first
    assert rbcast(waypoints, traffic, duration=5, seed=8) != first


def test_a_node_rests_before_its_first_waypoint_and_after_its_last():
    waypoints = [(0, 0, -500, 0), (1, 10, -400, 0), (1, 10, -400, 0), (1, 11, -300, 0)]
    assert flood(waypoints, [(1, 0, 9), (50, 0, 9)], jitter=0, duration=60).received == 2


def test_an_undefined_ratio_is_nan():
    alone = flood(PAIR[:1], MESSAGE, jitter=0, duration=2)
    assert (counts(alone), alone.inverse_overhead) == ((0, 1), 1)
    assert math.isnan(alone.delivery_ratio)
    silent = flood(PAIR, [], jitter=0, duration=2)
    assert math.isnan(silent.delivery_ratio)
    assert math.isnan(silent.inverse_overhead)
    hellos = rbcast(PAIR, np.empty((0, 3)), duration=10, setting={"hello_jitter": 0})
    assert (hellos.transmissions, hellos.inverse_overhead) == (2 * 10 / 2, 0)


def test_messages_after_the_end_are_left_out_with_a_warning():
    with pytest.warns(InputWarning, match="left out 1 "):
        assert flood(PAIR, [*MESSAGE, (9, 0, 100)], jitter=0, duration=2).delivery_ratio == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"traffic": [(1, 7, 100)]}, "unknown source"),
        ({"traffic": [(math.nan, 0, 100)]}, "NaN"),
        ({"traffic": [(-1, 0, 100)]}, "negative"),
        ({"traffic": [(1, 0, 70_000)]}, "65,535"),
        ({"traffic": [(1, 0)]}, "time, source, bytes"),
        ({"waypoints": [(0, 0, 0, math.inf)]}, "infinity"),
        ({"waypoints": [(0, 0, 0, 0), (0, 0, 1, 0)]}, "two places at one time"),
        ({"waypoints": [(0.5, 0, 0, 0)]}, "whole number"),
        ({"waypoints": [(0, 0, 1e12, 0)]}, "limit"),
        ({"waypoints": []}, "none"),
        ({"waypoints": [("a", 0, 0, 0)]}, "rows of numbers"),
        ({"waypoints": [(node, 0, 0, 0) for node in range(2001)]}, "limit of 2,000"),
        (
            {"waypoints": [(node, 0, 0, 0) for node in range(2000)], "traffic": MESSAGE * 25_001},
            "limit of 50,000,000",
        ),
        ({"duration": math.nan}, "duration"),
        ({"duration": 1e8}, "duration"),
        ({"duration": 1e7, "setting": {"hello_interval": 0.01}}, "hellos"),
        ({"setting": {"dealy": 1}}, 'did you mean "delay"'),
        ({"setting": {"delay": math.nan}}, "delay is nan"),
        ({"setting": {"delay": -1}}, "delay is -1"),
        ({"setting": {"hello_interval": 0}}, "hello_interval"),
        ({"setting": {"nack_retries": 1.5}}, "whole number"),
        ({"seed": 1.5}, "seed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        rbcast(**{"waypoints": PAIR, "traffic": MESSAGE, "duration": 2} | change)


def test_the_command_simulates_files(cli):
    files = CASES / "drive-by.waypoints.csv", CASES / "drive-by.traffic.csv"
    words = "reproduce", "broadcast", *files, "--duration", 30, "--protocol", "flood"
    assert cli(*words, "--set", "jitter=0.1", "--json").json["delivery_ratio"] == 1 / 4
    assert "KEY=NUMBER" in cli(*words, "--set", "jitter").err
    assert cli(*words, "--set", "delay=1").status == 2
