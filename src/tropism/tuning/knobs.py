"""The kinds of knob. The same classes give the known range of a situation input."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Real as AnyNumber
from typing import Any, cast

from tropism.core.errors import InputError, unknown

LARGEST = 1e150
"""Beyond this, squares overflow."""
_TRUTHS: dict[Any, tuple[str, ...]] = {True: ("yes", "on", "1"), False: ("no", "off", "0")}


def number(value: Any, what: str) -> float:
    """`value` as a finite float, or an error about `what`."""
    if getattr(value, "shape", None) == ():  # NumPy's own scalars
        value = value.item()
    if type(value) is not float and not isinstance(value, AnyNumber | Decimal):
        raise InputError(f"{what} is {value!r:.60}; expected a number")
    if value != value or not -LARGEST < cast(float, value) < LARGEST:
        raise InputError(f"{what} is {value!s:.60}; expected a finite number")
    return float(value)


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`, searched by ratios if `log`.

    Without a `default`, it is the middle. One step moves it by `max_step` at most, in its units.

    >>> Real(1, 100, log=True).position(10)
    0.5
    """

    low: float
    high: float
    default: Any = None
    _: KW_ONLY
    log: bool = False
    max_step: float | None = None

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            object.__setattr__(self, end, self.cast(getattr(self, end), end))
        if self.low >= self.high:
            raise InputError(f"low is {self.low} and high is {self.high}; expected low < high")
        if self.log and self.low <= 0:
            raise InputError(f"low is {self.low}; a log scale needs it above 0")
        if self.max_step is not None and self.cast(self.max_step, "max_step") <= 0:
            raise InputError(f"max_step is {self.max_step}; expected more than 0")
        default = self.at(0.5) if self.default is None else self.check(self.default, "default")
        object.__setattr__(self, "default", default)

    def cast(self, value: Any, what: str) -> Any:
        """`value` in this knob's type, in range or not."""
        return number(value, what)

    def check(self, value: Any, what: str) -> Any:
        """`value` in this knob's type, if it is in range."""
        value = self.cast(value, what)
        if not self.low <= value <= self.high:
            raise InputError(f"{what} is {value}; expected {self.low} to {self.high}")
        return value

    def position(self, value: Any) -> float:
        """Where `value` lies: 0 at `low` and 1 at `high`. NaN if a log scale cannot hold it."""
        if not self.log:
            return float((value - self.low) / (self.high - self.low))
        return (
            math.log(value / self.low) / math.log(self.high / self.low) if value > 0 else math.nan
        )

    def at(self, position: float) -> Any:
        """The value nearest to `position`, always in range."""
        low, high = self.low, self.high
        if not 0 < position < 1:
            return high if position >= 1 else low
        value = low * (high / low) ** position if self.log else low + position * (high - low)
        return min(max(float(f"{value:.13g}"), low), high)  # 5 comes back as 5, not 4.999…


@dataclass(frozen=True)
class Integer(Real):
    """A whole number from `low` to `high`, both included."""

    def cast(self, value: Any, what: str) -> int:
        if not number(value, what).is_integer():
            raise InputError(f"{what} is {value}; expected a whole number")
        return int(value)

    def at(self, position: float) -> int:
        return round(float(Real.at(self, position)))


@dataclass(frozen=True)
class Choice:
    """One of several options, in no order. Without a `default`, it is the first."""

    options: Sequence[Any]
    default: Any = ...

    def __post_init__(self) -> None:
        options = () if isinstance(self.options, str) else tuple(self.options)
        if not options or any(options.index(each) != i for i, each in enumerate(options)):
            raise InputError(f"options is {self.options!r}; expected a list of different values")
        object.__setattr__(self, "options", options)
        default = options[0] if self.default is ... else self.check(self.default, "default")
        object.__setattr__(self, "default", default)

    def check(self, value: Any, what: str) -> Any:
        """The option that equals `value`."""
        if value not in self.options:
            raise InputError(f"{what}: {unknown('option', value, self.options)}")
        return self.options[self.options.index(value)]

    cast = check

    def spelt_as(self, text: str) -> Any:
        """The option that a person typed, in any letter case; else the text itself.

        >>> Choice([True, 2.5, "LZ4"]).spelt_as("yes"), Choice([2.5, "LZ4"]).spelt_as("2,5")
        (True, 2.5)
        """
        folded = text.removeprefix("'").casefold()  # a spreadsheet's guard against formulas
        matches = [option for option in self.options if str(option) == text]
        for option in self.options:
            spellings = {
                str(option).casefold(),
                *_TRUTHS.get(option if type(option) is bool else None, ()),
            }
            if type(option) in (int, float):
                spellings |= {f"{option:g}", str(float(option)), f"{option:g}".replace(".", ",")}
            matches += [option] * (folded in spellings)
        return matches[0] if matches else text

    def position(self, value: Any) -> float:
        """The option's index."""
        return float(self.options.index(value))

    def at(self, position: float) -> Any:
        """The option at this index."""
        return self.options[min(max(round(position), 0), len(self.options) - 1)]


Knob = Real | Choice
