"""What git knows: the commits whose message matches, and the lines that are still theirs."""

import os
import re
import subprocess
import warnings
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from tropism.core.errors import InputError, InputWarning, UnavailableError
from tropism.core.parallel import executor

_HUNK = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)


class History:
    """The history of the work tree around `root`, for the files at `paths` under it."""

    def __init__(self, root: Path, paths: Collection[str], jobs: int | None) -> None:
        self._root, self._jobs = root, jobs
        shallow, prefix, *_ = self._git(
            "rev-parse", "--is-shallow-repository", "--show-prefix"
        ).split("\n")
        if shallow == "true":
            cause = "the clone is shallow, so old lines go to its first commit"
            warnings.warn(f"{root}: {cause}; run git fetch --unshallow", InputWarning, stacklevel=2)
        log = self._git("log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H %B")
        self._messages = dict(entry.split(" ", 1) for entry in log.split("\0") if entry)
        tracked = set(self._git("ls-files", "-z").split("\0"))
        self._paths = {prefix + path: path for path in paths if path in tracked}
        moves = self._git(
            "log", "-z", "-M", "--diff-filter=R", "--name-status", "--no-relative", "--format="
        ).split("\0")
        self._renamed: dict[str, set[str]] = defaultdict(set)
        for old, new in zip(moves[1::3], moves[2::3], strict=False):
            self._renamed[old].add(new)
        self._blamed: dict[str, list[tuple[str, slice]]] = {}

    def credited(self, pattern: re.Pattern[str]) -> list[tuple[str, str, slice]]:
        """Commit, path and lines, for each run of lines blamed on a commit that matches."""
        commits = {commit for commit, text in self._messages.items() if pattern.search(text)}
        listing = ("--no-commit-id", "--root", "-r", "-c", "-z", "--name-only")
        names = self._git("diff-tree", "--stdin", *listing, feed=commits).split("\0")
        touched = set(names)
        for name in names:
            later = self._renamed[name] - touched
            touched |= later
            names += later
        paths = sorted(self._paths[name] for name in touched & self._paths.keys())
        fresh = [path for path in paths if path not in self._blamed]
        with executor(self._jobs) as pool:
            self._blamed.update(zip(fresh, pool.map(self._blame, fresh), strict=True))
        return [(c, path, run) for path in paths for c, run in self._blamed[path] if c in commits]

    def _blame(self, path: str) -> list[tuple[str, slice]]:
        hunks = _HUNK.findall(self._git("blame", "--incremental", "--no-textconv", "--", path))
        return [(commit, slice(int(at) - 1, int(at) - 1 + int(n))) for commit, at, n in hunks]

    def _git(self, *words: str, feed: Collection[str] = ()) -> str:
        command = ["git", "-C", os.fspath(self._root), "-c", "core.fsmonitor=false", *words]
        lines = "".join(f"{line}\n" for line in feed).encode()
        try:
            done = subprocess.run(command, input=lines, capture_output=True)
        except FileNotFoundError:
            raise UnavailableError("git is not installed; commits and --fixes need it") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise InputError(f"{self._root}: its git history cannot be read: {cause}")
        return os.fsdecode(done.stdout)
