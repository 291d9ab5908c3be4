"""One suite for SQLite and PostgreSQL."""

import gzip
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from tests.tuning.plant import CHEAP, DECLARED, FAST, IDLE, new_tuner, plant, play, survey
from tropism import Choice, Goal, Integer, Minimize, Real
from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.learning.xcs import MultiDimensional
from tropism.tuning.problem.history import CAPACITY
from tropism.tuning.store import schema
from tropism.tuning.store.address import store_url
from tropism.tuning.store.records import Record
from tropism.tuning.store.vectors import Codec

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
    with new_tuner(store=store) as first, new_tuner(store=store, controls=False) as second:
        survey(first).goal = CHEAP
        assert second.suggest(IDLE).setting["power"] == pytest.approx(0.2, abs=0.06)
        first.pin({"power": 0.9})
        assert play(second, 1) == [{"power": 0.9}]
        second.pause()
    with new_tuner(store=store) as again:
        assert "paused" in again.suggest(IDLE).reason
        play(again, 3)
        assert (again.steps, len(list(again.records()))) == (56, 59)


def test_a_restart_reads_only_what_was_kept_and_still_knows_the_incumbent_and_the_harm(
    store, monkeypatch
):
    def crashing(situation, setting):
        return None if setting["power"] > 0.85 else plant(situation, setting)

    with new_tuner(store=store, try_first=[{"power": 0.9}]) as first:
        play(first, 40, crashing, lambda _: IDLE)
        incumbent, busy = first.incumbent(IDLE), {"load": 1.0}
        first.add(
            {
                str(i): Record(
                    0, time.time(), busy, {"power": 0.5}, plant(busy, {"power": 0.5}), ""
                )
                for i in range(3 * CAPACITY)
            }
        )
        first.best(IDLE)
    read, decode = [], Codec.steps
    monkeypatch.setattr(
        Codec, "steps", lambda codec, records: read.extend(records) or decode(codec, records)
    )
    with new_tuner(store=store, try_first=[{"power": 0.95}]) as again:
        assert (again.incumbent(IDLE), again.best(IDLE)["power"]) == (incumbent, BEST)
        assert len(read) <= CAPACITY
        assert max(each["power"] for each in play(again, 10, crashing, lambda _: IDLE)) < 0.9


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
    with new_tuner(store=unpacked("format-1.db.gz", tmp_path)) as tuner:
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


def unpacked(name, folder):
    (folder / "old.db").write_bytes(gzip.decompress(Path(__file__).with_name(name).read_bytes()))
    return folder / "old.db"


def test_the_rules_and_an_open_decision_of_the_first_format_are_kept(tmp_path):
    path = unpacked("format-1-xcs.db.gz", tmp_path)
    with closing(sqlite3.connect(path)) as raw, raw:
        raw.execute("UPDATE tropism_decisions SET time = ?", [time.time()])
    with new_tuner(store=path, learner=MultiDimensional([FAST, CHEAP])) as tuner:
        assert (tuner.steps, len(tuner.explain())) == (30, 36)
        assert tuner.report("f03693466b32ea61-31", {"speed": 1, "cost": 1})


def test_a_postgresql_store_of_the_first_format_is_migrated(postgres, tmp_path):
    url, path = postgres.new_database(), unpacked("format-1.db.gz", tmp_path)
    engine = create_engine(store_url(url))
    with engine.begin() as connection, closing(sqlite3.connect(path)) as raw:
        settings = Config(attributes={"connection": connection})
        settings.set_main_option(
            "script_location", str(Path(schema.__file__).with_name("migrations"))
        )
        command.upgrade(settings, "1")
        for table in ("tropism_tuners", "tropism_measurements", "tropism_events"):
            rows = raw.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in rows.description]
            slots = ", ".join(["%s"] * len(names))
            adding = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({slots})"
            connection.exec_driver_sql(adding, rows.fetchall())
    engine.dispose()
    with new_tuner(store=url) as migrated, new_tuner(store=path) as original:
        assert (migrated.steps, migrated.goal, migrated.events()) == (95, CHEAP, original.events())
        assert list(migrated.records()) == list(original.records())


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
