"""Rolling back from anywhere, and keeping goals, history and secrets where they belong."""

import json
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from tests.tuning.servers import tropism, until

FOUND = {"workers": 5, "batch": 30}


def lose_the_journal(farm):
    (farm.folder / "farm.journal.json").unlink()


def test_a_new_container_rolls_back_and_keeps_the_first_baseline(cli, farm):
    cli("run", farm.file, "--steps", 30)
    lose_the_journal(farm)
    cli("run", farm.file, "--steps", 3)
    lose_the_journal(farm)
    assert farm.setting != FOUND == cli("status", farm.file, "--json").json["baseline"]
    assert (cli("rollback", farm.file).status, farm.setting) == (0, FOUND)


def test_a_crash_after_a_rounded_write_keeps_the_original(cli, farm):
    farm.set(rounds_then_kills=True)
    with tropism("run", farm.file, "--steps", 20) as run:
        assert run.wait(120) == -signal.SIGKILL
    lose_the_journal(farm)
    assert (cli("rollback", farm.file).status, farm.setting) == (0, FOUND)


def test_a_run_that_hangs_is_rolled_back_without_it(cli, farm, monkeypatch):
    monkeypatch.setattr("tropism.tuning.systems.operations.HANDOVER_SECONDS", 0.2)
    farm.declare("every = 1000")
    cli("pin", farm.file, "workers=9")
    with tropism("run", farm.file) as run:
        until(lambda: cli("status", farm.file, "--json").json["role"] == "pinned")
        run.send_signal(signal.SIGSTOP)
        outcome = cli("rollback", farm.file)
    assert farm.setting == FOUND or (outcome.status == 3 and "not" in outcome.err)


@pytest.mark.parametrize(
    ("fault", "said"), [({"stuck": "workers"}, "was 5"), ({"hangs": 5}, "timeout")]
)
def test_a_rollback_that_did_not_happen_fails_and_says_what_is_left(cli, farm, fault, said):
    cli("run", farm.file, "--steps", 30)
    farm.file.write_text(farm.file.read_text().replace("[knobs]", "timeout = 1\n[knobs]"))
    farm.set(**fault)
    outcome = cli("rollback", farm.file)
    assert (outcome.status, "not put back (workers" in outcome.err, said in outcome.err) == (
        3,
        True,
        True,
    )


def test_a_knob_that_someone_changed_is_named_and_left(cli, farm):
    cli("run", farm.file, "--steps", 30)
    farm.set(workers=15 if farm.setting["workers"] != 15 else 16)
    outcome = cli("rollback", farm.file, "--json")
    assert (outcome.status, list(outcome.json["left"]), farm.setting["batch"]) == (
        1,
        ["workers"],
        30,
    )


def test_without_read_every_knob_needs_a_default(cli, farm):
    script = farm.folder / "farm.py"
    script.write_text(
        script.read_text().replace("def read(", "def look(").replace("self.read()", "self.look()")
    )
    farm.file.write_text(farm.file.read_text().replace(", default = 20", ""))
    outcome = cli("run", farm.file, "--steps", 1)
    assert (outcome.status, "knobs.batch: without `read`" in outcome.err, farm.writes) == (
        2,
        True,
        [],
    )


def test_the_first_step_writes_nothing_and_a_value_out_of_range_stays_the_baseline(
    cli, farm, tmp_path
):
    farm.set(workers=-1)
    (tmp_path / "logs.csv").write_text("load,workers,batch,latency\n" + "1,12,1,10\n" * 5)
    cli("import", farm.file, "logs.csv")
    farm.declare('every = 0\non_stop = "restore"')
    cli("run", farm.file, "--steps", 20)
    first = next(
        row for row in cli("export", farm.file, "--json").json["measurements"] if row["role"]
    )
    assert (
        first["setting"]
        == cli("status", farm.file, "--json").json["baseline"]
        == {"workers": -1, "batch": 30}
    )
    assert (cli("rollback", farm.file).status, farm.setting["workers"]) == (0, -1)


def test_a_journal_of_the_first_format_is_rolled_back(cli, tmp_path):
    shutil.copytree(Path(__file__).with_name("cases") / "journal-1", tmp_path, dirs_exist_ok=True)
    assert cli("status", "plain.toml", "--json").json["baseline"] == {"workers": 4}
    assert cli("rollback", "plain.toml").status == 0
    assert json.loads((tmp_path / "state.json").read_text())["workers"] == 4


@pytest.mark.parametrize(
    "words",
    [["pause"], ["resume"], ["pin"], ["rollback"], ["exclude", "--from", "2020-01-01"], ["goal"]],
)
def test_an_order_with_another_copy_of_the_file_leaves_the_goal(cli, farm, words):
    farm.set(workers=4, batch=20)
    live = cli("goal", farm.file, "--at-most", "latency=40", "--json").json
    farm.declare(bottom="[goal]\nat_most = { latency = 7 }")
    assert cli(words[0], farm.file, *words[1:]).status == 0
    assert cli("goal", farm.file, "--json").json == live


