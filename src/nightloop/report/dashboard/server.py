"""Serving the dashboard on loopback."""

import socket
from contextlib import suppress

import uvicorn

from nightloop.report.dashboard.app import Actions, dashboard_app
from nightloop.report.dashboard.pages import Pages


def serve(pages: Pages, actions: Actions, listener: socket.socket) -> None:
    """Serve until Ctrl-C, which is the normal way to end it."""
    config = uvicorn.Config(
        dashboard_app(pages, actions, listener.getsockname()[1]),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
