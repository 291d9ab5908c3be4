"""PostgreSQL among other people: their edits, their sessions, a pooler, and a server that hangs."""

import os
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.tuning.plant import IDLE, new_tuner, plant, play
from tests.tuning.servers import Postgres, free_port, running, tropism, until
from tropism.core.errors import UnavailableError
from tropism.tuning.store import database
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.operations import attached
from tropism.tuning.systems.protocol import TooEarlyError

FILE = """every = {every}
seed = 0
[system]
kind = "postgresql"
url = "{url}"
queries = {{ latency = "SELECT current_setting('random_page_cost')::float" }}
{system}
[knobs]
random_page_cost = {{ low = 1, high = 8, default = 4 }}
[metrics]
latency = "minimize"
"""


@pytest.fixture
def server(program):
    with closing(Postgres(program("initdb"), "-F")) as started:
        yield started


@pytest.fixture
def declare(tmp_path):
    def write(url, system="", every=0):
        (tmp_path / "t.toml").write_text(FILE.format(url=url, system=system, every=every))
        return tmp_path / "t.toml"

    return write


def show(server, name="random_page_cost"):
    return server.ask(f"SHOW {name}")[0][0]


def add_to_file(server, line, name="postgresql.conf"):
    with Path(server.folder, name).open("a") as file:
        print(line, file=file)


def own_entries(server):
    return dict(
        server.ask("SELECT name, setting FROM pg_file_settings WHERE sourcefile LIKE '%auto.conf'")
    )


@pytest.mark.parametrize(
    ("stage", "named"),
    [
        (
            lambda server: add_to_file(server, "synchronous_commit = off"),
            "synchronous_commit = off",
        ),
        (
            lambda server: server.ask("ALTER SYSTEM SET synchronous_commit = off"),
            "synchronous_commit",
        ),
        (
            lambda server: add_to_file(
                server, "host all nobody 127.0.0.1/32 reject", "pg_hba.conf"
            ),
            "pg_hba",
        ),
    ],
)
def test_someones_waiting_edit_is_named_and_not_put_in_force(cli, server, declare, stage, named):
    loaded = server.ask("SELECT pg_conf_load_time()")
    until(
        lambda: server.ask("SELECT now() > pg_conf_load_time() + '1.1 s'")[0][0]
    )  # files' times are in seconds
    stage(server)
    outcome = cli("run", declare(server.url), "--steps", 5)
    assert (outcome.status, named in outcome.err, server.ask("SELECT pg_conf_load_time()")) == (
        3,
        True,
        loaded,
    )


def test_someones_waiting_entry_for_a_knob_is_kept(cli, server, declare):
    cli("run", declare(server.url), "--steps", 15)
    server.ask("ALTER SYSTEM SET random_page_cost = 7.7")
    outcome = cli("rollback", "t.toml")
    assert (outcome.status, own_entries(server)) == (1, {"random_page_cost": "7.7"})


def test_a_change_in_the_file_that_our_entry_hides_is_noticed(cli, server, declare):
    cli("run", declare(server.url), "--steps", 15)
    add_to_file(server, "random_page_cost = 6")
    server.ask("SELECT pg_reload_conf()")
    assert "tuned no more" in cli("run", "t.toml", "--steps", 3).err
    assert (cli("rollback", "t.toml").status, own_entries(server), show(server)) == (0, {}, "6")


def test_a_backend_that_hangs_is_given_up_and_its_lock_is_still_ours(server, declare):
    with attached(TunerFile.read(declare(server.url, "timeout = 1"))) as (driver, _):
        driver.start()
        driver.write({"random_page_cost": 2})
        ((pid,),) = server.ask("SELECT pid FROM pg_locks WHERE locktype = 'advisory'")
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError, match="no answer in 1 s"):
                driver.look()
            driver.put_back(driver.starting_values)
        finally:
            os.kill(pid, signal.SIGCONT)
    assert (show(server), own_entries(server)) == ("4", {})


