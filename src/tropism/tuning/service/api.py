"""The routes of the service."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.types import ASGIApp

from tropism.core.documents import first_fault
from tropism.core.errors import InputError, TropismError, UnknownIdError, unknown
from tropism.core.results import plain
from tropism.tuning.documents import GoalDocument
from tropism.tuning.service import bodies, pages
from tropism.tuning.service.dashboard import preview_of, view_of
from tropism.tuning.service.exposition import exposition
from tropism.tuning.service.gate import Gate
from tropism.tuning.service.steps import Handlers, Steps
from tropism.tuning.status import status_of
from tropism.tuning.tuner import Tuner

PREFIX = "/v1/tuners/{name}"


def _reply(content: Any, status: int = 200) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")


def _tuner(request: Request, name: str) -> Tuner:
    tuners: Mapping[str, Tuner] = request.app.state.tuners
    if name not in tuners:
        raise HTTPException(404, unknown("tuner", name, tuners))
    return tuners[name]


Served = Annotated[Tuner, Depends(_tuner)]
_bearer = Depends(HTTPBearer(auto_error=False))  # for the OpenAPI page; `Gate` checks the token
router = APIRouter(prefix=PREFIX, dependencies=[_bearer])


@router.get("")
def status(tuner: Served) -> Response:
    """The steps, the goal, the mode, the last decision, and the gain over the baseline."""
    return _reply(plain(status_of(tuner)))


@router.post("/suggest", response_model=bodies.Suggested)
def suggest(tuner: Served, body: bodies.Suggest) -> Response:
    """The setting to play in a situation."""
    return _reply(tuner.suggest(body.situation, current=body.current)._asdict())


@router.post("/report", response_model=bodies.Counted)
def report(tuner: Served, body: bodies.Report) -> Response:
    """What a decision did. It counts once, however often it is sent."""
    return _reply({"counted": tuner.report(body.id, body.metrics, setting=body.setting)})


@router.post("/fail", response_model=bodies.Counted)
def fail(tuner: Served, body: bodies.Fail) -> Response:
    """The system crashed under a decision, or refused it."""
    return _reply({"counted": tuner.fail(body.id)})


@router.put("/goal")
def set_goal(tuner: Served, body: GoalDocument) -> Response:
    """Change the goal. Limits that are not given stay."""
    tuner.goal = body.over(tuner.goal)
    return _reply({"goal": tuner.goal.to_data()})


@router.post("/best")
def best(tuner: Served, body: bodies.Best) -> Response:
    """The setting believed best, under the goal in force or another. Nothing is stored."""
    return _reply(
        preview_of(tuner, body.situation, body.goal.over(tuner.goal) if body.goal else None)
    )


@router.get("/rules")
def rules(tuner: Served) -> Response:
    """The learned rules."""
    return _reply(plain({"rules": tuner.explain()}))


@router.post("/pause")
def pause(tuner: Served) -> Response:
    """Play the last good setting, and learn nothing."""
    tuner.pause()
    return _reply({"mode": tuner.mode})


@router.post("/resume")
def resume(tuner: Served) -> Response:
    """End a pause, a pin or a rollback."""
    tuner.resume()
    return _reply({"mode": tuner.mode})


@router.post("/pin")
def pin(tuner: Served, body: bodies.Pin) -> Response:
    """Play one setting."""
    return _reply({"setting": tuner.pin(body.setting), "mode": tuner.mode})


@router.post("/rollback")
def rollback(tuner: Served) -> Response:
    """Put back what the system had before the first step, and pause."""
    tuner.rollback()
    return _reply({"setting": tuner.baseline, "mode": tuner.mode})


@router.post("/exclude")
def exclude(tuner: Served, body: bodies.Exclude) -> Response:
    """Set the measurements between two times aside, or take them back."""
    count = tuner.exclude(body.start, body.end, undo=body.undo)
    return _reply({"included" if body.undo else "excluded": count, "steps": tuner.steps})


@router.get("/dashboard", include_in_schema=False)
def dashboard(tuner: Served, pair: Annotated[list[str] | None, Query()] = None) -> Response:
    return _reply(view_of(tuner, (pair or [])[:2]))


def _refuse(_: Request | None, error: Exception) -> Response:
    if isinstance(error, ValidationError | RequestValidationError):
        location, cause = first_fault(error)
        fields: Sequence[Any] = location[location[:1] == ("body",) :] or ["body"]
        return _reply({"detail": f"{'.'.join(map(str, fields))}: {cause}"}, 422)
    status = (
        404 if isinstance(error, UnknownIdError) else 422 if isinstance(error, InputError) else 503
    )
    return _reply({"detail": str(error).encode(errors="replace").decode()}, status)


def create_app(tuners: Mapping[str, Tuner], token: str | None) -> ASGIApp:
    """An ASGI application for tuners with stores. Without a token, it serves localhost alone."""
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
    handlers: Handlers = {"suggest": (bodies.Suggest, suggest), "report": (bodies.Report, report)}
    return Gate(Steps(app, tuners, handlers, _refuse), token)
