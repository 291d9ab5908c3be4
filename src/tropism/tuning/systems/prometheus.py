"""Prometheus as a source of readings."""

import logging
import re
import time
from collections.abc import Mapping
from typing import Any

from tropism.core.errors import InputError
from tropism.tuning.redaction import without_secrets
from tropism.tuning.systems.protocol import NoReadingError, as_number, parse_reply
from tropism.tuning.systems.web import Web, address

LOOKBACK_SECONDS = 3600
"""A sample's time lies at most so long before the query's."""
POLL_SECONDS = 0.25
_SELECTOR = re.compile(r"\s*([a-zA-Z_:][\w:]*)?\s*(\{.*\})?\s*")
_WINDOW = re.compile(r"\[(\d+)(ms|s|m|h|d)[\]:]")
_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}

log = logging.getLogger("tropism")


def sample_of(reply: Mapping[str, Any], name: str) -> tuple[float, float] | None:
    """The time and the value in a reply of `/api/v1/query`, or None if it holds no reading."""
    source = f'the Prometheus query "{name}"'
    if reply.get("status") == "error":
        lasting = reply.get("errorType") == "bad_data"
        raise (InputError if lasting else NoReadingError)(f"{source}: {reply.get('error')}")
    if reply.get("warnings"):
        raise NoReadingError(f"{source} may have partial data: {reply['warnings']}")
    try:
        kind, result = reply["data"]["resultType"], reply["data"]["result"]
        if kind not in ("scalar", "vector"):
            raise InputError(f"{source} gives a {kind}; expected one number, as from rate(...)")
        if kind == "vector" and len(result) > 1:
            labels = [series["metric"] for series in result]
            apart = {key for each in labels for key in each if each[key] != labels[0].get(key)}
            raise InputError(
                f"{source} gives {len(result)} series, which differ in {', '.join(sorted(apart))}; "
                "wrap it in sum(...) or pick one"
            )
        if not result:
            return None
        when, value = map(as_number, result if kind == "scalar" else result[0]["value"])
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError):
        raise NoReadingError(f"{source} got a reply that is not Prometheus's") from None
    return None if when is None or value is None else (when, value)


class Prometheus:
    """Instant queries by name. `$window` in one stands for the time since the setting settled."""

    def __init__(self, web: Web, url: str, queries: Mapping[str, str]) -> None:
        self._web, self.queries, base = web, queries, address(url)
        self._url = base.copy_with(path=base.path.rstrip("/") + "/api/v1/query")
        self._proven: set[str] = set()

    def check_windows(self, names: set[str], seconds: float) -> None:
        """Warn of a metric's window that reaches back before the change."""
        for name in sorted(names & self.queries.keys()):
            for count, unit in _WINDOW.findall(self.queries[name]):
                if int(count) * _SECONDS[unit] > seconds:
                    log.warning(
                        'the query "%s" looks back %s%s, to before the setting; write [$window], '
                        "or raise `every`",
                        *(name, count, unit),
                    )

    def _sample(self, name: str, query: str) -> tuple[float, float] | None:
        status, body = self._web.ask("GET", self._url, params={"query": query})
        source = f"Prometheus at {without_secrets(self._url)} (status {status})"
        try:
            found = sample_of(parse_reply(body, source), name)
        except InputError as error:
            if query in self._proven:  # such as a second series during a rolling restart
                raise NoReadingError(str(error)) from None
            raise
        self._proven |= {query} if found else set()
        return found

    def value(self, name: str, window: float, since: float) -> float | None:
        """A reading. A bare series is waited for until it has a sample from after `since`, a
        monotonic time, because Prometheus repeats the last value of one that has stopped."""
        query = self.queries[name].replace("$window", f"{max(round(1000 * window), 1)}ms")
        deadline = time.monotonic() + self._web.timeout
        while _SELECTOR.fullmatch(query) and as_number(query) is None:
            stamp = self._sample(name, f"timestamp({query})")
            if (
                stamp is None
                or not time.monotonic() - since < stamp[0] - stamp[1] < LOOKBACK_SECONDS
            ):
                break
            if time.monotonic() > deadline:
                raise NoReadingError(f'the series "{name}" is {stamp[0] - stamp[1]:.0f} s old')
            time.sleep(POLL_SECONDS)
        found = self._sample(name, query)
        return None if found is None else found[1]

    def close(self) -> None:
        """Close the connections."""
        self._web.close()
