"""The animat: a rule for each view and move, learned by Q-learning on random moves."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError, InputWarning
from tropism.core.progress import track
from tropism.simulators.woods.maze import FOODS, MOVES, Maze

PAYOFF = 1000.0
RATE = 0.2
DISCOUNT = 0.71
TRIAL_STEPS = 50
TRIALS_PER_TEST = 10
TOLERANCE = 0.05
"""A goal counts as learned while the mean steps are within this share of the optimum."""
MAX_TRIALS = 1_000_000
APPROACHES = ("selective", "multi-dimensional")


@dataclass(frozen=True)
class Learned:
    """What an approach knew of a goal after that goal's trials."""

    mean_steps: float
    """Following `moves` from every free cell, a miss counting 50."""
    trials_needed: int | None
    """Until the mean steps stayed within 5% of the optimum; None if they did not."""
    moves: list[str]
    """The maze's rows with the greedy move in each free cell, 0 to 7 clockwise from north."""
    curve: list[tuple[int, float]] = field(metadata={"json": False}, repr=False)
    """Trials so far, and the mean steps then."""


@dataclass(frozen=True)
class Lessons:
    """The optimum of each goal, and what each approach learned of it."""

    optimal_steps: dict[str, float]
    approaches: dict[str, dict[str, Learned]]

    def comparison(self) -> tuple[list[str], list[list[object]]]:
        """A table's header, and a row for each approach and goal."""
        return ["Approach", "Goal", "Optimum", "Mean steps", "Trials needed"], [
            [approach, goal, self.optimal_steps[goal], each.mean_steps, each.trials_needed]
            for approach, goals in self.approaches.items()
            for goal, each in goals.items()
        ]


def learn_goals(
    maze: Maze, goals: str | Sequence[str] = "FG", *, trials: int = 2000, seed: int = 0
) -> Lessons:
    """Learn each goal in turn, for `trials` trials. `"FG"` is either food; `"F,G"` is F, then G.

    *Selective* updates only the present goal's estimates, *multi-dimensional* those of every goal.
    Both make the same random moves.
    """
    names = _goal_names(goals)
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"trials is {trials}; expected 1 to {MAX_TRIALS:,}")
    distances = {goal: maze.distances(goal) for goal in names}
    optimal = {goal: float(steps.mean()) for goal, steps in distances.items()}
    if max(steps.max() for steps in distances.values()) > TRIAL_STEPS:
        message = f"{maze.source}: some cells are over {TRIAL_STEPS} steps, a trial, from the food"
        warnings.warn(message, InputWarning, stacklevel=2)
    for goal in filter(maze.misleading, names):
        message = (
            f"{maze.source}: cells that look alike need different moves towards {goal}, "
            "so the animat cannot reach the optimum"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    pays = np.array([[PAYOFF * (food in goal) for food in FOODS] for goal in names])

    approaches: dict[str, dict[str, Learned]] = {}
    for approach in APPROACHES:
        chance, learned = np.random.default_rng(seed), approaches.setdefault(approach, {})
        estimates = np.zeros((len(names), maze.views.max() + 1, len(MOVES)))
        for index, goal in enumerate(names):
            taught = slice(index, index + 1) if approach == "selective" else slice(None)
            curve, done = [], 0
            for due in track([*range(0, trials, TRIALS_PER_TEST), trials], f"{approach}, {goal}"):
                draws = chance.random((due - done, 1 + TRIAL_STEPS))
                explore(maze.successors, maze.views, pays[taught], estimates[taught], draws)
                moves, done = estimates[index].argmax(axis=1)[maze.views], due
                curve.append((due, mean_steps(maze.successors, moves, pays[index])))
            needed = _settled(curve, (1 + TOLERANCE) * optimal[goal])
            learned[goal] = Learned(curve[-1][1], needed, maze.drawn(moves), curve)
    return Lessons(optimal, approaches)


def _goal_names(goals: str | Sequence[str]) -> list[str]:
    parts = goals.split(",") if isinstance(goals, str) else goals
    names = [name.strip().upper() for name in parts]
    if not names or not set(names) <= {"F", "G", "FG", "GF"} or len(set(names)) < len(names):
        raise InputError(
            f'goals is "{",".join(parts)}"; expected F, G or FG (either food), '
            "each at most once, with commas between"
        )
    return names


def _settled(curve: list[tuple[int, float]], bound: float) -> int | None:
    needed = None
    for trials, steps in reversed(curve):
        if steps > bound:
            break
        needed = trials
    return needed


@kernel
def explore(
    successors: NDArray[np.intp],
    views: NDArray[np.intp],
    pays: NDArray[np.float64],
    estimates: NDArray[np.float64],
    draws: NDArray[np.float64],
) -> None:
    """A trial for each row of `draws`: its start, then its moves. `estimates[goal, view, move]`."""
    for trial in range(len(draws)):
        cell = int(draws[trial, 0] * len(views))
        for step in range(1, draws.shape[1]):
            move = int(draws[trial, step] * successors.shape[1])
            reached = successors[cell, move]
            for goal in range(len(pays)):
                worth = 0.0
                if reached < 0:
                    worth = pays[goal, ~reached]
                else:
                    for onward in range(successors.shape[1]):
                        worth = max(worth, DISCOUNT * estimates[goal, views[reached], onward])
                error = worth - estimates[goal, views[cell], move]
                estimates[goal, views[cell], move] += RATE * error
            if reached < 0:
                break
            cell = reached


@kernel
def mean_steps(
    successors: NDArray[np.intp], moves: NDArray[np.intp], pays: NDArray[np.float64]
) -> float:
    """Steps to a food that pays, over all starts. Any other end counts as a whole trial."""
    total = 0
    for start in range(len(moves)):
        cell, steps = start, 0
        while cell >= 0 and steps < TRIAL_STEPS:
            cell, steps = successors[cell, moves[cell]], steps + 1
        total += steps if cell < 0 and pays[~cell] > 0 else TRIAL_STEPS
    return total / len(moves)