def test_a_run_that_ends_while_the_server_is_down_waits_for_it(cli, server, declare):
    cli("pin", declare(server.url, every=1000), "random_page_cost=2")
    with tropism("run", "t.toml", stderr=subprocess.PIPE, text=True) as run:
        until(lambda: show(server) == "2")
        server.stop()
        run.send_signal(signal.SIGINT)
        until(lambda: "not put back (random_page_cost" in run.stderr.readline())
        server.start()
        assert run.wait(60) == 130 or cli("rollback", "t.toml").status == 0
    assert (show(server), own_entries(server)) == ("4", {})


@pytest.mark.parametrize("system", ['scope = "database"', 'scope = "role"\nrole = "shop"'])
def test_an_owner_who_is_no_superuser_tunes_the_database_or_the_role(cli, server, declare, system):
    server.ask("CREATE ROLE shop LOGIN")
    server.ask("CREATE DATABASE shop OWNER shop")
    url = server.url.replace("postgres@", "shop@").removesuffix("postgres") + "shop"
    assert cli("run", declare(url), "--steps", 1).status == 3
    assert (
        cli("run", declare(url, system), "--steps", 15, "--json").json["setting"][
            "random_page_cost"
        ]
        < 2
    )
    with psycopg.connect(url, autocommit=True) as client:
        assert float(client.execute("SHOW random_page_cost").fetchone()[0]) < 2
        with attached(TunerFile.read("t.toml")) as (driver, meter):
            driver.write({"random_page_cost": 3})
            client.execute("SELECT 1")
            with pytest.raises(TooEarlyError, match="1 session"):
                meter.read({"latency": None}, fresh=False)
    assert (cli("rollback", "t.toml").status, server.ask("SELECT * FROM pg_db_role_setting")) == (
        0,
        [],
    )


def test_a_pooler_is_refused_as_a_system_and_left_clean_as_a_store(cli, server, declare, program):
    port, folder = free_port(), Path(server.folder)
    (folder / "users.txt").write_text('"postgres" ""\n')
    (folder / "pool.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
        "listen_addr = 127.0.0.1\n"
        f"listen_port = {port}\nauth_type = trust\nauth_file = {folder}/users.txt\n"
        "unix_socket_dir =\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    url = server.url.replace(str(server.port), str(port))
    with running(program("pgbouncer"), folder / "pool.ini", port=port, **server.user):
        assert "pooler" in cli("run", declare(url), "--steps", 1).err
        with new_tuner(store=url) as tuner, psycopg.connect(url, autocommit=True) as other:
            play(tuner, 12)
            assert (tuner.steps, other.execute("SHOW lock_timeout").fetchone()) == (12, ("0",))


def test_a_store_that_hangs_is_given_up(server, monkeypatch):
    monkeypatch.setattr(database, "DEADLINE_SECONDS", 1)
    with new_tuner(store=server.url) as tuner:
        play(tuner, 30, situation=lambda _: IDLE)
        incumbent = tuner.incumbent(IDLE)
        ((pid,),) = server.ask(
            "SELECT pid FROM pg_stat_activity WHERE application_name = 'tropism'"
        )
        os.kill(pid, signal.SIGSTOP)
        try:
            decision = tuner.suggest(IDLE)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert decision.stored or decision.setting == incumbent


def test_a_store_that_falls_back_to_an_earlier_state_is_followed(server):
    with new_tuner(store=server.url) as tuner:
        play(tuner, 30)
        decision = tuner.suggest(IDLE)
        server.ask(
            "DELETE FROM tropism_decisions; DELETE FROM tropism_measurements WHERE serial > 2"
        )
        server.ask("UPDATE tropism_tuners SET serial = 2, steps = 2")
        assert tuner.report(decision, plant(IDLE, decision.setting))
        assert (tuner.steps, len(tuner.played()) <= 3) == (3, True)
