"""Addresses and messages without the passwords and tokens in them."""

import logging
import re
from urllib.parse import unquote

SHORTEST_SECRET = 4
"""A shorter value, such as a database's number, would mask parts of ordinary words and figures."""

_CREDENTIALS = re.compile(r"(?<=://).*@")
_QUERY = re.compile(r"(?<=://)([^\s?]*)\?\S*")
_PAIR = re.compile(r"(password\s*=\s*)('[^']*'|\S+)", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://[^:/@]*:(.+)@")
_CUTS = re.compile(r"[?@#]")
"""An address is cut short at these, which would leave a part of a secret that holds one."""
_MASK = r"\$\{\w+\}"

_secrets: dict[str, tuple[re.Pattern[str], str]] = {}


def keep_secret(name: str, value: str) -> None:
    """Have `masked` write `${name}` wherever `value` stands, also as an address would spell it."""
    parts = [value, value.strip(), *_PASSWORD_IN_URL.findall(value), *_CUTS.split(value.strip())]
    for part in parts:
        for text in (part, unquote(part), repr(part)[1:-1], " ".join(part.split())):
            if len(text) >= SHORTEST_SECRET and text not in _secrets:
                spellings = "".join(map(_spellings, text))
                _secrets[text] = re.compile(f"({spellings})|{_MASK}", re.IGNORECASE), name


def _spellings(character: str) -> str:
    """Return a pattern for a character, as itself or percent-encoded once or more."""
    encoded = character.encode(errors="surrogateescape")
    escapes = "".join(f"%(?:25)*{byte:02x}" for byte in encoded)
    plus = r"|\+|%2b" if character == " " else ""
    return f"(?:{escapes}|{re.escape(character)}{plus})"


def masked(text: str) -> str:
    """Return text without any value that was given to `keep_secret`.

    Every error, log line and event passes through here, some of them twice.
    """
    for secret in sorted(_secrets, key=len, reverse=True):
        text = _mask(text, *_secrets[secret])
    return text


def _mask(text: str, pattern: re.Pattern[str], name: str) -> str:
    return pattern.sub(lambda found: f"${{{name}}}" if found[1] else found[0], text)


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
