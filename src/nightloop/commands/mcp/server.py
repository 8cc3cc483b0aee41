"""Serving a session's tools on stdio."""

import json
import os
import signal
import sys
from contextlib import closing, redirect_stdout
from importlib.metadata import version
from threading import Event

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from nightloop.commands.mcp.instructions import instructions
from nightloop.commands.mcp.session import Session


def serve(session: Session) -> None:
    """Answer the client until it closes stdin."""
    with redirect_stdout(sys.stderr):
        server = _server(session)
    with closing(session):
        anyio.run(_serve, server, session)


async def _serve(server: Server, session: Session) -> None:
    async with stdio_server() as (reading, writing), anyio.create_task_group() as tasks:
        tasks.start_soon(_exit_on_signal, session)
        with redirect_stdout(sys.stderr):  # A problem's own code may print.
            await server.run(reading, writing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


async def _exit_on_signal(session: Session) -> None:
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
        async for _ in signals:
            session.close()
            os._exit(1)  # An ordinary exit would wait for the thread that is reading stdin.


def _server(session: Session) -> Server:
    async def list_tools(
        context: ServerRequestContext, _: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name, description=tool.description, input_schema=tool.arguments.model_json_schema()
            )
            for name, tool in session.tools.items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        cancelled = Event()
        try:
            result = await anyio.to_thread.run_sync(
                session.call, call.name, json.dumps(call.arguments or {}), cancelled, abandon_on_cancel=True
            )
        finally:
            cancelled.set()  # If the client gave up, this ends the call's cells.
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.failed)

    return Server(
        "nightloop",
        version=version("nightloop"),
        instructions=instructions(session),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
