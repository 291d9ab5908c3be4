"""A served tuner, with the calls of a local one."""

import os
from typing import Any, Self
from urllib.parse import quote

from tropism.core.errors import InputError, UnavailableError, needs_extra
from tropism.core.results import plain
from tropism.tuning.goal import Goal
from tropism.tuning.learning.protocol import Rule
from tropism.tuning.pending import Decision
from tropism.tuning.redaction import without_secrets
from tropism.tuning.space import Values

with needs_extra("http"):
    import httpx


class Client:
    """The tuner `name` at `url`. The token is `TROPISM_TOKEN` unless given.

    A call that raises `UnavailableError` can be made again; a report counts once.
    """

    def __init__(self, url: str, name: str, token: str | None = None, timeout: float = 60) -> None:
        token = (token or os.environ.get("TROPISM_TOKEN", "")).strip()
        if not token.isascii() or not token.isprintable():
            raise InputError("the token must be one line of ASCII")
        self._url = f"{url.rstrip('/')}/v1/tuners/{quote(name, safe='')}"
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=timeout
        )

    def _ask(self, method: str, path: str, **body: Any) -> Any:
        try:
            reply = self._http.request(
                method, self._url + path, json=plain(body) if method != "GET" else None
            )
            if reply.is_success:
                return reply.json()
            detail = reply.json()["detail"]
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError) as error:
            raise UnavailableError(
                without_secrets(f"{self._url} gave no answer: {error}")
            ) from None
        raise (InputError if reply.is_client_error else UnavailableError)(detail)

    def suggest(
        self, situation: Values | None = None, *, current: Values | None = None
    ) -> Decision:
        """See `Tuner.suggest`."""
        return Decision(**self._ask("POST", "/suggest", situation=situation or {}, current=current))

    def report(self, decision: Decision | str, metrics: Values) -> bool:
        """See `Tuner.report`."""
        return bool(self._ask("POST", "/report", id=_id(decision), metrics=metrics)["counted"])

    def fail(self, decision: Decision | str) -> bool:
        """See `Tuner.fail`."""
        return bool(self._ask("POST", "/fail", id=_id(decision))["counted"])

    def best(self, situation: Values | None = None) -> dict[str, Any]:
        """See `Tuner.best`."""
        return dict(self._ask("POST", "/best", situation=situation or {})["setting"])

    def explain(self) -> list[Rule]:
        """See `Tuner.explain`."""
        return [Rule(**rule) for rule in self._ask("GET", "/rules")["rules"]]

    def status(self) -> dict[str, Any]:
        """What `tropism status --json` prints."""
        return dict(self._ask("GET", ""))

    @property
    def steps(self) -> int:
        """See `Tuner.steps`."""
        return int(self.status()["steps"])

    @property
    def goal(self) -> Goal:
        """See `Tuner.goal`."""
        return Goal.from_data(self.status()["goal"])

    @goal.setter
    def goal(self, goal: Goal) -> None:
        if goal.rule is not None:
            raise InputError("a function cannot be sent; use Goal.formula")
        self._ask("PUT", "/goal", **{"at_most": {}, "at_least": {}} | goal.to_data())

    def pause(self) -> None:
        """See `Tuner.pause`."""
        self._ask("POST", "/pause")

    def resume(self) -> None:
        """See `Tuner.resume`."""
        self._ask("POST", "/resume")

    def rollback(self) -> None:
        """See `Tuner.rollback`."""
        self._ask("POST", "/rollback")

    def pin(self, setting: Values | None = None) -> dict[str, Any]:
        """See `Tuner.pin`."""
        return dict(self._ask("POST", "/pin", setting=setting or {})["setting"])

    def close(self) -> None:
        """Close the connection."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _id(decision: Decision | str) -> str:
    return decision.id if isinstance(decision, Decision) else decision
