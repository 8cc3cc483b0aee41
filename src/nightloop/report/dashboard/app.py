"""The dashboard's addresses, and what its buttons do."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from nightloop.errors import NightloopError
from nightloop.report.dashboard.guard import Guard
from nightloop.report.dashboard.pages import TEMPLATES, Pages

MAX_FORM_BYTES = 4096

Form = Mapping[str, str]


@dataclass(frozen=True)
class Actions:
    """What the buttons do. The caller supplies them, because a view changes nothing by itself."""

    pause: Callable[[], None]
    resume: Callable[[], None]
    approve: Callable[[str, str], None]
    """Takes the problem's name, and the digest of what the person was shown."""


def dashboard_app(pages: Pages, actions: Actions, port: int) -> ASGIApp:
    routes = [
        Route("/", _live(pages, pages.overview)),
        Route("/runs", _live(pages, pages.runs)),
        Route("/runs/page-{page:int}", _live(pages, pages.runs)),
        Route("/runs/{run_id}/{problem}", _live(pages, pages.run)),
        Route("/approve/{problem}", lambda request: HTMLResponse(pages.approval(**request.path_params))),
        Route("/approve/{problem}", _button(pages, partial(_approve, actions)), methods=["POST"]),
        Route("/pause", _button(pages, partial(_pause, actions)), methods=["POST"]),
        Route("/resume", _button(pages, partial(_resume, actions)), methods=["POST"]),
        Route("/live.js", lambda _: FileResponse(TEMPLATES / "live.js", media_type="text/javascript")),
    ]
    handlers = dict.fromkeys((HTTPException, NightloopError, OSError), partial(_explain, pages))
    return Guard(Starlette(routes=routes, exception_handlers=handlers), port, pages.renderer.policy)


def _live(pages: Pages, page: Callable[..., str | None]) -> Callable[[Request], Response]:
    def respond(request: Request) -> Response:
        version = f'"{pages.version()}"'
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        html = page(**request.path_params)
        if html is None:
            raise HTTPException(404, "There is no such run or page. It may have been pruned.")
        return HTMLResponse(html, headers={"ETag": version})

    return respond


def _button(pages: Pages, act: Callable[[Form], str]) -> Callable[[Request], Awaitable[Response]]:
    """`act` returns the address to go on to."""

    async def respond(request: Request) -> Response:
        form = await _form(request)
        if not secrets.compare_digest(form.get("token", "").encode(), pages.token.encode()):
            raise HTTPException(403, "That page is out of date, so nothing was done. Load it again.")
        return RedirectResponse(await run_in_threadpool(act, {**form, **request.path_params}), 303)

    return respond


async def _form(request: Request) -> Form:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise HTTPException(413, "That is more than any button sends.")
    return dict(parse_qsl(body.decode(errors="replace")))


def _pause(actions: Actions, form: Form) -> str:
    actions.pause()
    return "/"


def _resume(actions: Actions, form: Form) -> str:
    actions.resume()
    return "/"


def _approve(actions: Actions, form: Form) -> str:
    actions.approve(form["problem"], form.get("digest", ""))
    return f"/approve/{quote(form['problem'])}"


def _explain(pages: Pages, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        heading = "Not found" if error.status_code == 404 else "Refused"
        return HTMLResponse(pages.message(heading, error.detail), error.status_code)
    heading = "Nothing was done" if request.method == "POST" else "This cannot be shown"
    return HTMLResponse(pages.message(heading, str(error)), 409)
