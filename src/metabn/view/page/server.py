"""The page's HTTP interface. Each request names its version of the model, and its evidence."""

import json
import re
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from secrets import compare_digest
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from metabn.errors import Error
from metabn.view.page.answers import answers
from metabn.view.page.question import Question
from metabn.view.page.session import Conflict, Doubt, Gone, Session
from metabn.view.pictures.themes import stylesheet

MOST_BYTES = 1_000_000
MOST_EDITED = 50_000_000  # a pasted table, or all the work that is brought back

_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the address holds the secret
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # the same port may serve another network tomorrow
}

Endpoint = Callable[[Request], Awaitable[Response]]


def application(session: Session, secret: str, ticket: str) -> Starlette:
    # Every file is read now, so no request can name one.
    static = {each.name: each.read_bytes() for each in (files(__package__) / "static").iterdir()}
    static["theme.css"] = stylesheet().encode()
    routes = [
        Route("/" + name.removesuffix("index.html"), _fixed(content, kind))
        for name, content in static.items()
        if (kind := _TYPES.get(PurePath(name).suffix))
    ]
    for name, answer in answers(session).items():
        endpoint = _answering(answer, MOST_EDITED if name == "edit" else MOST_BYTES)
        methods = ["POST", *["GET"] * (name == "network")]
        routes.append(Route(f"/api/{name}", endpoint, methods=methods))
    return Starlette(
        routes=[Mount(f"/{secret}", routes=routes)],
        middleware=[Middleware(_local_only), Middleware(_by_secret, secret, [ticket])],
        exception_handlers={Error: _explain, HTTPException: _explain},
    )


def _local_only(app: ASGIApp) -> ASGIApp:
    """Other sites can aim a browser at loopback, directly or through a name that they control."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        host = headers.get("host", "")
        if _LOCAL.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            await app(scope, receive, send)
        else:
            refusal = _problem(403, "Refused", "Only this computer's own page is answered.")
            await refusal(scope, receive, send)

    return guarded


def _by_secret(app: ASGIApp, secret: str, tickets: list[str]) -> ASGIApp:
    """Other users of the computer can reach loopback too. A ticket leads to the secret once."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        response: ASGIApp = app
        if tickets and compare_digest(given, tickets[0].encode()):
            tickets.clear()
            response = RedirectResponse(f"/{secret}/", 303, _HEADERS)
        elif not compare_digest(given, secret.encode()):
            response = _problem(403, "Refused", "Open the whole address that metabn printed.")
        await response(scope, receive, send)

    return guarded


def _fixed(content: bytes, kind: str) -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=kind)

    return endpoint


def _answering(answer: Callable[[Question], Any], most: int) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = await _body(request, most) if request.method == "POST" else {}
        result = await run_in_threadpool(answer, Question(body))
        if isinstance(result, tuple):  # a file, its type, and what its writer had to say
            said = {"Metabn-Notes": json.dumps([note[:1000] for note in result[2][:8]])}
            return Response(result[0], headers=_HEADERS | said, media_type=result[1])
        return Response(_json(result), headers=_HEADERS, media_type="application/json")

    return endpoint


async def _body(request: Request, most: int) -> object:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > most:
            raise HTTPException(413, f"A request may hold {most:,} bytes at most.")
    try:
        return json.loads(body)
    except ValueError, RecursionError:
        raise HTTPException(400, "The request is not JSON.") from None


def _json(content: object) -> bytes:
    return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _problem(error.status_code, "Refused", error.detail)
    status = 409 if isinstance(error, Conflict | Doubt | Gone) else 422
    return _problem(status, type(error).__name__, str(error))


def _problem(status: int, kind: str, message: str) -> Response:
    content = _json({"error": kind, "message": message})
    return Response(content, status, _HEADERS, "application/json")
