"""Text and files that can be read straight from the lowest bits, or from one channel's values."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.vision.images import Pixels
from tropism.vision.images.stored import StoredPage
from tropism.vision.steganalysis.evidence.contents import SIGNATURES, is_text
from tropism.vision.steganalysis.evidence.orders import HEAD, sparse_orders
from tropism.vision.steganalysis.evidence.record import Evidence
from tropism.vision.steganalysis.evidence.text_runs import text_runs

LEAST_WORDY, MOST_OF_FOUR_SYMBOLS, MOST_DOUBLED = 0.65, 0.7, 0.2
"""Shares of a text's characters: letters, digits and spaces; the four commonest; and repeats."""

MOST_BIT_BIAS = 0.2
"""How far from a half the share of ones in text may be, and that of equal bits up to 7 apart."""

SHORTEST_IN_VALUES, LEAST_JUMP = 16, 6.0
"""Characters in place of a channel's values: how many, and how many codes they stand out by."""

_AS_IS = np.arange(256, dtype=np.uint8)
_MIRRORED = np.packbits(np.unpackbits(_AS_IS), bitorder="little")
_MOST_RUNS = 64
_EXCERPT = 40
_START = 24  # bytes in which a file may begin, after a header with its length
_LENGTH_PREFIX = re.compile(rb"([1-9]\d{0,8}):")
_SHIFTED_PREFIX = re.compile(rb"(?=([1-9]\d{1,8}):)")
_SHIFTING_HEADER = re.compile(rb"RD..(....)", re.DOTALL)


class _Stream(NamedTuple):
    place: str
    packed: Pixels
    capacity: int
    """Bytes that the whole order holds, of which `packed` may be the first."""


def messages(page: StoredPage) -> list[Evidence]:
    """The longest message in any order of channels, pixels and bits, if there is one."""
    found = [each for stream in _streams(page) for each in _read(stream)]
    if page.alpha is None or page.alpha.min() == 255:  # clear pixels may hold any colour
        found += _text_in_values(np.atleast_3d(page.pixels))
    return sorted(found, key=lambda each: -(each.length or np.inf))[:1]


def _channel_sets(page: StoredPage) -> Iterator[tuple[str, Pixels]]:
    pixels = np.atleast_3d(page.pixels)
    if page.indices is not None:
        yield "the palette indices", page.indices[:, :, None]
    elif pixels.shape[2] == 1:
        yield "grey", pixels
    else:
        yield "RGB", pixels
        yield "BGR", pixels[:, :, ::-1]
        for channel, name in enumerate(("red", "green", "blue")):
            yield name, pixels[:, :, channel : channel + 1]
    if page.alpha is not None and np.ptp(page.alpha):
        yield "alpha", page.alpha[:, :, None]
        yield "colour and alpha", np.dstack([pixels, page.alpha])


