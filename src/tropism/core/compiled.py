"""The one way to compile a kernel: cached on disk, free of the GIL, and announced once."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, overload

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

prange: type[range] = numba.prange


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit` that keeps the function's type. `options` go to Numba.

    Division follows NumPy (no zero check), which lets loops vectorise. Numba's cache does not
    notice an edit to a kernel in *another* file: delete the caller's `__pycache__` after one.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", **options}

    def jit(function: Any) -> Any:
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # neither the install nor the user's home can hold a cache
            options["cache"] = False
            return numba.njit(**options)(function)

    return jit if function is None else jit(function)


@cache
def _announce() -> None:
    logging.getLogger("tropism").info(
        "Compiling for this machine; later runs start from the cache."
    )


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("tropism."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Only the start is news."""


event.register("numba:compile", _Announcer())
