"""Work on several cores or several machines, behind `concurrent.futures.Executor`."""

import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from tropism.core.errors import InputError, UnavailableError, needs_extra

CONNECT_SECONDS = 10


def cores(jobs: int | None = None) -> int:
    """How many workers `jobs` asks for; None, 0 and -1 mean every core that we may use."""
    if jobs in (None, 0, -1):
        usable = getattr(os, "sched_getaffinity", None)
        return len(usable(0)) if usable else os.cpu_count() or 1
    if jobs is None or jobs < 0:
        raise InputError(f"jobs is {jobs}; expected a positive number, or 0 for all cores")
    return jobs


@contextmanager
def executor(
    jobs: int | None = None, scheduler: str | None = None, *, processes: bool = False
) -> Iterator[Executor]:
    """The Dask cluster at `scheduler`, or else `jobs` local workers.

    Local workers are threads, which suit kernels; ask for `processes` for work in plain Python.
    Work not yet begun is dropped when the block ends.
    """
    with ExitStack() as stack:
        pool: Executor
        if scheduler is not None:
            with needs_extra("dask"):
                from distributed import Client
            try:
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise UnavailableError(f"no Dask scheduler answers at {scheduler}") from error
            pool = stack.enter_context(client).get_executor(pure=False)
            stack.callback(pool.shutdown, wait=False)
        else:
            if processes and cores(jobs) > 1:
                pool = ProcessPoolExecutor(cores(jobs), multiprocessing.get_context("spawn"))
            else:
                pool = ThreadPoolExecutor(cores(jobs))
            stack.callback(pool.shutdown, cancel_futures=True)
        yield pool
