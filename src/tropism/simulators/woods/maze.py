"""A maze: its file, what the animat sees in it, and the shortest ways to food."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text

FREE, OBSTACLES, FOODS = ".", "OQ", "FG"
MOVES = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
"""Rows down and columns right, clockwise from north."""
MAX_CELLS = 250_000
MAX_FILE_BYTES = 2**22


@dataclass(frozen=True)
class Maze:
    """Free cells are numbered in reading order. The edges wrap around."""

    source: str
    rows: tuple[str, ...]
    cells: NDArray[np.intp]
    """Row and column of each free cell."""
    views: NDArray[np.intp]
    """For each free cell, a number that is equal where the eight neighbours look alike."""
    successors: NDArray[np.intp]
    """For each free cell and move, the cell reached, or `~i` for the food `FOODS[i]`."""

    def distances(self, goal: str) -> NDArray[np.int64]:
        """The fewest moves from each free cell to a food of `goal`, avoiding any other food."""
        foods = " or ".join(goal)
        if not any(food in row for food in goal for row in self.rows):
            raise InputError(f"{self.source}: has no food {foods}; add it, or choose another goal")
        wanted = [~FOODS.index(food) for food in goal]
        steps = np.where(np.isin(self.successors, wanted).any(axis=1), 1, 0).tolist()
        frontier = deque(cell for cell, count in enumerate(steps) if count)
        successors = self.successors.tolist()
        while frontier:
            cell = frontier.popleft()
            for other in successors[cell]:  # every move can be undone, so these are its ways in
                if other >= 0 and not steps[other]:
                    steps[other] = steps[cell] + 1
                    frontier.append(other)
        if 0 in steps:
            row, column = self.cells[steps.index(0)] + 1
            raise InputError(
                f"{self.source}: food {foods} is out of reach from row {row}, column {column}; "
                "open a way, or fill the cell"
            )
        return np.array(steps)

    def misleading(self, goal: str) -> bool:
        """Whether some cells look alike, and yet no one move is among the best in them all."""
        steps = self.distances(goal)
        ends = [0 if food in goal else -1 for food in reversed(FOODS)]  # food i is at ~i
        best = np.append(steps, ends)[self.successors] == steps[:, None] - 1
        suits_all = np.ones((self.views.max() + 1, len(MOVES)), bool)
        np.logical_and.at(suits_all, self.views, best)
        return not suits_all.any(axis=1).all()

    def drawn(self, moves: NDArray[np.intp]) -> list[str]:
        """The rows, with each free cell's move in it."""
        grid = np.array([list(row) for row in self.rows])
        grid[tuple(self.cells.T)] = moves
        return ["".join(row) for row in grid]


def read_maze(path: PathLike) -> Maze:
    """`parse_maze` of a file."""
    return parse_maze(read_text(path, MAX_FILE_BYTES), str(path))


def parse_maze(text: str, source: str = "maze") -> Maze:
    """One row a line: `.` or `*` is free, `O` and `Q` are obstacles, `F` and `G` are food.

    >>> parse_maze("OOOO\\nOF..").distances("F").tolist()
    [1, 2]
    """
    rows: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        row = "".join(line.split()).upper().replace("*", FREE)
        if strange := row.lstrip(FREE + OBSTACLES + FOODS):
            raise InputError(
                f'{source}, line {number}: "{strange[0]}" is no cell; '
                "expected . or * (free), O or Q (obstacle), F or G (food)"
            )
        if row and rows and len(row) != len(rows[0]):
            raise InputError(
                f"{source}, line {number}: has {len(row)} cells, but the first row has "
                f"{len(rows[0])}; make all rows as long"
            )
        if row:
            rows.append(row)
    if sum(map(len, rows)) > MAX_CELLS:
        raise InputError(f"{source}: has more than the limit of {MAX_CELLS:,} cells")
    if not any(FREE in row for row in rows):
        raise InputError(f"{source}: has no free cell; mark some with a full stop")

    grid = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1)
    cells = np.argwhere(grid == ord(FREE))
    numbers = np.zeros(grid.shape, np.intp)
    numbers[tuple(cells.T)] = np.arange(len(cells))
    for index, food in enumerate(FOODS):
        numbers[grid == ord(food)] = ~index
    around = tuple(np.moveaxis((cells[:, None] + np.array(MOVES)) % grid.shape, 2, 0))
    seen = np.ascontiguousarray(grid[around])
    blocked = np.isin(seen, list(OBSTACLES.encode()))
    return Maze(
        source,
        tuple(rows),
        cells,
        np.unique(seen.view(np.uint64).ravel(), return_inverse=True)[1],
        np.ascontiguousarray(np.where(blocked, np.arange(len(cells))[:, None], numbers[around])),
    )
