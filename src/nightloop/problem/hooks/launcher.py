"""A small program that forks the hooks' processes, because a fork costs far less than starting Python.

The host starts it once. Each request on stdin carries three descriptors: a channel for calls, a lifeline,
and the host's stderr. A supervisor that runs none of the problem's code holds the lifeline. When the host
closes it or dies, the supervisor kills the hooks and their children, whatever they are doing.
"""

import contextlib
import os
import signal
import socket
import threading
import traceback
from typing import NoReturn

from nightloop.problem.hooks.server import serve


def main() -> None:
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody waits for the supervisors.
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        if os.fork() == 0:
            requests.close()
            _supervise(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)


def _supervise(channel: int, lifeline: int, stderr: int) -> NoReturn:
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(stderr, 1)
    os.dup2(stderr, 2)
    os.close(stderr)
    child = os.fork()
    if child == 0:
        os.close(lifeline)
        os.set_inheritable(channel, False)
        try:
            serve(socket.socket(fileno=channel))
        except (EOFError, ConnectionError):
            os._exit(0)
        except BaseException:  # noqa: BLE001 - a forked process must not return into its parent's loop
            traceback.print_exc()
        os._exit(1)
    os.close(channel)
    threading.Thread(target=_report_end, args=(child, lifeline), daemon=True).start()
    with contextlib.suppress(OSError):
        os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _report_end(child: int, lifeline: int) -> None:
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(OSError):
        os.write(lifeline, str(status).encode())
    os.killpg(0, signal.SIGKILL)
