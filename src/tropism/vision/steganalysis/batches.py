"""One piece of work for each of many pictures, on all cores or on Dask."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, read_bytes
from tropism.core.parallel import cores, executor
from tropism.core.progress import track
from tropism.vision.images import Picture, decode_exactly, image_paths
from tropism.vision.steganalysis.pixels import checked

Result = TypeVar("Result")
Paths = PathLike | Iterable[PathLike]

_WAITING_FILES = 1024
_WAITING_BYTES = 2**28  # files are read here, since a worker may have no access to them


class File(NamedTuple):
    """A file's path, as it was given, and its bytes."""

    path: str
    raw: bytes


@dataclass(frozen=True)
class Problem:
    """A file that gave no result, and why."""

    path: str
    error: str


@dataclass(frozen=True)
class Batch(Generic[Result]):
    """The results by path, in the order given. After Ctrl-C, those that were ready."""

    results: list[tuple[str, Result]]
    errors: list[Problem]
    interrupted: bool


def listed(paths: Paths) -> list[str]:
    """The files that a path, or several, stand for."""
    files = image_paths([paths] if isinstance(paths, str | os.PathLike) else paths)
    if not files:
        raise InputError("no pictures were named; expected files or folders")
    return files


def first_page(file: File) -> Picture:
    """A file's samples, for work that takes one picture of a size that has features."""
    picture = decode_exactly(file.raw, file.path)
    checked(picture.pixels, file.path)
    if len(picture.pages) > 1:
        message = f"{file.path}: has {len(picture.pages)} pages or frames, and the first is used"
        warnings.warn(message, InputWarning, stacklevel=2)
    return picture


def for_each_file(
    work: Callable[..., Result],
    files: list[str],
    label: str,
    jobs: int | None,
    scheduler: str | None,
    partners: Mapping[str, str] | None = None,
) -> Batch[Result]:
    """Call `work` with each `File`, and its partner if it has one. A bad file costs no other."""
    groups = [(path, partners[path]) if partners else (path,) for path in files]
    results, errors = [], []
    try:
        with executor(jobs, scheduler) as pool:
            outcomes = track(_outcomes(pool, work, groups, cores(jobs)), label, len(files))
            for path, outcome in zip(files, outcomes, strict=True):
                if isinstance(outcome, Problem):
                    errors.append(outcome)
                else:
                    results.append((path, outcome))
    except KeyboardInterrupt:
        return Batch(results, errors, interrupted=True)
    return Batch(results, errors, interrupted=False)


def _outcomes(
    pool: Executor, work: Callable[..., Result], groups: Sequence[tuple[str, ...]], workers: int
) -> Iterator[Result | Problem]:
    waiting: deque[tuple[Future[Result | Problem], int]] = deque()
    for paths in groups:
        try:
            files = [File(path, _content(path)) for path in paths]
        except (InputError, OSError) as error:
            failed: Future[Result | Problem] = Future()
            failed.set_result(_problem(paths[0], error))
            waiting.append((failed, 0))
        else:
            size = sum(len(file.raw) for file in files)
            waiting.append((pool.submit(_attempt, work, files), size))
        while len(waiting) > workers and (
            waiting[0][0].done()
            or len(waiting) > _WAITING_FILES
            or sum(size for _, size in waiting) > _WAITING_BYTES
        ):
            yield waiting.popleft()[0].result()
    for future, _ in waiting:
        yield future.result()


def _content(path: str) -> bytes:
    if os.path.isdir(path):
        raise InputError(f"{path}: the folder holds no pictures")
    return read_bytes(path)


def _attempt(work: Callable[..., Result], files: list[File]) -> Result | Problem:
    path = files[0].path
    try:
        return work(*files)
    except InputError as error:
        return _problem(path, error)
    except MemoryError:
        return Problem(path, f"{path}: does not fit in memory; use fewer jobs, or crop it")


def _problem(path: str, error: Exception) -> Problem:
    return Problem(path, f"{path}: {str(error).removeprefix(f'{path}: ')}")
