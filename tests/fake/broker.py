"""One broker's MBeans, and Jolokia's bulk protocol over them."""

import json
import time
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

Attributes = dict[str, Any]

# Every other `exec` counts as a change, so that a new operation cannot go unnoticed.
READ_ONLY_OPERATIONS = {"queryQueues", "cursorSize", "doesCursorHaveSpace"}
NO_SUCH_MBEAN = "javax.management.InstanceNotFoundException"


class Change(NamedTuple):
    """A request that would change a real broker, whether or not it was carried out."""

    name: str  # the operation, or the attribute that is written
    queue: str | None


class JmxError(Exception):
    """Answers one request of a bulk with an error status."""

    def __init__(self, status: int, text: str, kind: str = "java.lang.Exception") -> None:
        super().__init__(text)
        self.response = {"status": status, "error": f"{kind} : {text}", "error_type": kind}


class HangUp(Exception):
    """Closes the connection without a reply."""


class FakeBroker:
    """A test may set the attributes and the hooks at any time."""

    def __init__(self, name: str, active: bool) -> None:
        self.name = name
        self.active = active
        self.starts = 1  # a restart adds one, which gives a new BrokerId
        self.reachable = True
        self.queues: dict[str, Attributes] = {}
        self.changes: list[Change] = []
        self.request_count = 0
        # Runs in place of the purge of a queue. It may call `purge`, block, or raise.
        self.on_purge: Callable[[str], object] = self.purge
        self._mbean = f"org.apache.activemq:type=Broker,brokerName={name}"
        self._started_at = time.time() - 3600

    def send(self, queue: str, count: int) -> None:
        attributes = self.queues.setdefault(queue, {
            "Name": queue, "QueueSize": 0, "EnqueueCount": 0, "DequeueCount": 0, "ExpiredCount": 0,
            "InFlightCount": 0, "ConsumerCount": 0, "Paused": False})
        attributes["QueueSize"] += count
        attributes["EnqueueCount"] += count

    def purge(self, queue: str) -> None:
        attributes = self.queues[queue]
        attributes["DequeueCount"] += attributes["QueueSize"]
        attributes["QueueSize"] = 0

    def reply_to(self, body: bytes) -> bytes | None:
        """For `lab.jolokia_proxy`."""
        self.request_count += 1
        try:
            if not self.reachable:
                raise HangUp
            return json.dumps([self._respond(request) for request in json.loads(body)]).encode()
        except HangUp:
            return None

    def _respond(self, request: Attributes) -> Attributes:
        handlers: dict[str, Callable[[Attributes], Any]] = {
            "read": self._read, "search": self._search, "exec": self._exec, "write": self._write,
            "version": lambda _: {"agent": "1.7.1", "config": {}}}
        try:
            return {"status": 200, "value": handlers[request["type"]](request)}
        except JmxError as error:
            return error.response

    def _mbeans(self) -> dict[str, Attributes]:
        mbeans = {self._mbean: {
            "Slave": not self.active, "BrokerId": f"ID:{self.name}-0:{self.starts}",
            "BrokerVersion": "5.17.2", "StatisticsEnabled": True, "TransportConnectors": {},
            "UptimeMillis": int((time.time() - self._started_at) * 1000)}}
        for name, queue in list(self.queues.items()) if self.active else ():
            mbeans[f"{self._mbean},destinationType=Queue,destinationName={name}"] = queue
        return mbeans

    def _search(self, request: Attributes) -> list[str]:
        """amqtop names an MBean's keys in the broker's order, so a glob can stand in for JMX's
        patterns. Only a pattern that ends in ",*" matches names with more keys."""
        pattern = request["mbean"]
        return [name for name in self._mbeans() if fnmatchcase(name, pattern)
                and (pattern.endswith(",*") or name.count(",") == pattern.count(","))]

    def _read(self, request: Attributes) -> Any:
        mbeans, mbean, wanted = self._mbeans(), request["mbean"], request["attribute"]
        names = [wanted] if isinstance(wanted, str) else wanted
        found = {match: {name: mbeans[match].get(name) for name in names}
                 for match in self._search(request)}
        if not found:
            text = f"No MBean with pattern {mbean} found" if "*" in mbean else mbean
            raise JmxError(404, text, NO_SUCH_MBEAN)
        if "*" in mbean:
            return found
        return found[mbean][wanted] if isinstance(wanted, str) else found[mbean]

    def _record(self, name: str, request: Attributes) -> Change:
        change = Change(name, request["mbean"].partition("destinationName=")[2] or None)
        self.changes.append(change)
        return change

    def _write(self, request: Attributes) -> None:
        self._record(request["attribute"], request)
        raise JmxError(500, "the fake broker sets no attribute")

    def _exec(self, request: Attributes) -> Any:
        operation = request["operation"].partition("(")[0]
        if operation == "queryQueues":
            return json.dumps({"count": len(self.queues), "data": {}})
        if operation not in READ_ONLY_OPERATIONS:
            change = self._record(operation, request)
            if operation == "purge" and change.queue:
                self.on_purge(change.queue)
                return None
        raise JmxError(500, f"the fake broker has no operation {operation}")
