"""Real Redis and PostgreSQL servers."""

import csv
import json
import shutil
import statistics
from contextlib import closing
from pathlib import Path

import pytest
import redis

from tests.tuning.servers import Postgres, free_port, running, until
from tropism.core.errors import InputError, UnavailableError
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.operations import attached
from tropism.tuning.systems.protocol import BusyError, NoReadingError

with (Path(__file__).parent / "cases" / "settings.csv").open() as rows:
    CASES = [tuple(row.values())[:4] for row in csv.DictReader(rows)]
MORE = [
    ("redis", "dir", "/tmp", "refuse"),
    ("redis", "maxmemory-samples", "0", "refuse"),
    ("redis", "hash-max-*", "5", "refuse"),
    ("redis", "client-query-buffer-limit", "100mb", "refuse"),
    ("redis", "shutdown-on-sigterm", "nosave", "refuse"),
    ("redis", "replica-ignore-maxmemory", "no", "refuse"),
    ("redis", "active-defrag-ignore-bytes", "100mb", "accept"),
    ("postgresql", "gin_fuzzy_search_limit", "10", "refuse"),
    ("postgresql", "max_slot_wal_keep_size", "1GB", "refuse"),
    ("redis", "active-defrag-ignore-bytes", "1.5gb", "refuse"),
    ("postgresql", "archive_command", "true", "refuse"),
    ("postgresql", "synchronous_commit", "off", "refuse"),
    ("postgresql", "work_mem", "1'; SELECT 1; --", "refuse"),
    ("postgresql", "work_men", "64", "refuse"),
    ("postgresql", "checkpoint_timeout", "2min", "accept"),
    ("postgresql", "jit", "False", "accept"),
]


@pytest.fixture
def cache(program):
    port = free_port()
    words = "--port", port, "--bind", "127.0.0.1", "--save", ""
    with (
        running(program("redis-server"), *words, port=port),
        redis.Redis(port=port, decode_responses=True) as client,
    ):
        client.url, client.port = f"redis://127.0.0.1:{port}", port
        yield client


@pytest.fixture(scope="module")
def cluster(program):
    with closing(Postgres(program("initdb"), "-F")) as server:
        yield server


@pytest.fixture
def database(cluster):
    yield cluster
    cluster.ask("ALTER SYSTEM RESET ALL")
    cluster.ask("SELECT pg_reload_conf()")


def declare(folder, kind, url, knobs, system="", metric="hit_rate", name="t"):
    lines = [
        f"{json.dumps(knob)} = {{ options = {json.dumps(values)} }}"
        for knob, values in knobs.items()
    ]
    text = f'every = 0\n[system]\nkind = "{kind}"\nurl = "{url}"\n{system}\n'
    text += f'[metrics]\n{metric} = "maximize"\n[knobs]\n'
    (folder / f"{name}.toml").write_text(text + "\n".join(lines))
    return TunerFile.read(folder / f"{name}.toml")


@pytest.mark.parametrize(("kind", "name", "text", "right"), CASES + MORE)
def test_a_value_is_refused_before_any_change_or_reads_back_equal(
    request, tmp_path, kind, name, text, right
):
    server = request.getfixturevalue("cache" if kind == "redis" else "database")
    value = {"True": True, "False": False, "5.0": 5.0}.get(text, text)
    file = declare(tmp_path, kind, server.url, {name: [value]})

    def everything():
        if kind == "redis":
            return server.config_get("*")
        return server.ask("SELECT name, setting FROM pg_file_settings")

    before = everything()
    if right == "refuse":
        with pytest.raises(InputError, match=name.rstrip("*")), attached(file):
            pass
    else:
        with attached(file) as (driver, _):
            driver.start()
            driver.write({name: value})
            assert driver.in_force == {name: value}
            driver.put_back(driver.starting_values)
    assert everything() == before


def test_redis_gains_over_its_default_and_is_rolled_back(cli, example, cache):
    example("redis", {6379: cache.port})
    assert cli("run", "redis.toml", "--steps", 40).status == 0
    rows = cli("export", "redis.toml", "--json").json["measurements"]
    sizes = [row["metrics"]["bytes_per_field"] for row in rows if row["situation"]["fields"] == 700]
    assert statistics.median(sizes[-5:]) < 20  # at the default of 512, such a hash takes 45 or more
    cli("rollback", "redis.toml")
    assert cache.config_get("hash-max-listpack-entries") == {"hash-max-listpack-entries": "512"}


def test_redis_counters_are_differences_and_a_reset_drops_the_step(tmp_path, cache):
    file = declare(
        tmp_path,
        "redis",
        cache.url,
        {"maxmemory-policy": ["allkeys-lfu"]},
        'allow = ["maxmemory-policy"]',
    )
    cache.set("a", 1)
    cache.mget(["none"] * 50)
    with attached(file) as (_, meter):
        meter.mark(["hit_rate"])
        with pytest.raises(NoReadingError, match="nan"):
            meter.read({"hit_rate": None}, fresh=True)
        cache.mget("a", "a", "a", "none")
        assert meter.read({"hit_rate": None}, fresh=True) == {"hit_rate": pytest.approx(0.75)}
        cache.config_resetstat()
        with pytest.raises(NoReadingError, match="was reset"):
            meter.read({"hit_rate": None}, fresh=True)


