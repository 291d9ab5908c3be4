"""Saying what kind of data some bytes are."""

import re
import zlib
from contextlib import suppress

SIGNATURES = {
    b"PK\x03\x04": "a ZIP archive",
    b"Rar!\x1a\x07": "a RAR archive",
    b"7z\xbc\xaf\x27\x1c": "a 7-Zip archive",
    b"\x1f\x8b\x08\x00": "gzip data",
    b"\x1f\x8b\x08\x08": "gzip data",
    b"BZh91AY&SY": "bzip2 data",
    b"\xfd7zXZ\x00": "xz data",
    b"\x28\xb5\x2f\xfd": "Zstandard data",
    b"%PDF-": "a PDF document",
    b"\x89PNG\r\n": "a PNG picture",
    b"\xff\xd8\xff\xe0\x00\x10": "a JPEG picture",
    b"\xff\xd8\xff\xe1": "a JPEG picture",
    b"\xff\xd8\xff\xdb\x00": "a JPEG picture",
    b"GIF89a": "a GIF picture",
    b"\x7fELF": "a Linux program",
    b"MZ\x90\x00": "a Windows program",
    b"Salted__": "data encrypted by OpenSSL",
    b"OPENSTEGO": "an OpenStego message",
}

_SAMPLE = 4096
_BASE64 = re.compile(rb"[A-Za-z0-9+/_-]{100,}={0,2}")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def file_kind(content: bytes) -> str | None:
    """The kind of file that the bytes begin with, or None."""
    return next((name for start, name in SIGNATURES.items() if content.startswith(start)), None)


def is_text(content: bytes) -> bool:
    """Whether the bytes begin with UTF-8 text that has no control codes."""
    sample = content[:_SAMPLE]
    return "\ufffd" not in sample.decode(errors="replace")[:-1] and not _CONTROL.search(sample)


def describe(content: bytes) -> str:
    """The kind of any bytes.

    >>> describe(b"%PDF-1.7"), describe(b"meet at noon")
    ('a PDF document', 'text')
    """
    return packed_kind(content) or ("text" if is_text(content) else "data of unknown kind")


def packed_kind(content: bytes) -> str | None:
    """The kind of bytes that are a file, compressed or encoded, and so no words for people."""
    if kind := file_kind(content):
        return kind
    with suppress(zlib.error):
        if len(zlib.decompressobj().decompress(content, _SAMPLE)) >= 16 and not is_text(content):
            return "zlib data"
    joined = re.sub(rb"[\r\n\0]", b"", content[:_SAMPLE])
    if _BASE64.fullmatch(joined) and len(set(joined)) > 20:  # more symbols than a hex digest has
        return "Base64 data"
    return None
