"""Who may talk to a server, and how much they may send."""

import base64
import hmac
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handful._util.hosts import is_loopback

MAX_BODY_BYTES = 2_000_000

Refuse: TypeAlias = Callable[[int, str], Response]
"""An error response in the server's own shape, from a status and a message."""


@dataclass(frozen=True)
class Access:
    """On loopback without a token, only this machine's own names are accepted as the host."""

    host: str
    token: str | None = None

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        refuse: Refuse,
        open_paths: Collection[str] = (),
        max_bytes_by_path: Mapping[str, int] = {},
        uploads: Mapping[str, int] = {},
    ) -> None:
        """A body is read whole, except at the paths of ``uploads``, which give their limits."""
        self._uploads = uploads
        self._app = app
        self._access = access
        self._refuse = refuse
        self._open_paths = open_paths
        self._max_bytes_by_path = max_bytes_by_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        refusal = self._check_source(request) or self._check_token(request)
        if scope["path"] in self._uploads:
            return await (refusal or self._check_upload(request) or self._app)(scope, receive, send)
        answer = refusal or await self._read(request)
        if isinstance(answer, Response):
            return await answer(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": answer}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    def _check_source(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        # Another site's name that resolves to loopback would give its pages our answers.
        if self._access.is_loopback and not self._access.token and not is_loopback(_name_of(host)):
            return self._refuse(
                403, "This server answers as localhost only. Give it a token to use another name."
            )
        if origin is not None and origin.partition("://")[2] != host:
            return self._refuse(403, "Requests from other sites' pages are refused.")
        return None

    def _check_token(self, request: Request) -> Response | None:
        token, path = self._access.token, request.scope["path"]
        if token is None or path in self._open_paths:
            return None
        # Cookies are shared between ports, so each server has a name of its own.
        cookie = f"handful-{(request.scope.get('server') or ('', 0))[1]}"
        if (
            request.method == "GET"
            and path in ("/", "/docs")
            and _is(token, request.query_params.get("token"))
        ):
            response = RedirectResponse(path, 303)
            response.set_cookie(cookie, token, httponly=True, samesite="lax")
            return response
        if _is(token, request.cookies.get(cookie)) or _is(token, _authorisation(request)):
            return None
        return self._refuse(
            401, "This server needs its token, as `Authorization: Bearer TOKEN` or ?token=TOKEN."
        )

    def _check_upload(self, request: Request) -> Response | None:
        """The server reads no more of a body than its declared length."""
        declared, limit = (
            request.headers.get("content-length", ""),
            self._uploads[request.scope["path"]],
        )
        if not declared.isdecimal() or "transfer-encoding" in request.headers:
            return self._refuse(411, "An upload needs a Content-Length.")
        if int(declared) > limit:
            return self._refuse(
                413, f"The file is over the limit of {limit / 2**20:,.0f} MiB. Split it."
            )
        return None

    async def _read(self, request: Request) -> bytes | Response:
        limit = self._max_bytes_by_path.get(request.scope["path"], MAX_BODY_BYTES)
        declared, body = request.headers.get("content-length", ""), bytearray()
        is_too_long = declared.isdecimal() and int(declared) > limit
        while not is_too_long:
            message = await request.receive()
            body += message.get("body", b"")
            is_too_long = len(body) > limit
            if not is_too_long and not message.get("more_body"):
                return bytes(body)
        return self._refuse(413, f"The body is over the limit of {limit:,} bytes. Send less.")


def _name_of(host: str) -> str | None:
    with suppress(ValueError):
        return None if "@" in host else urlsplit(f"//{host}").hostname
    return None


def _authorisation(request: Request) -> str | None:
    """A bearer token, or the password of basic authentication, which Label Studio sends."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().partition(":")[2]
    return value if scheme.lower() == "bearer" else None


def _is(token: str, given: str | None) -> bool:
    return given is not None and hmac.compare_digest(token.encode(), given.encode(errors="replace"))
