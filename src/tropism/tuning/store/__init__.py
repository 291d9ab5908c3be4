"""The store: each tuner's measurements and orders, in SQLite or PostgreSQL."""

from tropism.tuning.store.ledger import Ledger

__all__ = ["Ledger"]
