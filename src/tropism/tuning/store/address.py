"""Where a store is: a file's path, or a database's URL."""

import os
import re
from pathlib import Path

from sqlalchemy import URL, exc, make_url

from tropism.core.errors import InputError
from tropism.core.files import PathLike

_EXPECTED = "store: expected a path, sqlite:///PATH or postgresql://HOST/DB"
_KEYWORD_PAIR = re.compile(r"(^|\s)(host|hostaddr|password|dbname|user|port|service)\s*=")
_ADDRESS_WITHOUT_SCHEME = re.compile(r"^[^/]*:[^/]*@")


def store_url(store: PathLike, folder: Path = Path()) -> URL:
    """Return a store's URL. A file's path is taken from `folder`."""
    text = os.fspath(store) if isinstance(store, str | os.PathLike) else "://"
    if "://" not in text and (_KEYWORD_PAIR.search(text) or _ADDRESS_WITHOUT_SCHEME.search(text)):
        raise InputError(_EXPECTED)  # else a password would become the name of a file
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (exc.ArgumentError, ValueError):
        raise InputError(_EXPECTED) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in (url.host or ""):
            raise InputError("store: write an @ in a password as %40")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InputError(f'store: "{url.drivername}" is not served; use sqlite or postgresql')
    if (file := file_of(url)) is None:
        return url
    return url.set(database=str((folder / file.expanduser()).absolute()))


def file_of(url: URL) -> Path | None:
    """Return the file of an SQLite store."""
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        return None
    return Path(str(url.database))
