"""The short way for `suggest` and `report`.

A step takes less time than FastAPI's own handling of it, or than a hand-over to a thread. So it
passes FastAPI by, and runs in the event loop unless its store is a server or has just been slow.
FastAPI's routes still document it.
"""

import re
import time
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tropism.core.errors import TropismError
from tropism.tuning.tuner import Tuner

SLOW_SECONDS = 0.5
_PATH = re.compile(r"/v1/tuners/([^/]+)/(\w+)")

Handlers = Mapping[str, tuple[type[BaseModel], Callable[[Tuner, Any], Response]]]


class Steps:
    """`handlers` gives the body and the function of each last word of a path."""

    def __init__(
        self,
        app: ASGIApp,
        tuners: Mapping[str, Tuner],
        handlers: Handlers,
        refuse: Callable[[Any, Exception], Response],
    ) -> None:
        self._app, self._tuners, self._handlers, self._refuse = app, tuners, handlers, refuse
        self._slow_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and _PATH.fullmatch(scope["path"])
        if not found or found[1] not in self._tuners or found[2] not in self._handlers:
            return await self._app(scope, receive, send)
        tuner, (body, handler), start = (
            self._tuners[found[1]],
            self._handlers[found[2]],
            time.monotonic(),
        )
        try:
            given = body.model_validate_json(scope["body"] or b"{}")
            if tuner.is_remote or start < self._slow_until:
                reply = await run_in_threadpool(handler, tuner, given)
            else:
                reply = handler(tuner, given)
        except (TropismError, ValidationError) as error:
            reply = self._refuse(None, error)
        if (spent := time.monotonic() - start) > SLOW_SECONDS:
            self._slow_until = start + 2 * spent
        return await reply(scope, receive, send)
