"""Java without the code in its methods, which holds no units and takes most of a parser's time."""

import re

import numpy as np

_ENDS_SIGNATURE = re.compile(rb"\)\s*(?:throws\s[\w\s.,$]+)?\Z")
_NO_OPERAND = re.compile(rb"=\s*[;,)}]")
_FOREIGN = (b"#", b"`", b"\\", b"<<<", b"===")


def skeleton(bare: bytes) -> bytes | None:
    """Empty each block that follows a signature, and keep the lines.

    `bare` has no comments, and its literals have no punctuation. The result is None if the code
    that would be left out looks broken, so that the parser sees it all.
    """
    if any(mark in bare for mark in _FOREIGN):
        return None
    characters = np.frombuffer(bare, np.uint8)
    braces = np.flatnonzero((characters == ord("{")) | (characters == ord("}"))).tolist()
    kept, copied, previous, depth = [], 0, 0, 0
    for at in braces:
        opens = bare[at] == ord("{")
        if depth:
            depth += 1 if opens else -1
            if not depth:
                if _looks_broken(bare, copied, at + 1):
                    return None
                kept.append(b"\n" * bare.count(b"\n", copied, at))
                copied = at
        elif opens and _is_signature(bare[max(previous, bare.rfind(b";", previous, at)) : at]):
            kept.append(bare[copied : at + 1])
            copied, depth = at + 1, 1
        previous = at
    return None if depth else b"".join([*kept, bare[copied:]])


def _is_signature(header: bytes) -> bool:
    whole = header.count(b"(") == header.count(b")")
    return whole and b"record" not in header and bool(_ENDS_SIGNATURE.search(header))


def _looks_broken(bare: bytes, start: int, end: int) -> bool:
    """Whether parentheses do not pair up, or an operand is missing."""
    unpaired = bare.count(b"(", start, end) != bare.count(b")", start, end)
    return unpaired or bool(_NO_OPERAND.search(bare, start, end))
