"""The reports: a display's curves, gamut and errors; pictures before and after."""

from pathlib import Path
from typing import Any

import numpy as np

from tropism.core.files import PathLike
from tropism.core.reports import Block, chart, facts, heading, picture, table, write_report
from tropism.vision.display.characterisation import Characterisation
from tropism.vision.display.colorimetry import SRGB, Floats, share_of_white
from tropism.vision.display.frames import Frame
from tropism.vision.display.model import DisplayModel
from tropism.vision.display.redrawing import Redrawing
from tropism.vision.images import encode_image

LONGEST_SIDE = 1100
CHANNELS = (("Red", "#d55e00", "solid"), ("Green", "#009e73", "dash"), ("Blue", "#0072b2", "dot"))
_CODES = np.arange(256)


def write_display_report(path: PathLike, result: Characterisation) -> None:
    """Write a page with the tone curves, the gamut, and the errors of both models.

    Parameters
    ----------
    path
        The HTML file.
    result
        What `characterise` gave.
    """
    model, patches = result.model, result.measurements
    errors = [("Model", result.delta_e), ("The paper's model", result.paper_delta_e)]
    spreads = [
        _line(name, np.sort(each.each), np.linspace(0, 100, len(each.each)))
        for name, each in errors
        if each
    ]
    greys = patches.only(np.ptp(patches.rgb, axis=1) == 0)
    grey_ramp = [
        _line("Model", _CODES, model.predict(np.outer(_CODES, np.ones(3)) / 255)[:, 1]),
        _line("Measured", greys.rgb[:, 0] * 255, greys.xyz[:, 1]) | {"mode": "markers"},
    ]
    figures = {
        "Patches": result.patches,
        "White, cd/m²": result.white_cdm2,
        "Black, cd/m²": result.black_cdm2,
        "Mean ΔE00": result.delta_e.mean,
    }
    blocks = [
        facts(figures),
        heading("Errors, in CIEDE2000"),
        table(["", "Mean", "95%", "Most", ""], result.error_rows()),
        _chart("Error on unseen patches", "ΔE00", "Patches within it, %", spreads),
        *_display(model),
        _chart("Grey ramp", "Code", "cd/m²", grey_ramp),
    ]
    write_report(path, f"Display model: {Path(patches.source).name}", blocks)


def write_redrawing_report(
    path: PathLike, result: Redrawing, model: DisplayModel, name: str
) -> None:
    """Write a page with the first and last frames before and after, their light and tone curves.

    Parameters
    ----------
    path
        The HTML file.
    result
        What `redraw` gave.
    model
        The display.
    name
        The source's name, for the title.
    """
    figures = {
        "Frames": result.frames,
        "Limits, cd/m²": f"{result.low_cdm2:.4g} to {result.high_cdm2:.4g}",
        "Darkest pixel, cd/m²": result.min_cdm2,
        "Brightest pixel, cd/m²": result.max_cdm2,
    }
    blocks: list[Block] = [
        facts(figures),
        "The limits hold on the measured display, at its measured settings, when the codes reach "
        "it unchanged. The pictures here are previews."
        + " The output is in a lossy format, which can break the limits."
        * result.lossy,
    ]
    limits = (result.low_cdm2, result.high_cdm2)
    for sample in result.samples:
        frames = {"Before": _shrunk(sample.before), "After": _shrunk(sample.after)}
        lights = []
        for label, frame in frames.items():
            light = model.predict(frame[::2, ::2] / 255)[..., 1]
            shares = np.linspace(0, 100, 201)
            lights.append(_line(label, shares, np.percentile(light, shares)))
        curves = [_line("Mean", _CODES, sample.curves.mean(axis=0))]
        if len(sample.curves) > 1:
            curves.append(_line("Lowest tile", _CODES, sample.curves.min(axis=0), dash="dot"))
            curves.append(_line("Highest tile", _CODES, sample.curves.max(axis=0), dash="dot"))
        blocks += [
            heading(f"Frame {sample.number}" if result.frames > 1 else "Before and after"),
            *(picture(encode_image(frame), label) for label, frame in frames.items()),
            _chart("Light on this display", "Pixels, darkest first, %", "cd/m²", lights, limits),
            _chart("Tone curves", "Source grey", "cd/m²", curves, limits),
        ]
    write_report(path, f"Redrawn: {Path(name).name}", [*blocks, *_display(model)])


def _display(model: DisplayModel) -> list[Block]:
    tones = [
        _line(name, _CODES, share_of_white(levels), color=colour, dash=dash)
        for (name, colour, dash), levels in zip(CHANNELS, model.panel.levels, strict=True)
    ]
    corners = np.eye(3)[[0, 1, 2, 0]]
    gamuts = [
        _line("This display", *_chromaticity(model.predict(corners))),
        _line("sRGB", *_chromaticity(corners @ SRGB.T), color="#6b6b6b", dash="dash"),
        _line("Its white", *_chromaticity(model.predict(np.ones((1, 3))))) | {"mode": "markers"},
    ]
    return [
        heading("The display"),
        _chart("Tone curves of the channels", "Code", "Share of full light", tones),
        _chart("Gamut, CIE 1931", "x", "y", gamuts, square=True),
    ]


def _chromaticity(xyz: Floats) -> Floats:
    return np.asarray((xyz[:, :2] / xyz.sum(axis=1, keepdims=True).clip(1e-12)).T)


def _shrunk(frame: Frame) -> Frame:
    """Every nth pixel: averaging would make colours that the output does not have."""
    step = -(-max(frame.shape) // LONGEST_SIDE)
    return frame[::step, ::step]


def _line(name: str, x: Any, y: Any, **style: str) -> dict[str, Any]:
    return {"type": "scatter", "mode": "lines", "name": name, "x": x, "y": y, "line": style}


def _chart(
    title: str,
    across: str,
    up: str,
    lines: list[dict[str, Any]],
    limits: tuple[float, float] | None = None,
    square: bool = False,
) -> Block:
    layout: dict[str, Any] = {
        "title": {"text": title},
        "xaxis": {"title": {"text": across}},
        "yaxis": {"title": {"text": up}, "rangemode": "tozero"},
    }
    if square:
        layout["xaxis"] |= {"range": [0, 0.8], "constrain": "domain"}
        layout["yaxis"] |= {"range": [0, 0.85], "scaleanchor": "x"}
    if limits:
        band = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": limits[0], "y1": limits[1]}
        look = {"fillcolor": "#009e73", "opacity": 0.1, "line": {"width": 0}, "layer": "below"}
        layout["shapes"] = [band | look | {"name": "Limits", "showlegend": True}]
    return chart({"data": lines, "layout": layout})
