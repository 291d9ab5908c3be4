"""The routes of the service."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic_core import to_json
from starlette.types import ASGIApp

from tropism.core.documents import first_fault
from tropism.core.errors import InputError, TropismError, UnknownIdError, unknown
from tropism.core.results import plain
from tropism.tuning.problem.documents import GoalDocument
from tropism.tuning.reporting.status import Status, status_of
from tropism.tuning.service import bodies, pages
from tropism.tuning.service.dashboard import present_situation, preview_of, view_of
from tropism.tuning.service.exposition import exposition
from tropism.tuning.service.gate import Gate
from tropism.tuning.systems.keeping import last_read
from tropism.tuning.tuner import Tuner

PREFIX = "/v1/tuners/{name}"
MOST_RECORDS = 10_000


def _reply(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


async def _tuner(request: Request, name: str) -> Tuner:
    tuners: Mapping[str, Tuner] = request.app.state.tuners
    if name not in tuners:
        raise HTTPException(404, unknown("tuner", name, tuners))
    return tuners[name]


Served = Annotated[Tuner, Depends(_tuner)]
_bearer = Depends(HTTPBearer(auto_error=False))  # for the OpenAPI page; `Gate` checks the token
router = APIRouter(prefix=PREFIX, dependencies=[_bearer])


@router.post("/suggest", response_model=bodies.Suggested)
def suggest(tuner: Served, body: bodies.Suggest | None = None) -> Response:
    """The setting to play in a situation."""
    body = body or bodies.Suggest(situation=None)
    return _reply(tuner.suggest(body.situation, current=body.current, node=body.node)._asdict())


@router.post("/report", response_model=bodies.Counted)
def report(tuner: Served, body: bodies.Report) -> Response:
    """What a decision did. It counts once, however often it is sent."""
    counted = tuner.report(body.id, body.metrics, setting=body.setting, situation=body.situation)
    return _reply({"counted": counted})


@router.post("/fail", response_model=bodies.Counted)
def fail(tuner: Served, body: bodies.Fail) -> Response:
    """The system crashed under a decision, or refused it."""
    return _reply({"counted": tuner.fail(body.id, situation=body.situation)})


@router.post("/discard", status_code=204)
def discard(tuner: Served, body: bodies.Id) -> None:
    """A decision will not be reported, so that a trial frees its place at once."""
    tuner.discard(body.id)


@router.post("/leave", status_code=204)
def leave(tuner: Served, body: bodies.Leave) -> None:
    """A node has stopped running what it was given."""
    tuner.leave(body.node)


@router.post("/learn", status_code=204)
def learn(tuner: Served, body: bodies.Learn) -> None:
    """A measurement from elsewhere, such as old logs."""
    tuner.learn(body.situation, body.setting, body.metrics)


@router.get("", response_model=Status)
def status(tuner: Served) -> Response:
    """The steps, the goal, the mode, the last decision, and the gain over the baseline."""
    return _reply(plain(status_of(tuner, last_read(tuner.store))))


@router.put("/goal", response_model=bodies.GoalReply)
def set_goal(tuner: Served, body: GoalDocument) -> Response:
    """Change the goal. Limits that are not given stay; null drops one."""
    tuner.goal = body.over(tuner.goal)
    return _reply({"goal": tuner.goal.to_data()})


@router.post("/best", response_model=bodies.Believed)
def best(tuner: Served, body: bodies.Best) -> Response:
    """The setting believed best, under the goal in force or another. Nothing is stored."""
    return _reply(
        preview_of(tuner, body.situation, body.goal.over(tuner.goal) if body.goal else None)
    )


@router.post("/incumbent", response_model=bodies.Setting)
def incumbent(tuner: Served, body: bodies.Situation) -> Response:
    """The best setting that was measured good in like situations; by default, in the last one."""
    situation = present_situation(tuner) if body.situation is None else body.situation
    return _reply({"setting": tuner.incumbent(situation)})


@router.post("/expect", response_model=bodies.Expected)
def expect(tuner: Served, body: bodies.Expect) -> Response:
    """The model's estimate of each metric under a setting."""
    return _reply({"expected": tuner.expect(body.situation, body.setting)})


