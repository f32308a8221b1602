"""Split-brains with messages at stake, and the test's own record of them."""

import itertools
import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from .broker import Broker
from .client import Client
from .errors import LabError, CorruptIndex
from .host import Host
from .options import Options
from .pair import Lab
from .waiting import wait_until

QUEUE = "orders"
SIZE = 2048

# The further destinations of a busy split-brain.
TRANSACTED = ("debits", "credits")
TOPIC = "topic://prices"
DURABLE = ("auditor", "all-prices")

# Otherwise a broker stops after 30 s, when its check for expired messages reads an overwritten
# record. A test that needs both brokers alive would then depend on the machine's speed.
NO_EXPIRY = Options(policy_entries='<policyEntry topic="prices" expireMessagesPeriod="0"/>'
                                   '<policyEntry queue=">" expireMessagesPeriod="0"/>')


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
                durable: tuple[str, str] | None = None, timeout: float = 2) -> list[str]:
        """Take `count` messages, or all until none has come for `timeout` seconds.

        `durable` is a subscription's client id and name.
        """
        client_id, subscription = durable or (None, None)
        labels: list[str] = []
        with Client(broker.ports.stomp, client_id) as client:
            client.subscribe(name, subscription)
            while len(labels) != count:
                try:
                    message = client.receive(timeout)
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
        raise CorruptIndex(f"a broker of the split pair refused a message: {error}") from error


def quiet_split_brain(lab: Lab, *, backlog: int = 1000, turns: int = 3, each: int = 100) -> Ledger:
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


class BusySplitBrain:
    """Both brokers serve producers, transactions and consumers, and a durable is offline.

    On each side one client sends to QUEUE, one consumes it more slowly, one publishes to TOPIC, and
    one commits transactions of two messages for each queue of TRANSACTED. The clients run from the
    start of the `with` block to its end, and each gives up when its broker fails it. It takes the
    same labs as `quiet_split_brain`.

    Beside `ledger`, `transactions` has the labels of each commit that a broker confirmed.
    `unconfirmed` has those of sends and commits that got no answer, and `unconfirmed_acks` those of
    messages whose acknowledgement got none: a broker may or may not have stored these.
    """

    def __init__(self, lab: Lab, *, backlog: int = 200, pause: float = 0.02) -> None:
        self.ledger = Ledger()
        self.transactions: list[list[str]] = []
        self.unconfirmed: set[str] = set()
        self.unconfirmed_acks: set[str] = set()
        self._lab = lab
        self._backlog = backlog
        self._pause = pause
        self._ending = threading.Event()
        self._lock = threading.Lock()
        self._threads: dict[str, list[threading.Thread]] = {}

    def __enter__(self) -> "BusySplitBrain":
        first = self._lab.a.broker
        if not first.pid:
            first.start("active")
        with Client(first.ports.stomp, DURABLE[0]) as client:
            client.subscribe(TOPIC, DURABLE[1])
        self.ledger.send(first, QUEUE, self._backlog)
        for name in (TOPIC, *TRANSACTED):
            self.ledger.send(first, name, 10)
        split(self._lab)
        for host in self._lab.hosts:
            self._threads[host.broker.name] = [
                threading.Thread(target=self._repeat, args=(host.broker, work), daemon=True)
                for work in (self._send, self._publish, self._commit, self._consume)]
            for thread in self._threads[host.broker.name]:
                thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._ending.set()
        for thread in itertools.chain(*self._threads.values()):
            thread.join()

    def accepted_by(self, broker: Broker, name: str = QUEUE) -> list[str]:
        with self._lock:
            return [label for label in self.ledger.sent[name] if f"/{broker.name}/" in label]

    def wait_for_messages(self, each: int) -> None:
        """Until each broker has accepted that many more on QUEUE, or has failed its producer."""
        for host in self._lab.hosts:
            producer = self._threads[host.broker.name][0]
            wanted = each + (self._backlog if host is self._lab.a else 0)
            wait_until(lambda: len(self.accepted_by(host.broker)) >= wanted
                       or not producer.is_alive())

    def _repeat(self, broker: Broker, work: Callable[[Broker, Client], None]) -> None:
        consumes = work == self._consume
        with suppress(LabError), Client(broker.ports.stomp) as client:
            if consumes:
                client.subscribe(QUEUE, prefetch=10)
            while not self._ending.wait(self._pause * (2 if consumes else 1)):
                work(broker, client)

    def _new_body(self, broker: Broker, name: str) -> str:
        """The sides' sizes differ, so that a record is seldom overwritten by one of its length."""
        with self._lock:
            body = self.ledger.body(broker, name, 700 if broker is self._lab.a.broker else 1100)
            self.unconfirmed.add(label(body))
        return body

    def _confirm(self, labels: list[str]) -> None:
        with self._lock:
            self.unconfirmed.difference_update(labels)
            for confirmed in labels:
                self.ledger.sent[confirmed.rsplit("/", 2)[0]].append(confirmed)

    def _send(self, broker: Broker, client: Client, name: str = QUEUE) -> None:
        body = self._new_body(broker, name)
        client.send(name, body)
        self._confirm([label(body)])

    def _publish(self, broker: Broker, client: Client) -> None:
        self._send(broker, client, TOPIC)

    def _commit(self, broker: Broker, client: Client) -> None:
        bodies = [(name, self._new_body(broker, name)) for name in 2 * TRANSACTED]
        labels = [label(body) for _, body in bodies]
        client.frame("BEGIN", {"transaction": labels[0]})
        for name, body in bodies:
            client.send(name, body, {"transaction": labels[0]})
        client.frame("COMMIT", {"transaction": labels[0]})
        self._confirm(labels)
        self.transactions.append(labels)

    def _consume(self, _: Broker, client: Client) -> None:
        if not client.has_message():
            return
        message = client.receive()
        taken = label(message.body.decode())
        try:
            client.ack(message)
        except LabError:
            self.unconfirmed_acks.add(taken)
            raise
        with self._lock:
            self.ledger.acknowledged[QUEUE][taken] += 1
