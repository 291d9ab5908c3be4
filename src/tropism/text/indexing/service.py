"""Trained indexers behind Annif's REST API, so that its clients work unchanged."""

import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, Field, ValidationError

from tropism.core.errors import InputError, MissingExtraError, UnavailableError, needs_extra
from tropism.text.indexing.corpus import full_text
from tropism.text.indexing.indexer import Indexer

with needs_extra("annif"):
    import uvicorn
    from fastapi import APIRouter, Depends, FastAPI, Request
    from starlette.concurrency import run_in_threadpool
    from starlette.exceptions import HTTPException
    from starlette.responses import JSONResponse

MAX_BODY_BYTES = 2**25
MAX_BATCH = 1000
"""Documents in one request. Annif takes 32."""

LOOPBACK = ("127.0.0.1", "localhost", "::1")

Body = TypeVar("Body", bound=BaseModel)


class _Options(BaseModel):
    limit: int = Field(10, ge=0)
    threshold: float = Field(0.0, ge=0, le=1)
    language: str | None = None


class _Document(BaseModel):
    text: str
    document_id: str | None = None
    metadata: dict[str, str] = {}


class _Batch(BaseModel):
    documents: list[_Document] = Field(max_length=MAX_BATCH)


class _Detection(BaseModel):
    text: str
    languages: list[str] = Field(min_length=1, max_length=5)


def _checked(model: type[Body], content: Mapping[str, Any] | bytes) -> Body:
    try:
        if isinstance(content, bytes):
            return model.model_validate_json(content)
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "body"
        raise HTTPException(400, f"{place}: {first['msg']}") from None


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"body: larger than the limit of {MAX_BODY_BYTES >> 20} MiB")
    return bytes(body)


async def _form(request: Request) -> dict[str, str]:
    expected = "application/x-www-form-urlencoded"
    if not request.headers.get("content-type", expected).lower().startswith(expected):
        raise HTTPException(415, f"Content-Type: expected {expected}")
    try:
        text = (await _body(request)).decode()
        return dict(parse_qsl(text, keep_blank_values=True, errors="strict", max_num_fields=1000))
    except ValueError as error:
        raise HTTPException(400, f"body: is not a form in UTF-8 ({error})") from None


def _problem(_: Request, error: Exception) -> JSONResponse:
    """An error in the form of RFC 7807, as Annif gives it."""
    status, detail = (
        (error.status_code, error.detail) if isinstance(error, HTTPException) else (503, str(error))
    )
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status}
    return JSONResponse(problem | {"detail": detail}, status, media_type="application/problem+json")


def _languages(asked: _Detection) -> list[dict[str, Any]]:
    with needs_extra("annif"):
        from simplemma import LanguageDetector

    try:
        shares = LanguageDetector(tuple(asked.languages)).proportion_in_each_language(asked.text)
    except ValueError:
        raise HTTPException(400, "unsupported candidate languages") from None
    ranked = sorted(shares.items(), key=lambda each: -each[1])
    return [{"language": None if code == "unk" else code, "score": share} for code, share in ranked]


class _Projects:
    """The indexers by their project ids."""

    def __init__(self, indexers: Mapping[str, Indexer]) -> None:
        self.indexers = indexers
        self._lock = threading.Lock()  # A stemmer is shared, and serves one thread at a time.

    def find(self, id: str) -> Indexer:
        if id not in self.indexers:
            raise HTTPException(404, f"Project '{id}' not found")
        return self.indexers[id]

    def describe(self, id: str) -> dict[str, Any]:
        indexer = self.find(id)
        language, size = indexer.language, len(indexer.ontology)
        return {
            "project_id": id,
            "name": id,
            "language": language,
            "backend": {"backend_id": f"tropism-{indexer.method}"},
            "vocab": {"vocab_id": id, "languages": [language], "size": size, "loaded": True},
            "vocab_language": language,
            "is_trained": True,
            "modification_time": None,
            "metadata_fields": ["title"],
        }

    def suggest(
        self, indexer: Indexer, documents: Sequence[_Document], options: _Options
    ) -> list[list[dict[str, Any]]]:
        if options.language and options.language != indexer.language:
            raise HTTPException(400, f'language "{options.language}" not supported by vocabulary')
        texts = [full_text(each.text, each.metadata) for each in documents]
        with self._lock:
            found = indexer.suggest(texts, top=max(options.limit, 1))
        uri = indexer.ontology.uri
        return [
            [
                {"uri": uri(each.id), "label": each.label, "notation": None, "score": each.score}
                for each in subjects[: options.limit]
                if each.score >= options.threshold
            ]
            for subjects in found
        ]


