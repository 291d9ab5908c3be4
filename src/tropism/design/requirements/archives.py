"""The files in a zip archive."""

import zipfile
import zlib
from typing import Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, parse_xml


def member_bytes(archive: zipfile.ZipFile, name: str, path: PathLike) -> bytes:
    """Unpack one member of the archive at `path`."""
    try:
        with archive.open(name) as member:
            return member.read(archive.getinfo(name).file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"{path}: {name} is damaged, or needs a password ({error})") from error


def member_xml(archive: zipfile.ZipFile, name: str, path: PathLike) -> Any:
    """Return the root element of one member of the archive at `path`."""
    return parse_xml(member_bytes(archive, name, path), f"{path}, {name}")
