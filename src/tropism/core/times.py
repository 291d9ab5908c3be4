"""A moment as a person types it."""

import re
import time

from dateutil import parser

from tropism.core.errors import InputError


def seconds_at(text: str) -> float:
    """Seconds since 1970 of `now`, of such a count, or of a date in local time or with its zone.

    >>> seconds_at("1970-01-02T00:00Z"), seconds_at("86400.5")
    (86400.0, 86400.5)
    """
    text = text.strip()
    if text.lower() == "now":
        return time.time()
    if re.fullmatch(r"\d{1,12}(\.\d+)?", text) and len(text) != len("20270104"):
        return float(text)
    try:
        orders = [False] if text[:4].isdigit() else [True, False]
        readings = {parser.parse(text, dayfirst=first).timestamp() for first in orders}
    except (ValueError, OverflowError, OSError):
        raise InputError(f'"{text:.60}" is not a time; write it as 2027-01-04T09:00') from None
    if len(readings) > 1:
        raise InputError(f'"{text}" can be read day first or month first; write year-month-day')
    return float(readings.pop())
