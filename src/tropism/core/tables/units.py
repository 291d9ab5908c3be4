"""Units as people write them: in a column's name, or in a row beneath the header."""

import re
import unicodedata

SECONDS_IN = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
"""The units of time, under their symbols."""

_TIME_SPELLINGS = {
    "ns": "ns|nanos(econds?)?",
    "µs": "[uμ]s(ecs?)?|micros(econds?)?",
    "ms": "ms(ecs?)?|millis(econds?)?",
    "s": "s|secs?|seconds?|sek|sekunden",
    "min": "mins?|minutes?|minuten",
    "h": "h|hrs?|hours?|std|stunden",
    "d": "d|days?",
    "mm:ss": r"(mm?|min):(ss?|sec)([.,][0fs]+)?",
    "hh:mm": r"(hh?|hr):(mm?|min)",
}
_SYMBOL = (
    r"(?:[pnμumcdhkgt]?(?:m|g|s|a|v|w|wh|va|var|j|n|nm|pa|bar[ag]?|hz|l|b|k|f|h|t|ω|ohms?|mol|bps)"
    r"|°\s?[cfk]?|deg(?:rees?)?\s?[cfk]?|c|celsius|kelvin|rad|rpm|rev|%\s?\w{0,4}|percent|pct|‰"
    r"|pp[mb]|psi[ag]?|atm|torr|mmhg|in|inch(?:es)?|ft|feet|yd|mi|mph|lb[sf]?|oz|gal|[glcs]pm|cfm"
    r"|db[am]?|lx|lux|cd|ph|rh|[kmgt]ib|bytes?|bits?|cores?|v?cpus?|pcs?|pieces?|each|ea|counts?"
    r"|steps?|req|ops|volts?|amps?|watts?|met(?:er|re)s?|lit(?:er|re)s?|tonnes?|years?|yr|a\.?u\.?"
    r"|[$€£¥]|usd|eur|gbp|chf|utc|units?|"
    + "|".join(_TIME_SPELLINGS.values())
    + r")(?:\^?-?[1-4])?"
)
_UNIT = re.compile(
    rf"(?:1?/)?{_SYMBOL}(?:[ ·*./]{_SYMBOL}){{0,3}}|[ymdhs]{{1,4}}([-/.: ][ymdhs]+)+"
)
_BRACKETED = re.compile(r"(.*?)\s*[(\[{（［]([^()\[\]{}（）［］]*)[)\]}）］]")
_TRAILING = re.compile(r"(.+?)(?:\s+in\s+|\s*[/,_ ]\s*)(\S+)")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def is_unit(text: str) -> bool:
    """Say whether a cell is a common unit, or anything in brackets.

    >>> [is_unit(cell) for cell in ("°C", "m³/h", "[furlong]", "lots")]
    [True, True, True, False]
    """
    quantity, unit = split_unit(text)
    return bool(unit and not quantity) or (len(text) < 30 and bool(_UNIT.fullmatch(_folded(text))))


def split_unit(name: str) -> tuple[str, str]:
    """Split a column's name into the quantity and its unit, which may be empty.

    >>> split_unit("Time (s)"), split_unit("flow / m3/h"), split_unit("set point")
    (('Time', 's'), ('flow', 'm3/h'), ('set point', ''))
    """
    if len(name) > 200:
        return name, ""
    name = name.removeprefix("# ")  # as NumPy heads a file
    if found := _BRACKETED.fullmatch(name):
        return found[1], found[2].strip()
    if (found := _TRAILING.fullmatch(name)) and _UNIT.fullmatch(_folded(found[2])):
        return found[1], found[2]
    if (words := name.rpartition("_"))[0] and _UNIT.fullmatch(_folded(words[2])):
        return words[0], words[2]
    return name, ""


def time_unit(text: str) -> str | None:
    """Give the key in `SECONDS_IN`, or `mm:ss` or `hh:mm`, that `text` spells; else None.

    >>> time_unit("Minutes"), time_unit("MM:SS.0"), time_unit("°C")
    ('min', 'mm:ss', None)
    """
    spelt = (unit for unit, words in _TIME_SPELLINGS.items() if re.fullmatch(words, _folded(text)))
    return next(spelt, None)
