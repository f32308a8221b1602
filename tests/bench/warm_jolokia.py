"""A JVM that has answered amqtop for hours, in a few seconds."""

import json
import tempfile
from pathlib import Path

from lab import Lab
from lab.amqtop import Amqtop
from lab.jolokia_proxy import QUEUE_PATTERN, jolokia_proxy

from .figures import cost_of

SMALL_REQUESTS = 1500  # the JIT compiler waits for a number of calls
ROWS = 100_000


def warm_jolokia(binary: Path, lab: Lab, queues: int) -> None:
    """Repeats what `status` asks of mq-a."""
    jolokia = lab.a.broker.jolokia
    bodies: set[bytes] = set()

    def record(body: bytes) -> bytes:
        bodies.add(body)
        return json.dumps(jolokia.post(json.loads(body))).encode()

    with jolokia_proxy(record) as url, tempfile.TemporaryDirectory() as home:
        cost_of([binary, "--config", lab.config(a={"jolokia": url}), "status"],
                Amqtop(Path(home)).env, Path(home, "output"))
    for body in bodies:
        is_small = b"HeapMemoryUsage" in body and QUEUE_PATTERN.encode() not in body
        for _ in range(SMALL_REQUESTS if is_small else ROWS // queues):
            jolokia.post(json.loads(body))
