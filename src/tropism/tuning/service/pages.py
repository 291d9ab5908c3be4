"""The dashboard's page and the API's. Neither holds a tuner's data, or needs the internet."""

from functools import cache

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from tropism.core.reports import templates

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "frame-ancestors 'none'; form-action 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}

router = APIRouter(include_in_schema=False)


@cache
def _static() -> dict[str, tuple[str, str]]:
    from plotly.offline import get_plotlyjs

    shared, own = templates(), templates(__package__)
    styles = shared.get_template("style.css").render() + own.get_template("dashboard.css").render()
    return {
        "plotly.js": (get_plotlyjs(), "text/javascript"),
        "dashboard.js": (own.get_template("dashboard.js").render(), "text/javascript"),
        "style.css": (styles, "text/css"),
    }


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _static():
        raise HTTPException(404)
    content, media_type = _static()[name]
    return Response(content, media_type=media_type)


@router.get("/")
def dashboard() -> Response:
    return HTMLResponse(
        templates(__package__).get_template("dashboard.html").render(), headers=_HEADERS
    )


@router.get("/docs")
def reference(request: Request) -> Response:
    page = templates(__package__).get_template("openapi.html")
    return HTMLResponse(page.render(api=request.app.openapi()), headers=_HEADERS)