@router.get("/rules", response_model=bodies.Rules)
def rules(tuner: Served) -> Response:
    """The learned rules."""
    return _reply(plain({"rules": tuner.explain()}))


@router.get("/importance", response_model=bodies.Importance)
def importance(tuner: Served) -> Response:
    """The model's estimate of each knob's share in each metric."""
    return _reply({"importance": tuner.importance()})


@router.get("/records", response_model=bodies.Records)
def records(
    tuner: Served,
    after: Annotated[int, Query(ge=0, le=2**62)] = 0,
    last: Annotated[int | None, Query(ge=0)] = None,
) -> Response:
    """The stored measurements after a serial, or the last few. A reply holds at most 10,000."""
    found = islice(tuner.records(last, after=after), MOST_RECORDS)
    return _reply({"records": [record._asdict() for record in found]})


@router.get("/events", response_model=bodies.Events)
def events(tuner: Served, most: Annotated[int, Query(ge=0, le=MOST_RECORDS)] = 100) -> Response:
    """The last control changes and incidents, oldest first."""
    return _reply({"events": [event._asdict() for event in tuner.events(most)]})


@router.post("/pause", response_model=bodies.ModeReply)
def pause(tuner: Served) -> Response:
    """Play the incumbent, and learn nothing."""
    tuner.pause()
    return _reply({"mode": tuner.mode})


@router.post("/resume", response_model=bodies.ModeReply)
def resume(tuner: Served) -> Response:
    """End a pause, a pin or a rollback."""
    tuner.resume()
    return _reply({"mode": tuner.mode})


@router.post("/pin", response_model=bodies.Ordered)
def pin(tuner: Served, body: bodies.Pin) -> Response:
    """Play one setting."""
    return _reply({"setting": tuner.pin(body.setting), "mode": tuner.mode})


@router.post("/rollback", response_model=bodies.Ordered)
def rollback(tuner: Served) -> Response:
    """Order back what the system had at first, and pause. `in_force` shows the effect."""
    tuner.rollback()
    return _reply({"setting": tuner.baseline, "mode": tuner.mode})


@router.post("/exclude", response_model=bodies.Excluded)
def exclude(tuner: Served, body: bodies.Exclude) -> Response:
    """Set the measurements between two times aside, or take them back."""
    count = tuner.exclude(body.start, body.end, undo=body.undo)
    return _reply({"included" if body.undo else "excluded": count, "steps": tuner.steps})


@router.get("/dashboard", include_in_schema=False)
def dashboard(tuner: Served, pair: Annotated[list[str] | None, Query()] = None) -> Response:
    return _reply(view_of(tuner, (pair or [])[:2]))


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        location, cause = first_fault(error)
        fields: Sequence[Any] = location[location[:1] == ("body",) :]
        if not fields or isinstance(fields[0], int):  # broken JSON has an offset, and no field
            fields = ["body"]
        return _reply({"detail": f"{'.'.join(map(str, fields))}: {cause}"}, 422)
    status = (
        404 if isinstance(error, UnknownIdError) else 422 if isinstance(error, InputError) else 503
    )
    return _reply({"detail": str(error).encode(errors="replace").decode()}, status)


def create_app(tuners: Mapping[str, Tuner], token: str | None) -> ASGIApp:
    """An ASGI application for tuners. Without a token, it serves localhost alone."""
    app = FastAPI(title="tropism", version=version("tropism"), docs_url=None, redoc_url=None)
    app.state.tuners = tuners
    app.include_router(router)
    app.include_router(pages.router)

    @app.get("/v1/tuners", dependencies=[_bearer])
    def names() -> dict[str, list[str]]:
        """The tuners that are served."""
        return {"tuners": list(tuners)}

    @app.get("/metrics", dependencies=[_bearer])
    def metrics() -> Response:
        """Each tuner's state, for Prometheus."""
        return Response(exposition(tuners), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers while the process lives. It needs no token."""
        return {"status": "ok"}

    for kind in (TropismError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return Gate(app, token)
