"""A real Dask scheduler and real workers, each a process of its own, on loopback."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from nightloop.workers.cluster import open_cluster
from nightloop.workers.pool import ImageSpec
from tests.toy import wait_until

_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

# One machine has to stand in for several, so a worker is told its host's name and processor.
_AS_HOST = """
import platform
from nightloop.workers import runner
platform.node = lambda: {host!r}
runner.host_class = lambda: {host_class!r}
"""


class Dask:
    def __init__(self, folder, *scheduler_options):
        self.folder = folder
        self.notes = []
        self._processes = []
        self._pools = []
        contact = folder / "scheduler.json"
        options = ["--port", "0", "--scheduler-file", contact, *scheduler_options]
        self.scheduler = self._start("dask_scheduler", options, folder)
        self.address = json.loads(wait_until(lambda: _finished_json(contact)))["address"]

    def add_worker(self, host, *options, host_class="plain", threads=1, **variables):
        """Each host has its own temporary folder, and so shares no files with another."""
        preload = _AS_HOST.format(host=host, host_class=host_class)
        options = [self.address, "--no-nanny", "--nthreads", threads, "--preload", preload, *options]
        return self._start("dask_worker", options, self.folder / host, **variables)

    def open(self, settings=None, **options):
        options = {"address": self.address, "sandbox": "process", "workers": None} | options
        pool = open_cluster(ImageSpec(), settings, notes=self.folder, on_note=self.notes.append, **options)
        self._pools.append(pool)
        return pool

    def parcels(self, host):
        return list((self.folder / host).glob("nightloop-parcels-*/*"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pool in self._pools:
            pool.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, program, options, home, **variables):
        home.mkdir(exist_ok=True)
        cache = os.environ.get(
            "NIGHTLOOP_CACHE", f"{tempfile.gettempdir()}/nightloop-test-cache-{os.getuid()}"
        )
        scrubbed = {"PATH": os.defpath, "HOME": home, "TMPDIR": home, "NIGHTLOOP_CACHE": cache}
        command = [sys.executable, "-m", f"distributed.cli.{program}", *_QUIET, *map(str, options)]
        with (home / f"{program}.log").open("ab") as log:
            process = subprocess.Popen(command, cwd=home, env=scrubbed | variables, stdout=log, stderr=log)
        self._processes.append(process)
        return process


def _finished_json(path: Path):
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    return text if text.rstrip().endswith("}") else None
