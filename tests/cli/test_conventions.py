"""What every command has in common."""

import subprocess
import sys

import pytest

from tropism.cli.app import SYSTEMS, TUNER


@pytest.mark.parametrize("name", [*TUNER, *SYSTEMS])
def test_every_command_has_help(cli, name):
    outcome = cli(name, "--help")
    assert (outcome.status, f"tropism {name}" in outcome.out) == (0, True)


def test_help_and_the_import_load_nothing_heavy():
    code = "import sys, tropism.cli.app as app; app.run(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pydantic", "sqlalchemy"} & set(loaded)


@pytest.mark.parametrize("words", [["no-such"], ["demo", "--steps", "few"], ["status", "no.toml"]])
def test_bad_usage_is_one_line_and_status_2(cli, words):
    outcome = cli(*words)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_an_example_does_not_overwrite_a_users_file(cli, tmp_path):
    (tmp_path / "render.toml").write_text("mine")
    assert cli("example", "tuner").status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_missing_extra_is_one_line_with_the_install_command():
    code = "import sys; sys.modules['uvicorn'] = None; from tropism.cli.app import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "serve"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (3, 1)
    assert "[service]" in done.stderr
