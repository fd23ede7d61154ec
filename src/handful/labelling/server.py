"""The page's server: who may ask, what every response carries, and the page's own files."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse

from handful.errors import HandfulError
from handful.labelling import uploads
from handful.labelling.desk import Desk
from handful.labelling.routes import codebook, files, model, report, state, texts
from handful.labelling.routes.shared import as_json
from handful.serving.guard import Access, Guard

_PAGE = Path(__file__).with_name("page")
# Named here, because Windows' registry may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(desk: Desk, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.desk = desk

    @app.middleware("http")
    async def check_opening(
        request: Request, respond: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """A tab from an earlier start may show another project, so it has to reload."""
        is_current = request.headers.get("handful-start", desk.opening) == desk.opening
        response = await respond(request) if is_current else _error(410, "Reload the page.")
        response.headers.update(_HEADERS | {"Handful-Start": desk.opening})
        return response

    app.add_middleware(
        Guard,
        access=access,
        refuse=_refusal,
        uploads={"/api/uploads": uploads.MAX_BYTES},
        open_paths=("/style.css", "/icon.svg"),
    )
    app.add_exception_handler(HandfulError, lambda _, error: _error(400, str(error)))
    app.add_exception_handler(
        RequestValidationError, lambda *_: _error(422, "The page is out of date. Reload it.")
    )
    for module in (state, files, codebook, texts, model, report):
        app.include_router(module.routes, prefix="/api")
    parts = {file.name: file for file in _PAGE.iterdir()}

    @app.get("/")
    @app.get("/{name}")
    def page(name: str = "index.html") -> Response:
        if name not in parts:
            return _error(404, "There is no such page.")
        return FileResponse(parts[name], media_type=_MEDIA_TYPES[parts[name].suffix])

    return app


def _error(status: int, message: str) -> Response:
    return as_json({"error": message}, status)


def _refusal(status: int, message: str) -> Response:
    if status == 401:  # most often a person who has typed the address without its token
        return FileResponse(_PAGE / "locked.html", status, _HEADERS, "text/html")
    return _error(status, message)
