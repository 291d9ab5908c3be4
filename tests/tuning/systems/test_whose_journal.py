"""A system gets back its own originals, or is told that they are not known."""

import shutil

import pytest

from tests.tuning.systems.conftest import Farm
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.operations import attached

FOUND, DEFAULTS = {"workers": 5, "batch": 30}, {"workers": 4, "batch": 20}
SHARED = 'every = 0\nstore = "../shared.db"'


@pytest.fixture
def node(tmp_path):
    def make(name, top="", **setting):
        (tmp_path / name).mkdir()
        farm = Farm(tmp_path / name)
        farm.declare(f"{SHARED}\n{top}")
        farm.set(**setting)
        return farm

    return make


def tune(farm, **setting):
    with attached(TunerFile.read(farm.file)) as (driver, _):
        driver.start()
        driver.write(farm.setting | setting)
        driver.finish()
        assert not driver.released


def new_container(farm, monkeypatch):
    (farm.folder / "farm.journal.json").unlink()
    monkeypatch.setattr("socket.gethostname", lambda: f"new-{farm.folder.name}")


def test_with_nothing_known_only_a_system_at_its_defaults_is_rolled_back(cli, farm):
    for _ in range(2):
        outcome = cli("rollback", farm.file)
        assert (outcome.status, outcome.out, "workers=5" in outcome.err) == (3, "", True)
    farm.set(**DEFAULTS)
    assert cli("rollback", farm.file).status == 0
    farm.file.write_text(farm.file.read_text().replace(", default = 20", ""))
    assert cli("rollback", farm.file).status == 3


def test_a_tuner_without_a_system_or_a_store_is_not_rolled_back(cli):
    cli("init", "clients")
    assert cli("rollback", "tuner.toml").status == 3


@pytest.mark.parametrize("tuned", [{"workers": 12}, DEFAULTS])
def test_a_renamed_file_is_told_which_tuner_knows_its_system(cli, farm, tuned):
    tune(farm, **tuned)
    outcome = cli("rollback", farm.file.rename(farm.folder / "prod.toml"))
    assert (outcome.status, 'tuner "farm"' in outcome.err, "workers=5" in outcome.err) == (
        3,
        True,
        True,
    )


@pytest.mark.parametrize("found", [6, 5])
@pytest.mark.parametrize("moved", [False, True])
def test_nodes_without_names_keep_their_own_originals(cli, node, monkeypatch, found, moved):
    first, second = node("a"), node("b", workers=found)
    for farm, workers in ((first, 15), (second, 14), (first, 13), (second, 12)):
        tune(farm, workers=workers)
    for farm, workers in ((second, found), (first, 5)):
        if moved:
            new_container(farm, monkeypatch)
        else:
            (farm.folder / "farm.journal.json").unlink()
        assert (cli("rollback", farm.file).status, farm.setting["workers"]) == (0, workers)


def test_a_node_that_holds_what_another_was_tuned_to_needs_a_name(cli, node):
    first, second = node("a"), node("b", workers=15)
    tune(first, workers=15)
    outcome = cli("run", second.file, "--steps", 1)
    assert (outcome.status, "`node`" in outcome.err, second.writes) == (2, True, [])
    second.declare(f'{SHARED}\nnode = "b"')
    tune(second, workers=9)
    for farm, workers in ((second, 15), (first, 5)):
        assert (cli("rollback", farm.file).status, farm.setting["workers"]) == (0, workers)


def test_nodes_that_cannot_be_told_apart_are_not_rolled_back(cli, node, monkeypatch):
    first, second, third = node("a"), node("b", workers=6), node("c", workers=7)
    tune(first, workers=15)
    tune(second, workers=15)
    new_container(first, monkeypatch)
    for farm in (first, third):
        before, outcome = farm.setting, cli("rollback", farm.file)
        assert (outcome.status, "`node`" in outcome.err, farm.setting) == (3, True, before)


def test_a_named_node_goes_on_in_a_new_container(cli, node, monkeypatch):
    farm = node("a", 'node = "a"')
    tune(farm, workers=15)
    new_container(farm, monkeypatch)
    tune(farm, workers=9)
    assert (cli("rollback", farm.file).status, farm.setting) == (0, FOUND)


def test_a_journal_that_was_copied_to_another_node_is_not_overwritten(cli, node):
    first, second = node("a"), node("b", workers=6)
    tune(first, workers=15)
    shutil.copy(first.folder / "farm.journal.json", second.folder)
    cli("run", second.file, "--steps", 1)
    tune(second, workers=15)
    for farm, workers in ((first, 5), (second, 6)):
        assert (cli("rollback", farm.file).status, farm.setting["workers"]) == (0, workers)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_run_that_wakes_after_a_rollback_goes_on_tuning(cli, node, monkeypatch, elsewhere):
    monkeypatch.setattr("tropism.tuning.systems.operations.HANDOVER_SECONDS", 0)
    farm = node("a")
    other = farm.folder / "other.toml"
    other.write_text('name = "farm"\n' + farm.file.read_text())
    with attached(TunerFile.read(farm.file)) as (driver, _):
        driver.start()
        driver.write({"workers": 9, "batch": 9})
        assert (cli("rollback", other if elsewhere else farm.file).status, farm.setting) == (
            0,
            FOUND,
        )
        driver.write({"workers": 10, "batch": 30})
        assert (driver.released, farm.setting["workers"]) == ({}, 10)
    assert (cli("rollback", farm.file).status, farm.setting) == (0, FOUND)