def _routes(projects: _Projects) -> APIRouter:
    api = APIRouter(prefix="/v1")

    @api.get("/")
    async def show_info() -> Any:
        return {"title": "Annif REST API, served by tropism", "version": version("tropism")}

    @api.get("/projects")
    async def list_projects() -> Any:
        return {"projects": [projects.describe(id) for id in projects.indexers]}

    @api.get("/vocabs")
    async def list_vocabularies() -> Any:
        return {"vocabs": [projects.describe(id)["vocab"] for id in projects.indexers]}

    @api.get("/projects/{id}")
    async def show_project(id: str) -> Any:
        return projects.describe(id)

    @api.post("/projects/{id}/suggest")
    async def suggest(id: str, request: Request) -> Any:
        indexer, form = projects.find(id), await _form(request)
        metadata = {k.removeprefix("metadata_"): form[k] for k in form if k.startswith("metadata_")}
        documents = [_checked(_Document, form | {"metadata": metadata})]
        options = _checked(_Options, form)
        (results,) = await run_in_threadpool(projects.suggest, indexer, documents, options)
        return JSONResponse({"results": results})

    @api.post("/projects/{id}/suggest-batch")
    async def suggest_batch(id: str, request: Request) -> Any:
        indexer, options = projects.find(id), _checked(_Options, dict(request.query_params))
        documents = _checked(_Batch, await _body(request)).documents
        found = await run_in_threadpool(projects.suggest, indexer, documents, options)
        pairs = zip(documents, found, strict=True)
        return JSONResponse([{"results": own, "document_id": d.document_id} for d, own in pairs])

    @api.post("/projects/{id}/learn")
    async def learn(id: str) -> Any:
        projects.find(id)
        raise HTTPException(403, f"Project '{id}' does not learn through the API; train it again")

    @api.post("/detect-language")
    async def detect_language(request: Request) -> Any:
        asked = _checked(_Detection, await _body(request))
        return {"results": await run_in_threadpool(_languages, asked)}

    return api


def create_app(indexers: Mapping[str, Indexer], hosts: Sequence[str] | None = LOOPBACK) -> FastAPI:
    """An ASGI application that serves Annif's REST API under `/v1`.

    Parameters
    ----------
    indexers
        Trained indexers, by the project ids under which they are served.
    hosts
        The names that a request's `Host` may have, or None for any. The default keeps a web page
        elsewhere from reading the vocabulary through a user's browser.

    Returns
    -------
    FastAPI
        The application. It changes nothing, and asks for no credentials.
    """

    async def check_host(request: Request) -> None:
        if hosts is not None and request.url.hostname not in hosts:
            raise HTTPException(403, f"Host: expected one of {', '.join(hosts)}")

    app = FastAPI(openapi_url=None, dependencies=[Depends(check_host)])
    app.include_router(_routes(_Projects(indexers)))
    app.add_exception_handler(HTTPException, _problem)
    app.add_exception_handler(MissingExtraError, _problem)
    return app


def serve_models(
    paths: Sequence[Path], host: str, port: int, announce: Callable[[str, list[str]], None]
) -> None:
    """Serve each model under its file's stem until a signal comes.

    `announce` gets the API's base URL and the project ids, once requests can be taken.
    """
    indexers: dict[str, Indexer] = {}
    for path in paths:
        if path.stem in indexers:
            raise InputError(f'{path}: another model is also named "{path.stem}"; rename one')
        indexers[path.stem] = indexer = Indexer.load(path)
        indexer.suggest([indexer.ontology.label(indexer.ontology.ids[0])])  # loads the kernels
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UnavailableError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = create_app(indexers, LOOPBACK if host in LOOPBACK else None)
    config = uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False)
    with listener, suppress(KeyboardInterrupt):
        shown = f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{listener.getsockname()[1]}/v1/", list(indexers))
        uvicorn.Server(config).run([listener])
