"""Prometheus as a source of readings."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tropism.core.errors import InputError, needs_extra
from tropism.core.redaction import without_secrets
from tropism.tuning.systems.protocol import NoReadingError, TooEarlyError, as_number, parse_reply
from tropism.tuning.systems.web import Web, address

with needs_extra("http"):
    import promql_parser as promql

WINDOW = "$window"
NOTE = "PromQL info:"
"""Prometheus 2 sends such remarks among its warnings, though the value is whole."""
WINDOW_SHARES = (1, 15 / 16, 7 / 8, 3 / 4, 1 / 2, 1 / 4)
"""A subquery's `$window` is cut to the first of these shares at whose start no sample is stale."""


class Reach(NamedTuple):
    """How far back a selector is read: so many `seconds`, and so many times `$window`.

    `selector` is its text if it takes the last sample before that moment, and None for a range.
    """

    seconds: float
    windows: int
    selector: str | None


def reach_of(query: str, name: str) -> list[Reach]:
    """Return what a query reads.

    >>> reach_of("sum(rate(sent[2m] offset 1m))", "q")
    [Reach(seconds=180.0, windows=0, selector=None)]
    >>> reach_of("max_over_time(sum(up offset 3s)[$window:1s])", "q")
    [Reach(seconds=3.0, windows=1, selector='up{}')]
    """
    try:
        short, long = (
            list(_leaves(promql.parse(query.replace(WINDOW, window)), 0.0))
            for window in ("1s", "2s")
        )
    except ValueError as error:
        raise InputError(f'the Prometheus query "{name}" cannot be read: {error}') from None
    reaches = (
        Reach(max(2 * first - second, 0), round(second - first), selector)
        for (first, selector), (second, _) in zip(short, long, strict=True)
    )
    return list(dict.fromkeys(reaches))


def _leaves(node: Any, back: float, in_range: bool = False) -> Iterator[tuple[float, str | None]]:
    """Give how far back each selector looks, with its text if it takes the last sample."""
    if getattr(getattr(node, "at", None), "at", None) is not None:
        raise ValueError("@ with a fixed time reads the same samples in every step")
    back += sum(
        span.total_seconds() for key in ("range", "offset") if (span := getattr(node, key, None))
    )
    if isinstance(node, promql.VectorSelector):
        bare = "".join(str(node).rpartition("}")[:2])  # without its offset
        yield back, None if in_range else bare.replace("{ or ", "{")  # as the parser misprints
    children = [
        getattr(node, key, None) for key in ("expr", "lhs", "rhs", "param", "vector_selector")
    ]
    for child in (*children, *getattr(node, "args", ())):
        if child is not None:
            yield from _leaves(child, back, isinstance(node, promql.MatrixSelector))


def sample_of(reply: Mapping[str, Any], name: str) -> tuple[float, float] | None:
    """The time and the value in a reply of `/api/v1/query`, or None if it holds no reading."""
    source = f'the Prometheus query "{name}"'
    if reply.get("status") == "error":
        lasting = reply.get("errorType") == "bad_data"
        raise (InputError if lasting else NoReadingError)(f"{source}: {reply.get('error')}")
    if warnings := [each for each in reply.get("warnings") or () if not str(each).startswith(NOTE)]:
        raise NoReadingError(f"{source} may have partial data: {warnings}")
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
        self._reaches = {name: reach_of(query, name) for name, query in queries.items()}
        self.patience = web.timeout + max(
            (each.seconds for reaches in self._reaches.values() for each in reaches), default=0
        )
        """The seconds after a change for which a reading may still come too early."""

    def _sample(self, name: str, query: str, at: float | None) -> tuple[float, float] | None:
        parameters = {"query": query} | ({} if at is None else {"time": f"{at:.3f}"})
        status, body = self._web.ask("GET", self._url, params=parameters)
        source = f"Prometheus at {without_secrets(self._url)} (status {status})"
        try:
            return sample_of(parse_reply(body, source), name)
        except InputError as error:
            if name in self._proven:  # such as a second series during a rolling restart
                raise NoReadingError(str(error)) from None
            raise

    def value(self, name: str, since: float) -> float:
        """Return a reading that rests only on samples from after `since`, a monotonic time.

        Prometheus repeats a series' last sample for minutes, so each series' age is asked first.
        Ages are by Prometheus's own clock, which need not agree with ours.

        Raises
        ------
        TooEarlyError
            If a sample is older, a window reaches further back, or there is no value yet.
        """
        reaches, elapsed = self._reaches[name], time.monotonic() - since
        furthest = max((each.seconds for each in reaches), default=0)
        if elapsed < furthest:
            raise TooEarlyError(
                f'the query "{name}" looks back {furthest:g} s, to before the setting'
            )
        window = min(
            ((elapsed - each.seconds) / each.windows for each in reaches if each.windows > 0),
            default=elapsed,
        )
        at, instants = None, [each for each in reaches if each.selector]
        if instants:
            if (clock := self._sample(name, "time()", None)) is None:
                raise NoReadingError(f'the query "{name}": Prometheus does not give its time')
            at = clock[0]
            shares = WINDOW_SHARES if any(each.windows for each in instants) else (1,)
            for share in shares:
                if all(self._is_fresh(name, r, at, share * window, elapsed) for r in instants):
                    window *= share
                    break
            else:
                raise TooEarlyError(f'a series of "{name}" has a sample from before the setting')
        query = self.queries[name].replace(WINDOW, f"{max(int(1000 * window), 1)}ms")
        if (found := self._sample(name, query, at)) is None:
            raise TooEarlyError(f'the query "{name}" gives no value')
        self._proven.add(name)
        return found[1]

    def _is_fresh(self, name: str, reach: Reach, now: float, window: float, elapsed: float) -> bool:
        """Say whether a selector takes no older sample than `elapsed`, where it is first read."""
        first = now - reach.seconds - reach.windows * window
        oldest = self._sample(name, f"min(timestamp({reach.selector}))", first)
        return oldest is None or now - oldest[1] <= elapsed

    def close(self) -> None:
        """Close the connections."""
        self._web.close()
