"""Self-contained HTML reports, built from a few kinds of block. Users' text stays text."""

import base64
import html
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tropism.core.files import PathLike, write_text
from tropism.core.results import brief, plain

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b6b6b", "#8c6d31")
"""Mostly Okabe and Ito's, which people with a colour-vision deficiency can tell apart."""

Block = str | Markup
"""A `Markup` from one of the functions here, or plain text, which becomes a paragraph."""

_CHART_OPENING = '<div class="chart"'
_NOT_SHOWN = frozenset({"hovertemplate", "texttemplate", "template", "source", "bdata"})


@cache
def templates(package: str = "tropism.core") -> Environment:
    """The Jinja templates in `package`'s `templates` folder, with autoescape."""
    loader = PackageLoader(package)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["brief"] = brief
    return environment


def _block(name: str, *arguments: Any) -> Markup:
    return Markup(getattr(templates().get_template("blocks.html").module, name)(*arguments))


def heading(text: str) -> Markup:
    """The title of a section."""
    return _block("heading", text)


def facts(figures: Mapping[str, Any]) -> Markup:
    """A row of headline figures, each under its label."""
    return _block("facts", figures)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Markup:
    """A table. A cell may be any value, or `Markup`."""
    cells = [[cell if isinstance(cell, Markup) else brief(cell) for cell in row] for row in rows]
    return _block("table", header, cells)


def picture(content: bytes, caption: str, media_type: str = "image/png") -> Markup:
    """An encoded picture, embedded in the page."""
    return _block("picture", media_type, base64.b64encode(content).decode(), caption)


def chart(figure: Any) -> Markup:
    """A Plotly figure, or its dictionary, in the house style; see `styled`."""
    return _block("chart", json.dumps(styled(figure)))


def styled(figure: Any) -> dict[str, Any]:
    """A figure for `Plotly.newPlot`. In its texts, `\\n` breaks a line and tags are inert."""
    data = _inert(plain(figure) if isinstance(figure, dict) else json.loads(figure.to_json()))
    return {"data": data["data"], "layout": data["layout"] | {"template": _house_style()}}


@cache
def _house_style() -> dict[str, Any]:
    from plotly.io import templates as known

    style: dict[str, Any] = known["plotly_white"].to_plotly_json()
    font, margin = {"family": "system-ui, sans-serif", "color": "#1c2530"}, {"t": 60, "r": 20}
    return style | {
        "layout": style["layout"] | {"colorway": COLOURS, "font": font, "margin": margin}
    }


def _inert(value: Any) -> Any:
    """Plotly reads tags in any label, so escape them all."""
    if isinstance(value, dict):
        return {key: item if key in _NOT_SHOWN else _inert(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_inert(item) for item in value]
    if isinstance(value, str):
        return html.escape(value, quote=False).replace("\n", "<br>")
    return value


def write_report(path: PathLike, title: str, blocks: Iterable[Block]) -> None:
    """Write one page that needs no network."""
    blocks, script = list(blocks), ""
    if any(isinstance(block, Markup) and _CHART_OPENING in block for block in blocks):
        from plotly.offline import get_plotlyjs

        script = get_plotlyjs()
    page = templates().get_template("report.html")
    write_text(path, page.render(title=title, blocks=blocks, plotly=Markup(script)))
