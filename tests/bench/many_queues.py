"""More queues than a small machine can hold: a real broker's, each given several times."""

import json
from collections.abc import Iterator
from typing import Any

from lab.jolokia_proxy import QUEUE_PATTERN
from lab.jolokia import Jolokia


class ManyQueues:
    """For `jolokia_proxy`. The broker's queues have to come from `Load.queues`."""

    def __init__(self, real: Jolokia, copies: int, backlog_every: int = 1) -> None:
        self.queues_request: dict[str, Any] = {}  # the latest, as amqtop worded it
        self._real = real
        self._copies = copies
        self._backlog_every = backlog_every  # the other queues are empty, and have no finding
        self._lists: dict[bytes, bytes] = {}  # kept, so that Python's time is not measured

    def __call__(self, body: bytes) -> bytes:
        if body in self._lists:
            return self._lists[body]
        requests = json.loads(body)
        answers = self._real.post(requests)
        for request, answer in zip(requests, answers):
            if request.get("mbean", "").endswith(QUEUE_PATTERN):
                self.queues_request = request
                answer["value"] = dict(self._multiplied(answer["value"]))
        reply = json.dumps(answers, separators=(",", ":")).encode()
        if QUEUE_PATTERN.encode() in body:
            self._lists[body] = reply
        return reply

    def _multiplied(self, rows: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """In the broker's order, which is none; and with depths that give a sort work."""
        for mbean, row in rows.items():
            for copy in range(self._copies):
                name = f"{row['Name']}.{copy}"
                number = int(row["Name"][-5:])
                depth = 0 if number % self._backlog_every else hash((number, copy)) % 1000 + 1
                yield mbean.replace(row["Name"], name), {**row, "Name": name, "QueueSize": depth}
