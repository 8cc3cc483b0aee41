"""`loop mcp` as a real process, used by the SDK's client. The author is scripted."""

import os
import signal
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from nightloop.authors.lab.toolbox import TOOLS
from tests.toy import PROBLEM, Toy, solver, wait_until
from tests.workers.cells import require

pytestmark = pytest.mark.anyio

TUNABLE = "EXCESS = 5\n\n\n" + solver("EXCESS")
KEY = "dummy-key-0123456789abcdef"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@asynccontextmanager
async def connected(toy, *flags):
    cache = os.environ.get("NIGHTLOOP_CACHE") or str(Path.home() / ".cache" / "nightloop")
    server = StdioServerParameters(
        command=sys.executable,
        args=["-P", "-m", "nightloop", "mcp", "--problem", "toy", "--workspace", str(toy.root), *flags],
        env={
            "PATH": os.defpath,
            "HOME": str(toy.root / "home"),
            "NIGHTLOOP_CACHE": cache,
            "TOY_KEY": KEY,
        },
    )
    strays = []

    async def keep_strays(message):
        if isinstance(message, Exception):
            strays.append(message)

    with (toy.root / "stderr").open("a") as log:
        async with (
            stdio_client(server, errlog=log) as streams,
            ClientSession(*streams, message_handler=keep_strays) as client,
        ):
            yield client, (await client.initialize()).instructions
    assert not strays


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content[0].text
    return result.content[0].text


def server_process(toy):
    (found,) = (child for child in psutil.Process().children() if str(toy.root) in child.cmdline())
    return found


@pytest.mark.slow
async def test_bad_calls_get_errors_and_no_output_holds_anything_private(tmp_path):
    toy = Toy(tmp_path, challenger=solver(8))
    toy.write("loop.toml", 'sandbox = "process"\n')
    toy.add_provider("one")
    toy.configure('api_key_env = "TOY_KEY"')
    toy.write("problems/toy/problem.py", "print('loading')\n" + PROBLEM)
    toy.write("notes.md", "Keep it simple, and mind hidden-one.")
    async with connected(toy) as (client, instructions):
        assert "Keep it simple" in instructions and "solve(instance, seconds, seed)" in instructions
        assert "hidden-one" not in instructions
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert names == {"read", "write", "submit", *TOOLS} - {"ask", "literature"}
        assert await call(client, "read") == solver(8)
        assert "no tool 'ask'" in await call(client, "ask", fails=True)
        assert "path, text" in await call(client, "write", fails=True, path=3)
        assert "It has: solver.py" in await call(client, "read", fails=True, path="../loop.toml")
        for path in ("../x.py", "/x.py", "", "solver.py/x"):
            await call(client, "write", fails=True, path=path, text="")
        assert "isolates nothing" in await call(client, "shell", fails=True, command="true")
        assert "same program" in await call(client, "submit", fails=True, idea="Nothing.")
        refusals = {"def solve(": "Syntax", "x = 1": "define solve", solver(1, "# hidden-two"): "concealed"}
        for text, refusal in refusals.items():
            await call(client, "write", path="solver.py", text=text)
            assert refusal in await call(client, "submit", fails=True, idea="Broken.")
        await call(
            client, "write", path="more.txt", text=f"hidden-two {KEY} {toy.root}/data\n" + "x" * 20_000
        )
        shown = await call(client, "read", path="more.txt")
        assert "x" * 20_000 in shown and not any(each in shown for each in ("hidden-two", KEY, str(toy.root)))
        await call(client, "note", text="Eight is not the least.")
        assert "Eight is not the least." in await call(client, "history", query="eight")
    assert "Eight is not the least." in (toy.root / "memory/toy/journal.jsonl").read_text()
    assert not toy.prompts("one", "generation") and not list(toy.root.glob("memory/toy/outside/submission-*"))


@pytest.mark.slow
async def test_an_author_experiments_and_submits_and_the_next_run_promotes(tmp_path):
    require("bubblewrap")
    toy = Toy(tmp_path)
    toy.write("loop.toml", 'sandbox = "bubblewrap"\n')
    async with connected(toy, "--time", "1") as (client, _):
        assert "117" in await call(client, "profile")
        await call(client, "write", path="solver.py", text=TUNABLE)
        assert "+4." in await call(client, "try", pairs=2)
        assert "EXCESS" in await call(client, "sweep", constants={"EXCESS": [2]}, rounds=2)
        assert "hidden-one" not in await call(client, "try", fails=True, targets=["hidden-one"])
        await call(client, "shell", command="sed -i 's/= 5/= 2/' solver.py; echo 1 > scratch.txt")
        await call(client, "submit", idea="Lower the excess.")
    result = toy.run("--iters", 0, "--json").json
    assert result["promoted"] and result["candidates"][0]["idea"] == "Lower the excess."
    assert (toy.root / "best/toy/solver.py").read_text() == TUNABLE.replace("5", "2")


@pytest.mark.slow
async def test_a_draft_and_a_submission_outlive_a_killed_server(tmp_path):
    toy = Toy(tmp_path)
    async with connected(toy) as (client, _):
        await call(client, "write", path="solver.py", text=TUNABLE)
        server_process(toy).kill()
    async with connected(toy) as (client, instructions):
        assert "never submitted" in instructions
        assert await call(client, "read") == TUNABLE
        assert "is submitted" in await call(client, "submit", idea="Halve the excess.")
        assert "already" in await call(client, "submit", idea="Again.")
        server_process(toy).kill()
    async with connected(toy) as (client, _):
        assert await call(client, "read") == solver(10)
        assert toy.run("--iters", 0, "--json").statuses == ["promoted"]
        assert await call(client, "read") == TUNABLE
        assert "Halve the excess." in await call(client, "history", query="halve")


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["stdin", "signal"])
async def test_a_cancelled_call_frees_the_lab_and_no_container_is_left(tmp_path, ending):
    import docker

    from nightloop.workers.sandboxes.docker import OWNER_LABEL

    require("docker")
    toy, api = Toy(tmp_path), docker.from_env().api
    toy.write("loop.toml", 'sandbox = "docker"\n')

    def containers():
        found = api.containers(all=True, filters={"label": OWNER_LABEL})
        return {each["Id"] for each in found if each["Labels"][OWNER_LABEL].endswith(f".{server.pid}")}

    async def abandon_a_long_command():
        before = containers()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(client.call_tool, "shell", {"command": "touch late; sleep 1000"})
            await anyio.to_thread.run_sync(wait_until, lambda: containers() - before)
            if ending == "signal" and is_last:
                server.send_signal(signal.SIGTERM)
            tasks.cancel_scope.cancel()

    async with connected(toy) as (client, _):
        server, is_last = server_process(toy), False
        assert not containers()
        await call(client, "shell", command="true")
        await abandon_a_long_command()
        assert await call(client, "read") == solver(10)
        is_last = True
        await abandon_a_long_command()
    assert not containers()
