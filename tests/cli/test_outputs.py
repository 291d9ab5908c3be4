"""No command writes over a file that it reads."""

import inspect
from pathlib import Path
from typing import get_args

import pytest

from tropism.cli.app import build
from tropism.cli.outputs import checked_outputs, output_parameters
from tropism.core.files import read_text, write_text
from tropism.core.inputs import OverwriteError, protecting_inputs

USUAL_OUTPUTS = {"out", "report", "icc", "traces", "cutting_list"}


def commands(app, words=()):
    if app.default_command:
        yield " ".join(words), app.default_command
    for name in app:
        if not name.startswith("-"):
            yield from commands(app[name], (*words, name))


COMMANDS = dict(commands(build()))


def takes_paths(hint):
    return hint is Path or any(map(takes_paths, get_args(hint)))


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if "-shm" not in path.name}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_output_of_any_command_may_name_another_of_its_files(name, tmp_path):
    command, file = COMMANDS[name], tmp_path / "mine.html"
    file.write_text("mine")
    (tmp_path / "link.html").symlink_to(file)
    parameters = inspect.signature(command).parameters
    outputs = output_parameters(command)
    assert USUAL_OUTPUTS & set(parameters) <= set(outputs)
    for output in outputs:
        for other, parameter in parameters.items():
            if other != output and takes_paths(parameter.annotation):
                with pytest.raises(OverwriteError):
                    checked_outputs(command, {output: tmp_path / "link.html", other: file})


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["export", "render.toml", "--out", "./render.toml"], "given twice"),
        (["export", "render.toml", "render.toml"], "given twice"),
        (["export", "render.toml", "--out", "tropism.db"], "a database"),
        (["export", "render.toml", "farm.py"], "is an input"),
        (["export", "render.toml", "render.journal.json"], "is an input"),
        (["export", "render.toml", "--out", "no/all.csv"], "existing folder"),
        (["demo", "--report", "old-logs.csv"], "not an HTML file"),
        (["pack", "old-logs.csv", "--out", "a.html", "--report", "a.html"], "given twice"),
        (["pack", "farm.py", "--bins", "old-logs.csv", "--cutting-list", "old-logs.csv"], "twice"),
    ],
)
def test_an_output_never_replaces_an_input(cli, tmp_path, words, cause):
    cli("example", "tuner")
    cli("import", "render.toml", "old-logs.csv")
    before = contents(tmp_path)
    outcome = cli(*words)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", ["export", "backup"])
@pytest.mark.parametrize("name", ["copy.db", "copy.db-wal", "copy.csv", "other.json"])
def test_an_output_never_replaces_a_backup_or_another_tuners_files(cli, tmp_path, command, name):
    cli("example", "tuner")
    cli("run", "render.toml", "--steps", 1)
    for copy in ("copy.db", "copy.csv"):
        assert cli("backup", "render.toml", copy).status == 0
    (tmp_path / "render.journal.json").rename(tmp_path / "other.json")
    before = contents(tmp_path)
    outcome = cli(command, "render.toml", name)
    assert (outcome.status, "belongs to" in outcome.err, contents(tmp_path)) == (2, True, before)


def test_a_file_read_from_an_output_folder_is_not_replaced(tmp_path):
    (tmp_path / "chart.csv").write_text("mine")
    with protecting_inputs([tmp_path]):
        read_text(tmp_path / "chart.csv")
        write_text(tmp_path / "trace.csv", "new")
        with pytest.raises(OverwriteError):
            write_text(tmp_path / "chart.csv", "new")
    assert (tmp_path / "chart.csv").read_text() == "mine"


def test_a_command_may_read_back_what_it_wrote(tmp_path):
    with protecting_inputs([tmp_path / "model.json"]):
        write_text(tmp_path / "model.json", "saved")
        assert read_text(tmp_path / "model.json") == "saved"
