"""Numbers with their units, brought to one unit for each dimension."""

import re
from decimal import Decimal

_SCALES: dict[str, dict[str, float]] = {
    "s": {
        "µs us microsecond": 1e-6,
        "ms msec millisecond": 1e-3,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "day": 86_400,
        "week": 604_800,
    },
    "months": {"month": 1, "yr year": 12},
    "m": {
        "mm millimetre millimeter": 1e-3,
        "cm centimetre centimeter": 1e-2,
        "m metre meter": 1,
        "km kilometre kilometer": 1e3,
        "inch inches": 0.0254,
        "ft foot feet": 0.3048,
        "mile": 1609.344,
    },
    "g": {"mg milligram": 1e-3, "g gram": 1, "kg kilogram": 1e3, "tonne": 1e6},
    "l": {"ml millilitre milliliter": 1e-3, "l litre liter": 1},
    "bytes": {
        "byte": 1,
        "kb kilobyte": 1e3,
        "mb megabyte": 1e6,
        "gb gigabyte": 1e9,
        "tb terabyte": 1e12,
        "kib": 2**10,
        "mib": 2**20,
        "gib": 2**30,
    },
    "bps": {"bps bit/s": 1, "kbps kbit/s": 1e3, "mbps mbit/s": 1e6, "gbps gbit/s": 1e9},
    "hz": {"hz hertz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "km/h": {"km/h kph": 1, "m/s": 3.6, "mph": 1.609344},
    "v": {"mv": 1e-3, "v volt": 1, "kv": 1e3},
    "w": {"w watt": 1, "kw kilowatt": 1e3},
    "%": {"% percent": 1},
    "°c": {"°c": 1},
    "°f": {"°f": 1},
}
_UNITS = {
    name + plural: (dimension, Decimal(str(scale)))
    for dimension, scales in _SCALES.items()
    for names, scale in scales.items()
    for name in names.split()
    for plural in (("", "s") if len(name) > 2 or name == "hr" else ("",))
}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {
    **{w: n for n, w in enumerate(f"{_SMALL} fifteen sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(" "), 2)},
}
_TIMES = {"hundred": 100, "thousand": 1000, "million": 10**6}
_WORD = f"(?:{'|'.join(_SPELT)})\\b"

QUANTITY = (
    r"(?<![\w.])(?:(?P<digits>[-−]?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d{1,30}(?:[.,]\d{1,30})?))"
    rf"(?![.,]?\d)|(?P<spelt>{_WORD}(?:[- ]{_WORD})?))(?: (?P<times>{'|'.join(_TIMES)})\b)?"
    rf"(?:[\s-]?(?P<unit>{'|'.join(sorted(_UNITS, key=len, reverse=True))}))?(?!\w)"
)
"""A pattern, to be matched whatever the case."""


def in_common_units(found: re.Match[str]) -> str:
    """A match of `QUANTITY` as `#`, its value, and its dimension's unit.

    >>> [in_common_units(m) for m in re.finditer(QUANTITY, "2,000 ms, two seconds or 1.5 km")]
    ['#2 s', '#2 s', '#1500 m']
    """
    if digits := found["digits"]:
        digits = re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", digits.replace("−", "-"))
        value = Decimal(digits.replace(",", "."))
    else:
        value = Decimal(sum(_SPELT.get(w, 0) for w in re.split("[- ]", found["spelt"].casefold())))
    unit, scale = _UNITS.get((found["unit"] or "").lower(), ("", Decimal(1)))
    value *= scale * _TIMES.get((found["times"] or "").lower(), 1)
    return f"#{value.normalize():f} {unit}".strip()
