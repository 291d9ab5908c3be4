import subprocess

import pytest

from tropism.core.errors import InputError, InputWarning
from tropism.design.reliability import measure


@pytest.fixture
def git(tmp_path, program):
    def call(*words):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run([program("git"), *settings, *words], cwd=tmp_path, check=True)

    return call


@pytest.fixture
def history(tmp_path, git):
    """In the end lines 1 and 4 are the feature's, and 2 and 3 belong to two fixes."""

    def commit(message, name, values):
        (tmp_path / "src" / name).write_text("".join(f"value = {n} + 1000\n" for n in values))
        git("add", "src")
        git("commit", "-qm", message)

    (tmp_path / "src").mkdir()
    git("init", "-q")
    commit("Start\n\nFor SHOP-41.", "old name.py", [1, 2, 3, 4])
    commit("fix, later overwritten", "old name.py", [1, 5, 3, 4])
    commit("fix two", "old name.py", [1, 6, 3, 4])
    git("mv", "src/old name.py", "src/middle.py")
    commit("Move", "other.py", [9])
    git("mv", "src/middle.py", "src/café noir.py")
    commit("SHOP-411 fix three", "café noir.py", [1, 6, 7, 4])


@pytest.mark.usefixtures("history")
@pytest.mark.parametrize(
    ("selectors", "locc", "fixes"),
    [(r"commits: ['SHOP-41\b']", 2, 0), ("files: ['caf*']", 4, 2), ("commits: two", 1, 1)],
)
def test_blame_follows_renames_from_a_subfolder(measured, selectors, locc, fixes):
    (concern,) = measured({"untracked.py": "x = 1\n"}, selectors, fixes="fix").concerns
    assert (concern.locc, concern.fixes) == (locc, fixes)


@pytest.mark.usefixtures("history")
def test_uncommitted_lines_move_the_rest_and_are_nobodys(measured, tmp_path):
    edited = "new = 0\n" + (tmp_path / "src/café noir.py").read_text()
    result = measured({"café noir.py": edited}, "lines: 'café noir.py:1-3'", fixes="fix")
    assert result.concerns[0].fixes == 1


@pytest.mark.usefixtures("history")
def test_a_shallow_clone_is_warned_of(git, tmp_path):
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "copy")
    with pytest.warns(InputWarning, match="shallow"):
        measure(tmp_path / "copy", fixes="fix")


@pytest.mark.parametrize(("fixes", "cause"), [("fix", "git history"), ("(", "regular expression")])
def test_fixes_need_a_repository_and_a_pattern(measured, fixes, cause):
    with pytest.raises(InputError, match=cause):
        measured({"a.py": "x = 1\n"}, fixes=fixes)
