"""Dropping clients that begin a request and do not finish it, which uvicorn waits for for ever."""

import asyncio
import resource
from collections import OrderedDict
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 10.0
OPEN_FILES_SHARE = 0.5
"""Unfinished requests may take this share of the files that the process can open. The rest is for
the store, for other clients and for the systems that are driven."""


def impatient_protocol() -> type[asyncio.Protocol]:
    """Return uvicorn's HTTP protocol, with a deadline and a cap on unfinished requests."""
    most = int(OPEN_FILES_SHARE * resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    unfinished: OrderedDict[Any, asyncio.TimerHandle] = OrderedDict()

    class ImpatientProtocol(HttpToolsProtocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._begin()

        def data_received(self, data: bytes) -> None:
            self._begin()
            super().data_received(data)

        def on_message_complete(self) -> None:
            self._end()
            super().on_message_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._end()
            super().connection_lost(exc)

        def _begin(self) -> None:
            if self not in unfinished:
                unfinished[self] = self.loop.call_later(REQUEST_SECONDS, self._drop)
            if 0 < most < len(unfinished):
                next(iter(unfinished))._drop()

        def _end(self) -> None:
            if timer := unfinished.pop(self, None):
                timer.cancel()

        def _drop(self) -> None:
            self._end()
            self.transport.abort()

    return ImpatientProtocol
