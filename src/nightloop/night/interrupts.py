"""Noticing Ctrl-C and similar signals.

A run catches them as it catches its own errors, but a signal must also end the night.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def noticing_interrupts() -> Iterator[threading.Event]:
    """The event is set by any signal that raises KeyboardInterrupt, whoever then catches that."""
    noticed = threading.Event()

    def notice(number: int, frame: FrameType | None) -> None:
        noticed.set()
        raise KeyboardInterrupt

    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    watched = [number for number in endings if signal.getsignal(number) is signal.default_int_handler]
    for number in watched:
        signal.signal(number, notice)
    try:
        yield noticed
    finally:
        for number in watched:
            signal.signal(number, signal.default_int_handler)