SECRET_USES = {
    "an adapter's exception": (
        'kind = "python"\nadapter = "leaky.py:Leaky"\noptions = { token = "${TOKEN}" }',
        "",
    ),
    "a path": (
        'kind = "http"\napply = "http://127.0.0.1:9/hook/${TOKEN}/setting"\ntimeout = 1',
        "",
    ),
    "a user": ('kind = "http"\napply = "http://${TOKEN}:x@127.0.0.1:9/${TOKEN}"', ""),
    "no scheme": ('kind = "http"\napply = "127.0.0.1:9/setting?token=${TOKEN}"', ""),
    "a store": (
        'kind = "python"\nadapter = "leaky.py:Leaky"',
        'store = "host=127.0.0.1 password=${TOKEN} dbname=x"',
    ),
}
LEAKY = """
class Leaky:
    def __init__(self, token):
        self.token, self.x = token, 1
    def apply(self, setting):
        self.x = setting["x"]
    def observe(self):
        if self.x != 1:
            raise RuntimeError(self.token.upper())
        return {"m": 1}
"""


@pytest.mark.parametrize(("system", "top"), SECRET_USES.values(), ids=list(SECRET_USES))
def test_a_value_from_the_environment_reaches_no_output_and_no_file(
    cli, tmp_path, monkeypatch, system, top
):
    monkeypatch.setenv("TOKEN", "hunter2")
    (tmp_path / "leaky.py").write_text(LEAKY)
    (tmp_path / "t.toml").write_text(
        f"every = 0\n{top}\n[system]\n{system}\n"
        '[knobs]\nx = { low = 0, high = 9, default = 1 }\n[metrics]\nm = "min"'
    )
    said = [
        cli(*words)
        for words in (["run", "t.toml", "--steps", 4], ["status", "t.toml"], ["rollback", "t.toml"])
    ]
    assert said[0].err
    assert "hunter2" not in "".join(each.out + each.err for each in said).lower()
    assert not [
        path
        for path in tmp_path.iterdir()
        if b"hunter2" in (path.read_bytes() + path.name.encode()).lower()
    ]


def test_a_live_store_is_backed_up_whole_and_only_its_owner_reads_either(cli, farm, tmp_path):
    farm.declare("every = 0.01")
    with tropism("run", farm.file, stderr=subprocess.DEVNULL):
        steps = until(
            lambda: (count := cli("status", farm.file, "--json").json["steps"]) > 10 and count
        )
        assert cli("backup", farm.file, "copy.db").status == 0
    assert {
        stat.S_IMODE((tmp_path / name).stat().st_mode) for name in ("tropism.db", "copy.db")
    } == {0o600}
    farm.declare('store = "copy.db"')
    assert cli("status", farm.file, "--json").json["steps"] >= steps
    assert cli("backup", farm.file, "copy.db").status == 2


def test_a_renamed_knob_keeps_its_history_and_its_original(cli, farm):
    cli("run", farm.file, "--steps", 30)
    before = cli("status", farm.file, "--json").json["incumbent"]
    for name in ("farm.toml", "farm.py", "state.json"):
        (farm.folder / name).write_text(
            (farm.folder / name).read_text().replace("workers", "threads")
        )
    assert "did you mean" in cli("rename", farm.file, "worker", "threads").err
    assert cli("rename", farm.file, "workers", "threads").status == 0
    assert cli("status", farm.file, "--json").json["incumbent"]["threads"] == before["workers"]
    assert (cli("rollback", farm.file).status, farm.state["threads"]) == (0, 5)


def test_older_logs_count_as_older(cli, farm, tmp_path):
    cli("run", farm.file, "--steps", 50)
    rows = [f"{1700000000 + i},1,{1 + i % 16},30,{5 + (i % 16 - 2) ** 2}" for i in range(160)]
    (tmp_path / "old.csv").write_text("\n".join(["time,load,workers,batch,latency", *rows]))
    cli("import", farm.file, "old.csv")
    (plan,) = cli("run", farm.file, "--dry-run", "--json").json["plans"]
    assert min(plan["setting"]["workers"], plan["incumbent"]["workers"]) >= 10


def test_history_stood_at_the_value_found_for_a_new_knob(cli, farm):
    farm.set(buffer=2)
    cli("run", farm.file, "--steps", 40)
    farm.file.write_text(
        farm.file.read_text().replace(
            "[metrics]", 'buffer = { type = "integer", low = 0, high = 100 }\n[metrics]'
        )
    )
    assert cli("run", farm.file, "--dry-run", "--json").json["plans"][0]["setting"]["buffer"] == 2


def test_an_export_adds_nothing_to_its_own_store_and_fills_a_new_one_after_an_edit(
    cli, farm, tmp_path
):
    (tmp_path / "untimed.csv").write_text(
        "load,workers,batch,latency\n" + "1,4,9,20\n" * 2 + "1,6,9,15\n"
    )
    cli("import", farm.file, "untimed.csv")
    farm.file.write_text(
        farm.file.read_text().replace("[metrics]", "buffer = { low = 0, high = 100 }\n[metrics]")
    )
    cli("export", farm.file, "all.csv")
    assert cli("import", farm.file, "all.csv", "--json").json["steps"] == 3
    (tmp_path / "tropism.db").unlink()
    assert cli("import", farm.file, "all.csv", "--json").json["steps"] == 3


def test_a_spreadsheets_day_numbers_are_dates_and_other_small_times_are_refused(
    cli, farm, tmp_path
):
    (tmp_path / "days.csv").write_text("time,load,workers,batch,latency\n46357.375,1,4,9,20\n")
    cli("import", farm.file, "days.csv")
    assert cli("export", farm.file).out.splitlines()[1].startswith(("2026-12-01", "2026-11-30"))
    (tmp_path / "small.csv").write_text("time,load,workers,batch,latency\n12,1,4,9,20\n")
    assert "a date and time" in cli("import", farm.file, "small.csv").err
