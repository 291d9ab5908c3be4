"""The one way to compile a kernel: cached on disk, free of the GIL, and announced once."""

import logging
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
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

    Division follows NumPy (no zero check), which lets loops vectorise.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", **options}

    def jit(function: Any) -> Any:
        try:
            compiled = numba.njit(**options)(function)
        except RuntimeError:  # neither the install nor the user's home can hold a cache
            options["cache"] = False
            return numba.njit(**options)(function)
        # Numba stamps its cache with the kernel's own file alone, though it compiles in the kernels
        # and constants of others.
        if index := getattr(getattr(compiled, "_cache", None), "_cache_file", None):
            index._source_stamp = index._source_stamp, _imports_stamp(function.__module__)
        return compiled

    return jit if function is None else jit(function)


@cache
def _imports_stamp(module: str) -> int:
    """Return a checksum of the modules of its own package that a module imports, and so on."""
    found, waiting = {module}, [module]
    while waiting:
        imported = _source(waiting.pop())[1] - found
        found |= imported
        waiting += imported
    return sum(_source(name)[0] for name in found)


@cache
def _source(module: str) -> tuple[int, set[str]]:
    """Return the checksum of a module's source, and the names that it imports from its package."""
    package = module.partition(".")[0]
    folder = Path(getattr(sys.modules.get(package), "__file__", None) or "").parent
    path = folder.joinpath(*module.split(".")[1:])
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    text = path.read_text("utf-8") if path.is_file() else ""
    imports = re.findall(rf"^from ({package}[\w.]*) import (\([^)]*\)|.*)", text, re.MULTILINE)
    names = {f"{source}.{name}" for source, names in imports for name in re.findall(r"\w+", names)}
    return zlib.crc32(text.encode()), {source for source, _ in imports} | names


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
