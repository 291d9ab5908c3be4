"""The parts of each kind of picture file, and where the picture ends."""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple


class Part(NamedTuple):
    """A chunk, segment or extension. `offset` is that of its content."""

    name: str
    offset: int
    content: bytes


class Layout(NamedTuple):
    """A file's parts in order, and the offset just past the picture."""

    parts: list[Part]
    end: int


_JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\x01\xd0-\xd8]")
_JPEG_END, _JPEG_COMMENT, _JPEG_APP0 = 0xD9, 0xFE, 0xE0
_NEXT_JPEG = re.compile(rb"[\x00\xff]{0,65536}?(?=\xff\xd8\xff)")
_GIF_EXTENSIONS = {0xFE: "comment", 0xFF: "application", 0x01: "text"}
_GIF_EXTENSION, _GIF_FRAME, _GIF_TRAILER = 0x21, 0x2C, 0x3B
_NETPBM_HEADER = re.compile(rb"P([56])" + rb"(?:\s|#[^\n]*\n)+(\d+)" * 3 + rb"\s")
_TIFF_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8, 17: 8, 18: 8}
_TIFF_INTEGERS = {3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_TIFF_DIRECTORIES = (330, 34665, 34853, 40965)  # sub-pictures, Exif, GPS and interoperability
_TIFF_EXTENTS = {273: 279, 324: 325, 513: 514}  # the offsets and sizes of strips, tiles and a JPEG


def _png(raw: bytes) -> Layout:
    parts: list[Part] = []
    at = 8
    while not parts or parts[-1].name != "IEND":
        length, name = struct.unpack_from(">I4s", raw, at)
        parts.append(Part(name.decode("latin-1"), at + 8, raw[at + 8 : at + 8 + length]))
        at += length + 12
    return Layout(parts, at)


def _jpeg(raw: bytes) -> Layout:
    parts, end = _one_jpeg(raw, 2)
    # Cameras add previews, depth and gain maps, and announce them in the first picture.
    if any(part.content.startswith(b"MPF\0") or b"Container:Dir" in part.content for part in parts):
        while gap := _NEXT_JPEG.match(raw, end):
            end = _one_jpeg(raw, gap.end() + 2).end
    if any(re.search(rb"Camera:(MotionPhoto|MicroVideo)", part.content) for part in parts):
        end = _end_of_video(raw, end)
    if raw.endswith(b"SEFT") and raw.startswith(b"\0\0", end):  # Samsung's own trailer
        end = len(raw)
    return Layout(parts, end)


def _one_jpeg(raw: bytes, at: int) -> Layout:
    parts: list[Part] = []
    while marker := _JPEG_MARKER.search(raw, at):
        code, at = marker[0][1], marker.end()
        if code == _JPEG_END:
            return Layout(parts, at)
        (length,) = struct.unpack_from(">H", raw, at)
        if code == _JPEG_COMMENT or code >> 4 == _JPEG_APP0 >> 4:
            name = "comment" if code == _JPEG_COMMENT else f"APP{code - _JPEG_APP0}"
            parts.append(Part(name, at + 2, raw[at + 2 : at + length]))
        at += length
    return Layout(parts, len(raw))


def _end_of_video(raw: bytes, at: int) -> int:
    """The end of the MP4 boxes that begin at or soon after an offset."""
    if (start := raw.find(b"ftyp", at, at + 256)) < 0:
        return at
    at = start - 4
    while re.fullmatch(rb"[a-z]{4}", raw[at + 4 : at + 8]):
        (size,) = struct.unpack_from(">I", raw, at)
        size = struct.unpack_from(">Q", raw, at + 8)[0] if size == 1 else size
        at += size or len(raw)
    return at


def _gif(raw: bytes) -> Layout:
    def palette(flags: int) -> int:
        return 3 * 2 ** ((flags & 7) + 1) if flags & 0x80 else 0

    parts, at = [], 13 + palette(raw[10])
    while (introducer := raw[at]) != _GIF_TRAILER:
        if introducer not in (_GIF_EXTENSION, _GIF_FRAME):
            at += 1
            continue
        label = raw[at + 1] if introducer == _GIF_EXTENSION else None
        at = start = at + 2 if label is not None else at + 11 + palette(raw[at + 9])
        blocks = []
        while size := raw[at]:
            blocks.append(raw[at + 1 : at + 1 + size])
            at += size + 1
        at += 1
        if label in _GIF_EXTENSIONS:
            parts.append(Part(_GIF_EXTENSIONS[label], start, b"".join(blocks)))
    return Layout(parts, at + 1)


def _webp(raw: bytes) -> Layout:
    parts, at, end = [], 12, 8 + struct.unpack_from("<I", raw, 4)[0]
    while at + 8 <= end:
        name, length = struct.unpack_from("<4sI", raw, at)
        parts.append(Part(name.decode("latin-1"), at + 8, raw[at + 8 : at + 8 + length]))
        at += 8 + length + length % 2
    return Layout(parts, end)


def _bmp(raw: bytes) -> Layout:
    start, header = struct.unpack_from("<II", raw, 10)
    if header == 12:
        width, height, _, bits = struct.unpack_from("<HHHH", raw, 18)
        compression = packed = 0
    else:
        width, height, _, bits, compression, packed = struct.unpack_from("<iiHHII", raw, 18)
    plain = (width * bits + 31) // 32 * 4 * abs(height)
    end = start + (plain if compression in (0, 3, 6) else packed or len(raw))
    if header == 124:  # this header can point to a profile after the pixels
        end = max(end, 14 + sum(struct.unpack_from("<II", raw, 126)))
    return Layout([], end)


def _netpbm(raw: bytes) -> Layout:
    end = 0
    while header := _NETPBM_HEADER.match(raw, end):
        kind, width, height, most = map(int, header.groups())
        end = header.end() + width * height * (3 if kind == 6 else 1) * (1 if most < 256 else 2)
        if not raw.startswith(b"P", end):
            break
    return Layout([], end or len(raw))


def _tiff(raw: bytes) -> Layout:
    """A TIFF ends with the last thing that any of its directories points to."""
    order = "<" if raw.startswith(b"II") else ">"
    big = b"+" in raw[2:4]
    word, counter = (order + code for code in ("QQ" if big else "IH"))
    width = struct.calcsize(word)
    waiting, seen, end = list(struct.unpack_from(word, raw, width)), {0}, 0
    while waiting:
        if (at := waiting.pop()) in seen:
            continue
        seen.add(at)
        (entries,) = struct.unpack_from(counter, raw, at)
        at += struct.calcsize(counter)
        integers = {}
        for _ in range(entries):
            tag, kind, count, place = struct.unpack_from(f"{order}HH2{word[1]}", raw, at)
            size = count * _TIFF_SIZES.get(kind, 0)
            place = place if size > width else at + 4 + width
            end, at = max(end, place + size), at + 4 + 2 * width
            if kind in _TIFF_INTEGERS:
                integers[tag] = struct.unpack_from(
                    f"{order}{count}{_TIFF_INTEGERS[kind]}", raw, place
                )
        waiting += struct.unpack_from(word, raw, at)
        waiting += [place for tag in _TIFF_DIRECTORIES for place in integers.get(tag, ())]
        for offsets, sizes in _TIFF_EXTENTS.items():
            extents = zip(integers.get(offsets, ()), integers.get(sizes, (len(raw),)), strict=False)
            end = max(end, at + width, *map(sum, extents))
    return Layout([], end)


LAYOUTS: dict[str, Callable[[bytes], Layout]] = {
    "PNG": _png,
    "JPEG": _jpeg,
    "MPO": _jpeg,
    "GIF": _gif,
    "WEBP": _webp,
    "BMP": _bmp,
    "PPM": _netpbm,
    "TIFF": _tiff,
}
"""By Pillow's name of the format. A file that is cut short raises IndexError or `struct.error`."""