def test_a_server_that_forbids_configuration_gives_one_line_without_the_password(
    cli, tmp_path, cache, database
):
    cache.execute_command("ACL SETUSER guest on >hunter2 +@all -config|set")
    database.ask("CREATE ROLE guest LOGIN")
    urls = {
        "redis": (cache.url.replace("//", "//guest:hunter2@"), {"hz": [20]}),
        "postgresql": (database.url.replace("postgres@", "guest:hunter2@"), {"jit": ["off"]}),
    }
    for kind, (url, knobs) in urls.items():
        declare(tmp_path, kind, url, knobs)
        outcome = cli("run", "t.toml", "--steps", 1)
        assert (outcome.status, outcome.err.count("\n")) == (3, 1)
        assert "hunter2" not in outcome.err


def test_a_password_reaches_no_file_of_ours(cli, tmp_path, cache):
    cache.execute_command("ACL SETUSER ada on >hunter2 +@all")
    declare(
        tmp_path,
        "redis",
        cache.url.replace("//", "//ada:hunter2@"),
        {"hz": [10, 20]},
        metric="used_memory",
    )
    assert cli("run", "t.toml", "--steps", 5, "--json").json["measured"] == 5
    cli("export", "t.toml", "all.csv")
    assert [path.name for path in tmp_path.iterdir() if b"hunter2" in path.read_bytes()] == [
        "t.toml"
    ]


def test_two_files_cannot_drive_one_server(tmp_path, cache, database):
    for kind, urls, knobs in (
        ("redis", (cache.url, cache.url + "/3"), {"hz": [20]}),
        ("postgresql", (database.url, database.new_database()), {"jit": ["off"]}),
    ):
        first, second = (
            declare(tmp_path, kind, url, knobs, name=f"t{i}") for i, url in enumerate(urls)
        )
        with attached(first), pytest.raises(BusyError), attached(second):
            pass


def test_a_server_is_known_under_another_address_and_from_another_folder(
    cli, tmp_path, cache, database
):
    for kind, url, other, knob, value in (
        ("redis", cache.url, cache.url + "/3", "hz", 20),
        ("postgresql", database.url, database.url.replace("127.0.0.1", "127.1"), "jit", "off"),
    ):
        file = declare(tmp_path, kind, url, {knob: [value]}, name=kind)
        with attached(file) as (driver, _):
            driver.start()
            found = driver.in_force
            driver.write({knob: value})
        (folder := tmp_path / f"{kind}-2").mkdir()
        shutil.copy(tmp_path / "tropism.db", folder)
        declare(folder, kind, other, {knob: [value]}, name=kind)
        outcome = cli("rollback", folder / f"{kind}.toml", "--json")
        assert (outcome.status, outcome.json["setting"]) == (0, found)
        assert found != {knob: value}


def test_postgresql_gains_over_its_default(cli, example, database, tmp_path):
    example("postgresql", {5432: database.port})
    database.ask((tmp_path / "shop.sql").read_text())
    query = "EXPLAIN " + TunerFile.read("postgresql.toml").system.timed["latency"]
    assert "JIT" in str(database.ask(query))
    assert cli("run", "postgresql.toml", "--steps", 40).status == 0
    assert "JIT" not in str(database.ask(query))
    assert cli("status", "postgresql.toml", "--json").json["gain"]["value"] > 0


def test_postgresql_gets_back_its_own_entries_and_no_others(tmp_path, database):
    database.ask("ALTER SYSTEM SET work_mem = '5MB'")
    database.ask("SELECT pg_reload_conf()")
    until(lambda: database.ask("SHOW work_mem") == [("5MB",)])
    file = declare(
        tmp_path, "postgresql", database.url, {"work_mem": ["8MB"], "jit": ["on", "off"]}
    )
    with attached(file) as (driver, _):
        driver.start()
        driver.write({"work_mem": "8MB", "jit": "off"})
        database.stop()
        with pytest.raises(UnavailableError):
            driver.look()
        database.start()
        driver.write({"work_mem": "8MB", "jit": "on"})
        driver.put_back(driver.starting_values)
    own = "SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf'"
    assert database.ask(own) == [("work_mem", "5MB")]


def test_a_knob_that_a_role_overrules_is_refused_and_a_probe_cannot_write(tmp_path, database):
    database.ask("CREATE ROLE reports; ALTER ROLE reports SET enable_sort = off")
    with (
        pytest.raises(InputError, match="overrules"),
        attached(declare(tmp_path, "postgresql", database.url, {"enable_sort": ["on"]})),
    ):
        pass
    file = declare(
        tmp_path, "postgresql", database.url, {"jit": ["on"]}, 'timed = { t = "CREATE TABLE t ()" }'
    )
    with attached(file) as (_, meter), pytest.raises(NoReadingError, match="read-only"):
        meter.read({"t": None}, fresh=False)
