"""For the lab's profile: the lines on which a Python program spends its time, in any process that runs it."""

from __future__ import annotations

import os
import sys
import threading
import time
from types import FrameType

SECONDS_BETWEEN_SAMPLES = 0.005


def time_lines() -> None:
    """Evaluators often run the program in a thread, which a signal handler would not see."""
    if "LOOP_LINE_TIMES" in os.environ:
        threading.Thread(target=_sample, args=[os.environ["LOOP_LINE_TIMES"]], daemon=True).start()


def _sample(destination: str) -> None:
    file = os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    while True:
        started = time.process_time()
        time.sleep(SECONDS_BETWEEN_SAMPLES)
        for frame in filter(None, map(_in_the_program, sys._current_frames().values())):
            spent = time.process_time() - started
            os.write(file, f"{frame.f_code.co_filename}\t{frame.f_lineno or 0}\t{spent}\n".encode())


def _in_the_program(frame: FrameType | None) -> FrameType | None:
    while frame and not frame.f_code.co_filename.endswith("/nightloop_solver.py"):
        frame = frame.f_back
    return frame
