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
    [(r"commits: ['SHOP-41\b']", 2, 0), ("files: ['caf*']", 4, 3), ("commits: two", 1, 2)],
)
def test_lines_and_fixes_follow_renames_from_a_subfolder(measured, selectors, locc, fixes):
    (concern,) = measured({"untracked.py": "x = 1\n"}, selectors, fixes="fix").concerns
    assert (concern.locc, concern.fixes) == (locc, fixes)


@pytest.mark.usefixtures("history")
def test_uncommitted_lines_move_the_rest_and_are_nobodys(measured, tmp_path):
    edited = "new = 0\n" + (tmp_path / "src/café noir.py").read_text()
    result = measured({"café noir.py": edited}, "lines: 'café noir.py:1-3'", fixes="fix")
    assert result.concerns[0].fixes == 2


SHOP = """def price(n):
    total = n * 2
    total += shipping(n)
    return total


def refund(n):
    log("refund")
    return -n
"""


def test_fixes_count_where_their_lines_were_rewritten_moved_or_deleted(git, measured, tmp_path):
    shop = tmp_path / "src/shop.py"

    def commit(message, old="", new=""):
        shop.write_text(shop.read_text().replace(old, new))
        git("add", "src")
        git("commit", "-qm", message)

    shop.parent.mkdir()
    shop.write_text(SHOP)
    git("init", "-q", "-b", "main")
    commit("Start")
    commit("fix the rate", "n * 2", "n * 3")
    commit("Use a table", "total = n * 3", "rates = load()\n    total = rates[n]")
    commit("fix by deleting", "    total += shipping(n)\n")
    commit("fix a remark", "def refund", "# Gives money back.\ndef refund")
    for branch, message, old, new in (("a", "Guard", "-n", "-abs(n)"), ("b", "fix", "-a", "0-a")):
        git("checkout", "-qb", branch)
        commit(message, old, new)
        git("checkout", "-q", "main")
        git("merge", "-q", "--no-ff", "-m", "Merge a fix", branch)
    commit("Reorder", shop.read_text(), "\n\n".join(shop.read_text().split("\n\n\n")[::-1]) + "\n")
    (shop.parent / "old.py").write_text("x = 1\n")
    commit("fix in a file that goes")
    git("rm", "-q", "src/old.py")
    commit("Tidy")
    expected = {"elements: shop.price": 2, "elements: shop.refund": 2, "files: '*.py'": 5}
    for selectors, count in expected.items():
        result = measured({}, selectors, fixes="fix")
        assert (result.concerns[0].fixes, result.fixes_in_concerns) == (count, count)
        assert result.fix_commits == 6


@pytest.mark.usefixtures("history")
def test_a_shallow_clone_is_warned_of(git, tmp_path):
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "copy")
    with pytest.warns(InputWarning, match="shallow"):
        measure(tmp_path / "copy", fixes="fix")


@pytest.mark.parametrize(("fixes", "cause"), [("fix", "git history"), ("(", "regular expression")])
def test_fixes_need_a_repository_and_a_pattern(measured, fixes, cause):
    with pytest.raises(InputError, match=cause):
        measured({"a.py": "x = 1\n"}, fixes=fixes)
