"""A Java application that stays connected over OpenWire: a stuck consumer, or an XA client."""

import itertools
import json
import select
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .broker import Broker
from .brokerxml import TEMPLATES
from .errors import LabError
from .jms import java_command
from .ports import LOOPBACK

TIMEOUT = 180


@dataclass(frozen=True)
class Xid:
    format: int
    global_id: bytes
    branch: bytes = b"b"

    def __str__(self) -> str:
        """As the manual says that amqtop writes it."""
        return f"XID:[{self.format},globalId={self.global_id.hex()},branchId={self.branch.hex()}]"


class Application:
    """One JVM, with any number of connections."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._process = subprocess.Popen(
            java_command(TEMPLATES / "Application.java"), stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, encoding="utf-8", env={"LANG": "C.UTF-8"})

    def __enter__(self) -> "Application":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def connect(self, broker: Broker, client_id: str | None = None, xa: bool = False,
                failover: bool = False) -> "Connection":
        uri = f"tcp://{LOOPBACK}:{broker.ports.openwire}"
        connection = Connection(self, next(self._numbers))
        self.call("connect", connection, uri=f"failover:({uri})" if failover else uri,
                  client_id=client_id, xa=xa)
        return connection

    def call(self, op: str, connection: "Connection", **arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        request = json.dumps({"op": op, "connection": connection.number, **arguments})
        print(request, file=self._process.stdin, flush=True)
        answered = select.select([self._process.stdout], [], [], TIMEOUT)[0]
        if not (answered and (line := self._process.stdout.readline())):
            raise LabError(f"the Java application did not answer {request}")
        return json.loads(line)


@dataclass(frozen=True)
class Connection:
    """A destination is a queue's name or `topic://NAME`."""
    application: Application
    number: int

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self.application.call("close", self)

    def hold(self, source: str, count: int, transacted: bool = False) -> list[str]:
        """Receive messages, and never acknowledge them. Returns their ids."""
        return list(self.application.call("hold", self, source=source, count=count,
                                          transacted=transacted))

    def temporary_queue(self, count: int) -> str:
        """Make a temporary queue with `count` messages. Returns its name."""
        return str(self.application.call("temporary", self, count=count))

    def send_as(self, message_id: str, to: str, body: str) -> None:
        """Choose the id, as an AMQP client can. The body is the correlation id too."""
        self.application.call("send_as", self, id=message_id, to=to, body=body)

    def work(self, xid: Xid, sends: Sequence[tuple[str, int]] = (),
             takes: Sequence[tuple[str, int] | tuple[str, int, str]] = (),
             prepare: bool = True) -> str:
        """Receive, and send "sent N", in an XA transaction that gets no outcome. Each entry is a
        destination and a count, and for a topic's `takes` also a durable subscription's name.
        Returns the id as ActiveMQ writes it."""
        return str(self.application.call(
            "xa", self, format=xid.format, branch=xid.branch.hex(), sends=sends, takes=takes,
            prepare=prepare, **{"global": xid.global_id.hex()}))

    def recover(self) -> list[str]:
        """The prepared transactions, as ActiveMQ writes their ids."""
        return list(self.application.call("recover", self))
