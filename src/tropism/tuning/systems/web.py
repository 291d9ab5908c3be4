"""Requests to a system or to Prometheus, and a system that is observed and set over HTTP."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from tropism.core.errors import InputError, UnavailableError, needs_extra
from tropism.core.redaction import bare_address, without_secrets
from tropism.tuning.problem.space import Values
from tropism.tuning.systems.protocol import (
    MAX_REPLY_BYTES,
    NoReadingError,
    RefusedError,
    System,
    as_number,
    is_remote,
    parse_reply,
    same,
)

with needs_extra("http"):
    import httpx

TRIES, FIRST_WAIT = 3, 0.2
BUSY = (429, 502, 503, 504)
KEEP_METHOD = (307, 308)
ACCEPTED, POLL_SECONDS = 202, 0.2


def address(url: str, base: str | None = None) -> httpx.URL:
    """A checked URL, perhaps relative to `base`."""
    with suppress(httpx.InvalidURL):
        found = httpx.URL(base or "").join(url)
        if found.scheme in ("http", "https") and found.host:
            return found
    raise InputError(f'"{without_secrets(url)}" is not an http:// or https:// address')


def _check_redirect(response: httpx.Response) -> None:
    if response.has_redirect_location:
        here = response.request.url
        there = here.join(response.headers["location"])
        if (there.scheme, there.host, there.port) != (here.scheme, here.host, here.port):
            raise httpx.TooManyRedirects(f"it redirects to another host, {there.host}")
        if response.request.method == "PUT" and response.status_code not in KEEP_METHOD:
            raise httpx.TooManyRedirects(
                f"it redirects with {response.status_code}, as to a sign-in page"
            )


def _retry_after(response: httpx.Response) -> float | None:
    asked = response.headers.get("retry-after")
    with suppress(ValueError, TypeError):
        seconds = as_number(asked)
        return max(
            parsedate_to_datetime(asked).timestamp() - time.time() if seconds is None else seconds,
            0,
        )
    return None


class Web:
    """GET and PUT, which are safe to repeat, each within `timeout` seconds in all."""

    def __init__(self, timeout: float, headers: Mapping[str, str]) -> None:
        for name, value in headers.items():
            if not (name + value).isascii() or not (name + value).isprintable():
                raise InputError(f"the header {name!r} must be one line of ASCII")
        self.timeout = timeout
        self._client = httpx.Client(
            timeout=timeout,
            headers={name: value.strip() for name, value in headers.items()},
            follow_redirects=True,
            event_hooks={"response": [_check_redirect]},
        )

    def ask(self, method: str, url: httpx.URL, **content: Any) -> tuple[int, bytes]:
        """The status and the body, after waiting for a server that is busy."""
        deadline, tries = time.monotonic() + self.timeout, 0
        while True:
            wait, tries = FIRST_WAIT * 2**tries, tries + 1
            try:
                response, body = self._once(method, url, deadline, content)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                if tries == TRIES or not isinstance(
                    error, httpx.NetworkError | httpx.RemoteProtocolError
                ):
                    raise UnavailableError(
                        without_secrets(f"{method} {url} failed: {error}")
                    ) from None
            else:
                wait = _retry_after(response) or wait
                if (
                    response.status_code not in BUSY
                    or tries == TRIES
                    or time.monotonic() + wait > deadline
                ):
                    return response.status_code, body
            time.sleep(wait)

    def _once(
        self, method: str, url: httpx.URL, deadline: float, content: Values
    ) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        with self._client.stream(method, url, **content) as response:
            for block in response.iter_bytes():
                body += block
                if len(body) > MAX_REPLY_BYTES:
                    raise httpx.DecodingError(f"the reply passes {MAX_REPLY_BYTES >> 20} MiB")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("timed out")
        if (
            method == "PUT"
            and response.history
            and "html" in response.headers.get("content-type", "")
        ):
            raise httpx.TooManyRedirects("it redirects to a web page, such as one to sign in")
        return response, bytes(body)

    def close(self) -> None:
        """Close the connections."""
        self._client.close()


class HttpSystem(System):
    """GET `observe`, PUT the setting to `apply`, and GET the one in force from `read`."""

    def __init__(
        self, web: Web, observe: httpx.URL | None, apply: httpx.URL, read: httpx.URL | None
    ) -> None:
        self._web, self._observe, self._apply, self._read = web, observe, apply, read
        self.target, self.is_remote = bare_address(apply), is_remote(apply.host)

    def _get(self, url: httpx.URL) -> Values:
        status, body = self._web.ask("GET", url)
        if not httpx.codes.is_success(status):
            raise NoReadingError(f"GET {without_secrets(url)} answered {status}")
        return parse_reply(body, f"GET {without_secrets(url)}")

    def observe(self) -> Values:
        return self._get(self._observe) if self._observe else {}

    def apply(self, setting: Values) -> None:
        status, _ = self._web.ask("PUT", self._apply, json=setting)
        if not httpx.codes.is_success(status):
            blameless = status in (*BUSY, 401, 403, 404, 405)
            raise (UnavailableError if blameless else RefusedError)(
                f"PUT {self.target} answered {status}"
            )
        deadline = time.monotonic() + self._web.timeout
        while status == ACCEPTED and (found := self.read()) and time.monotonic() < deadline:
            if all(same(found.get(name), value) for name, value in setting.items()):
                return
            time.sleep(POLL_SECONDS)

    def read(self) -> Values | None:
        return self._get(self._read) if self._read else None

    def close(self) -> None:
        self._web.close()
