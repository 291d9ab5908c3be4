"""The system under the demo: chunks of four kinds of data, and a stage that compresses one."""

import sysconfig
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import zstandard

from tropism.tuning.problem.knobs import Integer
from tropism.tuning.problem.space import Values

CHUNK = 2**21
SUPPLY = 4 * CHUNK
SAMPLE_PIECE, SAMPLE_STRIDE = 2048, 16
"""A sample is one piece of so many bytes in every so many."""
KNOBS = {
    "level": Integer(-20, 12, default=3),
    "block_kib": Integer(32, CHUNK // 1024, default=128, log=True),
}


def _joined(paths: Iterable[Path]) -> bytes:
    held = bytearray()
    for path in paths:
        if len(held) >= SUPPLY:
            break
        held += path.read_bytes()
    return bytes(held * -(-CHUNK // max(len(held), 1)))[:SUPPLY]


def supplies(rng: np.random.Generator) -> dict[str, bytes]:
    """Some megabytes of each kind, from the Python that is running."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    binaries = sorted((Path(np.__file__).parent / "_core").glob("_multiarray_umath.*"))
    walk = rng.normal(size=4 * SUPPLY // 8).cumsum().round(2).tobytes()
    return {
        "Python source": _joined(sources),
        "machine code": _joined(binaries),
        "float series": walk[:SUPPLY],
        "compressed": zstandard.compress(walk, 1)[:SUPPLY],
    }


def situation_of(chunk: memoryview) -> dict[str, float]:
    """Return the ratio to which a sample compresses at a quick level, and its share of text."""
    pieces = np.frombuffer(chunk, np.uint8).reshape(-1, SAMPLE_PIECE)[::SAMPLE_STRIDE]
    shares = np.bincount(pieces.ravel(), minlength=256) / pieces.size
    return {
        "sample_ratio": pieces.size / len(zstandard.compress(pieces.tobytes(), 1)),
        "text": float(shares[32:127].sum() + shares[10]),
    }


def compress(chunk: memoryview, setting: Values) -> dict[str, float]:
    """Megabytes a second of CPU time, and the ratio."""
    # To zstd, level 0 means level 3, which would put a spike in the middle of the scale.
    compressor = zstandard.ZstdCompressor(level=setting["level"] or -1)
    block, start = 1024 * setting["block_kib"], time.thread_time()
    size = sum(
        len(compressor.compress(chunk[at : at + block])) for at in range(0, len(chunk), block)
    )
    seconds = max(time.thread_time() - start, 1e-6)
    return {"speed": len(chunk) / 1e6 / seconds, "ratio": len(chunk) / size}
