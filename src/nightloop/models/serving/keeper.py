"""The program that stands over a server, on this machine or in its job: `python keeper.py FOLDER`.

It finds a free port, starts the server, keeps the key out of its log, and ends it once nobody wants it.
It runs by itself, so it imports nothing of nightloop.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

ORDER = "order.json"
ADDRESS = "address.json"
LOOPBACK = "127.0.0.1"
MARK = "NIGHTLOOP_SERVER"
"""The variable by which the processes of a server on this machine are known. It holds its folder's name."""
GRACE_SECONDS = 5.0
"""How long a server has to end by itself before it is killed."""


def main(folder: Path) -> None:
    order = json.loads((folder / ORDER).read_bytes())
    key = os.environ[order["key_env"]] if order["key_env"] else ""
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)  # The server and its children join this group, and end with it.
    if order["cores"]:
        os.sched_setaffinity(0, order["cores"])
    unwanted = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: unwanted.set())
    threading.Thread(target=_watch_owner, args=(folder, order, unwanted), daemon=True).start()

    listen_on, reach_at = _hosts(order)
    with socket.create_server((listen_on, 0)) as probe:
        port = probe.getsockname()[1]
    command = [word.replace("{host}", listen_on).replace("{port}", str(port)) for word in order["command"]]
    try:
        server = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        sys.exit(f"nightloop: cannot run {command[0]}: {error.strerror}.")
    strays = []
    try:
        copier = threading.Thread(target=_copy_without_key, args=(server.stdout, key), daemon=True)
        copier.start()
        (folder / "address.tmp").write_text(json.dumps([reach_at, port]), encoding="utf-8")
        (folder / "address.tmp").replace(folder / ADDRESS)
        while server.poll() is None and not unwanted.is_set():
            time.sleep(0.05)
        # Slurm itself ends every process of a job.
        strays = _outside_our_group(folder.name) if order["lease_seconds"] is None else []
        send(strays, signal.SIGTERM)
        os.killpg(0, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
        copier.join(1)
        if (status := server.returncode) is not None:
            how = f"on signal {-status}" if status < 0 else f"with status {status}"
            print(f"nightloop: the server ended {how}.", flush=True)
    finally:
        send(strays, signal.SIGKILL)
        os.killpg(0, signal.SIGKILL)


def marked_processes(token: str) -> set[psutil.Process]:
    """Those with this server's mark, and their descendants, since a process can overwrite its variables."""
    found = set()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if (process := psutil.Process(pid)).environ().get(MARK) == token:
                found |= {process, *process.children(recursive=True)}
    return found


def send(processes: Iterable[psutil.Process], number: int) -> None:
    """psutil spares a stranger who has since been given the same id."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _outside_our_group(token: str) -> list[psutil.Process]:
    """A wrapper such as `timeout`, or a server that goes into the background, makes a group of its own."""
    strays = []
    for process in marked_processes(token):
        with suppress(OSError):
            if os.getpgid(process.pid) != os.getpgrp():
                strays.append(process)
    return strays


def _hosts(order: dict[str, Any]) -> tuple[str, str]:
    """The address to listen on, and the one at which the owner reaches the server."""
    if interface := order["interface"]:
        for each in psutil.net_if_addrs().get(interface, ()):
            if each.family == socket.AF_INET:
                return each.address, each.address
        sys.exit(f"nightloop: {socket.gethostname()} has no interface {interface} with an IPv4 address.")
    if socket.gethostname() == order["owner_host"]:
        return LOOPBACK, LOOPBACK
    return "0.0.0.0", socket.gethostname()


def _watch_owner(folder: Path, order: dict[str, Any], unwanted: threading.Event) -> None:
    """On this machine the owner's death closes our input. A job sees that its order is no longer touched."""
    if order["lease_seconds"] is None:
        os.read(sys.stdin.fileno(), 1)
    else:
        before = None
        while (touched := _touched(folder / ORDER)) != before:
            before = touched
            time.sleep(order["lease_seconds"])
    unwanted.set()


def _touched(path: Path) -> int | None:
    try:
        with path.open("rb") as file:  # Opening it makes a network file system look again.
            return os.fstat(file.fileno()).st_mtime_ns
    except OSError:
        return None


def _copy_without_key(output: IO[bytes], key: str) -> None:
    for line in output:
        with suppress(OSError):  # A full disk must not make the server wait for us.
            os.write(sys.stdout.fileno(), line.replace(key.encode(), b"[redacted]") if key else line)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
