"""Only this machine's own page may talk to the dashboard. Any site that the user visits could try."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_ALSO_ALLOWED = "script-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"


class Guard:
    def __init__(self, app: ASGIApp, port: int, policy: str) -> None:
        self._app = app
        self._hosts = [name if port == 80 else f"{name}:{port}" for name in (LOOPBACK, "localhost")]
        self._headers = {
            "Content-Security-Policy": f"{policy}; {_ALSO_ALLOWED}",
            "Cache-Control": "no-store",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        objection = self._objection(Headers(scope=scope))
        app = PlainTextResponse(objection, 403) if objection else self._app
        await app(scope, receive, send_with_headers)

    def _objection(self, headers: Headers) -> str | None:
        """The check of the host stops a site whose own name has been pointed at this machine."""
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return f"The dashboard answers only as {' or '.join(self._hosts)}."
        foreign_site = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign_site or headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The dashboard refuses requests from other sites. Type its address yourself."
        return None
