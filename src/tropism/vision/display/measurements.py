"""Measured patches, from an ArgyllCMS `.ti3` file or a plain table."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike, read_text, suffix
from tropism.vision.display.colorimetry import Floats

MIN_PATCHES = 16
MAX_PATCHES = 50_000
MAX_BYTES = 64 * 2**20
MAX_READING = 1e6
"""cd/m². No display is as bright, so such a reading has failed."""

RGB_FIELDS = ("RGB_R", "RGB_G", "RGB_B")
XYZ_FIELDS = ("XYZ_X", "XYZ_Y", "XYZ_Z")
FULL_DRIVES = (1, 100, 255, 1023, 4095, 65535)

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_WORD = re.compile(r'"[^"]*"|#.*|[^\s"#][^\s"]*')
_RGB_NAMES = (("R", "red", "RGB_R"), ("G", "green", "RGB_G"), ("B", "blue", "RGB_B"))
_NEEDS_WHITE = "so they have no absolute scale; give the luminance of white in cd/m² with --white"


@dataclass(frozen=True)
class Measurements:
    """Patches that were shown on a display, and the light that each gave.

    Attributes
    ----------
    rgb
        (n, 3), from 0 to 1.
    xyz
        (n, 3), in cd/m².
    calibration
        (3, 256): the video-card curves that were loaded during the run, if any.
    source
        The name of the file, for errors.
    """

    rgb: Floats
    xyz: Floats
    calibration: Floats | None = None
    source: str = "measurements"

    def __len__(self) -> int:
        return len(self.rgb)

    def only(self, kept: NDArray[np.bool_]) -> "Measurements":
        """Some of the patches."""
        return replace(self, rgb=self.rgb[kept], xyz=self.xyz[kept])

    def reading(self, rgb: ArrayLike) -> Floats | None:
        """The mean of the readings of one colour, if it was measured."""
        same = (abs(self.rgb - np.asarray(rgb)) < 1e-4).all(axis=1)
        return self.xyz[same].mean(axis=0) if same.any() else None


def as_rgb(rgb: ArrayLike, source: str = "rgb") -> Floats:
    """Colours as an array, checked to be triples in 0-1."""
    values = np.asarray(rgb, dtype=float)
    if values.shape[-1:] != (3,):
        raise InputError(f"{source}: has shape {values.shape}; expected (n, 3)")
    outside = ~(abs(values - 0.5) <= 0.5 + 1e-6)
    if outside.any():
        raise InputError(f"{source}: holds {values[outside][0]:g}; expected values from 0 to 1")
    return values.clip(0, 1)


def checked(patches: Measurements, names: Sequence[str] | None = None) -> Measurements:
    """The readable patches, once they are known to be enough for a model."""
    source, rgb, xyz = patches.source, patches.rgb, patches.xyz
    if rgb.ndim != 2 or xyz.shape != rgb.shape:
        raise InputError(f"{source}: rgb is {rgb.shape} and xyz {xyz.shape}; expected (n, 3) twice")
    if len(rgb) > MAX_PATCHES:
        raise InputError(f"{source}: has more than the limit of {MAX_PATCHES:,} patches")
    readable = np.asarray((abs(xyz) < MAX_READING).all(axis=1))
    patches = patches.only(readable)
    colours = np.unique(patches.rgb, axis=0)
    if len(colours) < MIN_PATCHES:
        raise InputError(
            f"{source}: has too few patches, {len(colours)} readable and different; "
            f"measure at least {MIN_PATCHES}, and 100 or more for a good model"
        )
    if np.linalg.svd(colours - colours.mean(axis=0), compute_uv=False)[-1] < 0.1:
        raise InputError(f"{source}: red, green and blue never vary apart; measure colours too")
    if patches.xyz.max(axis=0).min() <= 1e-6:
        raise InputError(f"{source}: the readings hold no light; check the instrument")
    if not readable.all():
        lost = [names[i] if names else str(i + 1) for i in np.flatnonzero(~readable).tolist()]
        listed = ", ".join(lost[:20]) + ", …" * (len(lost) > 20)
        warnings.warn(f"{source}: left out unreadable patches {listed}", InputWarning, stacklevel=3)
    return replace(patches, xyz=patches.xyz.clip(0))


def read_measurements(path: PathLike, white: float | None = None) -> Measurements:
    """Read a display's measurements. Unreadable patches are left out with a warning.

    Parameters
    ----------
    path
        An ArgyllCMS `.ti3` file, or a table with columns R, G, B, X, Y and Z.
    white
        The luminance of white in cd/m², which sets the scale of the readings.

    Returns
    -------
    Measurements

    Raises
    ------
    InputError
        If the file cannot be read, lacks a column, or has no absolute scale and `white` is not
        given.
    """
    if white is not None and not 0 < white < MAX_READING:
        raise InputError(f"white is {white:g}; expected a luminance above 0, in cd/m²")
    text = "" if suffix(path) in _TABLES else read_text(path, MAX_BYTES)
    if suffix(path) == ".ti3" or "BEGIN_DATA_FORMAT" in text:
        patches = _from_cgats(text, str(path), scaled=white is not None)
    else:
        patches = _from_table(path, scaled=white is not None)
    if white is None:
        return patches
    measured = patches.reading(1)
    if measured is None or measured[1] <= 0:
        raise InputError(f"{path}: has no reading of full white to scale by; measure it")
    return replace(patches, xyz=patches.xyz * (white / measured[1]))


@dataclass(frozen=True)
class _Section:
    """One table of a CGATS file. Each row has its line number."""

    source: str
    keywords: dict[str, str]
    fields: list[str]
    rows: list[tuple[int, list[str]]]

    def numbers(self, names: Sequence[str], top: float | None = None) -> Floats:
        """Columns, with NaN for an unreadable cell; given `top`, all must be from 0 to that."""
        for name in names:
            if name not in self.fields:
                raise InputError(f"{self.source}: {unknown('column', name, self.fields)}")
        at = [self.fields.index(name) for name in names]
        values = np.array([[_number(row[i]) for i in at] for _, row in self.rows])
        values = values.reshape(-1, len(at))
        if top is not None and (wrong := ~(abs(values / top - 0.5) <= 0.50001)).any():
            index, column = np.argwhere(wrong)[0]
            line, row = self.rows[index]
            raise InputError(
                f'{self.source}, line {line}: {names[column]} is "{row[at[column]][:40]}"; '
                f"expected a number from 0 to {top:g}"
            )
        return values if top is None else (values / top).clip(0, 1)


def _number(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        return np.nan


def _sections(text: str, source: str) -> Iterator[_Section]:
    section, inside = _Section(source, {}, [], []), ""
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip('"') for word in _WORD.findall(line) if word[0] != "#"]
        if not words:
            continue
        first = words[0].upper()
        if first in ("BEGIN_DATA_FORMAT", "END_DATA_FORMAT", "BEGIN_DATA"):
            inside = first
        elif first == "END_DATA":
            yield section
            section, inside = _Section(source, {}, [], []), ""
        elif inside == "BEGIN_DATA_FORMAT":
            section.fields.extend(word.upper() for word in words)
        elif inside != "BEGIN_DATA":
            section.keywords[first] = " ".join(words[1:])
        elif len(words) == len(section.fields):
            section.rows.append((number, words))
        else:
            raise InputError(
                f"{source}, line {number}: has {len(words)} values; expected {len(section.fields)}"
            )
    if inside:
        raise InputError(f"{source}: ends before END_DATA; the file is cut short")


def _from_cgats(text: str, source: str, scaled: bool) -> Measurements:
    sections = list(_sections(text, source))
    if not sections:
        raise InputError(f"{source}: is not a .ti3 file; it has no BEGIN_DATA table")
    first = sections[0]
    if (kind := first.keywords.get("DEVICE_CLASS", "DISPLAY")).upper() != "DISPLAY":
        raise InputError(f'{source}: DEVICE_CLASS is "{kind[:40]}"; expected a DISPLAY')
    rgb, xyz = first.numbers(RGB_FIELDS, top=100), first.numbers(XYZ_FIELDS)
    if not scaled and first.keywords.get("NORMALIZED_TO_Y_100", "").upper() != "NO":
        stated = [_number(word) for word in first.keywords.get("LUMINANCE_XYZ_CDM2", "").split()]
        if len(stated) != 3 or not 0 < stated[1] < MAX_READING:
            raise InputError(
                f"{source}: the readings are normalised and LUMINANCE_XYZ_CDM2 is missing or "
                f"unreadable, {_NEEDS_WHITE}"
            )
        xyz = xyz * (stated[1] / 100)
    calibration = None
    for section in sections[1:]:
        if "RGB_I" in section.fields and len(section.rows) > 1:
            table = section.numbers(("RGB_I", *RGB_FIELDS), top=1)
            codes, *curves = table[np.argsort(table[:, 0])].T
            calibration = np.array([np.interp(np.arange(256) / 255, codes, c) for c in curves])
    names = None
    if "SAMPLE_ID" in first.fields:
        names = [row[first.fields.index("SAMPLE_ID")] for _, row in first.rows]
    return checked(Measurements(rgb, xyz, calibration, source), names)


def _from_table(path: PathLike, scaled: bool) -> Measurements:
    from tropism.core.tables import read_table

    table = read_table(path, [*"XYZ", *XYZ_FIELDS, *(name for each in _RGB_NAMES for name in each)])
    channels = [table.find(*names) or names[0] for names in _RGB_NAMES]
    rgb = table.matrix(channels)
    if (rgb < 0).any():
        row, column = np.argwhere(rgb < 0)[0]
        raise table.fault(row, channels[column], "0 or more")
    full = rgb.max(initial=1)
    if full not in FULL_DRIVES:
        raise InputError(
            f"{path}: the highest of R, G and B is {full:g}, so their scale is unclear; "
            f"include full white, as one of {', '.join(map(str, FULL_DRIVES))}"
        )
    columns = [table.find(name[-1], name) or name[-1] for name in XYZ_FIELDS]
    failed = {
        name: table.column(name).str.replace(r"(?i)^[-+]?(nan|inf).*", "") for name in columns
    }
    table = replace(table, cells=table.cells.with_columns(**failed))
    read = Measurements(rgb / full, table.matrix(columns, missing=True), None, str(path))
    patches = checked(read, [f"in row {row}" for row in table.rows])
    white = patches.reading(1)
    if not scaled and white is not None and np.isclose(white[1], (1, 100), rtol=1e-6).any():
        raise InputError(
            f"{path}: white reads exactly {white[1]:g}, as normalised readings do, {_NEEDS_WHITE}"
        )
    return patches
