"""A machine as an SVG picture: states round an ellipse, and numbered arrows between them."""

import cmath
import math
from collections import Counter
from collections.abc import Collection
from html import escape

from tropism.design.machines.results import Outline

LETTER, HALF_HEIGHT, MARGIN, LONGEST_NAME = 7.6, 17, 85, 24
INK, MARKED = "#1c2530", "#ffd9b8"
_HEAD = (
    '<defs><marker id="head" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="8" '
    f'markerHeight="8" orient="auto"><path d="M0 0L10 5L0 10z" fill="{INK}"/></marker></defs>'
)


def draw(outline: Outline, marked: Collection[str] = ()) -> str:
    """Draw a machine. Its arrows are numbered from 1, in their order.

    Parameters
    ----------
    outline
        One of the `outlines` of a network or chart.
    marked
        The states to fill.

    Returns
    -------
    str
        An SVG picture.
    """
    count = len(outline.states)
    names = {
        s: s if len(s) <= LONGEST_NAME else s[: LONGEST_NAME - 1] + "…" for s in outline.states
    }
    half = max(map(len, names.values())) * LETTER / 2 + 12
    radius = max(70.0, count * 21.0) if count > 1 else 0.0
    stretch = max(1.2, half / 34)
    outward = {s: -cmath.exp(2j * math.pi * at / count) for at, s in enumerate(outline.states)}
    centres = {s: complex(z.real * stretch, z.imag) * radius for s, z in outward.items()}
    shapes, repeats = [], Counter[tuple[str, str]]()
    for number, (source, target, _) in enumerate(outline.arrows, 1):
        repeats[source, target] += 1
        ends, repeat = (centres[source], centres[target]), repeats[source, target]
        side = -1j if outward[source].imag < 1e-6 else 1j
        shapes.append(_arrow(*ends, half, repeat, side, number))
    for state, centre in centres.items():
        fill = MARKED if state in marked else "#f2f5f9"
        for inset in (0, 3) if state in outline.final else (0,):
            corner = centre - complex(half - inset, HALF_HEIGHT - inset)
            shapes.append(
                f'<rect x="{corner.real:.1f}" y="{corner.imag:.1f}" '
                f'width="{2 * (half - inset):.1f}" height="{2 * (HALF_HEIGHT - inset)}" '
                f'rx="{10 - inset}" fill="{fill}" stroke="{INK}"/>'
            )
        shapes.append(_text(centre, names[state]))
        if state in outline.initial:
            dot = centre - half - 24
            shapes.append(_disc(dot, 4, INK))
            shapes.append(_path(f"M{_point(dot)}L{_point(centre - half)}"))
    loops = max((n for (source, target), n in repeats.items() if source == target), default=0)
    reach = max(abs(centre.imag) for centre in centres.values())
    width = 2 * (radius * stretch + half) + MARGIN
    height = 2 * reach + MARGIN + 50 * loops + 22 * max(repeats.values(), default=0)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{-width / 2:.0f} {-height / 2:.0f} {width:.0f} {height:.0f}" '
        f'font-family="sans-serif" font-size="13" text-anchor="middle">'
        f"{_HEAD}{''.join(shapes)}</svg>"
    )


def _arrow(
    start: complex, end: complex, half: float, repeat: int, side: complex, number: int
) -> str:
    if start == end:
        base, lift, spread = start + side * HALF_HEIGHT, side * (14 + 28 * repeat), 16 + 12 * repeat
        points = base - spread + lift, base + spread + lift, base + 10
        curve, middle = f"M{_point(base - 10)}C{' '.join(map(_point, points))}", base + 0.75 * lift
    else:
        bend = (start + end) / 2 - 1j * (end - start) / abs(end - start) * (40 * repeat - 12)
        start, end = _border(start, bend, half), _border(end, bend, half)
        curve, middle = (
            f"M{_point(start)}Q{_point(bend)} {_point(end)}",
            (start + end + 2 * bend) / 4,
        )
    return _path(curve) + _disc(middle, 9, "white") + _text(middle, str(number))


def _border(centre: complex, towards: complex, half: float) -> complex:
    """Where a ray from the centre of a state's box leaves it."""
    ray = towards - centre
    return centre + ray / max(abs(ray.real) / half, abs(ray.imag) / HALF_HEIGHT, 1e-9)


def _point(at: complex) -> str:
    return f"{at.real:.1f},{at.imag:.1f}"


def _disc(at: complex, radius: int, fill: str) -> str:
    place = f'cx="{at.real:.1f}" cy="{at.imag:.1f}"'
    return f'<circle {place} r="{radius}" fill="{fill}" stroke="{INK}"/>'


def _path(curve: str) -> str:
    return f'<path d="{curve}" fill="none" stroke="{INK}" marker-end="url(#head)"/>'


def _text(at: complex, text: str) -> str:
    shown = escape("".join(letter for letter in text if letter.isprintable()))
    return f'<text x="{at.real:.1f}" y="{at.imag + 4.5:.1f}" fill="{INK}">{shown}</text>'
