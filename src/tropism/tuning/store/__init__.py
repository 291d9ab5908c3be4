"""The store: a tuner's measurements, open decisions and orders, in memory or in SQL."""

from tropism.core.files import PathLike
from tropism.tuning.store.protocol import Store

__all__ = ["Store", "open_store"]


def open_store(address: PathLike | None, name: str) -> Store:
    """Return one tuner's part of the store at a path or URL, or a store in memory for None."""
    if address is None:
        from tropism.tuning.store.memory import MemoryStore

        return MemoryStore()
    from tropism.tuning.store.sql import SqlStore

    return SqlStore(address, name)
