"""Units by their symbols and names, each as a multiple of one unit for its dimension."""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple


class Unit(NamedTuple):
    """A value in this unit is `(value + offset) * scale` in the unit of its `dimension`."""

    dimension: str
    scale: Fraction = Fraction(1)
    offset: int = 0


_PREFIXES = {
    "p": ("pico", "1e-12"),
    "n": ("nano", "1e-9"),
    "µ": ("micro", "1e-6"),
    "u": ("micro", "1e-6"),
    "m": ("milli", "1e-3"),
    "c": ("centi", "1e-2"),
    "h": ("hecto", "100"),
    "k": ("kilo", "1e3"),
    "M": ("mega", "1e6"),
    "G": ("giga", "1e9"),
    "T": ("tera", "1e12"),
    "": ("", "1"),
}
_METRIC = (
    # Symbols, names, and the prefixes that they take.
    ("s", "second sec", "nµum"),
    ("m", "metre meter", "nµumck"),
    ("g", "gram", "µumk"),
    ("L l", "litre liter", "µumc"),
    ("B", "byte", "kMGT"),
    ("b bit", "bit", "kMGT"),
    ("bps", "", "kMG"),
    ("Bps", "", "kMG"),
    ("Hz", "hertz", "mkMGT"),
    ("V", "volt", "µumkM"),
    ("A", "ampere amp", "nµumkM"),
    ("W", "watt", "nµumkMG"),
    ("Wh", "", "mkMG"),
    ("VA", "", "mkM"),
    ("Ah", "", "mk"),
    ("J", "joule", "µumkMG"),
    ("N", "newton", "mkM"),
    ("Nm", "", "mk"),
    ("Pa", "pascal", "mhkMG"),
    ("bar", "bar", "m"),
    ("Ω Ohm", "ohm", "mkM"),
    ("F", "farad", "pnµum"),
    ("H", "henry", "nµum"),
    ("S", "siemens", "µum"),
    ("Sv", "sievert", "µumM"),
)
_BASE = {
    "b": ("B", "1/8"),
    "bps": ("B/s", "1/8"),
    "Bps": ("B/s", "1"),
    "bar": ("Pa", "1e5"),
    "Wh": ("J", "3600"),
}
_OTHER = {
    "s": {
        "msec": "1e-3",
        "min minute": "60",
        "h hr hour": "3600",
        "day": "86400",
        "week": "604800",
        "month": "2628000",
        "yr year": "31536000",
    },
    "m": {"inch inches": "0.0254", "ft foot feet": "0.3048", "mile": "1609.344"},
    "g": {"tonne": "1e6"},
    "B": {"KB": "1e3", "KiB": str(2**10), "MiB": str(2**20), "GiB": str(2**30)},
    "m/s": {"kph": "5/18", "mph": "0.44704"},
    "%": {"% percent": "1"},
    "°C": {"°C ºC ℃ degC": "1"},
    "dB": {"dB": "1"},
    "dBm": {"dBm": "1"},
    "rpm": {"rpm": "1"},
}
_IN_ANY_CASE = {"s": "s", "ms": "ms", "us": "us", "mb": "MB", "kb": "kB", "gb": "GB", "tb": "TB"}
_IN_ANY_CASE |= {"mhz": "MHz", "kbps": "kbps", "mbps": "Mbps", "gbps": "Gbps", "h": "h"}
"""What people mean by a symbol whose letter case they did not mind."""


def _units() -> dict[str, Unit]:
    found: dict[str, Unit] = {}
    for symbols, names, prefixes in _METRIC:
        first = symbols.split()[0]
        dimension, factor = _BASE.get(first, (first, "1"))
        for prefix in ("", *prefixes):
            word, scale = _PREFIXES[prefix]
            unit = Unit(dimension, Fraction(scale) * Fraction(factor))
            found |= {prefix + symbol: unit for symbol in symbols.split()}
            found |= {word + name + plural: unit for name in names.split() for plural in ("", "s")}
    for dimension, scales in _OTHER.items():
        for names, scale in scales.items():
            for name in names.split():
                found[name] = Unit(dimension, Fraction(scale))
                if name.isalpha() and name.islower() and len(name) > 1:
                    found[f"{name}s"] = found[name]
    del found["S"], found["H"], found["b"], found["F"]  # Alone, these mostly mean something else.
    found["dBW"] = Unit("dBm", offset=30)
    return found | dict.fromkeys(("°F", "ºF", "℉"), Unit("°C", Fraction(5, 9), -32))


def _by_folded_symbol() -> dict[str, Unit]:
    readings = defaultdict(set)
    for symbol, unit in _UNITS.items():
        readings[symbol.casefold()].add(unit)
    sure = {key: units.pop() for key, units in readings.items() if len(units) == 1 and key != "a"}
    unsure = {key: Unit(key) for key in readings if key not in sure and len(key) > 1}
    return sure | unsure | {key: _UNITS[symbol] for key, symbol in _IN_ANY_CASE.items()}


_UNITS = _units()
_FOLDED = _by_folded_symbol()


def unit_named(symbol: str) -> Unit | None:
    """Look a unit up. Letter case counts where it tells two units apart.

    >>> [float(unit_named(each).scale) for each in ("mW", "MW", "KW")]
    [0.001, 1000000.0, 1000.0]
    """
    symbol = symbol.replace("\u03bc", "µ").replace("\u2126", "Ω")
    return _UNITS.get(symbol) or _FOLDED.get(symbol.casefold())
