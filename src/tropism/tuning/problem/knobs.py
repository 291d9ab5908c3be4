"""The kinds of knob. The same classes give the known range of a situation input."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from numbers import Real as AnyNumber
from typing import Any, ClassVar, cast

from tropism.core.errors import InputError, unknown

LARGEST = 1e150
"""Beyond this, squares overflow."""
SENTINEL = -1000.0
"""The position of a special value that has no place on its knob's scale; the next is one less."""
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
    """A knob that takes any number in a range.

    Parameters
    ----------
    low, high
        The ends of the range, both included.
    default
        The value before tuning. Without one, it is the middle of the range.
    log
        Whether to search by ratios instead of differences.
    max_step
        How far one trial may move the knob, in its own units.
    step
        Tried values are `low` plus a multiple of this.
    special
        Values outside the range that the knob also takes, such as −1 for "no limit".
    active_if
        A condition on other knobs. Where it does not hold, this knob stays at its baseline.
    restart
        Whether a change restarts the system, so that the knob should move seldom.

    Raises
    ------
    InputError
        If the range is empty, or the default lies outside it.

    Examples
    --------
    >>> Real(1, 100, log=True).position(10)
    0.5
    """

    low: float
    high: float
    default: Any = None
    _: KW_ONLY
    log: bool = False
    max_step: float | None = None
    step: float | None = None
    special: Sequence[float] = ()
    active_if: str | None = None
    restart: bool = False

    def __post_init__(self) -> None:
        for end in ("low", "high"):
            object.__setattr__(self, end, self.cast(getattr(self, end), end))
        if self.low >= self.high:
            raise InputError(f"low is {self.low} and high is {self.high}; expected low < high")
        if self.log and self.low <= 0:
            raise InputError(f"low is {self.low}; a log scale needs it above 0")
        for name in ("max_step", "step"):
            if (size := getattr(self, name)) is not None and self.cast(size, name) <= 0:
                raise InputError(f"{name} is {size}; expected more than 0")
        if self.step and self.step > min(self.high - self.low, self.max_step or math.inf):
            raise InputError(f"step is {self.step}; expected at most the range, and max_step")
        if not isinstance(self.special, list | tuple):
            raise InputError(f"special is {self.special!r:.60}; expected a list of numbers")
        special = (self.cast(value, "a special value") for value in self.special)
        object.__setattr__(self, "special", tuple(dict.fromkeys(special)))
        default = self.at(0.5) if self.default is None else self.check(self.default, "default")
        object.__setattr__(self, "default", default)

    def cast(self, value: Any, what: str) -> Any:
        """Return `value` in this knob's type, in range or not."""
        return number(value, what)

    def check(self, value: Any, what: str) -> Any:
        """Return `value` in this knob's type, if the knob can take it."""
        value = self.cast(value, what)
        if not self.low <= value <= self.high and value not in self.special:
            raise InputError(f"{what} is {value}; expected {self.low} to {self.high}")
        return value

    def position(self, value: Any) -> float:
        """Return where `value` lies: 0 at `low` and 1 at `high`, or NaN if off a log scale.

        A special value at or below zero usually means "off" or "no limit", and so is neither
        small nor large. It gets a position from `SENTINEL` down.
        """
        if value in self.special and (value <= 0 or self.low <= value <= self.high):
            return SENTINEL - self.special.index(value)
        if not self.log:
            return float((value - self.low) / (self.high - self.low))
        if value <= 0:
            return math.nan
        return math.log(value / self.low) / math.log(self.high / self.low)

    def at(self, position: float) -> Any:
        """Return the value nearest to `position` that the knob can take."""
        for value in self.special:
            if position == self.position(value):
                return value
        low, high, share = self.low, self.high, min(max(position, 0.0), 1.0)
        value = low * (high / low) ** share if self.log else low + share * (high - low)
        if self.step:
            last = math.floor((high - low) / self.step + 1e-9)
            value = low + self.step * min(round((value - low) / self.step), last)
        elif share in (0, 1):
            return high if share else low
        return min(max(self._rounded(value), low), high)

    def _rounded(self, value: float) -> Any:
        return float(f"{value:.13g}")  # so that 5 comes back as 5, and not as 4.999…

    @property
    def grain(self) -> float:
        """The distance between neighbouring values, or 0 if there is none."""
        return self.step or 0


@dataclass(frozen=True)
class Integer(Real):
    """A knob that takes whole numbers. Its parameters are those of `Real`.

    Examples
    --------
    >>> Integer(64, 8192, default=-1, special=[-1], step=64).at(0.5)
    4160
    """

    def cast(self, value: Any, what: str) -> int:
        if not number(value, what).is_integer():
            raise InputError(f"{what} is {value}; expected a whole number")
        return int(value)

    def _rounded(self, value: float) -> int:
        return round(value)

    @property
    def grain(self) -> float:
        return self.step or 1


@dataclass(frozen=True)
class Choice:
    """A knob that takes one of several options, which are in no order.

    Parameters
    ----------
    options
        Any objects. A store keeps the names of those that JSON cannot hold.
    default
        The option before tuning. Without one, it is the first.
    active_if, restart
        As for `Real`.

    Raises
    ------
    InputError
        If an option is repeated, or the default is not among them.
    """

    options: Sequence[Any]
    default: Any = ...
    _: KW_ONLY
    active_if: str | None = None
    restart: bool = False
    ordered: ClassVar[bool] = False

    def __post_init__(self) -> None:
        options = () if isinstance(self.options, str) else tuple(self.options)
        if not options or any(options.index(each) != i for i, each in enumerate(options)):
            raise InputError(f"options is {self.options!r}; expected a list of different values")
        object.__setattr__(self, "options", options)
        default = options[0] if self.default is ... else self.check(self.default, "default")
        object.__setattr__(self, "default", default)

    def check(self, value: Any, what: str) -> Any:
        """Return the option that equals `value`."""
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
        """Return the option's index."""
        return float(self.options.index(value))

    def at(self, position: float) -> Any:
        """Return the option at this index."""
        return self.options[min(max(round(position), 0), len(self.options) - 1)]


@dataclass(frozen=True)
class Levels(Choice):
    """A knob that takes one of several values, listed in their order.

    Neighbouring levels are expected to act alike. Its parameters are those of `Choice`.

    Examples
    --------
    >>> Levels([1, 10, 100, 1000], default=10).at(1)
    1000
    """

    ordered: ClassVar[bool] = True

    def position(self, value: Any) -> float:
        """Return where the level lies: 0 at the first and 1 at the last."""
        return self.options.index(value) / max(len(self.options) - 1, 1)

    def at(self, position: float) -> Any:
        """Return the level nearest to `position`."""
        return super().at(position * (len(self.options) - 1))


Knob = Real | Choice


def is_ordered(kind: Knob | None) -> bool:
    """Say whether the values of a knob or an input lie on a scale."""
    return not isinstance(kind, Choice) or kind.ordered
