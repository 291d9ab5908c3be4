"""What the metrics need of a source file, whatever its language."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, needs_extra

with needs_extra("design"):
    from tree_sitter import Node

Lines = NDArray[np.bool_]
"""One flag for each line of a file, from the first."""

BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
"""For `bytes.translate`: keeps a text's length and lines, and nothing else."""


class Unit(NamedTuple):
    """A class or an operation, on the lines `first` to `last`, counted from 1."""

    name: str
    first: int
    last: int


@dataclass(frozen=True)
class Outline:
    """`classes` come outermost first, and `operations` in the order of the text."""

    path: str
    text: bytes
    code: Lines
    classes: list[Unit]
    operations: list[Unit]
    has_aspects: bool = False

    @cached_property
    def class_of(self) -> NDArray[np.intp]:
        """Each line's innermost class, or else the first; -1 in a file with none."""
        return self._owners(list(enumerate(self.classes)), 0 if self.classes else -1)

    @cached_property
    def operation_of(self) -> NDArray[np.intp]:
        """Each line's first operation, or -1."""
        return self._owners(list(enumerate(self.operations))[::-1], -1)

    def _owners(self, units: list[tuple[int, Unit]], default: int) -> NDArray[np.intp]:
        owners = np.full(len(self.code), default)
        for index, unit in units:
            owners[unit.first - 1 : unit.last] = index
        return owners


def code_lines(uncommented: bytes) -> Lines:
    """The lines that hold more than white space."""
    packed = np.frombuffer(b"\n" + uncommented.translate(None, b" \t\r\f\v") + b"\n", np.uint8)
    return np.diff(np.flatnonzero(packed == ord("\n"))) > 1


def text_of(node: Node | None) -> str:
    """A node's source text; empty for no node."""
    return (node.text or b"").decode(errors="replace") if node else ""


def unit_of(name: str, node: Node) -> Unit:
    """The unit that spans a node."""
    return Unit(name, node.start_point[0] + 1, node.end_point[0] + 1)


def check_syntax(root: Node, path: str) -> None:
    """Raise an error that names the line where parsing first failed, if it did."""
    if root.has_error:
        while faulty := next((each for each in root.children if each.has_error), None):
            root = faulty
        raise InputError(f"{path}, line {root.start_point[0] + 1}: does not parse")
