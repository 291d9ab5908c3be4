"""One piece of evidence."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["appended", "chunk", "message", "alpha", "lsb-replacement"]


@dataclass(frozen=True)
class Evidence:
    """A trace of hidden data that was found without a model.

    Attributes
    ----------
    kind
        "appended" for bytes after the picture's end, "chunk" for an odd part of the file,
        "message" for text or a file in the samples, "alpha" for bits in the alpha channel, or
        "lsb-replacement" for random bits in place of the lowest ones.
    description
        What was found and where, in words.
    length
        Its size in bytes, if that is known. For "lsb-replacement" it is an estimate.
    offset
        For "appended" and "chunk", the place of its first byte in the file, if that is known.
    """

    kind: Kind
    description: str
    length: int | None = None
    offset: int | None = None
