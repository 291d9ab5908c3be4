"""Profiles and comparisons of made-up panels, against MiniLM, and the commands from cold."""

import random
import tempfile
from pathlib import Path

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from benchmarks.text.odour.tasks import overlap
from tropism.text.odour import Answer, compare, default_taxonomy, profile
from tropism.text.odour.embeddings import embed

ASSESSORS, TERMS = 20, 5
WORDINGS = ("{}", "{}", "smells like {}", "slightly {}", "{} and {}", "{}, not {}")


def panel(odours):
    taxonomy, chance = default_taxonomy(), random.Random(0)
    labels = [label for id in taxonomy.ids for label in taxonomy.labels(id)]
    return [
        Answer(f"sample {odour}", term, str(assessor), chance.randint(1, 5))
        for odour in range(odours)
        for assessor in range(ASSESSORS)
        for term in (w.format(*chance.sample(labels, 2)) for w in chance.sample(WORDINGS, TERMS))
    ]


def main():
    header()
    rows = panel(30)
    terms = list({each.term for each in rows})
    ours = best_time(lambda: compare(rows))
    race("`compare`, 3,000 rows", ours, "MiniLM", best_time(lambda: embed(terms), repeats=1))
    lists = [[each.term for each in rows[at : at + 100]] for at in range(0, len(rows), 100)]
    race("The same", ours, "word overlap", best_time(lambda: overlap(lists)))
    large = panel(300)
    row("`profile`, 30,000 rows", duration(best_time(lambda: profile(large), 1, warm_up=False)))
    with tempfile.TemporaryDirectory() as folder:
        for answers in (rows, large):
            lines = ("\t".join(map(str, each)) for each in [Answer._fields, *answers])
            Path(folder, "panel.tsv").write_text("\n".join(lines))
            seconds, peak = cold_command("odour", "compare", "panel.tsv", "--json", cwd=folder)
            work = f"`odour compare`, {len(answers):,} rows, cold"
            row(work, f"{duration(seconds)}, {peak:.0f} MB")


if __name__ == "__main__":
    main()
