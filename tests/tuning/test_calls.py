"""One suite for a tuner in memory, on SQLite and on PostgreSQL, and for a served one."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from tests.tuning.plant import CHEAP, FAST, IDLE, new_tuner, plant, play, survey
from tests.tuning.servers import TOKEN, free_port, until
from tropism import Goal
from tropism.core.errors import InputError, UnknownIdError
from tropism.tuning.service import Client, create_app

BEST = pytest.approx(0.8, abs=0.07)


@contextmanager
def client_of(tuner):
    port = free_port()
    server = uvicorn.Server(
        uvicorn.Config(create_app({"plant": tuner}, TOKEN), port=port, log_level="error")
    )
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        until(lambda: server.started)
        with Client(f"http://127.0.0.1:{port}", "plant", TOKEN) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(params=["memory", "sqlite", "postgresql", "client"])
def make(request, tmp_path):
    """`make(**options)` is a new tuner of each kind."""
    with ExitStack() as stack:

        def make(**options):
            store = None if request.param == "memory" else tmp_path / "tuner.db"
            if request.param == "postgresql":
                store = request.getfixturevalue("postgres").new_database()
            tuner = stack.enter_context(new_tuner(store=store, **options))
            return stack.enter_context(client_of(tuner)) if request.param == "client" else tuner

        yield make


def test_it_tunes_proves_its_gain_and_explains(make):
    tuner = make()
    assert (tuner.gain(), tuner.explain(), tuner.incumbent(IDLE)) == (None, [], tuner.baseline)
    play(tuner, 60, situation=lambda _: IDLE)
    assert (tuner.steps, tuner.best(IDLE)["power"], tuner.incumbent(IDLE)["power"]) == (
        60,
        BEST,
        BEST,
    )
    assert tuner.best(IDLE, CHEAP)["power"] < 0.4
    assert tuner.expect(IDLE, {"power": 0.8}) == pytest.approx(
        plant(IDLE, {"power": 0.8}), abs=0.03
    )
    assert (tuner.gain().verdict, tuner.gain().metrics["speed"].baseline) == (
        "helps",
        pytest.approx(0.75, abs=0.02),
    )
    assert tuner.explain()[0].setting["power"] == BEST
    assert tuner.importance()["cost"]["power"] > 0.9
    assert {each.role for each in tuner.records()} == {"baseline", "trial", "incumbent", "control"}
    assert [each.serial for each in tuner.records(2)] == [59, 60]


def test_reports_may_come_late_out_of_order_and_twice(make):
    tuner = make()
    decisions = [tuner.suggest(IDLE) for _ in range(5)]
    metrics = plant(IDLE, decisions[0].setting)
    assert all(tuner.report(decision.id, metrics) for decision in reversed(decisions))
    assert (tuner.report(decisions[2], metrics), tuner.fail(decisions[2]), tuner.steps) == (
        False,
        False,
        5,
    )
    with pytest.raises(UnknownIdError):
        tuner.fail("nonsense")


def test_a_bad_report_is_refused_and_can_be_sent_again(make):
    tuner = make()
    decision = tuner.suggest(IDLE)
    for metrics in ({"speed": 1}, {"speed": float("nan"), "cost": 1}):
        with pytest.raises(InputError, match=r"speed|cost"):
            tuner.report(decision, metrics)
    assert tuner.report(
        decision, {"speed": 1, "cost": 1}, setting={"power": 0.25}, situation={"load": 0.9}
    )
    (record,) = tuner.records()
    assert (record.setting, record.situation) == ({"power": 0.25}, {"load": 0.9})


@pytest.mark.parametrize(("most", "expected"), [(None, 4), (2, 2)])
def test_few_of_many_callers_at_once_are_on_trial(make, most, expected):
    tuner = make(max_exploring=most, controls=False, try_first=[{"power": 0.6}])
    play(tuner, 2, situation=lambda _: IDLE)
    with ThreadPoolExecutor(8) as pool:
        decisions = list(pool.map(lambda _: tuner.suggest(IDLE), range(40)))
    assert sum(each.role == "trial" for each in decisions) == expected
    assert all(each.setting == {"power": 0.5} for each in decisions if each.role != "trial")


def test_an_unreported_trial_frees_its_place_and_still_counts_late(make):
    tuner = make(lease=0.3, controls=False, try_first=[{"power": 0.6}])
    play(tuner, 1)
    lost = tuner.suggest(IDLE)
    second = until(lambda: (each := tuner.suggest(IDLE)).role == "trial" and each)
    assert (lost.role, tuner.report(lost, plant(IDLE, lost.setting))) == ("trial", True)
    tuner.discard(second)
    assert tuner.suggest(IDLE).role == "trial"


def test_a_named_node_keeps_its_trial_and_its_place_while_it_soaks(make):
    tuner = make(soak=10**4, controls=False, try_first=[{"power": 0.8}])
    play(tuner, 1)
    for _ in range(6):
        for node, setting in (("canary", 0.8), ("other", 0.5)):
            decision = tuner.suggest(IDLE, node=node)
            assert decision.setting == {"power": setting}
            tuner.report(decision, plant(IDLE, decision.setting))
    assert tuner.incumbent(IDLE) == {"power": 0.5}
    tuner.leave("canary")
    assert tuner.suggest(IDLE, node="other").role == "trial"


def test_orders_take_effect_and_are_logged(make):
    tuner = make()
    play(tuner, 30, situation=lambda _: IDLE)
    tuner.pause()
    assert (
        play(tuner, 2, lambda *_: {"speed": 0, "cost": 9}, lambda _: IDLE)
        == [tuner.incumbent(IDLE)] * 2
    )
    assert tuner.pin({"power": 0.1}) == play(tuner, 1)[0] == {"power": 0.1}
    tuner.rollback()
    tuner.pause()
    assert (tuner.mode, play(tuner, 1), tuner.steps) == ("rolled back", [{"power": 0.5}], 31)
    tuner.resume()
    tuner.goal = limited = Goal(FAST.weights, at_most={"cost": 2})
    assert tuner.goal == limited
    tuner.goal = CHEAP
    assert tuner.goal == CHEAP
    assert [each.kind for each in tuner.events()] == [
        "goal",
        "pause",
        "pin",
        "rollback",
        "resume",
        "goal",
        "goal",
    ]


def test_a_stretch_is_set_aside_and_taken_back(make):
    tuner = survey(make())
    time.sleep(0.01)
    start = time.time()
    for _ in range(3):
        survey(tuner, lambda situation, setting: plant(situation, {"power": 1 - setting["power"]}))
    assert tuner.best(IDLE)["power"] < 0.6
    assert (tuner.exclude(start, start + 999), tuner.steps, tuner.best(IDLE)["power"]) == (
        165,
        55,
        BEST,
    )
    assert (tuner.exclude(start, start + 999, undo=True), tuner.steps) == (165, 220)
    assert tuner.best(IDLE)["power"] < 0.6
