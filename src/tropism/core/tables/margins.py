"""What people write around the readings: a row of units, comment lines and remarks."""

import re
from collections.abc import Sequence

import polars as pl

from tropism.core.tables.table import MISSING
from tropism.core.tables.units import is_unit, split_unit

SAMPLE_ROWS = 200
"""So many rows tell whether a column holds figures."""

_FIGURE = r"^[-+−$€£]?[.,]?\d"
_NUMBER = re.compile(r"[-+−]?[.,]?\d(?!/\D)")
_COMMENT = r"^(#|//)(\s|$|#|\pL\p{Ll})"
_REMARKS = re.compile(r"(remark|note|comment|annotation|observation)s?", re.IGNORECASE)
_STATISTIC = (
    r"(?i)^(average|avg|mean|median|min(imum)?|max(imum)?|st(andar)?d\.? ?(dev(iation)?)?"
    r"|count|sum|totals?):?$"
)


def holds_figures(cells: pl.Series) -> bool:
    """Say whether nearly all filled cells start as numbers, dates or times do."""
    cells = cells.head(SAMPLE_ROWS)
    filled = cells.filter(~cells.str.to_lowercase().is_in(MISSING))
    return len(filled) > 0 and filled.str.contains(_FIGURE).sum() >= 0.9 * len(filled)


def comment_lines(body: pl.DataFrame) -> pl.Series:
    """Mark the rows that start with `#` or `//` where the others start with a figure."""
    first = body.to_series()
    marked = first.str.contains(_COMMENT)
    return marked & (marked.any() and holds_figures(first.filter(~marked)))


def repeated_headers(header: Sequence[str], body: pl.DataFrame) -> pl.Series:
    """Mark the rows that repeat the header among figures, as a restarted logger writes them."""
    same = [pl.col(column) == name for column, name in zip(body.columns, header, strict=True)]
    marked = body.select(pl.all_horizontal(same)).to_series()
    is_named = not any(_NUMBER.match(name) for name in header)
    return marked & (is_named and marked.any() and any(map(holds_figures, body.filter(~marked))))


def summary_rows(body: pl.DataFrame) -> int:
    """Count the last rows that start with a word such as "Mean" where the others have a figure.

    A lone row of totals is not counted.
    """
    first = body.to_series()
    words = first.tail(SAMPLE_ROWS).reverse().str.contains(_STATISTIC).cum_min().sum()
    count = int(words or 0)
    if count == 1 and re.match("sum|total", first[-1], re.IGNORECASE):
        return 0
    return count if count and holds_figures(first[:-count]) else 0


def row_of_units(body: pl.DataFrame) -> list[str] | None:
    """Give the first row's cells, without brackets, if they are units and not data.

    Such a row has no number. Over columns of figures, at least half of its cells are known
    units. Over columns of words, all are, so that an item with a mistyped size stays an item.
    """
    if len(body) < 2 or any(_NUMBER.match(cell) for cell in body.row(0)):
        return None
    over_figures = []
    for cell, column in zip(body.row(0), body[1:], strict=True):
        if cell.lower() in MISSING:
            continue
        known = is_unit(cell) or not cell.strip("-–")  # a dash stands for no unit
        if holds_figures(column):
            over_figures.append(known)
        elif not known:
            return None
    if not over_figures or 2 * sum(over_figures) < len(over_figures):
        return None
    return [split_unit(cell)[1] if cell[:1] in ("(", "[", "{") else cell for cell in body.row(0)]


def are_remarks(last: pl.Series, beyond: Sequence[pl.Series]) -> bool:
    """Say whether the cells `beyond` the header's `last` column are remarks in the margin.

    They are if they start with words and follow a figure.
    """
    margin = _joined(beyond)
    return _in_place(last, margin) and not margin.str.contains(_FIGURE).any()


def continue_remarks(name: str, before: pl.Series, beyond: Sequence[pl.Series]) -> bool:
    """Say whether the cells `beyond` the last column, `name`, are the rest of unquoted remarks.

    `before` is the last column but one.
    """
    return bool(_REMARKS.fullmatch(name)) and _in_place(before, _joined(beyond))


def _joined(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.DataFrame(columns).select(pl.concat_str(pl.all())).to_series()


def _in_place(figures: pl.Series, margin: pl.Series) -> bool:
    """Where the margin is filled, a figure shows that no earlier cell has pushed its row aside."""
    cells = figures.filter(margin != "")
    return holds_figures(figures) and (cells.str.contains(_FIGURE) | (cells == "")).all()
