"""Data that a file carries beside its picture: after its end, in odd chunks, or in captions."""

import io
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress

from tropism.core.errors import needs_extra
from tropism.vision.images.files import opened
from tropism.vision.steganalysis.evidence.contents import describe, file_kind, is_text, packed_kind
from tropism.vision.steganalysis.evidence.layouts import LAYOUTS, Part
from tropism.vision.steganalysis.evidence.record import Evidence

with needs_extra("vision"):
    from PIL import ExifTags, Image

FEWEST_BYTES = 4
"""Fewer stray bytes, apart from padding, are a writer's slip and no message."""

_PADDING = b"\0\xff \t\r\n"
_PNG_TEXTS = ("tEXt", "zTXt", "iTXt")
_KNOWN_CHUNKS = {
    # The PNG specification and its extensions; then Apple, Fireworks, ImageMagick, Android, Skitch,
    # Office, C2PA and others.
    "PNG": re.compile(
        "IHDR|PLTE|IDAT|IEND|tRNS|cHRM|gAMA|iCCP|sBIT|sRGB|cICP|mDC[Vv]|cLL[Ii]|bKGD|hIST|pHYs|sPLT"
        "|eXIf|tIME|acTL|fcTL|fdAT|oFFs|pCAL|sCAL|gIF[gxt]|sTER|dSIG|fRAc"
        "|iDOT|CgBI|prVW|mk[BT][FST]|vpAg|caNv|orNT|[ez]xIf|np(Tc|Lb|Ol)|sk[MR]f|msOG|cmPP|cpIp|caBX"
    ),
    "WEBP": re.compile("VP8[ LX]|ALPH|ANIM|ANMF|ICCP|EXIF|XMP |PSAI|C2PA"),
}
_ENCODED_BY_DESIGN = re.compile(rb"Raw profile type|XML:|mxfile|mxGraphModel")
_CAPTIONS = ("ImageDescription", "Artist", "Copyright", "Software", "UserComment", "XPComment")
_PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_ADAM7 = (
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
)
"""The first column and row of each pass of an interlaced PNG, and its steps."""
_BLOCK = 2**20


def evidence_in_file(raw: bytes, path: str) -> list[Evidence]:
    """What the structure of a picture file shows. Its samples are not looked at."""
    with opened(io.BytesIO(raw), path) as image:
        kind, found = str(image.format), list(_odd_captions(image))
    try:
        parts, end = LAYOUTS[kind](raw)
        if kind == "PNG":
            found += _surplus_in_png(parts)
    except (LookupError, OverflowError, struct.error, zlib.error):
        return found  # whether so damaged a file is of use is for the decoder to say
    found += filter(None, (_odd_part(kind, part) for part in parts))
    if len(tail := raw[end:].strip(_PADDING)) >= FEWEST_BYTES:
        content = file_kind(raw[end : end + 16]) or describe(tail)
        place = f"{len(raw) - end:,} bytes follow the picture's end at byte {end:,}"
        found.append(Evidence("appended", f"{place}: {content}", len(raw) - end, end))
    return found


def _odd_part(kind: str, part: Part) -> Evidence | None:
    name, content = part.name, part.content
    if name in _PNG_TEXTS:
        keyword, text = _png_text(part)
        oddity = None if _ENCODED_BY_DESIGN.match(keyword) else packed_kind(text)
    elif kind in _KNOWN_CHUNKS:
        unknown = name == "IEND" or not _KNOWN_CHUNKS[kind].fullmatch(name)
        oddity = describe(content) if unknown and len(content) >= FEWEST_BYTES else None
    elif name == "comment":
        oddity = packed_kind(content)
    else:  # an application's segment begins with its name, and not with a file
        oddity = None if is_text(content[:4]) and not file_kind(content) else packed_kind(content)
        oddity = None if oddity == "a JPEG picture" else oddity  # some cameras store a preview so
    if oddity is None:
        return None
    place = f"the {name!a} chunk at byte {part.offset:,} holds {len(content):,} bytes"
    return Evidence("chunk", f"{place}: {oddity}", len(content), part.offset)


def _png_text(part: Part) -> tuple[bytes, bytes]:
    keyword, _, text = part.content.partition(b"\0")
    packed = part.name == "zTXt" or (part.name == "iTXt" and text[:1] == b"\1")
    if part.name != "tEXt":
        text = text[1:] if part.name == "zTXt" else text[2:].split(b"\0", 2)[-1]
    with suppress(zlib.error):
        text = zlib.decompressobj().decompress(text, _BLOCK) if packed else text
    return keyword, text


def _odd_captions(image: Image.Image) -> Iterator[Evidence]:
    if image.format != "TIFF" and "exif" not in image.info:
        return
    fields = {}
    with warnings.catch_warnings(action="ignore"), suppress(Exception):  # damaged Exif is common
        exif = image.getexif()
        fields = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
    for name in _CAPTIONS:
        value = fields.get(ExifTags.Base[name])
        content = value.encode("latin-1", "replace") if isinstance(value, str) else value
        if isinstance(content, bytes) and (
            kind := packed_kind(content.removeprefix(b"ASCII\0\0\0"))
        ):
            text = f"the Exif field {name} holds {len(content):,} bytes: {kind}"
            yield Evidence("chunk", text, len(content))


def _surplus_in_png(parts: list[Part]) -> Iterator[Evidence]:
    """Bytes in the image data that no decoder shows: rows past the height, or after the stream."""
    width, height, depth, colour, _, _, interlaced = struct.unpack(">IIBBBBB", parts[0].content)
    needed = 0
    for left, top, across, down in _ADAM7 if interlaced else ((0, 0, 1, 1),):
        columns, rows = len(range(left, width, across)), len(range(top, height, down))
        needed += rows * (1 + (columns * depth * _PNG_CHANNELS[colour] + 7) // 8) if columns else 0
    stream, unpacked, after = zlib.decompressobj(), 0, bytearray()
    for part in (part for part in parts if part.name == "IDAT"):
        for start in range(0, len(part.content), _BLOCK // 64):
            piece = part.content[start : start + _BLOCK // 64]
            if stream.eof or unpacked > needed + _BLOCK:
                after += piece
            else:
                unpacked += len(stream.decompress(piece))
    if unpacked >= needed + FEWEST_BYTES:
        size = f"{unpacked - needed:,} bytes" + ("" if stream.eof else " or more")
        text = f"the image data holds {size} beyond the picture's last row"
        yield Evidence("chunk", text, unpacked - needed)
    elif len((tail := stream.unused_data + after).strip(_PADDING)) >= FEWEST_BYTES:
        text = f"{len(tail):,} bytes follow the compressed image data: {describe(tail)}"
        yield Evidence("chunk", text, len(tail))
