"""One suite for SQLite and PostgreSQL."""

import gzip
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from tests.tuning.plant import CHEAP, DECLARED, FAST, IDLE, new_tuner, plant, play, survey
from tropism import Choice, Goal, Integer, Minimize, Real
from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.learning.fuzzy import learner
from tropism.tuning.store import ledger, schema
from tropism.tuning.store.database import store_url

BEST = pytest.approx(0.8, abs=0.06)


def test_a_tuner_resumes_and_takes_a_report_from_before(store):
    with new_tuner(store=store) as first:
        play(first, 80)
        decision = first.suggest(IDLE)
    with new_tuner(store=store) as again, new_tuner(store=store, name="other") as other:
        assert (again.steps, other.steps, again.best(IDLE)["power"]) == (80, 0, BEST)
        with pytest.raises(InputError, match="no decision"):
            other.fail(decision)
        assert [again.report(decision.id, plant(IDLE, decision.setting)) for _ in range(2)] == [
            True,
            False,
        ]
        assert again.steps == 81


@pytest.mark.parametrize(
    ("edit", "situation", "best"),
    [
        ({"knobs": {"power": Real(-1, 3, default=0.5)}}, IDLE, {"power": 0.8}),
        ({"knobs": {"power": Real(0.1, 0.7, default=0.5, log=True)}}, IDLE, {"power": 0.7}),
        (
            {"knobs": {"fan": Integer(0, 9, default=2), **DECLARED["knobs"]}},
            IDLE,
            {"fan": 2, "power": 0.8},
        ),
        ({"metrics": {"heat": Minimize(), **DECLARED["metrics"]}}, IDLE, {"power": 0.8}),
        ({"metrics": {"cost": Minimize(scale=1)}, "goal": None}, IDLE, {"power": 0}),
        ({"situation": ["load", "size"]}, IDLE | {"size": 4000}, {"power": 0.8}),
        ({"situation": None}, None, {"power": 0.7}),
    ],
)
def test_history_is_used_after_an_edit(store, edit, situation, best):
    survey(new_tuner(store=store)).close()
    with new_tuner(store=store, **edit) as edited:
        assert edited.steps == 55
        assert edited.best(situation) == pytest.approx(best, abs=0.07)
        for _ in range(12):
            edited.report(edited.suggest(situation), dict.fromkeys(edited.space.metrics, 0.5))


def test_a_removed_knob_and_option_leave_the_rest_of_history(store):
    knobs = DECLARED["knobs"] | {"codec": Choice([len, "old"]), "fan": Real(0, 1)}
    with new_tuner(store=store, knobs=knobs) as first:
        play(first, 150)
    with new_tuner(
        store=store, knobs=DECLARED["knobs"] | {"codec": Choice(["new", len], len)}
    ) as edited:
        assert edited.best(IDLE)["power"] == pytest.approx(0.8, abs=0.1)


def test_a_stored_goal_stands_until_the_declared_one_is_edited(store):
    def goal_at_start(declared):
        with new_tuner(store=store, goal=declared) as tuner:
            return tuner.goal

    with new_tuner(store=store) as tuner:
        tuner.goal = CHEAP
        assert [(e.kind, e.detail["goal"]) for e in tuner.events()] == [
            ("goal", FAST.to_data()),
            ("goal", CHEAP.to_data()),
        ]
    assert goal_at_start(FAST) == goal_at_start(None) == CHEAP
    for edited in (Goal.function(len), Goal.formula("speed / cost", at_most={"cost": 2})):
        assert goal_at_start(edited) == edited
    assert goal_at_start(None) == edited


def test_orders_outlast_a_restart_and_reach_another_node(store):
    with new_tuner(store=store) as first, new_tuner(store=store) as second:
        survey(first).goal = CHEAP
        assert second.suggest(IDLE).setting["power"] == pytest.approx(0.2, abs=0.06)
        first.pin({"power": 0.9})
        assert play(second, 1) == [{"power": 0.9}]
        second.pause()
    with new_tuner(store=store) as again:
        assert "paused" in again.suggest(IDLE).reason
        play(again, 3)
        assert (again.steps, len(list(again.records()))) == (56, 59)


