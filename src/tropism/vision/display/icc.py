"""A display model as an ICC profile of version 2.4: curves and a matrix, and tables both ways."""

import struct
from datetime import UTC, datetime

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.files import PathLike, write_bytes
from tropism.vision.display.colorimetry import Floats, lightness, share_of_white, to_lab
from tropism.vision.display.model import DisplayModel
from tropism.vision.display.panel import Panel

D50 = np.array([0.9642, 1.0, 0.8249])
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
NODES = 33
CURVE_POINTS = 4096
XYZ_UNIT = 32768 / 65535
"""What 1.0 in XYZ is of a table's full scale."""

WIDENING = 0.02
"""The inverse table's primaries lie this far outside the display's, whose gamut may bulge."""


def write_icc(path: PathLike, model: DisplayModel, name: str = "Display") -> None:
    """Write `icc_profile` to a file, whole or not at all.

    Parameters
    ----------
    path
        The file.
    model
        A fitted display model.
    name
        The description that programs show.

    Raises
    ------
    InputError
        If the file cannot be written there.
    """
    write_bytes(path, icc_profile(model, name))


def icc_profile(model: DisplayModel, name: str = "Display") -> bytes:
    """Make a display-class ICC profile, adapted to D50 by Bradford.

    Parameters
    ----------
    model
        A fitted display model.
    name
        The description that programs show.

    Returns
    -------
    bytes
    """
    panel, white = model.panel, model.predict(np.ones(3))
    cones = (BRADFORD @ D50) / (BRADFORD @ (white / white[1]))
    adaptation = np.linalg.solve(BRADFORD, cones[:, None] * BRADFORD)
    to_pcs = adaptation / white[1]
    # A matrix profile has no offset, so black goes into the curves, and white is made exact.
    unmix = np.linalg.pinv(panel.primaries)
    colorants = to_pcs @ panel.primaries * (unmix @ white)
    floors = (unmix @ panel.black).clip(0)[:, None]
    curves = (share_of_white(panel.levels) + floors) / (1 + floors)
    tags = {
        "desc": _description(name),
        "cprt": b"text\0\0\0\0No copyright is claimed.\0",
        "wtpt": _xyz(D50),
        "bkpt": _xyz(to_pcs @ model.predict(np.zeros(3))),
        "lumi": _xyz([0, white[1], 0]),
        "chad": b"sf32\0\0\0\0" + _fixed(adaptation),
        "A2B0": _forward_table(panel, to_pcs),
        "B2A0": _inverse_table(panel, to_pcs, colorants),
    }
    for channel, colorant, curve in zip("rgb", colorants.T, curves, strict=True):
        tags[f"{channel}XYZ"] = _xyz(colorant)
        tags[f"{channel}TRC"] = b"curv" + struct.pack(">4xI", len(curve)) + _shorts(curve)
    if model.calibration is not None:
        tags["vcgt"] = b"vcgt" + struct.pack(">8xHHH", 3, 256, 2) + _shorts(model.calibration)
    return _assemble(tags)


def _grid() -> Floats:
    return np.indices((NODES,) * 3).reshape(3, -1).T / (NODES - 1)


def _forward_table(panel: Panel, to_pcs: Floats) -> bytes:
    xyz = panel.light(_grid() * 100) @ to_pcs.T * XYZ_UNIT
    return _table(np.eye(3), panel.levels / 100, xyz, np.tile([0.0, 1.0], (3, 1)))


def _inverse_table(panel: Panel, to_pcs: Floats, colorants: Floats) -> bytes:
    """The matrix and curves turn XYZ nearly into levels, so that the grid is nearly straight."""
    widened = colorants @ ((1 + WIDENING) * np.eye(3) - WIDENING / 3)
    xyz = share_of_white(_grid() * 100) @ np.linalg.solve(to_pcs, widened).T
    levels = panel.levels_for(to_lab(xyz, panel.white))
    steps = np.tile(np.linspace(0, 1, CURVE_POINTS), (3, 1))
    matrix = np.linalg.pinv(widened) / XYZ_UNIT
    return _table(matrix, lightness(steps) / 100, levels / 100, panel.rgb_at(steps.T * 100).T)


def _table(matrix: Floats, before: Floats, grid: Floats, after: Floats) -> bytes:
    sizes = struct.pack(">HH", before.shape[1], after.shape[1])
    head = b"mft2" + struct.pack(">4xBBBx", 3, 3, NODES) + _fixed(matrix) + sizes
    return head + _shorts(before) + _shorts(grid) + _shorts(after)


def _fixed(values: ArrayLike) -> bytes:
    return bytes(np.rint(np.clip(values, -32768, 32767) * 65536.0).astype(">i4").tobytes())


def _shorts(values: Floats) -> bytes:
    packed: bytes = np.rint(values.clip(0, 1) * 65535).astype(">u2").tobytes()
    return packed


def _xyz(values: ArrayLike) -> bytes:
    return b"XYZ \0\0\0\0" + _fixed(values)


def _description(name: str) -> bytes:
    plain, wide = ((name + "\0").encode(codec, "replace") for codec in ("ascii", "utf-16-be"))
    sizes = struct.pack(">4xI", len(plain)), struct.pack(">4xI", len(wide) // 2)
    return b"desc" + sizes[0] + plain + sizes[1] + wide + bytes(70)


def _assemble(tags: dict[str, bytes]) -> bytes:
    start, index, body = 132 + 12 * len(tags), b"", b""
    for signature, content in tags.items():
        index += struct.pack(">4sII", signature.encode(), start + len(body), len(content))
        body += content + bytes(-len(content) % 4)
    header = struct.pack(
        ">I4xI12s6H4s28x12s48x",
        start + len(body),
        0x02400000,
        b"mntrRGB XYZ ",
        *datetime.now(UTC).timetuple()[:6],
        b"acsp",
        _fixed(D50),
    )
    return header + struct.pack(">I", len(tags)) + index + body
