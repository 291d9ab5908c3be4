"""Cutting wide ranges into boxes, less those where interval arithmetic rules a condition out."""

import ast
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from math import prod

from tropism.design.machines.terms import MAX_VALUE

SMALL = 2**16
"""A box of at most this many cases goes to the checker."""

Interval = tuple[int, int]
Box = Mapping[str, Interval]


def boxes(condition: ast.expr, whole: Box, cut: Collection[str]) -> Iterator[Box | None]:
    """Small boxes, halved along the variables `cut`, outside which the condition is false.

    A None comes for each step that gives no box, so that the caller can stop at any time.
    """
    waiting = [whole]
    while waiting:
        box = waiting.pop()
        sizes = {name: box[name][1] - box[name][0] + 1 for name in sorted(cut)}
        if _truth(condition, box) is False:
            yield None
        elif prod(sizes.values()) <= SMALL:
            yield box
        else:
            low, high = box[name := max(sizes, key=sizes.__getitem__)]
            middle = (low + high) // 2
            waiting += [{**box, name: (middle + 1, high)}, {**box, name: (low, middle)}]


def _truth(node: ast.expr, box: Box) -> bool | None:
    """True or False if that is so all over the box."""
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return None if (inner := _truth(operand, box)) is None else not inner
        case ast.BoolOp(op=joiner, values=operands):
            deciding, truths = isinstance(joiner, ast.Or), [_truth(n, box) for n in operands]
        case ast.Compare(left=left, ops=signs, comparators=others):
            sides = pairwise(_span(side, box) for side in (left, *others))
            deciding = False
            truths = [_compared(sign, *pair) for sign, pair in zip(signs, sides, strict=True)]
        case _:
            return _compared(ast.NotEq(), _span(node, box), (0, 0))
    return deciding if deciding in truths else None if None in truths else not deciding


def _compared(sign: ast.cmpop, left: Interval, right: Interval) -> bool | None:
    low, high = left[0] - right[1], left[1] - right[0]
    signs = [
        sign for sign, possible in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if possible
    ]
    accepted = _ACCEPTS.get(type(sign))
    answers = {each in accepted for each in signs} if accepted else set()
    return answers.pop() if len(answers) == 1 else None


_ACCEPTS = {
    ast.Lt: {-1},
    ast.LtE: {-1, 0},
    ast.Eq: {0},
    ast.NotEq: {-1, 1},
    ast.GtE: {0, 1},
    ast.Gt: {1},
}
"""The signs of left − right for which each comparison holds."""


def _span(node: ast.expr, box: Box) -> Interval:
    match node:
        case ast.Constant(value=int(value)):
            return value, value
        case ast.Name(id=name):
            return box.get(name, (int(name == "true"),) * 2)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            low, high = _span(operand, box)
            return -high, -low
        case ast.BinOp(left=left, op=operation, right=right):
            (a, b), (c, d) = _span(left, box), _span(right, box)
            if isinstance(operation, ast.Add | ast.Sub):
                return (a + c, b + d) if isinstance(operation, ast.Add) else (a - d, b - c)
            if isinstance(operation, ast.Mult):
                return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)
            if c > 0 and isinstance(operation, ast.FloorDiv):
                return min(a // c, a // d), max(b // c, b // d)
            if c > 0:
                return 0, d - 1
    return -MAX_VALUE, MAX_VALUE
