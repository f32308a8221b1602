"""Split-brains with messages at stake, and the test's own record of them."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from .broker import Broker
from .client import Client
from .errors import LabError, TornIndex
from .host import Host
from .pair import Lab

QUEUE = "orders"
SIZE = 2048


class Ledger:
    """Each message has a body of its own, which starts with its label: `orders/mq-a/17`.

    A destination is a queue's name or `topic://NAME`. `sent` has the labels that a broker accepted
    and `acknowledged` those that a consumer settled, by destination.
    """

    def __init__(self) -> None:
        self.sent: defaultdict[str, list[str]] = defaultdict(list)
        self.acknowledged: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._serials = itertools.count(1)

    def body(self, broker: Broker, name: str, size: int = SIZE) -> str:
        """For a test that sends by itself, and then adds the `label` to `sent`."""
        return f"{name}/{broker.name}/{next(self._serials)} ".ljust(size, "x")

    def send(self, broker: Broker, name: str = QUEUE, count: int = 1, *, size: int = SIZE,
             headers: Mapping[str, str] | None = None) -> list[str]:
        """Each send waits for its receipt. Unless the journal is synced, that precedes the write,
        so neighbours may share a batch."""
        with Client(broker.ports.stomp) as client:
            for _ in range(count):
                body = self.body(broker, name, size)
                client.send(name, body, headers)
                self.sent[name].append(label(body))
        return self.sent[name][len(self.sent[name]) - count:]

    def consume(self, broker: Broker, name: str = QUEUE, count: int | None = None, *,
                durable: tuple[str, str] | None = None, patience: float = 2) -> list[str]:
        """Take `count` messages, or all until none has come for `patience` seconds.

        `durable` is a subscription's client id and name.
        """
        client_id, subscription = durable or (None, None)
        labels: list[str] = []
        with Client(broker.ports.stomp, client_id) as client:
            client.subscribe(name, subscription)
            while len(labels) != count:
                try:
                    message = client.receive(patience)
                except TimeoutError:
                    break
                client.ack(message)
                labels.append(label(message.body.decode()))
                self.acknowledged[name][labels[-1]] += 1
        return labels

    def owed(self, name: str = QUEUE) -> set[str]:
        """Accepted, and never acknowledged."""
        return set(self.sent[name]) - set(self.acknowledged[name])

    def duplicates(self, name: str = QUEUE) -> set[str]:
        return {label for label, times in self.acknowledged[name].items() if times > 1}


def label(body: str) -> str:
    return body.partition(" ")[0]


def exported_labels(path: Path) -> list[str]:
    """Of the text messages in a message file, in its order."""
    lines = map(json.loads, path.read_text().splitlines())
    return [label(line["text"]) for line in lines if "text" in line]


def split(lab: Lab) -> None:
    """With mq-a serving, make mq-b serve too: through a lying lock, or else by deleting it."""
    if not lab.b.broker.pid:
        lab.b.broker.start()
    if lab.b.broker.state != "active":
        lab.delete_lock()


def take_turns(lab: Lab, ledger: Ledger, name: str = QUEUE, *, turns: int = 3, each: int = 100,
               size: int = SIZE, first: Host | None = None) -> None:
    """Both brokers accept messages, and so overwrite each other's records."""
    first = first or lab.a
    try:
        for host in turns * [first, lab.other(first)]:
            ledger.send(host.broker, name, each, size=size)
    except LabError as error:
        raise TornIndex(f"a broker of the split pair refused a message: {error}") from error


def the_case(lab: Lab, *, backlog: int = 1000, turns: int = 3, each: int = 100) -> Ledger:
    """mq-a holds a backlog; mq-b opens the same store; each accepts 300 more, in turns.

    It takes `Lab(storage="lying", start=False)`, or any lab with keep-alive off in which mq-b does
    not serve yet.
    """
    ledger = Ledger()
    if not lab.a.broker.pid:
        lab.a.broker.start("active")
    ledger.send(lab.a.broker, QUEUE, backlog)
    split(lab)
    take_turns(lab, ledger, turns=turns, each=each)
    return ledger
