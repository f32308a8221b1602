"""Seeded split-brains. Each message that any source still has must be delivered, and each that
comes twice must have been announced."""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pytest

from lab import CATCH_ALL, PER_DESTINATION, Lab, LabError, Options, wait_until
from lab.amqtop import Amqtop
from lab.broker import Broker
from lab.client import Client
from lab.repair_checks import (REDELIVERY, Judge, contain, journals, redeliver, repair,
                               restarts_cleanly)
from lab.split_brain import QUEUE, Ledger, label, split, take_turns, quiet_split_brain

pytestmark = pytest.mark.long

TOPIC = "topic://prices"
DISK_FULL = (" | INFO  | Ignoring no space left exception, java.io.IOException: No space left on "
             "device | org.apache.activemq.util.DefaultIOExceptionHandler | ActiveMQ Journal "
             "Checkpoint Worker\n")


@pytest.fixture
def dice() -> random.Random:
    return random.Random(int(os.environ.get("SEED", 1)))


def fix(amqtop: Amqtop, lab: Lab, ledger: Ledger) -> Judge:
    config = lab.config(allow="all")
    contain(amqtop, config)
    return Judge(lab, ledger, repair(amqtop, config))


def transact(ledger: Ledger, broker: Broker, names: list[str], commit: bool) -> None:
    with Client(broker.ports.stomp) as client:
        client.frame("BEGIN", {"transaction": "t"})
        bodies = [(name, ledger.body(broker, name)) for name in names]
        for name, body in bodies:
            client.send(name, body, {"transaction": "t"})
        client.frame("COMMIT" if commit else "ABORT", {"transaction": "t"})
    for name, body in bodies if commit else []:
        ledger.sent[name].append(label(body))


@pytest.mark.destructive
def test_consumers_on_both_sides(amqtop: Amqtop, dice: random.Random) -> None:
    with Lab(storage="lying", start=False) as lab:
        ledger = Ledger()
        lab.a.broker.start("active")
        ledger.send(lab.a.broker, count=600)
        split(lab)
        for _ in range(3):
            for host in dice.sample(lab.hosts, 2):
                ledger.send(host.broker, count=dice.randint(30, 90))
                ledger.consume(host.broker, count=dice.randint(10, 60))
        judge = fix(amqtop, lab, ledger)
        assert judge.stored_messages.acknowledged
        judge.queue()


def test_messages_that_came_back_under_their_ids(amqtop: Amqtop) -> None:
    with Lab(Options(scheduler=True, broker_xml=REDELIVERY), b=Options(), storage="lying",
             start=False) as lab:
        lab.a.broker.start("active")
        redeliver(lab.a.broker, "retried", 50)
        judge = fix(amqtop, lab, quiet_split_brain(lab, backlog=50, turns=1, each=20))
        assert lab.a.broker.jolokia.depths()["retried"] == 50
        assert {(message.body.decode(), message.headers["redelivered"])
                for message in lab.a.broker.load.consume("retried", 50)} == {
                    (f"message {number}", "true") for number in range(1, 51)}
        judge.queue()


@pytest.mark.parametrize("filters", [(), ("queue orders", CATCH_ALL), (PER_DESTINATION,)],
                         ids=["kahadb", "mkahadb", "per-destination"])
def test_transactions(amqtop: Amqtop, dice: random.Random, filters: tuple[str, ...]) -> None:
    with Lab(Options(filters=filters), storage="lying", start=False) as lab:
        ledger, names = Ledger(), [QUEUE, "invoices"]
        lab.a.broker.start("active")
        for commit in True, False, True:
            transact(ledger, lab.a.broker, names * 5, commit)
        split(lab)
        for _ in range(3):
            for host in dice.sample(lab.hosts, 2):
                for _ in range(dice.randint(3, 8)):
                    transact(ledger, host.broker, dice.choices(names, k=dice.randint(1, 8)),
                             commit=dice.random() < 0.75)
        ledger.send(lab.b.broker, "only.on.the.loser", 5)
        judge = fix(amqtop, lab, ledger)
        restarts_cleanly(lab.a.broker)
        for name in *names, "only.on.the.loser":
            assert judge.queue(name) >= {each for each in ledger.sent[name] if "/mq-a/" in each}


def test_durable_topics(amqtop: Amqtop, dice: random.Random) -> None:
    # On a slow machine, the check for expired messages would stop a broker before `contain` runs.
    options = Options(policy_entries='<policyEntry topic="prices" expireMessagesPeriod="0"/>')
    with Lab(options, storage="lying", start=False) as lab:
        ledger, a, b = Ledger(), lab.a.broker, lab.b.broker
        early, eager, late = ("billing", "early"), ("audit", "eager"), ("shop", "late")
        a.start("active")
        for durable in early, eager:
            a.load.offline_durable("prices", *durable)
        ledger.send(a, TOPIC, 60)
        before = set(ledger.consume(a, TOPIC, 25, durable=eager))
        split(lab)
        b.load.offline_durable("prices", *late)
        for_late = set(ledger.send(b, TOPIC, 5))
        ledger.send(a, TOPIC, dice.randint(20, 40))  # over that subscription's record
        for_late.update(ledger.send(b, TOPIC, dice.randint(50, 70)))
        since = set(ledger.consume(b, TOPIC, 10, durable=eager))

        judge, everything = fix(amqtop, lab, ledger), set(ledger.sent[TOPIC])
        [topic] = [row for row in judge.report["destinations"] if row["name"] == TOPIC]
        assert [row["name"] for row in topic["subscriptions"] if row["recreated"]] == ["shop:late"]
        restarts_cleanly(a)
        assert judge.subscription(TOPIC, early, everything, set()) >= before
        assert not judge.subscription(TOPIC, eager, everything, before | since) & before
        assert not judge.subscription(TOPIC, late, for_late, set()) & before


