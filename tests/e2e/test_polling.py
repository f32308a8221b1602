"""What the console and the watcher ask of a broker, and how often."""

import json
import time
from urllib.parse import urlsplit

import pytest
from screen import Screen

from lab import Lab, wait_until
from lab.jolokia_proxy import QUEUE_PATTERN, jolokia_proxy
from lab.relay import Relay
from lab.watcher import Watcher

pytestmark = pytest.mark.long

COLUMNS = {"InFlightCount", "ExpiredCount", "ProducerCount"}
RARE = "StoreMessageSize"


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.a.broker.load.send("orders", 20)
        yield lab


class Spy:
    """Passes requests on, and notes when the queues are asked for, and which attributes."""

    def __init__(self, lab, delay=0):
        self.jolokia, self.delay = lab.a.broker.jolokia, delay
        self.times, self.attributes = [], []

    def __call__(self, body):
        requests = json.loads(body)
        for request in requests:
            if request.get("mbean", "").endswith(QUEUE_PATTERN):
                self.times.append(time.monotonic())
                self.attributes.append(set(request["attribute"]))
                time.sleep(self.delay)
        return json.dumps(self.jolokia.post(requests)).encode()

    def await_reading(self, fits):
        before = len(self.attributes)
        wait_until(lambda: any(map(fits, self.attributes[before:])), "such a reading", timeout=120)


def test_costly_columns_are_read_only_while_they_show(amqtop, lab):
    spy = Spy(lab)
    with jolokia_proxy(spy) as url, Screen(amqtop, 160, 40) as screen:
        screen.start("--config", lab.config(a={"jolokia": url}))
        spy.await_reading(lambda asked: "QueueSize" in asked and not asked & {*COLUMNS, RARE})
        assert spy.attributes[0] > {*COLUMNS, RARE}

        with lab.a.broker.load.consumer("orders", prefetch=7):
            screen.press("2")
            screen.wait_for("INFLIGHT", r"orders .* 1 +0 +7 +0 ")
            spy.await_reading(lambda asked: asked > COLUMNS and RARE not in asked)
        screen.press("1")
        spy.await_reading(lambda asked: not asked & COLUMNS)
        spy.await_reading(lambda asked: RARE in asked)  # for the findings and the history


def test_a_slow_broker_is_asked_less_often(amqtop, lab):
    spy = Spy(lab, delay=1.5)
    with jolokia_proxy(spy) as url, Screen(amqtop) as screen:
        screen.start("--config", lab.config(a={"jolokia": url}))
        screen.wait_for("HEALTHY", "orders")
        spy.await_reading(bool)
        assert spy.times[1] - spy.times[0] > 8 * spy.delay
        screen.wait_for("HEALTHY", "orders")


def test_polls_through_the_tunnel_reuse_their_connections(amqtop, lab):
    spy = Spy(lab)
    with jolokia_proxy(spy) as url, Relay(urlsplit(url).port) as relay:
        relayed = url.replace(f":{urlsplit(url).port}/", f":{relay.port}/")
        with Watcher(amqtop, lab.config(a={"jolokia": relayed, "jolokia_via": "ssh"})):
            spy.await_reading(bool)
            before = relay.accepted
            spy.await_reading(bool)
            assert relay.accepted == before
