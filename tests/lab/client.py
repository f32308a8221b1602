"""One STOMP connection, through python3-stomp, with calls that return when the broker is done."""

import itertools
import logging
import queue
import socket
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import stomp

from .errors import LabError
from .ports import LOOPBACK

TIMEOUT = 120
SEND_TIMEOUT = 30

# Faults drop connections on purpose, and the library would log each one.
logging.getLogger("stomp.py").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Message:
    headers: Mapping[str, str]
    body: bytes


def destination(name: str) -> str:
    """STOMP's spelling of `topic://NAME`, `queue://NAME` or a bare queue name."""
    if name.startswith("topic://"):
        return "/topic/" + name.removeprefix("topic://")
    return "/queue/" + name.removeprefix("queue://")


class Client:
    def __init__(self, port: int, client_id: str | None = None, source: str | None = None) -> None:
        """`source` is another loopback address to connect from, such as 127.0.0.7."""
        self._messages: queue.Queue[Message] = queue.Queue()
        self._outcomes: queue.Queue[str | None] = queue.Queue()  # None, or what went wrong
        self._ids = map(str, itertools.count())
        self._stomp = stomp.Connection12([(LOOPBACK, port)], auto_decode=False,
                                         reconnect_attempts_max=1,
                                         bind_host_port=(source, 0) if source else None)
        self._stomp.set_listener("lab", self)
        try:
            self._stomp.connect(headers={"client-id": client_id} if client_id else {})
        except stomp.exception.StompException as error:
            raise LabError(f"no broker serves STOMP on port {port}") from error
        link = self._stomp.transport.socket
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # A broker that is out of memory or store stops reading, which must not hang a test.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", SEND_TIMEOUT, 0))
        self._await_outcome()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, name: str, body: str | bytes, headers: Mapping[str, str] | None = None,
             wait: bool = True) -> None:
        """Send a persistent message: text for a str, bytes for bytes."""
        all_headers = {"persistent": "true", "destination": destination(name), **(headers or {})}
        # ActiveMQ takes a frame with a length for a bytes message.
        if isinstance(body, bytes):
            all_headers["content-length"] = str(len(body))
        self.frame("SEND", all_headers, body, wait)

    def subscribe(self, name: str, durable_name: str | None = None, prefetch: int = 100) -> None:
        headers = {"id": next(self._ids), "destination": destination(name),
                   "ack": "client-individual", "activemq.prefetchSize": str(prefetch)}
        if durable_name:
            headers["activemq.subscriptionName"] = durable_name
        self.frame("SUBSCRIBE", headers)

    def receive(self, timeout: float = TIMEOUT) -> Message:
        try:
            return self._messages.get(timeout=timeout)
        except queue.Empty:
            raise TimeoutError(f"waited {timeout:g} s for a message") from None

    def has_message(self) -> bool:
        return not self._messages.empty()

    def ack(self, message: Message, wait: bool = True) -> None:
        self.frame("ACK", {"id": message.headers["ack"]}, wait=wait)

    def reject(self, message: Message, wait: bool = True) -> None:
        """The broker dead-letters a rejected message at once."""
        self.frame("NACK", {"id": message.headers["ack"]}, wait=wait)

    def close(self) -> None:
        # The short wait is for a frozen broker.
        with suppress(LabError):
            self.frame("DISCONNECT", {"receipt": "bye"}, wait=False)
            self._await_outcome(timeout=2)
        with suppress(AttributeError, OSError):
            self._stomp.transport.disconnect_socket()

    def on_connected(self, _: Any) -> None:
        self._outcomes.put(None)

    def on_receipt(self, _: Any) -> None:
        self._outcomes.put(None)

    def on_error(self, frame: Any) -> None:
        self._outcomes.put(frame.headers.get("message", "an error"))

    def on_disconnected(self) -> None:
        self._outcomes.put("the connection closed")

    def on_message(self, frame: Any) -> None:
        self._messages.put(Message(frame.headers, frame.body))

    def frame(self, command: str, headers: dict[str, str], body: str | bytes = "",
              wait: bool = True) -> None:
        if wait:
            headers["receipt"] = next(self._ids)
        try:
            self._stomp.send_frame(command, headers, body)
        except (stomp.exception.StompException, OSError) as error:
            raise LabError("STOMP: the broker closed the connection or stopped reading") from error
        if wait:
            self._await_outcome()

    def _await_outcome(self, timeout: float = TIMEOUT) -> None:
        try:
            failure = self._outcomes.get(timeout=timeout)
        except queue.Empty:
            failure = f"no answer in {timeout:g} s"
        if failure:
            raise LabError(f"STOMP: {failure}")
