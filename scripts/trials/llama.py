"""Run the loop against a real small model on llama.cpp. It will improve nothing; it must survive the replies.

python scripts/trials/llama.py --model FILE.gguf [--server llama-server] [--iters 3]
"""

import argparse
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from trial_workspace import trial

PROVIDER = """
[providers.local]
kind = "openai-compatible"
base_url = "http://127.0.0.1:{port}/v1"
model = "small"
family = "local"
price = {{ input = 0, output = 0 }}
max_output_tokens = 200
"""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for(server: subprocess.Popen[bytes], port: int) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while server.poll() is None:
        try:
            return direct.open(f"http://127.0.0.1:{port}/health", timeout=5).close()  # type: ignore[no-any-return]
        except OSError:
            time.sleep(0.5)
    sys.exit(f"llama-server ended with status {server.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--server", default="llama-server")
    parser.add_argument("--iters", type=int, default=3)
    arguments, port = parser.parse_args(), free_port()
    options = f"--host 127.0.0.1 --port {port} -c 8192 -t 1 -np 1 -fa off -ctk f32 -ctv f32"
    command = [arguments.server, "-m", arguments.model, *options.split()]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        trial() as workspace,
    ):
        try:
            wait_for(server, port)
            workspace.add_instant_problem()
            workspace.write(
                "problems/instant/brief.md", "Return a number. The closer it is to 0, the better."
            )
            workspace.write("loop.toml", PROVIDER.format(port=port))
            flags = ("--iters", arguments.iters, "--max-generation-failures", 0, "--postmortem-limit", 1)
            result = workspace.loop("run", "--problem", "instant", "--run-id", "x", *flags)
        finally:
            server.terminate()
        print((workspace.root / "log").read_text(encoding="utf-8"))
        answered = [call for call in workspace.events("x", "call_ended") if call["output_tokens"]]
        print(f"{len(answered)} real replies, {sum(call['output_tokens'] for call in answered)} tokens")
        survived = result["status"] in ("completed", "no_work") and workspace.loop("verify")["ok"]
    sys.exit(0 if survived and len(answered) >= arguments.iters else "The run did not survive the replies.")


if __name__ == "__main__":
    main()
