"""Results as plain data, for JSON, and their values as short text, for people."""

import dataclasses
import math
import os
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any


def plain(value: Any) -> Any:
    """Dataclasses, arrays, paths and the like as JSON's own types. NaN and infinity are null.

    A dataclass field with `metadata={"json": False}` is left out.
    """
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        shown = (f.name for f in dataclasses.fields(value) if f.metadata.get("json", True))
        return {name: plain(getattr(value, name)) for name in shown}
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    return [
        plain(item) for item in (sorted(value) if isinstance(value, set | frozenset) else value)
    ]


def brief(value: Any) -> str:
    """A value for a table's cell.

    >>> brief({"gain": 0.123456, "rows": [12345.6, None], "kept": True})
    'gain=0.1235, rows=12,346, –, kept=yes'
    """
    value = plain(value)
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{key}={brief(item)}" for key, item in value.items())
    return ", ".join(map(brief, value)) if isinstance(value, list) else str(value)
