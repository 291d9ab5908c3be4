from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.errors import InputError, InputWarning
from tropism.core.examples import EXAMPLES
from tropism.simulators.woods import learn_goals, parse_maze, read_maze
from tropism.simulators.woods.animat import explore, mean_steps

TWO_FOODS = EXAMPLES / "reproduce/two-foods.txt"
COMPASS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]


def beside(rows, cell, move):
    return (cell[0] + COMPASS[move][0]) % len(rows), (cell[1] + COMPASS[move][1]) % len(rows[0])


def walk(rows, goal):
    """The mean steps of the moves drawn in `rows`."""
    steps = []
    for cell in np.ndindex(len(rows), len(rows[0])):
        if rows[cell[0]][cell[1]].isdigit():
            steps.append(50)
            for step in range(1, 51):
                ahead = beside(rows, cell, int(rows[cell[0]][cell[1]]))
                found = rows[ahead[0]][ahead[1]]
                if found in "FG":
                    steps[-1] = step if found in goal else 50
                    break
                cell = ahead if found.isdigit() else cell
    return np.mean(steps)


def naive_estimates(rows, goal, draws):
    free = [cell for cell in np.ndindex(len(rows), len(rows[0])) if rows[cell[0]][cell[1]] == "."]
    views = {
        c: "".join(rows[r][k] for r, k in (beside(rows, c, m) for m in range(8))) for c in free
    }
    rules = {view: [0.0] * 8 for view in views.values()}
    for first, *rest in draws:
        cell = free[int(first * len(free))]
        for move in (int(draw * 8) for draw in rest):
            found, rule = views[cell][move], rules[views[cell]]
            cell = beside(rows, cell, move) if found == "." else cell
            worth = 1000 * (found in goal) if found in "FG" else 0.71 * max(rules[views[cell]])
            rule[move] += 0.2 * (worth - rule[move])
            if found in "FG":
                break
    return [rules[views[cell]] for cell in free]


@given(st.integers(0, 2**32))
def test_the_kernels_agree_with_a_plain_animat(seed):
    chance = np.random.default_rng(seed)
    rows = ["F...G.", *("".join(chance.choice(list("....OQ"), 6)) for _ in range(4))]
    maze, draws = parse_maze("\n".join(rows)), chance.random((20, 51))
    pays, estimates = np.array([[1000.0, 0]]), np.zeros((1, len(maze.views), 8))
    explore(maze.successors, maze.views, pays, estimates, draws)
    np.testing.assert_allclose(estimates[0, maze.views], naive_estimates(rows, "F", draws))
    moves = estimates[0, maze.views].argmax(axis=1)
    assert mean_steps(maze.successors, moves, pays[0]) == pytest.approx(
        walk(maze.drawn(moves), "F")
    )


@pytest.mark.parametrize(
    ("name", "optimum"),
    {"woods1": 27 / 16, "woods2": 27 / 16, "woods14": 9.5, "maze4": 3.5, "maze6": 187 / 36}.items(),
)
def test_the_published_mazes_are_learned_to_their_optimum(data, name, optimum):
    lessons = learn_goals(read_maze(data / f"manet/mazes/{name}.txt"))
    assert lessons.optimal_steps == {"FG": pytest.approx(optimum)}
    for goals in lessons.approaches.values():
        assert walk(goals["FG"].moves, "FG") <= 1.02 * optimum


def test_only_the_selective_animat_must_learn_again_after_a_change(cli):
    printed = cli("reproduce", "woods", TWO_FOODS, "--goals", "F,G", "--json").json
    assert printed["optimal_steps"] == pytest.approx({"F": 141 / 34, "G": 171 / 34})
    for goals in printed["approaches"].values():
        for goal, learned in goals.items():
            assert walk(learned["moves"], goal) == pytest.approx(printed["optimal_steps"][goal])
            assert learned["mean_steps"] == printed["optimal_steps"][goal]
    assert printed["approaches"]["selective"]["G"]["trials_needed"] >= 20
    assert printed["approaches"]["multi-dimensional"]["G"]["trials_needed"] == 0


def test_a_goal_not_yet_learned_has_no_count_of_trials():
    lessons = learn_goals(read_maze(TWO_FOODS), "G", trials=3)
    assert lessons.approaches["selective"]["G"].trials_needed is None


def test_a_maze_may_be_typed_in_other_ways(tmp_path):
    typed = TWO_FOODS.read_text().strip().replace(".", "*").lower().replace("\n", " \r\n")
    (tmp_path / "maze.txt").write_bytes(b"\xef\xbb\xbf\r\n" + typed.encode())
    assert read_maze(tmp_path / "maze.txt").rows == read_maze(TWO_FOODS).rows


def test_cells_that_look_alike_and_far_food_get_warnings():
    with pytest.warns(InputWarning, match="look alike"):
        learn_goals(parse_maze("OOOOOOOOO\nO...F...O"), "F", trials=1)
    with pytest.warns(InputWarning, match="over 50 steps"):
        learn_goals(parse_maze("O" * 53 + "\nOF" + "." * 51), "F", trials=1)


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("...\n.F\n", [], "line 2: has 2 cells"),
        ("..F\n.x.", [], 'line 2: "X" is no cell'),
        ("", [], "no free cell"),
        ("..F", ["--goals", "F,G"], "has no food G"),
        ("OOOOO\nO.OF.", [], "out of reach from row 2, column 2"),
        ("OOOOO\nO.GF.", ["--goals", "F"], "out of reach"),
        ("..F", ["--goals", "H"], "expected F, G or FG"),
        ("..F", ["--goals", "F,F"], "at most once"),
        ("..F", ["--trials", 0], "trials is 0"),
        ("..F", ["--trials", 1_000_001], "1,000,000"),
        pytest.param("F" + "." * 250_000, [], "limit of 250,000", id="large"),
    ],
)
def test_a_bad_maze_or_goal_exits_2_with_its_cause(cli, text, words, cause):
    Path("maze.txt").write_text(text)
    outcome = cli("reproduce", "woods", "maze.txt", *words)
    assert outcome.status == 2
    assert cause in outcome.err


@given(st.text(".*OQFGx \n\ré", max_size=30))
def test_any_text_is_a_maze_or_our_own_error(text):
    with suppress(InputError):
        assert parse_maze(text).distances("FG").min() == 1


def test_the_name_of_a_maze_stays_text_in_the_report(cli, open_page):
    name = "<img src=x onerror=alert(1)>.txt"
    Path(name).write_text(TWO_FOODS.read_text())
    assert cli("reproduce", "woods", name, "--report", "page.html").status == 0
    assert name in open_page(Path("page.html")).inner_text("h1")