def _streams(page: StoredPage) -> Iterator[_Stream]:
    def stream(place: str, bits: NDArray[np.integer[Any]], capacity: int) -> _Stream:
        return _Stream(place, np.append(np.packbits(bits), np.uint8(0)), capacity // 8)

    for name, samples in _channel_sets(page):
        height, width, _ = samples.shape
        lowest, where = samples & 1, f"the lowest bits of {name}"
        yield stream(f"{where}, along the rows", lowest, lowest.size)
        first_columns = lowest[:, : 1 + HEAD // height].swapaxes(0, 1)
        yield stream(f"{where}, down the columns", first_columns, lowest.size)
        yield stream(f"{where}, from the last row", lowest[::-1][: 1 + HEAD // width], lowest.size)
        first_rows = samples[: 1 + HEAD // width]
        two = np.stack([first_rows >> 1 & 1, first_rows & 1], axis=-1)
        if samples.shape[2] in (1, 3):  # a constant alpha would give two bits in every byte
            yield stream(f"the two lowest bits of {name}, along the rows", two, 2 * lowest.size)
        if name in ("RGB", "grey"):
            for order, places in sparse_orders(height * width).items():
                chosen = lowest[np.divmod(places, width)]
                yield stream(f"{where}, {order}", chosen, lowest.size)


def _read(stream: _Stream) -> Iterator[Evidence]:
    def message(length: int | None, what: str) -> Evidence:
        size = f"{length:,} bytes of " if length else ""
        return Evidence("message", f"{size}{what} in {stream.place}", length)

    head = np.unpackbits(stream.packed[:HEAD])
    for shift in range(8):
        if framed := _framed(np.packbits(head[shift:]).tobytes(), shift == 0, stream.capacity):
            yield message(*framed)
            return
    for spelling in (_AS_IS, _MIRRORED):
        opening = spelling[stream.packed[:_START]].tobytes()
        if kinds := [kind for signature, kind in SIGNATURES.items() if signature in opening]:
            yield message(None, kinds[0])
            return
        for shift in range(8):
            for start, end in text_runs(stream.packed, shift, spelling, _MOST_RUNS):
                bits = np.unpackbits(stream.packed[start : end + 1])[shift:][: 8 * (end - start)]
                text = spelling[np.packbits(bits)].tobytes()
                if _reads_as_text(text, bits):
                    yield message(len(_trimmed(text)), _quoted(text))
                    break


def _framed(content: bytes, aligned: bool, capacity: int) -> tuple[int, str] | None:
    """The length and kind of a message that begins with its length, as Stegano writes them."""
    if aligned and (prefix := _LENGTH_PREFIX.match(content)) and int(prefix[1]) <= capacity:
        length = int(prefix[1])
        body = _narrowed(content[prefix.end() :][:length])
        if is_text(body) and length >= 4:
            return length, _quoted(body)
        if length >= 100 and len(set(prefix[1] + body[:8])) > 4:
            return length, "data that follows its length"
    if aligned and (header := _SHIFTING_HEADER.match(content)):
        length = int.from_bytes(header[1]) // 8 - 8  # the header's own bits are stored too
        if 0 < length < capacity and header[1][3] % 8 == 0:
            return length, "data hidden by histogram shifting, with its header"
    for prefix in _SHIFTED_PREFIX.finditer(content):
        length, start = int(prefix[1]), prefix.end(1) + 1
        body = _narrowed(content[start : start + length])
        if length <= capacity and len(body) >= 24 and is_text(body) and body[:1] not in prefix[1]:
            return length, _quoted(body)
    return None


def _narrowed(body: bytes) -> bytes:
    """Text in UTF-32 as UTF-8, and other bytes as they are."""
    wide = body[: len(body) // 4 * 4]
    is_wide = len(wide) >= 8 and not any(wide[3::4]) and all(wide[:8:4])
    return wide.decode("utf-32-le", "replace").encode() if is_wide else body


def _reads_as_text(text: bytes, bits: Pixels) -> bool:
    """Whether printable bytes are like writing, and not the regular bits of a ramp or a dither."""
    characters = text.decode(errors="replace")
    wordy = sum(each.isalnum() or each.isspace() for each in characters)
    commonest = sum(count for _, count in Counter(characters).most_common(4))
    doubled = sum(one == other != " " for one, other in pairwise(characters))
    shares = [bits.mean(), *((bits[lag:] == bits[:-lag]).mean() for lag in range(1, 8))]
    return bool(
        wordy >= LEAST_WORDY * len(characters)
        and commonest <= MOST_OF_FOUR_SYMBOLS * len(characters)
        and np.ptp(np.unpackbits(np.frombuffer(text, np.uint8)).reshape(-1, 8), axis=0)[4:].all()
        and doubled <= MOST_DOUBLED * len(characters)
        and max(abs(share - 0.5) for share in shares) <= MOST_BIT_BIAS
    )


def _trimmed(text: bytes) -> bytes:
    """The bits after a message often spell a character or two, which it does not use itself."""
    while text[-1] < 128 and text[-1:] not in b".!?}\n" and text[-1:] not in text[:-4]:
        text = text[:-1]
    return text


def _quoted(text: bytes) -> str:
    words = " ".join(text[: 4 * _EXCERPT].decode(errors="replace").split())
    return f'text ("{words[:_EXCERPT]}{"…" * (len(words) > _EXCERPT)}")'


def _text_in_values(pixels: Pixels) -> Iterator[Evidence]:
    """A first pixel that gives a length, and as many characters after it, all in one channel.

    Ordinary values are often printable too, so the channel must also break away from the others.
    """
    height, width, channels = pixels.shape
    flat = pixels.reshape(-1, channels)
    for channel, name in enumerate(("red", "green", "blue") if channels == 3 else ()):
        length = int(flat[0, channel])
        down = width * (1 + length // width)  # to the first row that lies clear of the message
        if length < SHORTEST_IN_VALUES or down + length >= height * width:
            continue
        own, below = (flat[start : start + length].astype(int) for start in (1, down + 1))
        codes = own[:, channel]
        if not ((codes >= 32) | np.isin(codes, (9, 10, 13))).all() or (codes < 127).mean() < 0.8:
            continue
        if abs(codes - length).mean() < LEAST_JUMP:
            continue  # The supposed length is one more pixel of a flat run.
        others = np.delete(np.arange(3), channel)
        # A border differs from the rows below it in the other channels too, and a message does not.
        border = abs(own - below)[:, others].mean()
        for steps, shared in ((np.diff(own, axis=0), 0.0), (own - below, border)):
            jump = abs(steps[:, [channel]] - steps[:, others]).min(axis=1).mean()
            usual = (
                abs(np.diff(steps[:, others])).mean() + abs(np.diff(below[:, channel])).mean() / 4
            )
            if jump >= LEAST_JUMP + 2 * (usual + shared):
                text = _quoted(codes.astype(np.uint8).tobytes().decode("latin-1").encode())
                place = f"the {name} values of the first pixels"
                yield Evidence("message", f"{length} bytes of {text} in {place}", length)
                break