def test_an_incident_is_set_aside_and_taken_back(store):
    with survey(new_tuner(store=store)) as tuner, new_tuner(store=store) as other:
        start = time.time()
        for _ in range(3):
            survey(
                tuner, lambda situation, setting: plant(situation, {"power": 1 - setting["power"]})
            )
        end = time.time()
        assert other.best(IDLE)["power"] < 0.6
        assert (tuner.exclude(start, end), other.steps, other.best(IDLE)["power"]) == (
            165,
            55,
            BEST,
        )
        assert (tuner.exclude(start, end, undo=True), other.steps) == (165, 220)
        assert other.best(IDLE)["power"] < 0.6


def test_a_restart_reads_only_what_the_learner_kept(store, monkeypatch):
    monkeypatch.setattr(learner, "MEMORY", 128)
    with new_tuner(store=store) as first:
        play(first, 700)
    read, decode = [], ledger._record
    monkeypatch.setattr(ledger, "_record", lambda row: read.append(row) or decode(row))
    with new_tuner(store=store) as again:
        assert (again.steps, again.best(IDLE)["power"]) == (700, BEST)
    assert len(read) < 200


def test_tuners_that_start_together_on_a_new_store_lose_nothing(store):
    def node(seed):
        with new_tuner(store=store, seed=seed) as tuner:
            play(tuner, 30)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(node, range(4)))
    with new_tuner(store=store) as tuner:
        assert [record.serial for record in tuner.records()] == list(range(1, 121))


def test_the_migrations_make_the_tables_of_the_schema(store):
    new_tuner(store=store).close()
    engine = create_engine(store_url(store))
    with engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": schema.VERSION_TABLE}
        )
        assert (context.get_current_revision(), compare_metadata(context, schema.metadata)) == (
            schema.FORMAT,
            [],
        )
    engine.dispose()


def test_a_store_of_the_first_format_opens_whole(tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    with new_tuner(store=path) as tuner:
        assert (tuner.steps, tuner.goal, tuner.mode) == (95, CHEAP, "pinned")
        assert [record.aside for record in tuner.records()].count("paused") == 2
        assert [record.metrics for record in tuner.records()].count(None) == 1
        assert [event.kind for event in tuner.events()] == [
            "goal",
            "pause",
            "resume",
            "goal",
            "pin",
        ]
        assert tuner.best(IDLE)["power"] == pytest.approx(0.2, abs=0.06)
        assert tuner.suggest(IDLE).setting == {"power": 0.25}


def test_a_file_that_is_no_store_of_ours_is_refused_untouched(tmp_path):
    (text := tmp_path / "notes.txt").write_text("not a database\n" * 99)
    with pytest.raises(InputError, match="not a database"):
        new_tuner(store=text)
    assert text.read_text() == "not a database\n" * 99
    new_tuner(store=tmp_path / "new.db").close()
    with closing(sqlite3.connect(tmp_path / "new.db")) as raw, raw:
        raw.execute("UPDATE tropism_version SET version_num = '99'")
    with pytest.raises(InputError, match="newer format"):
        new_tuner(store=tmp_path / "new.db")


def test_a_password_reaches_no_error(postgres):
    with pytest.raises(UnavailableError) as caught:
        new_tuner(
            store=postgres.url.replace("postgres@", "postgres:hunter2@") + "_none?password=hunter2"
        )
    assert "does not exist" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_nothing_is_expected_of_a_metric_that_has_not_been_measured(store):
    survey(new_tuner(store=store)).close()
    metrics, goal = (
        DECLARED["metrics"] | {"new": Minimize()},
        Goal(FAST.weights, at_least={"new": 5}),
    )
    with new_tuner(store=store, metrics=metrics, goal=goal) as edited:
        best = edited.preview(IDLE)
    assert (best.setting["power"], list(best.expected)) == (BEST, ["speed", "cost"])
