"""The animat's command from a cold start, on a small maze and on a hundred of it, tiled."""

import tempfile
from pathlib import Path

from benchmarks.measure import cold_command, duration, header, row
from tropism.core.examples import EXAMPLES

if __name__ == "__main__":
    header()
    rows = (EXAMPLES / "reproduce/two-foods.txt").read_text().split()
    with tempfile.TemporaryDirectory() as folder:
        maze = Path(folder) / "maze.txt"
        for tiles in (1, 10):
            maze.write_text("\n".join([each * tiles for each in rows] * tiles))
            runs = [cold_command("reproduce", "woods", maze, "--goals", "F,G") for _ in range(2)]
            seconds, megabytes = min(runs)
            work = f"`reproduce woods`, {9 * tiles} × {9 * tiles} cells"
            row(work, f"{duration(seconds)}, {megabytes:.0f} MB")
