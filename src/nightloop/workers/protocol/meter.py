"""Reading Linux's account of one cell's cores. This is part of the harness, and runs in its supervisor."""
# ruff: noqa: PTH123

import os
import time


def words_in(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().split()


def newest_thread() -> int:
    return int(words_in("/proc/loadavg")[-1])


class Meter:
    """It follows every thread of the solver and of its children. A thread's figures vanish when it ends."""

    def __init__(self, child: int) -> None:
        self._child = self._newest = child
        self._alive = {child}
        self._times: dict[int, tuple[float, float]] = {}
        self._ended = 0
        self._before: dict[str, float] = {}

    def start(self) -> None:
        self._before = self._totals()

    def read(self) -> dict[str, float]:
        """What has been added to each total since the start. It is empty if the system does not say."""
        return {name: now - self._before[name] for name, now in self._totals().items() if self._before}

    def sample(self) -> None:
        try:
            newest = newest_thread()
        except OSError:
            return
        first = self._newest + 1 if newest >= self._newest else 2  # the numbers have wrapped around
        self._alive.update(filter(self._is_ours, range(first, newest + 1)))
        self._newest = newest
        for thread in list(self._alive):
            try:
                ran, waited, _ = words_in(f"/proc/{thread}/schedstat")
            except (OSError, ValueError):
                self._alive.remove(thread)
                self._ended += thread != self._child
            else:
                self._times[thread] = (int(ran) / 1e9, int(waited) / 1e9)

    def _is_ours(self, thread: int) -> bool:
        try:
            return os.getpid() == 1 or os.getpgid(thread) == self._child
        except OSError:
            return False

    def _totals(self) -> dict[str, float]:
        self.sample()
        try:
            words = words_in("/proc/stat")
            rows = [words.index(b"cpu%d" % core) for core in os.sched_getaffinity(0)]
            ticks = [map(int, words[row + 1 : row + 9]) for row in rows]
            _, _, _, idle, disk, _, _, stolen = map(sum, zip(*ticks))  # noqa: B905 - an image may have Python 3.9
        except (AttributeError, OSError, ValueError):  # this is not Linux
            return {}
        if not self._times:
            return {}
        ticks_a_second = os.sysconf("SC_CLK_TCK")
        return {
            "wall": time.monotonic() * len(rows),  # Like the others, it is a sum over the cores.
            "idle": (idle + disk) / ticks_a_second,
            "stolen": stolen / ticks_a_second,
            "supervisor": time.process_time(),
            "ran": sum(ran for ran, _ in self._times.values()),
            "waited": sum(waited for _, waited in self._times.values()),
            "threads_ended": self._ended,
        }
