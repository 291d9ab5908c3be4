"""What git knows: the commits whose message matches, and what they changed."""

import os
import re
import subprocess
import warnings
from collections.abc import Collection, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from tropism.core.errors import InputError, InputWarning, UnavailableError
from tropism.core.parallel import executor

BATCH = 200
"""The changes whose texts are held in memory at one time."""

_HUNK = re.compile(r"^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$", re.MULTILINE)
_RECORD = re.compile(
    r"([0-9a-f]{40,64})[\0\n]"  # a commit, or else one of its files
    r"|:\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]*)|\w)\0([^\0]*)\0"
)


class Change(NamedTuple):
    """A commit's change to one file, as the ids of its two texts. Paths are from the top."""

    commit: str
    before: str
    after: str
    renamed_from: str
    path: str


class History:
    """The history of the work tree around `root`, for the files at `paths` under it."""

    def __init__(self, root: Path, paths: Collection[str], jobs: int | None) -> None:
        self._root, self._jobs = root, jobs
        shallow, self._prefix, *_ = self._git(
            "rev-parse", "--is-shallow-repository", "--show-prefix"
        ).split("\n")
        if shallow == "true":
            cause = "the clone is shallow, so old lines go to its first commit"
            warnings.warn(f"{root}: {cause}; run git fetch --unshallow", InputWarning, stacklevel=2)
        log = ("log", "-z", "--no-show-signature", "--topo-order")
        entries = self._git(*log, "--encoding=UTF-8", "--format=%H %P%n%B").split("\0")
        self._parents: dict[str, list[str]] = {}
        self._messages: dict[str, str] = {}
        for entry in filter(None, entries):
            ids, _, message = entry.partition("\n")
            commit, *parents = ids.split()
            self._parents[commit], self._messages[commit] = parents, message
        self._ages = {commit: age for age, commit in enumerate(self._parents)}
        self._tracked = set(self._git("ls-files", "-z").split("\0")) & set(paths)
        self._renames: dict[str, list[tuple[int, str]]] = {}
        for each in reversed(self._changes(list(self._parents), "--diff-filter=R")):
            moved = self._ages[each.commit], each.path
            self._renames.setdefault(each.renamed_from, []).append(moved)
        self._blamed: dict[str, list[tuple[str, slice]]] = {}

    def credited(self, pattern: re.Pattern[str]) -> list[tuple[str, str, slice]]:
        """Commit, path and lines, for each run of lines blamed on a commit that matches."""
        commits = dict.fromkeys(self._matching(pattern))
        touched = {self.path_today(each) for each in self._changes(list(commits), "-m")}
        paths = sorted(path for path in touched if path is not None and path in self._tracked)
        fresh = [path for path in paths if path not in self._blamed]
        with executor(self._jobs) as pool:
            self._blamed.update(zip(fresh, pool.map(self._blame, fresh), strict=True))
        return [(c, path, run) for path in paths for c, run in self._blamed[path] if c in commits]

    def fixes(self, pattern: re.Pattern[str]) -> dict[str, list[Change]]:
        """The changes of each commit that matches.

        A merge stands for the branch that it brings into the main line, unless a commit of that
        branch matches too. Any other merge only repeats changes.
        """
        matching, main_line = dict.fromkeys(self._matching(pattern)), set()
        ahead = list(self._parents)[:1]
        while ahead and ahead[0] in self._parents:
            main_line.add(ahead[0])
            ahead = self._parents[ahead[0]]
        found: dict[str, list[Change]] = {}
        for commit in matching:
            if len(parents := self._parents[commit]) < 2 or (
                commit in main_line
                and matching.keys().isdisjoint(
                    self._git("rev-list", *parents[1:], f"^{parents[0]}", "--").split()
                )
            ):
                found[commit] = []
        for each in self._changes([" ".join([c, *self._parents[c][:1]]) for c in found]):
            found[each.commit].append(each)
        return found

    def path_today(self, change: Change) -> str | None:
        """A changed file's last name, from the root; None if it never came under the root."""
        path, age = change.path, self._ages[change.commit]
        while later := [each for each in self._renames.get(path, ()) if each[0] < age]:
            age, path = later[0]
        seen: set[str] = set()
        # A rename on a parallel branch may be listed as older than the change.
        while self._relative(path) not in self._tracked and path in self._renames.keys() - seen:
            seen.add(path)
            path = self._renames[path][-1][1]
        return self._relative(path)

    def texts(self, changes: Sequence[Change]) -> Iterator[tuple[bytes, bytes]]:
        """The file before and after each change. One that is absent is empty."""
        for start in range(0, len(changes), BATCH):
            ids = [x for each in changes[start : start + BATCH] for x in (each.before, each.after)]
            stream, texts = BytesIO(self._run("cat-file", "--batch", feed=ids)), []
            for _ in ids:
                *_, size = stream.readline().split()
                texts.append(stream.read(int(size) + 1)[:-1] if size.isdigit() else b"")
            yield from zip(texts[::2], texts[1::2], strict=True)

    def _relative(self, path: str) -> str | None:
        return path.removeprefix(self._prefix) if path.startswith(self._prefix) else None

    def _matching(self, pattern: re.Pattern[str]) -> list[str]:
        return [commit for commit, text in self._messages.items() if pattern.search(text)]

    def _changes(self, commits: Sequence[str], *options: str) -> list[Change]:
        """Of each commit, which may be followed by the parent to compare it with."""
        listing = (
            "--stdin",
            "--root",
            "-r",
            "-z",
            "-M",
            "--no-abbrev",
            "--ignore-submodules",
            *options,
        )
        found, commit = [], ""
        for header, *fields in _RECORD.findall(self._git("diff-tree", *listing, feed=commits)):
            commit = header or commit
            if not header:
                found.append(Change(commit, *fields))
        return found

    def _blame(self, path: str) -> list[tuple[str, slice]]:
        hunks = _HUNK.findall(self._git("blame", "--incremental", "--no-textconv", "--", path))
        return [(commit, slice(int(at) - 1, int(at) - 1 + int(n))) for commit, at, n in hunks]

    def _git(self, *words: str, feed: Collection[str] = ()) -> str:
        return os.fsdecode(self._run(*words, feed=feed))

    def _run(self, *words: str, feed: Collection[str] = ()) -> bytes:
        command = ["git", "-C", os.fspath(self._root), "-c", "core.fsmonitor=false", *words]
        lines = "".join(f"{line}\n" for line in feed).encode()
        try:
            done = subprocess.run(command, input=lines, capture_output=True)
        except FileNotFoundError:
            raise UnavailableError("git is not installed; commits and --fixes need it") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()
            raise InputError(f"{self._root}: its git history cannot be read: {cause}")
        return done.stdout
