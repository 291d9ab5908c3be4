"""`tropism serve`."""

import os
import secrets
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tropism.cli.conventions import Json, Scheduler, print_json, say
from tropism.core.errors import InputError, needs_extra


def serve(
    *files: Annotated[Path, Parameter(help="Tuner files.")],
    port: Annotated[
        int, Parameter(help="0 for any.", validator=validators.Number(gte=0, lte=65535))
    ] = 8765,
    host: Annotated[str, Parameter(help="The address to listen on.")] = "127.0.0.1",
    no_token: Annotated[bool, Parameter(help="Let anyone on this machine in.")] = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Serve tuners over HTTP, with a dashboard. The token is TROPISM_TOKEN, or made and printed."""
    with needs_extra("service"):
        from tropism.tuning.service.server import serve_files

    if not files:
        raise InputError("name at least one tuner file")
    given = os.environ.get("TROPISM_TOKEN", "").strip()
    made = None if given or no_token else secrets.token_urlsafe(24)

    def announce(url: str) -> None:
        if json:
            print_json({"url": url, "token": made})
        say(f"Serving {len(files)} tuner(s). The dashboard is at {url}/")
        if made and not json:
            print(f"TROPISM_TOKEN={made}", flush=True)

    serve_files(files, host, port, None if no_token else given or made, scheduler, announce)
