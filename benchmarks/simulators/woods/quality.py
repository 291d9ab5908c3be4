"""The animat against the shortest ways, over ten seeds."""

import numpy as np

from benchmarks.measure import data, header, row
from tropism.simulators.woods import learn_goals, read_maze

if __name__ == "__main__":
    header()
    mazes = {path.stem: read_maze(path) for path in sorted((data() / "manet/mazes").glob("*.txt"))}
    changes = [learn_goals(mazes["two-foods"], "F,G", seed=seed) for seed in range(10)]
    singles = [learn_goals(maze, seed=seed) for maze in mazes.values() for seed in range(10)]
    excess = max(
        learned.mean_steps / lessons.optimal_steps[goal] - 1
        for lessons in changes + singles
        for goals in lessons.approaches.values()
        for goal, learned in goals.items()
    )
    row(f"Steps over the optimum, worst of {len(mazes)} mazes", f"{excess:.1%}", "", "2%")
    selective, shared = (
        np.mean([lessons.approaches[name]["G"].trials_needed for lessons in changes])
        for name in ("selective", "multi-dimensional")
    )
    work = "Multi-dimensional: trials after the change"
    row(work, f"{shared:g}", f"selective {selective:g}", "a quarter")
