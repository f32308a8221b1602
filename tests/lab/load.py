"""Puts messages, dead letters and subscriptions on a broker."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Literal

from .client import Client, Message
from .errors import LabError
from .ports import LOOPBACK

ODD_NAMES = ["it's \"quoted\"", "$(touch pwned)`id`", "esc\x1b[31mred\x07bell", "注文.キュー",
             "back\\slash %s%n", "long." + "x" * 995]


class Load:
    """A destination is `topic://NAME` or a queue's name. Calls return once the broker is done."""

    def __init__(self, port: int, cleanup: ExitStack) -> None:
        self._port = port
        self._cleanup = cleanup

    def client(self, client_id: str | None = None, source: str | None = None) -> Client:
        """A connection that stays open until it, or the lab, is closed."""
        return self._cleanup.enter_context(Client(self._port, client_id, source))

    @contextmanager
    def crowd(self, count: int, queue: str) -> Iterator[None]:
        """Many idle consumers, each on a bare socket, since a Client has a thread."""
        with ExitStack() as links:
            for number in range(count):
                link = links.enter_context(socket.create_connection((LOOPBACK, self._port)))
                link.sendall(f"CONNECT\nclient-id:{queue}-{number}\n\n\0SUBSCRIBE\n"
                             f"destination:/queue/{queue}\nreceipt:1\n\n\0".encode())
                reply = b""
                while b"RECEIPT" not in reply:
                    if not (more := link.recv(4096)):
                        raise LabError(f"the broker refused client {number}: {reply!r}")
                    reply += more
            yield

    def send(self, name: str, count: int = 1, *, size: int = 0, body: str | bytes | None = None,
             headers: Mapping[str, str] | None = None) -> None:
        """Send `body`, or else "message N" padded to `size`."""
        with Client(self._port) as client:
            for number in range(1, count + 1):
                content = f"message {number}".ljust(size) if body is None else body
                client.send(name, content, headers, wait=number == count)

    def consume(self, name: str, count: int) -> list[Message]:
        messages = []
        with Client(self._port) as client:
            client.subscribe(name)
            for number in range(1, count + 1):
                messages.append(client.receive())
                client.ack(messages[-1], wait=number == count)
        return messages

    def consumer(self, name: str, prefetch: int = 1) -> Client:
        """A consumer that stays, and holds its prefetch in flight until told to acknowledge."""
        client = self.client()
        client.subscribe(name, prefetch=prefetch)
        return client

    def dead_letters(self, origin: str, count: int = 1, *, body: str | bytes | None = None,
                     cause: Literal["rejected", "expired"] = "rejected") -> None:
        """Dead-letter new messages from the queue `origin`, which must be empty."""
        if cause == "expired":
            self.send(origin, count, body=body, headers={"expires": "1"})
            return
        self.send(origin, count, body=body)
        with Client(self._port) as client:
            client.subscribe(origin)
            for number in range(1, count + 1):
                client.reject(client.receive(), wait=number == count)

    def durable(self, topic: str, client_id: str, name: str) -> Client:
        """An online durable subscription. Closing the client takes it offline."""
        client = self.client(client_id)
        client.subscribe(f"topic://{topic}", durable_name=name)
        return client

    def offline_durable(self, topic: str, client_id: str, name: str, pending: int = 0) -> None:
        self.durable(topic, client_id, name).close()
        self.send(f"topic://{topic}", pending)

    def queues(self, count: int, prefix: str = "bulk.") -> list[str]:
        """Make many queues, with one message in each."""
        names = [f"{prefix}{number:05}" for number in range(count)]
        self._one_each(names)
        return names

    def odd_names(self) -> list[str]:
        """Make queues whose names would harm a shell, a terminal or a fixed buffer."""
        self._one_each(ODD_NAMES)
        return list(ODD_NAMES)

    def name_collision(self) -> tuple[str, str]:
        """Make two queues with one MBean name: the visible one holds 1, the hidden one 2."""
        self.send("clash_name", 1)
        self.send("clash:name", 2)
        return "clash_name", "clash:name"

    def _one_each(self, names: list[str]) -> None:
        with Client(self._port) as client:
            for name in names:
                client.send(name, "message 1", wait=name == names[-1])