@pytest.mark.parametrize("policy", ['<policyEntry queue=">" maxBrowsePageSize="50"/>',
                                    '<policyEntry queue=">" memoryLimit="512kb" '
                                    'producerFlowControl="false"/>'],
                         ids=["capped-browse", "backlog-past-memory"])
def test_a_queue_policy(amqtop: Amqtop, dice: random.Random, policy: str) -> None:
    with Lab(Options(policy_entries=policy), storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=dice.randint(700, 900), each=dice.randint(40, 80))
        judge = fix(amqtop, lab, ledger)
        assert len(judge.queue()) > 700


def test_a_loser_that_was_killed(amqtop: Amqtop, dice: random.Random) -> None:
    with Lab(storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=300, each=dice.randint(40, 80))
        config = lab.config(allow="all")
        lab.b.broker.freeze()
        amqtop.status_when(config, lambda status: status.roles["mq-b"] == "hung")
        contained = amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b", "--kill")
        assert contained.code == 0, contained
        delivered = Judge(lab, ledger, repair(amqtop, config)).queue()
        assert any("/mq-b/" in name for name in delivered)


def test_a_survivor_that_cannot_store_is_still_browsed(amqtop: Amqtop) -> None:
    """The line of a full disk makes it hung for a while, and only its memory has some messages."""
    with Lab(storage="lying", start=False) as lab:
        quiet_split_brain(lab, backlog=200, turns=2, each=50)
        config = lab.config(allow="all")
        assert amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b",
                          "--survivor-seconds", "0").code == 0
        ended = threading.Event()

        def complain() -> None:
            while not ended.wait(1) and lab.a.broker.pid == pid:
                with open(lab.a.broker.log, "a") as log:
                    log.write(time.strftime("%Y-%m-%d %H:%M:%S,000", time.gmtime()) + DISK_FULL)

        pid, thread = lab.a.broker.pid, threading.Thread(target=complain)
        thread.start()
        try:
            amqtop.status_when(config, lambda status: status.roles["mq-a"] == "hung")
            repair(amqtop, config)
        finally:
            ended.set()
            thread.join()
        assert lab.a.broker.jolokia.depths()[QUEUE] >= 390


@contextmanager
def busy_client(ledger: Ledger, broker: Broker) -> Iterator[set[str]]:
    """It sends and consumes whenever the broker serves. Gives those whose ack had no answer."""
    unanswered: set[str] = set()
    ended = threading.Event()

    def serve_once() -> None:
        with suppress(LabError, TimeoutError), Client(broker.ports.stomp) as client:
            client.subscribe(QUEUE, prefetch=1)
            while not ended.wait(0.05):
                body = ledger.body(broker, QUEUE)
                unanswered.add(label(body))
                client.send(QUEUE, body)
                ledger.sent[QUEUE].append(label(body))
                unanswered.remove(label(body))
                name = label((message := client.receive(2)).body.decode())
                unanswered.add(name)
                client.ack(message)
                ledger.acknowledged[QUEUE][name] += 1
                unanswered.remove(name)

    def serve() -> None:
        while not ended.wait(0.1):
            serve_once()

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield unanswered
    finally:
        ended.set()
        thread.join()


def test_traffic_between_the_steps_and_throughout(amqtop: Amqtop, dice: random.Random) -> None:
    with Lab(storage="lying", start=False) as lab:
        ledger, survivor, config = Ledger(), lab.a.broker, lab.config(allow="all")
        survivor.start("active")
        ledger.send(survivor, count=1100)
        split(lab)
        take_turns(lab, ledger, turns=2, each=dice.randint(40, 80))
        ledger.send(lab.b.broker, count=100)
        contain(amqtop, config)

        # This overwrites the loser's last records, and has the first files cleaned up.
        ledger.consume(survivor, count=1000)
        ledger.send(survivor, count=900)
        wait_until(lambda: not (lab.store / "db-2.log").exists(), "the survivor's clean-up")
        with busy_client(ledger, survivor) as unanswered:
            result = repair(amqtop, config)
        assert not ledger.duplicates() - unanswered
        ledger.sent[QUEUE] += unanswered
        judge = Judge(lab, ledger, result)
        judge.stored_messages.present.difference_update(unanswered)
        assert judge.report["destinations"][0]["only_in_copy"] >= 90
        assert not judge.queue() & set(ledger.acknowledged[QUEUE])


def test_scheduled_messages_are_within_the_bounds(amqtop: Amqtop) -> None:
    """Both brokers write to the scheduler's journal too, and no queue counts what is in it."""
    with Lab(Options(scheduler=True), storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=5, turns=1, each=5)
        for host in lab.hosts:
            ledger.send(host.broker, "later", 20, headers={"AMQ_SCHEDULED_DELAY": "3600000"})
        config = lab.config(allow="all")
        contain(amqtop, config)
        result = repair(amqtop, config)
        assert "neither repaired nor verified" in result.said("report")
        judge = Judge(lab, ledger, result)
        jobs = b"".join(journals(lab.store.with_name("scheduler")).values())
        lost = [name for name in ledger.sent["later"] if f"{name} ".encode() not in jobs]
        assert lost
        judge.check_bounds(len(lost) + len(ledger.owed() - judge.queue()))
