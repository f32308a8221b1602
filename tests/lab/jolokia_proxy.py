"""A Jolokia URL whose replies a test makes, usually from those of a real agent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .jolokia import PATH
from .ports import LOOPBACK

QUEUE_PATTERN = "destinationType=Queue,destinationName=*"


@contextmanager
def jolokia_proxy(reply_to: Callable[[bytes], bytes | None]) -> Iterator[str]:
    """`reply_to` turns the body of a request into that of its reply, on any thread.

    If it returns None, the connection is closed without a reply.
    """
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            reply = reply_to(self.rfile.read(int(self.headers["Content-Length"])))
            if reply is None:
                self.close_connection = True
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def handle(self) -> None:
            with suppress(ConnectionError):  # amqtop has left
                super().handle()

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}{PATH}"
        finally:
            server.shutdown()
