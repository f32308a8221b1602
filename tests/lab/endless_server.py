"""A loopback server whose reply never ends."""

import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .ports import LOOPBACK


@contextmanager
def endless_server(opening: bytes, refrain: bytes, pause: float) -> Iterator[int]:
    """Give the port of a server that says `opening`, then `refrain` every `pause` seconds."""
    ended = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):
                self.request.recv(65536)
                self.request.sendall(opening)
                while not ended.is_set():
                    self.request.sendall(refrain)
                    time.sleep(pause)

    with socketserver.ThreadingTCPServer((LOOPBACK, 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_address[1]
        finally:
            ended.set()
            server.shutdown()
