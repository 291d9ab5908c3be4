"""Addresses and messages without the passwords and tokens in them."""

import logging
import re
from urllib.parse import quote, quote_plus, unquote

SHORTEST_SECRET = 4
"""A shorter value, such as a database's number, would mask parts of ordinary words and figures."""

_CREDENTIALS = re.compile(r"(?<=://).*@")
_QUERY = re.compile(r"(?<=://)([^\s?]*)\?\S*")
_PAIR = re.compile(r"(password\s*=\s*)('[^']*'|\S+)", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^:/@]*:(.+)@")

_secrets: dict[str, str] = {}


def keep_secret(name: str, value: str) -> None:
    """Have `masked` write `${name}` wherever `value` stands, also as an address would spell it."""
    parts = [value, value.strip(), *_PASSWORD_IN_URL.findall(value)]
    for part in parts:
        for spelling in (
            part,
            quote(part),
            quote(part, safe=""),
            quote_plus(part),
            unquote(part),
            repr(part)[1:-1],
        ):
            if len(spelling) >= SHORTEST_SECRET:
                _secrets.setdefault(spelling, f"${{{name}}}")


def masked(text: str) -> str:
    """Return text without any value that was given to `keep_secret`.

    Every error, log line and event passes through here.
    """
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _secrets[secret])
    return text


def without_secrets(text: object) -> str:
    """Return one line, masked, with each address cut down to scheme, host and path.

    >>> without_secrets("no answer at redis://ada:p@s s@db:6379/0?password=x today")
    'no answer at redis://db:6379/0 today'
    """
    return bare_address(masked(str(text)))


def bare_address(text: object) -> str:
    """Return `without_secrets` unmasked, so that two addresses can still be told apart."""
    line = _CREDENTIALS.sub("", " ".join(str(text).split()))
    return _PAIR.sub(r"\1***", _QUERY.sub(r"\1", line))


def _mask_record(record: logging.LogRecord) -> bool:
    if _secrets:
        record.msg, record.args = masked(record.getMessage()), None
    return True


logging.getLogger("tropism").addFilter(_mask_record)
