"""The parameters of R-BCast (Table 1 of the paper), and their checks."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from tropism.core.errors import InputError, unknown

MAX_VALUE = 1e7


class Setting(NamedTuple):
    """Times are in seconds. The defaults are the paper's."""

    delay: float = 0.1
    allowed_hello_loss: int = 3
    hello_interval: float = 2.0
    hello_jitter: float = 0.5
    packet_count: int = 30
    minimum_difference: float = 0.7
    nack_timeout: float = 0.2
    nack_retries: int = 3


_LEAST = {"allowed_hello_loss": 1, "hello_interval": 0.001, "packet_count": 1}
_MOST = {"nack_retries": 1000}


def checked(key: str, value: Any, whole: bool = False) -> Any:
    """A parameter's value as a plain number, if it makes sense."""
    least, most = _LEAST.get(key, 0), _MOST.get(key, MAX_VALUE)
    number = float(value) if isinstance(value, Real) else math.nan
    if not least <= number <= most or (whole and number % 1):
        kind = "a whole number" if whole else "seconds"
        raise InputError(f"{key} is {value!r}; expected {kind} from {least:g} to {most:,.0f}")
    return int(number) if whole else number


def complete(given: Mapping[str, Any] | None) -> Setting:
    """The defaults, changed as `given`."""
    values = dict(Setting._field_defaults)
    for key, value in (given or {}).items():
        if key not in values:
            raise InputError(unknown("parameter", key, values))
        values[key] = checked(key, value, isinstance(values[key], int))
    return Setting(**values)
