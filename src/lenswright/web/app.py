"""The application: its routes, its guards, and one form for every error."""

import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lenswright import __version__
from lenswright.errors import LenswrightError
from lenswright.inputs import input_error
from lenswright.web import api_design, api_jobs, api_lenses, api_measure, views
from lenswright.web.bounds import Bounds, Refusal
from lenswright.web.context import Context
from lenswright.web.guards import Guards
from lenswright.web.jobs import OUR_FAULT
from lenswright.web.models import Problem
from lenswright.web.warming import warm_up as load_everything


def create_app(
    bounds: Bounds | None = None, warm_up: Callable[[], None] = load_everything
) -> FastAPI:
    limits = bounds or Bounds()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Context]]:
        with TemporaryDirectory(prefix="lenswright-", ignore_cleanup_errors=True) as folder:
            context = Context(Path(folder), limits, warm_up)
            try:
                yield {"context": context}
            finally:
                context.jobs.close()

    app = FastAPI(
        title="Lenswright",
        version=__version__,
        summary="Design, analyse and measure lenses. Lengths are in mm unless a key has a unit.",
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        docs_url=None,  # both viewers load their scripts from the internet
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "Bad input, or a limit reached"}},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.add_middleware(Guards, bounds=limits)
    for kind in (
        LenswrightError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        Exception,
    ):
        app.add_exception_handler(kind, _answer)
    for routes in (api_jobs, api_design, api_lenses, api_measure, views):
        app.include_router(routes.router)
    # Windows' registry can call scripts plain text, and a browser then refuses them as modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(packages=[("lenswright.web", "static")]))
    return app


async def _answer(request: Request, error: Exception) -> JSONResponse:
    match error:
        case Refusal():
            status = error.status
        case LenswrightError():
            status = 422
        case RequestValidationError():
            problems: list[Any] = [one | {"loc": one["loc"][1:]} for one in error.errors()]
            status, error = 422, input_error(problems)
        case HTTPException():
            status, error = error.status_code, LenswrightError(f"{error.detail}.")
        case ClientDisconnect():
            status, error = 499, LenswrightError("The request was withdrawn.")
        case _:
            status, error = 500, LenswrightError(OUR_FAULT)
    return JSONResponse(request.state.context.problem(error).model_dump(), status)
