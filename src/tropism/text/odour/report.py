"""The report: a wheel for each odour, a map of them, and how each term was read."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tropism.core.files import PathLike
from tropism.text.odour.comparison import similarity
from tropism.text.odour.fusion import Odour, Profiles
from tropism.text.odour.taxonomy import default_taxonomy
from tropism.text.odour.terms import Reading
from tropism.text.ontology import Ontology

MOST_WHEELS, MOST_MAPPED, MOST_NAMED = 100, 2000, 60


def write_odour_report(path: PathLike, profiles: Profiles) -> None:
    """Write one HTML page that needs no network."""
    from tropism.core import reports

    odours, taxonomy = profiles.odours, profiles.taxonomy
    shipped = taxonomy is default_taxonomy()
    blocks: list[reports.Block] = [
        reports.facts(
            {
                "Odours": len(odours),
                "Distinct terms": len(profiles.terms),
                "With an unknown part": sum(bool(term.unknown) for term in profiles.terms),
                "Taxonomy": "built in (model-labelled)" if shipped else taxonomy.source,
            }
        )
    ]
    if len(odours) > MOST_WHEELS:
        blocks.append(f"The first {MOST_WHEELS} have a wheel; at most {MOST_MAPPED:,} are mapped.")
    if len(mapped := [odour for odour in odours if odour.mass][:MOST_MAPPED]) > 1:
        blocks += [reports.heading("Map"), "Odours that lie close together were described alike."]
        blocks.append(reports.chart(_map(mapped, taxonomy)))
    families: dict[str, str] = {}
    for order, odour in enumerate(odours):
        blocks.append(reports.heading(odour.name))
        if odour.mass:
            rows = [(c.label, c.support, c.agreement, c.score) for c in odour.concepts]
            blocks.append(reports.table(["Descriptor", "Support", "Agreement", "Score"], rows))
            if order < MOST_WHEELS:
                blocks.append(reports.chart(_wheel(odour, taxonomy, families)))
        else:
            blocks.append("No term was matched.")
        if odour.unknown:
            blocks.append(f"Unknown: {', '.join(odour.unknown)}")
    readings = [(term.term, *row) for term in profiles.terms for row in _rows(term)]
    blocks.append(reports.heading("How the terms were read"))
    blocks.append(reports.table(["Term", "Words", "Concept", "By", "Closeness"], readings))
    reports.write_report(path, "Odour profiles", blocks)


def _rows(reading: Reading) -> Iterator[tuple[Any, ...]]:
    for match in reading.matches:
        yield match.words, match.label, match.how, match.closeness
    for fate in ("negated", "unknown", "ignored"):
        for said in getattr(reading, fate):
            yield said, None, fate, None


def _path(id: str, taxonomy: Ontology) -> list[str]:
    """From a root down to the concept, by first parents: a wheel can draw it only once."""
    path = [id]
    while above := [each for each in taxonomy.parents(path[-1]) if each not in path]:
        path.append(above[0])
    return path[::-1]


def _wheel(odour: Odour, taxonomy: Ontology, families: dict[str, str]) -> Any:
    """A sunburst of support. `families` keeps each branch's colour from wheel to wheel."""
    import plotly.graph_objects as go

    from tropism.core.reports import COLOURS

    sectors: dict[tuple[str, ...], int] = defaultdict(int)
    for id, share in odour.mass.items():
        path = _path(id, taxonomy)
        for depth in range(1, len(path) + 1):
            sectors[tuple(path[:depth])] += round(share * 1e6)  # whole numbers add up exactly
    names = {sector: str(number) for number, sector in enumerate(sectors)}
    colours = [
        families.setdefault(sector[1], COLOURS[len(families) % len(COLOURS)])
        if len(sector) > 1
        else "#e8e8e8"
        for sector in sectors
    ]
    wheel = go.Sunburst(
        ids=list(names.values()),
        parents=[names.get(sector[:-1], "") for sector in sectors],
        labels=[taxonomy.label(sector[-1]) for sector in sectors],
        values=list(sectors.values()),
        branchvalues="total",
        marker={"colors": colours},
        hovertemplate="%{label}: %{percentRoot:.0%}<extra></extra>",
    )
    return go.Figure(wheel, {"height": 540, "margin": {"t": 10, "b": 10, "l": 10, "r": 10}})


def _map(odours: list[Odour], taxonomy: Ontology) -> Any:
    """Classical scaling of the similarities."""
    import plotly.graph_objects as go

    matrix = similarity(odours, taxonomy)
    centred = matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()
    values, axes = np.linalg.eigh(centred)
    values = np.maximum(values, 0)
    x, y = (axes[:, at] * np.sqrt(values[at]) for at in (-1, -2))
    shares = values[::-1] / max(values.sum(), 1e-12)
    apart = np.hypot(x[:, None] - x, y[:, None] - y) + np.diag(np.full(len(x), np.inf))
    nearest = apart.argmin(axis=1)  # a name goes on the side away from the nearest odour
    above = np.where(np.isclose(y, y[nearest]), nearest > np.arange(len(y)), y > y[nearest])
    points = go.Scatter(
        x=x.tolist(),
        y=y.tolist(),
        text=[odour.name for odour in odours],
        mode="markers+text" if len(odours) <= MOST_NAMED else "markers",
        textposition=["top center" if each else "bottom center" for each in above],
        marker={"size": 11},
        hoverinfo="text",
        cliponaxis=False,
    )
    figure = go.Figure(points, {"height": 520})
    figure.update_xaxes(title=f"First axis ({shares[0]:.0%} of the spread)")
    return figure.update_yaxes(title=f"Second axis ({shares[1]:.0%})", scaleanchor="x")
