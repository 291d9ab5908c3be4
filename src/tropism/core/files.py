"""Bytes in and out: gzip, text, safe XML, whole-or-nothing writes and versioned model files."""

import gzip
import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from tropism.core.errors import InputError, UnavailableError, needs_extra
from tropism.core.inputs import declare_input, declare_write

PathLike = str | os.PathLike[str]

MAX_BYTES = 2**30
"""The most that one file may hold, or unpack to, unless its reader states less."""

_WRONG_PATH = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)
_DAMAGED = (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile)


def suffix(path: PathLike) -> str:
    """The format's ending in lower case, looking through `.gz`.

    >>> suffix("Plant.CSV.gz")
    '.csv'
    """
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


@contextmanager
def reading(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file as a stream of bytes, unpacking `.gz`; its failures become our errors."""
    declare_input(path)
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(path, "rb") as stream:
            yield cast(IO[bytes], stream)
    except _WRONG_PATH as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except _DAMAGED as error:
        raise InputError(f"{path}: the archive is damaged ({error})") from error


def _too_large(path: PathLike, limit: int) -> InputError:
    return InputError(f"{path}: holds more than the limit of {limit / 2**20:g} MiB; split it")


def read_bytes(path: PathLike, limit: int = MAX_BYTES) -> bytes:
    """A whole file, refused once it passes `limit` bytes."""
    with reading(path) as stream:
        if os.path.getsize(path) > limit:
            raise _too_large(path, limit)
        held = io.BytesIO()
        while block := stream.read(2**24):
            if held.tell() + len(block) > limit:
                raise _too_large(path, limit)
            held.write(block)
        return held.getvalue()


def encoding_of(raw: bytes, source: PathLike) -> str:
    """The codec that reads these bytes and drops their byte-order mark."""
    import chardet

    encoding = chardet.detect(raw or b" ", max_bytes=len(raw) + 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError(f"{source}: is not text; save it as UTF-8")
    return encoding


def decode(raw: bytes, source: PathLike) -> str:
    """Bytes as text, line ends untouched. `source` names them in an error."""
    try:
        return raw.decode(encoding_of(raw, source))
    except UnicodeError as error:
        raise InputError(f"{source}: is not text ({error}); save it as UTF-8") from error


def read_text(path: PathLike, limit: int = MAX_BYTES) -> str:
    """A whole text file, with every line end as `\\n`."""
    return io.StringIO(decode(read_bytes(path, limit), path), newline=None).read()


def parse_xml(raw: bytes, source: PathLike) -> Any:
    """The root `lxml` element, read with entities and the network off, 256 levels at most."""
    with needs_extra("text"):
        from lxml import etree

    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(raw, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{source}: is not well-formed XML: {' '.join(error.msg.split())}"
        ) from error


def read_xml(path: PathLike, limit: int = MAX_BYTES) -> Any:
    """`parse_xml` of a file."""
    return parse_xml(read_bytes(path, limit), path)


def open_archive(path: PathLike, limit: int = MAX_BYTES) -> zipfile.ZipFile:
    """A zip archive (workbook, Word file, npz), refused at once if it unpacks past `limit`."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(read_bytes(path, limit)))
    except zipfile.BadZipFile as error:
        raise InputError(f"{path}: is not a {suffix(path)} archive, or is damaged") from error
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise _too_large(path, limit)
    return archive


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path with the same ending, which becomes `path` only if the block completes."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is not a regular file, so it cannot be replaced")
    declare_write(path)
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        scratch.touch(mode=target.stat().st_mode if target.exists() else 0o666)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except _WRONG_PATH as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error
    except OSError as error:
        raise UnavailableError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a file whole or not at all, packed if it ends in `.gz`."""
    packed = os.fspath(path).lower().endswith(".gz")
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if packed else content)


def write_text(path: PathLike, text: str) -> None:
    """`write_bytes`, as UTF-8."""
    write_bytes(path, text.encode())


def write_model(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Save a model: all as JSON if `path` ends in `.json`, else as npz with its arrays apart."""
    import numpy as np

    from tropism.core.results import plain

    header = {"format": f"tropism.{kind}", "version": version}
    if suffix(path) == ".json":
        return write_text(path, json.dumps(header | plain(content)))
    arrays: dict[str, Any] = {k: v for k, v in content.items() if isinstance(v, np.ndarray)}
    header |= plain({key: value for key, value in content.items() if key not in arrays})
    packed = io.BytesIO()
    np.savez_compressed(packed, __header__=np.bytes_(json.dumps(header)), **arrays)
    return write_bytes(path, packed.getvalue())


def read_model(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """What `write_model` saved, with its `version`, which is at most the one given."""
    import numpy as np

    try:
        if suffix(path) == ".json":
            content = json.loads(read_bytes(path))
        else:
            with open_archive(path, 4 * MAX_BYTES) as archive:
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                }
            content = json.loads(arrays.pop("__header__").item()) | arrays
        found, newer = content["format"], content["version"] > version
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError, *_DAMAGED) as error:
        raise InputError(f"{path}: is not a saved {kind} model, or is damaged") from error
    if found != f"tropism.{kind}":
        raise InputError(f"{path}: holds a {found} model; expected tropism.{kind}")
    if newer:
        raise InputError(f"{path}: was saved in a newer format than {version}; upgrade tropism")
    return dict(content)
