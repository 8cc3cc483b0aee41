"""One server's life: the queue, the wait until it is ready, and its end."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait

from nightloop.config.secrets import redact
from nightloop.config.serving import ServeSettings
from nightloop.errors import describe_os_error
from nightloop.models.serving import probes
from nightloop.models.serving.cores import cores_for
from nightloop.models.serving.folder import Order, ServerFolder
from nightloop.models.serving.here import Here
from nightloop.models.serving.job import LEASE_SECONDS, Job
from nightloop.models.serving.leftovers import end_server
from nightloop.models.serving.place import Place, ServerError
from nightloop.problem.code import in_background
from nightloop.store.workspace import Workspace

_LOOK_UP_SECONDS = 0.2


class Server:
    """It starts on a thread of its own, where Ctrl-C cannot cut a submission in half."""

    def __init__(
        self, workspace: Workspace, name: str, settings: ServeSettings, on_note: Callable[[str], None]
    ) -> None:
        self.key = secrets.token_hex(24) if settings.key_env else ""
        self._workspace = workspace
        self._name = name
        self._settings = settings
        self._on_note = on_note
        self._stopping = threading.Event()
        self._has_ended = False
        self._folder = ServerFolder.new(workspace)
        self._place = self._choose_place()
        self.base_url = in_background(self._start)
        """It is set when the server is ready, or holds the ServerError that says why it never will be."""

    @property
    def has_failed(self) -> bool:
        return self.base_url.done() and self.base_url.exception() is not None

    @property
    def has_died(self) -> bool:
        return self.base_url.done() and not self.has_failed and self._place.stage() == "ended"

    def report(self, what_it_did: str) -> str:
        """A sentence about the server, followed by the end of its log."""
        log = self._workspace.relative(self._folder.kept_log(self._name))
        if tail := redact(self._folder.end_of_log(), [self.key]):
            return f"The server of {self._name} {what_it_did} Its log is {log}, and ends:\n{tail}"
        return f"The server of {self._name} {what_it_did}"

    def stop(self) -> None:
        self._stopping.set()
        wait([self.base_url])
        self._end()

    def _choose_place(self) -> Place:
        settings, job = self._settings, self._settings.slurm
        order = Order(
            provider=self._name,
            folder=self._folder.path,
            owner_host=socket.gethostname(),
            command=list(map(os.path.expanduser, settings.command)),
            key_env=settings.key_env,
            cores=cores_for(settings.cores),
            interface=job.interface if job else None,
            lease_seconds=LEASE_SECONDS if job else None,
        )
        self._folder.write(order)
        if job:
            return Job(self._folder, order, job)
        keys = [provider.key_variable for provider in self._workspace.config.providers.values()]
        return Here(self._folder, order, withheld=keys)

    def _start(self) -> str:
        began = time.monotonic()
        try:
            where = self._place.start(self.key)
            self._on_note(f"Waiting for the server of {self._name} ({where}).")
            if job := self._settings.slurm:
                in_background(self._renew_lease)
                self._wait_in_queue(job.queue_minutes)
            host, port = self._wait_until_ready()
            self._check_protection(host, port)
        except (ServerError, OSError) as error:
            cause = f"could not start. {describe_os_error(error)}" if isinstance(error, OSError) else error
            report = self.report(str(cause))
            self._end()
            raise ServerError(report) from error
        self._on_note(f"The server of {self._name} is ready, after {time.monotonic() - began:.0f} s.")
        return f"http://{host}:{port}/v1"

    def _wait_in_queue(self, minutes: float) -> None:
        deadline = time.monotonic() + 60 * minutes
        while self._place.stage() == "queued":
            if time.monotonic() > deadline:
                raise ServerError(f"was still in Slurm's queue after queue_minutes = {minutes:g}.")
            self._pause()

    def _wait_until_ready(self) -> tuple[str, int]:
        minutes = self._settings.ready_minutes
        deadline = time.monotonic() + 60 * minutes
        while self._place.stage() != "ended":
            address = self._folder.address()
            if address and probes.is_ready("http://{}:{}".format(*address), self.key):
                return address
            if time.monotonic() > deadline:
                at = " at {}:{}".format(*address) if address else ""
                raise ServerError(f"was not ready{at} after ready_minutes = {minutes:g}.")
            self._pause()
        if self._settings.slurm and not self._folder.end_of_log():
            raise ServerError("ended with no log. Its job was cancelled, or cannot reach the workspace.")
        raise ServerError("ended before it was ready.")

    def _check_protection(self, host: str, port: int) -> None:
        key_env = self._settings.key_env
        if key_env and probes.demands_key(f"http://{host}:{port}"):
            return
        ignores_key = f"answers without its key, so it does not seem to read {key_env}. Check 'key_env'."
        if self._settings.slurm:
            raise ServerError(ignores_key)
        if addresses := probes.open_addresses(port):
            remedy = (
                'Add "--host", "{host}" to its command, or set \'key_env\' to the variable that it reads.'
            )
            raise ServerError(f"listens beyond loopback, on {addresses[0]}, and asks for no key. {remedy}")
        if key_env:
            self._on_note(f"The server of {self._name} {ignores_key} Only this machine can reach it.")

    def _pause(self) -> None:
        if self._stopping.wait(_LOOK_UP_SECONDS):
            raise ServerError("was stopped before it was ready.")

    def _renew_lease(self) -> None:
        while not self._stopping.wait(LEASE_SECONDS / 20):
            self._folder.renew_lease()

    def _end(self) -> None:
        self._stopping.set()
        if not self._has_ended:
            self._has_ended = True
            end_server(self._place, self._folder, self._name, self._on_note)
