"""Sizes as 64-bit integers. A float counts as the decimal that it prints as."""

import math
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError

Ints = NDArray[np.int64]

LARGEST = 2**61
"""Three sizes must add up within 64 bits."""
MAX_EXPONENT = 400
_FLOAT_DIGITS = 15
_MOST_CONVERTED = 5_000
"""More distinct floats of full length than this are rounded, since reading each is slow."""


def fraction(value: Any, what: str) -> Fraction:
    """A number that is finite and not negative, exactly."""
    try:
        if isinstance(value, int | Fraction):
            if value >= 0:
                return Fraction(value)
        elif (number := Decimal(str(value))).is_finite() and number >= 0:
            if abs(number.adjusted()) <= MAX_EXPONENT:
                return Fraction(number)
            raise InputError(f"{what} is {value}, past the limit of {MAX_EXPONENT} digits")
    except InvalidOperation:
        pass
    raise InputError(f"{what} is {value}; expected a finite number, 0 or more")


def plain_number(amount: Fraction) -> float:
    """An integer where the amount is whole, and else the nearest float."""
    return int(amount) if amount.denominator == 1 else float(amount)


def as_integers(sizes: NDArray[Any], capacities: list[Fraction]) -> tuple[Ints, Ints, bool]:
    """One resource in a common unit, and whether that is exact.

    Where 64 bits cannot hold all the digits, sizes are rounded up by at most two units and
    capacities down, so that a packing of the integers is always a true one.
    """
    largest, exact = max(capacities), True
    found = _scaled_at_once(sizes, largest)
    if found is not None and largest * found[1] < LARGEST:
        whole, scale, exact = found
    else:
        values = sizes.tolist() if sizes.dtype.kind != "f" else list(sizes)
        known = {value: fraction(value, "a size") for value in set(values)}
        scale = Fraction(
            math.lcm(*(each.denominator for each in known.values())),
            math.gcd(*(each.numerator for each in known.values())) or 1,
        )
        if not any(known.values()):
            return np.zeros(len(sizes), np.int64), np.zeros(len(capacities), np.int64), True
        if largest * scale >= LARGEST:
            scale, exact = Fraction(10) ** (18 - len(str(math.ceil(largest)))), False
            while largest * scale * 10 < LARGEST:
                scale *= 10
        scaled = {value: min(math.ceil(each * scale), LARGEST) for value, each in known.items()}
        whole = np.array([scaled[value] for value in values], np.int64)
    room = np.array([math.floor(each * scale) for each in capacities], np.int64)
    if not exact:  # what all but fills the largest bin must still fit it
        top = min(each for each in capacities if math.floor(each * scale) == room.max())
        for item in np.flatnonzero(whole > room.max()):
            if fraction(sizes[item], "a size") <= top:
                whole[item] = room.max()
    factor = (int(np.gcd.reduce(whole)) or 1) if exact else 1
    return whole // factor, room // factor, exact


def _scaled_at_once(sizes: NDArray[Any], largest: Fraction) -> tuple[Ints, Fraction, bool] | None:
    """The usual cases, without a loop over the items."""
    if sizes.dtype.kind in "iu":
        return (sizes.astype(np.int64), Fraction(1), True) if sizes.max() < LARGEST else None
    if sizes.dtype != np.float64:
        return None
    most = _FLOAT_DIGITS - len(str(int(min(max(largest, sizes.max()), 10**_FLOAT_DIGITS))))
    for places in range(most + 1):
        sample = sizes[:100]
        if (sample.round(places) == sample).all() and (sizes.round(places) == sizes).all():
            return np.rint(sizes * 10**places).astype(np.int64), Fraction(10**places), True
    if most < 0 or largest < 1e-3 or len(np.unique(sizes)) <= _MOST_CONVERTED:
        return None
    whole = np.rint(sizes * 10**most).astype(np.int64) + (sizes.round(most) != sizes)
    return whole, Fraction(10**most), False
