"""Addresses and messages without the passwords and tokens in them."""

import re

_CREDENTIALS = re.compile(r"(?<=://).*@")
_QUERY = re.compile(r"(?<=://)([^\s?]*)\?\S*")
_PAIR = re.compile(r"(password\s*=\s*)('[^']*'|\S+)", re.IGNORECASE)


def without_secrets(text: object) -> str:
    """One line, with each address cut down to scheme, host and path.

    >>> without_secrets("no answer at redis://ada:p@s s@db:6379/0?password=x today")
    'no answer at redis://db:6379/0 today'
    """
    line = _CREDENTIALS.sub("", " ".join(str(text).split()))
    return _PAIR.sub(r"\1***", _QUERY.sub(r"\1", line))
