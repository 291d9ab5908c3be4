"""What every request passes first: the token, and the limit on its body."""

import hmac
from typing import Any
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_BODY_BYTES = 2**18
OPEN_PATHS = frozenset({"/healthz", "/", "/docs", "/openapi.json", "/favicon.ico"})
"""These hold nothing of any tuner; neither does `/static`."""
LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})


class Gate:
    """Without a token, only this machine's own pages and programs are let in: a page elsewhere
    could otherwise steer the tuner through the operator's browser."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token and token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if refusal := self._refusal(scope["path"], dict(scope["headers"])):
            return await refusal(scope, receive, send)
        body, more = b"", True
        while more:
            message = await receive()
            if message["type"] != "http.request":
                return None
            body, more = body + message.get("body", b""), message.get("more_body", False)
            if len(body) > MAX_BODY_BYTES:
                detail = f"body: larger than the limit of {MAX_BODY_BYTES >> 10} KiB"
                return await JSONResponse({"detail": detail}, 413)(scope, receive, send)
        unread = [{"type": "http.request", "body": body}]
        # Every body here is JSON, whatever a client such as curl calls it by default.
        headers = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope = {**scope, "headers": [*headers, (b"content-type", b"application/json")]}

        async def replay() -> Any:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> JSONResponse | None:
        if path in OPEN_PATHS or path.startswith("/static/"):
            return None
        if self._token:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self._token):
                return None
            detail = "Authorization: expected Bearer and the service's token"
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        here = "http://" + headers.get(b"host", b"").decode("latin-1")
        try:
            if (
                urlsplit(here).hostname in LOOPBACK
                and headers.get(b"origin", here.encode()) == here.encode()
            ):
                return None
        except ValueError:
            pass
        return JSONResponse({"detail": "Host: without a token, only localhost is served"}, 403)
