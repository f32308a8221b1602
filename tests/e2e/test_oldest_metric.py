"""`amqtop watch` does not look up the oldest message of a queue that seems unchanged."""

import re
import time

import pytest

from lab import Lab, wait_until
from lab.watcher import Watcher
from test_single import config_of

HOUR = 3600
COUNTERS = ["QueueSize", "EnqueueCount", "DequeueCount", "ExpiredCount"]
# Two readings are needed at most, which is far less than the 10 minutes that a lookup is kept.
PATIENCE = 150


@pytest.mark.long
def test_the_age_follows_a_new_head_at_the_same_depth(amqtop):
    def send(queue, *hours_old):
        for hours in hours_old:
            sent_at = int((time.time() - hours * HOUR) * 1000)
            broker.load.send(queue, headers={"timestamp": str(sent_at)})

    def ages():
        series = r'oldest_message_age_seconds\{.*queue="(\w+)".*\} ([\d.]+)'
        return {queue: float(age) for queue, age in re.findall(series, watcher.get("/metrics"))}

    def wait_for_hours(**wanted):
        wait_until(lambda: {queue: age // HOUR for queue, age in ages().items()} == wanted,
                   f"the ages {wanted}", PATIENCE, interval=1)

    def movements(queue):
        depth, *counters = map(broker.jolokia.read(broker.jolokia.queue(queue), COUNTERS).get,
                               COUNTERS)
        return depth, sum(counters)

    with Lab(start=False) as lab:
        broker = lab.a.broker
        broker.start("active")
        for queue in "consumed", "purged", "restarted":
            send(queue, 4, 3)
        with Watcher(amqtop, config_of(lab), "--listen", "0") as watcher:
            wait_for_hours(consumed=4, purged=4, restarted=4)
            # A lookup is kept only if the queue had stood still for 20 s before it.
            first = ages()["restarted"]
            wait_until(lambda: ages()["restarted"] > first + 20, "a later reading", PATIENCE, 1)

            broker.load.consume("consumed", 1)
            send("consumed", 1)
            broker.jolokia.execute(broker.jolokia.queue("purged"), "purge")
            send("purged", 2, 1)
            kept = ages()["restarted"]
            wait_for_hours(consumed=3, purged=2, restarted=4)
            assert ages()["restarted"] > kept

            before = movements("restarted")
            broker.stop()
            broker.start("active")
            broker.load.consume("restarted", 1)
            send("restarted", 1)
            assert movements("restarted") == before
            wait_for_hours(consumed=3, purged=2, restarted=3)
