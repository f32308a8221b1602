"""A direct Jolokia client: the tests' own view of a broker, to compare amqtop's with."""

import base64
import json
import re
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from .errors import LabError
from .ports import LOOPBACK

USER = "admin"
PASSWORD = "lab-Pw-7f3k9"  # unlike any other text, so that a test can search for a leak
PATH = "/api/jolokia"

MBEAN_ESCAPES = str.maketrans({**dict.fromkeys(":,'\"", "_"), "?": "&qe;", "=": "&amp;",
                               "*": "&ast;"})

# Jolokia 2.6 writes the hex digits a to f as : to ?, which is not JSON.
ESCAPE = re.compile(r"\\(?:u00([01])([:-?])|.)")


def _fix_escape(match: re.Match[str]) -> str:
    return f"\\u00{match[1]}{ord(match[2]) - ord('0'):x}" if match[1] else match[0]


class Jolokia:
    def __init__(self, port: int, broker_name: str) -> None:
        self.port = port
        self.url = f"http://{LOOPBACK}:{port}{PATH}"
        self.broker = f"org.apache.activemq:type=Broker,brokerName={broker_name}"

    def queue(self, name: str) -> str:
        """The name of a queue's MBean."""
        return self._destination("Queue", name)

    def topic(self, name: str) -> str:
        return self._destination("Topic", name)

    def read(self, mbean: str, attribute: str | list[str]) -> Any:
        return self._value({"type": "read", "mbean": mbean, "attribute": attribute})

    def write(self, mbean: str, attribute: str, value: object) -> None:
        self._value({"type": "write", "mbean": mbean, "attribute": attribute, "value": value})

    def execute(self, mbean: str, operation: str, *arguments: object) -> Any:
        return self._value({"type": "exec", "mbean": mbean, "operation": operation,
                            "arguments": arguments})

    def browse(self, queue: str) -> Any:
        return self.execute(self.queue(queue), "browse()")

    def purge(self, queue: str) -> None:
        self.execute(self.queue(queue), "purge()")

    def clean_up(self) -> None:
        """One round of the store's clean-up, which also writes the index."""
        self.execute(self.broker, "gc")

    def search(self, pattern: str) -> list[str]:
        return list(self._value({"type": "search", "mbean": pattern}))

    def depths(self) -> dict[str, int]:
        """Each queue's depth, by its real name."""
        rows = self._rows("destinationType=Queue,destinationName=*", ["Name", "QueueSize"])
        return {row["Name"]: row["QueueSize"] for row in rows}

    def durables(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Each durable subscription's figures, by client and name."""
        rows = self._rows("endpoint=Consumer,consumerId=Durable*,*",
                          ["ClientId", "SubscriptionName", "Active", "PendingQueueSize"])
        return {(row["ClientId"], row["SubscriptionName"]): row for row in rows}

    def post(self, request: object, timeout: float = 60) -> Any:
        """Send one request or a list of them, and return the reply as it is."""
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json",
                   "Origin": f"http://{LOOPBACK}"}
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=timeout)) as connection:
            connection.request("POST", PATH + "/", json.dumps(request), headers)
            response = connection.getresponse()
            if response.status != 200:
                raise LabError(f"Jolokia answered HTTP {response.status}")
            return json.loads(ESCAPE.sub(_fix_escape, response.read().decode()))

    def _destination(self, kind: str, name: str) -> str:
        escaped = name.translate(MBEAN_ESCAPES)
        return f"{self.broker},destinationType={kind},destinationName={escaped}"

    def _value(self, request: dict[str, object]) -> Any:
        reply = self.post(request)
        if reply["status"] != 200:
            raise LabError(f"Jolokia: {reply['error']}")
        return reply["value"]

    def _rows(self, properties: str, attributes: list[str]) -> list[dict[str, Any]]:
        pattern = f"{self.broker},{properties}"
        # Reading a pattern that matches nothing is an error.
        return list(self.read(pattern, attributes).values()) if self.search(pattern) else []
