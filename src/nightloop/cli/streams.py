"""Keeps a closed or broken standard stream from ending a command."""

import errno
import io
import os
import sys
from typing import Any, TextIO

_NOBODY_READS = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EIO)


class _Outlet(io.FileIO):
    """A stream that drops what it cannot write, because the work matters more than its log."""

    failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return os.write(self.fileno(), data)
        except BlockingIOError:  # Another program that shares the stream has told it not to wait.
            os.set_blocking(self.fileno(), True)
            return self.write(data)
        except OSError as error:
            self.failure = error
            return len(data)


def prepare_streams() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            # The lowest free number is the closed one, which a file of ours must never be given.
            null = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, "w" if number else "r", errors="backslashreplace"))
        elif number and stream is getattr(sys, f"__{name}__"):
            setattr(sys, name, _forgiving(stream))


def lost_output() -> OSError | None:
    """Returns the error that kept the result from a reader who wanted it, such as a full disk."""
    sys.stdout.flush()
    outlet = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    failure = outlet.failure if isinstance(outlet, _Outlet) else None
    return failure if failure and failure.errno not in _NOBODY_READS else None


def _forgiving(stream: TextIO) -> TextIO:
    buffer = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
    # The locale under cron may be ASCII.
    return io.TextIOWrapper(buffer, stream.encoding, errors="backslashreplace", line_buffering=True)
