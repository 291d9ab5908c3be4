"""A system behind commands."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.tuning.servers import tropism, until

CASES = Path(__file__).parent / "cases" / "command"
FILE = """every = 0
[system]
kind = "command"
timeout = {timeout}
observe = {observe}
apply = ["sh", "-c", "cat >> applied"]
[knobs]
mode = {{ options = ["$(touch hacked)", "b"], default = "b" }}
[metrics]
latency_ms = "minimize"
throughput = "maximize"
"""


@pytest.fixture
def run(cli, tmp_path):
    def call(*observe, timeout=60):
        text = FILE.format(observe=json.dumps([str(word) for word in observe]), timeout=timeout)
        (tmp_path / "t.toml").write_text(text)
        outcome = cli("run", "t.toml", "--steps", 2)
        return outcome, [
            row["metrics"] for row in cli("export", "t.toml", "--json").json["measurements"]
        ]

    return call


def test_a_byte_order_mark_and_a_quoted_number_are_read_and_a_setting_stays_text(run, tmp_path):
    measured = run("cat", CASES / "bom-and-crlf.txt")[1]
    assert measured == [{"latency_ms": 12.5, "throughput": 840}] * 2
    assert (tmp_path / "applied").read_text() == '{"mode": "$(touch hacked)"}\n{"mode": "b"}\n'
    assert not (tmp_path / "hacked").exists()


@pytest.mark.parametrize(
    ("observe", "cause"),
    [
        (("cat", CASES / "nan.txt"), '"latency_ms" is nan'),
        (("cat", CASES / "missing-metric.txt"), '"latency_ms"'),
        (("echo", "<html>"), "gave HTML"),
        (("echo", "[1]"), "expected one JSON object"),
        (("echo", '{"latency_ms": {}, "throughput": 1}'), "expected a finite number"),
        (("sh", "-c", "echo at redis://ada:hunter2@db >&2; exit 7"), "status 7\n"),
        ((sys.executable, "-c", "print('[' * 100000)"), "expected one JSON object"),
        (("head", "-c", "20000000", "/dev/zero"), "limit of 16 MiB"),
    ],
)
def test_garbage_is_no_reading_and_the_run_goes_on(run, observe, cause):
    outcome, measured = run(*observe)
    assert (outcome.status, measured, outcome.err.count(cause)) == (0, [], 1)


def test_a_time_out_ends_the_whole_process_group(run, tmp_path):
    outcome, _ = run("sh", "-c", "sleep 600 & echo $! > child; wait", timeout=0.5)
    assert "timeout of 0.5 s" in outcome.err
    status = Path(f"/proc/{int((tmp_path / 'child').read_text())}/stat")
    until(lambda: not status.exists() or " Z " in status.read_text())


@pytest.mark.parametrize(("ending", "outlives"), [("; wait", False), ("", True)])
def test_an_apply_ends_with_a_killed_run_but_a_daemon_that_it_left_does_not(
    tmp_path, ending, outlives
):
    observe = ["sh", "-c", "[ -e child ] && touch observed; cat " + str(CASES / "bom-and-crlf.txt")]
    text = FILE.format(observe=json.dumps(observe), timeout=600).replace(
        "cat >> applied", f"[ -e child ] && exit; sleep 600 & echo $! > child{ending}"
    )
    (tmp_path / "t.toml").write_text(text)
    with tropism("run", tmp_path / "t.toml"):
        child = until(lambda: int((tmp_path / "child").read_text()))
        until(lambda: not outlives or (tmp_path / "observed").exists())
        time.sleep(0.5)
    status = Path(f"/proc/{child}/stat")
    if outlives:
        time.sleep(0.5)
        assert " Z " not in status.read_text()
        os.kill(child, signal.SIGKILL)
    until(lambda: not status.exists() or " Z " in status.read_text())


def test_a_missing_program_is_refused_at_the_start(run):
    outcome, _ = run("no-such-probe")
    assert (outcome.status, '"no-such-probe" is not found' in outcome.err) == (2, True)


def test_paths_are_relative_to_the_file(cli, example, tmp_path):
    example("tuner")
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    assert cli("run", "../render.toml", "--steps", 2, "--json").json["measured"] == 2
    assert (os.listdir(), (tmp_path / "tropism.db").exists()) == ([], True)
