"""A shop's worth of live messaging, for the demo."""

import json
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException

from .broker import Broker
from .client import Client
from .errors import LabError
from .pair import Lab

TICK = 0.5
PAUSED_QUEUE = "shipping.labels"


@dataclass(frozen=True)
class Flow:
    name: str
    rate: float  # messages a second, on average
    period: float  # seconds from one peak to the next
    capacity: float = 1000  # what its consumers can take in a second
    consumers: int = 1
    rejected: float = 0  # the share that they dead-letter
    expired: float = 0  # the share that is too old on arrival
    backlog: int = 0


FLOWS = [
    Flow("orders.new", 24, 50, consumers=3, rejected=0.01),
    Flow("orders.confirmed", 16, 70, consumers=2),
    Flow("orders.returns", 2, 110, rejected=0.1),
    Flow("invoices.issue", 10, 90, capacity=6, backlog=6000),
    Flow("invoices.reminders", 0.5, 60, consumers=0, backlog=340),
    Flow("payments.capture", 9, 35, capacity=11, consumers=2, rejected=0.03),
    Flow("email.outbound", 5, 25, expired=0.05),
    Flow(PAUSED_QUEUE, 1.5, 80, backlog=420),
    Flow("topic://prices", 6, 45, consumers=0),
    Flow("topic://stock.levels", 3, 30, consumers=2),
]
STRAY_FLOW = Flow("orders.mobile", 6, 40)


def payload() -> str:
    items = [{"sku": f"SKU-{random.randrange(10000):04}", "quantity": random.randint(1, 5)}
             for _ in range(random.randint(1, 12))]
    return json.dumps({"order": random.randrange(10**6, 10**7), "currency": "EUR",
                       "total": round(random.uniform(5, 900), 2), "items": items})


def seed(broker: Broker) -> None:
    """Leave what a few days of running would have."""
    load = broker.load
    load.dead_letters("payments.capture", 31, body=payload())
    load.dead_letters("orders.new", 12, body=payload())
    load.dead_letters("email.outbound", 18, body=payload(), cause="expired")
    load.offline_durable("prices", "billing", "prices")
    load.send("topic://prices", 2400, body='{"sku": "SKU-0042", "price": 19.9}')
    with load.client() as client:
        for flow in FLOWS:
            for left in reversed(range(flow.backlog)):
                client.send(flow.name, payload(), wait=not left)


@contextmanager
def live_traffic(lab: Lab) -> Iterator[None]:
    """Keep messages moving, through whichever broker serves, as failover clients would.

    In a split-brain, one stray producer finds the second broker.
    """
    done, flowing = threading.Event(), threading.Event()

    def follow(place: int, drive: Callable[[Broker], None]) -> None:
        while not done.is_set():
            serving = [host.broker for host in lab.hosts if host.broker.state == "active"]
            with suppress(LabError, OSError, HTTPException):
                if len(serving) > place:
                    drive(serving[place])
            done.wait(1)

    drivers = [partial(_drive, flowing=flowing, done=done), partial(_stray, done=done)]
    threads = [threading.Thread(target=follow, args=each, daemon=True)
               for each in enumerate(drivers)]
    for thread in threads:
        thread.start()
    try:
        if not flowing.wait(60):
            raise LabError("the demo's traffic did not start")
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join(3)


def _stray(broker: Broker, done: threading.Event) -> None:
    with Client(broker.ports.stomp, "mobile") as producer:
        while not done.wait(TICK):
            _produce(producer, STRAY_FLOW)


def _drive(broker: Broker, flowing: threading.Event, done: threading.Event) -> None:
    with ExitStack() as clients:
        def connect(client_id: str) -> Client:
            return clients.enter_context(Client(broker.ports.stomp, client_id))

        broker.jolokia.execute(broker.jolokia.queue(PAUSED_QUEUE), "pause")
        producer, storefront = connect("shop"), connect("storefront")
        storefront.subscribe("topic://prices", durable_name="prices")
        consumers: dict[Flow, list[Client]] = {flow: [] for flow in FLOWS}
        for flow in FLOWS:
            for number in range(1, flow.consumers + 1):
                consumers[flow].append(connect(f"{flow.name.removeprefix('topic://')}-{number}"))
                consumers[flow][-1].subscribe(flow.name, prefetch=50)
        flowing.set()
        while not done.wait(TICK):
            for flow in FLOWS:
                for consumer in consumers[flow]:
                    _consume(consumer, flow.capacity / flow.consumers, flow.rejected)
                _produce(producer, flow)
            _consume(storefront, 1000, 0)


def _per_tick(rate: float) -> int:
    """Rounded at random, so that a low rate still averages out right."""
    return int(rate * TICK + random.random())


def _produce(producer: Client, flow: Flow) -> None:
    wave = 1 + 0.7 * math.sin(2 * math.pi * time.monotonic() / flow.period)
    for _ in range(_per_tick(flow.rate * wave * random.uniform(0.7, 1.3))):
        headers = {"region": random.choice(["eu-west", "eu-north", "us-east"])}
        if random.random() < flow.expired:
            headers["expires"] = str(int(time.time() - 1) * 1000)
        producer.send(flow.name, payload(), headers, wait=False)


def _consume(consumer: Client, capacity: float, rejected: float) -> None:
    for _ in range(_per_tick(capacity)):
        if not consumer.has_message():
            return
        settle = consumer.reject if random.random() < rejected else consumer.ack
        settle(consumer.receive(), wait=False)
