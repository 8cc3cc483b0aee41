"""A socket in front of the Docker daemon, which a test can freeze or cut without touching the daemon."""

import contextlib
import os
import socket
import threading


class DockerProxy:
    def __init__(self, path):
        self.url = f"unix://{path}"
        self._daemon = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
        self._flowing = threading.Event()
        self._flowing.set()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen()
        self._sockets = [self._listener]
        threading.Thread(target=self._accept, daemon=True).start()

    def hang(self):
        self._flowing.clear()

    def go_away(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
        self._flowing.set()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, daemon = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
                self._sockets += [client, daemon]
                daemon.connect(self._daemon)
                for ends in ((client, daemon), (daemon, client)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, destination):
        with contextlib.suppress(OSError):
            while data := source.recv(2**16):
                self._flowing.wait()
                destination.sendall(data)
            destination.shutdown(socket.SHUT_WR)
