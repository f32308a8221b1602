"""On a sound store, consumers get the same after `repair` as from an untouched copy."""

import shutil
from dataclasses import replace

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.client import Client
from lab.jms import Jms
from lab.remains import compaction_files
from lab.repairing import REDELIVERY, redeliver, repair

END = "the end"
QUEUES = ["pinned", "busy", "retried", "ranked", "updated", "xa"]
DURABLES = {"all": {}, "red": {"selector": "colour = 'red'"}, "late": {}}
# What differs between two deliveries of one message.
OF_THE_DELIVERY = {"ack", "subscription"}

# The clean-up runs only when it is told to.
KAHADB = {"journalMaxFileLength": "64kb", "cleanupInterval": "36000000",
          "compactAcksAfterNoGC": "1", "compactAcksIgnoresStoreGrowth": "true"}
PLAIN = Options(scheduler=True, broker_xml=REDELIVERY, kahadb_attributes=KAHADB,
                policy_entries='<policyEntry queue="ranked" prioritizedMessages="true"/>'
                               '<policyEntry queue="updated" persistJMSRedelivered="true"/>')


def subscribe(client, name, **headers):
    client.frame("SUBSCRIBE", {"id": name, "destination": "/topic/prices", "ack": "client-individual",
                               "activemq.subscriptionName": name, **DURABLES[name], **headers})


def make_durable(broker, name, **headers):
    with Client(broker.ports.stomp, name) as client:
        subscribe(client, name, **headers)


def publish(broker, count):
    for colour in "red", "blue":
        broker.load.send("topic://prices", count, headers={"colour": colour})


def restart_on_a_compaction_file(lab):
    broker = lab.a.broker
    broker.load.send("pinned")
    for _ in range(3):  # so that each file has acks for the one before
        broker.load.send("busy", 40, size=1500)
        broker.load.consume("busy", 40)

    def compacted():
        broker.jolokia.clean_up()
        return compaction_files(lab.store)

    wait_until(compacted, "an ack compaction")
    broker.stop()
    broker.start("active")


def leave_only_updates_of_the_first(broker):
    """Their adds go with their file, so the journal has them after the later messages."""
    broker.load.send("busy", 1, size=70_000)
    broker.load.send("updated", 3)
    broker.load.send("busy", 1, size=70_000)
    broker.load.send("updated", 3)
    with Client(broker.ports.stomp) as client:
        client.subscribe("updated", prefetch=3)
        for _ in range(3):
            client.receive()
    broker.load.consume("busy", 2)


def make_history(lab):
    broker = lab.a.broker
    broker.start("active")
    make_durable(broker, "all")
    make_durable(broker, "red")
    restart_on_a_compaction_file(lab)
    publish(broker, 10)
    make_durable(broker, "late")
    publish(broker, 2)
    redeliver(broker, "retried", 20)
    for priority in "1", "9", "4":
        broker.load.send("ranked", 3, headers={"priority": priority})
    broker.load.send("deleted", 5)
    leave_only_updates_of_the_first(broker)
    broker.load.send("busy", 1, size=70_000)
    broker.jolokia.execute(broker.jolokia.broker, "removeQueue", "deleted")
    broker.load.send("busy", 2, size=70_000)
    broker.load.consume("busy", 3)
    for _ in range(2):
        broker.jolokia.clean_up()
    Jms(broker).prepare("xa")


def take_until_the_end(broker, client, name):
    broker.load.send(name, body=f"{END} {id(client)}", headers={"colour": "red", "priority": "0"})
    taken = []
    while (message := client.receive(60)).body != f"{END} {id(client)}".encode():
        client.ack(message)
        if not message.body.startswith(END.encode()):
            taken.append((message.body, {key: value for key, value in message.headers.items()
                                         if key not in OF_THE_DELIVERY}))
    return taken


def consume_everything(broker):
    got = {"depths": {name: depth for name, depth in wait_until(broker.jolokia.depths).items()
                      if not name.startswith("amqtop")}}
    for prepared in broker.jolokia.search("*:transactionType=RecoveredXaTransaction,*"):
        broker.jolokia.execute(prepared, "heuristicCommit")
    for name in QUEUES:
        with Client(broker.ports.stomp) as client:
            client.subscribe(name)
            got[name] = take_until_the_end(broker, client, name)
    for name in DURABLES:
        with Client(broker.ports.stomp, name) as client:
            subscribe(client, name)
            got[name] = take_until_the_end(broker, client, "topic://prices")
    return got


def copy_store(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    for path in target, *target.rglob("*"):
        owner = (source / path.relative_to(target)).stat()
        shutil.chown(path, owner.st_uid, owner.st_gid)


@pytest.mark.parametrize("options", [
    pytest.param(PLAIN, id="kahadb"),
    pytest.param(replace(PLAIN, filters=("queue retried", CATCH_ALL)), id="mkahadb",
                 marks=pytest.mark.long),
])
def test_consumers_get_what_an_untouched_copy_gives(amqtop, options):
    with Lab(options, start=False) as lab:
        broker, untouched = lab.a.broker, lab.dir / "untouched"
        make_history(lab)
        broker.stop()
        copy_store(lab.store, untouched)
        broker.start("active")
        result = repair(amqtop, lab.config(allow="all"), "--override", "undamaged")
        repaired = consume_everything(broker)
        broker.stop()
        copy_store(untouched, lab.store)
        broker.start("active")
        expected = consume_everything(broker)
        assert [len(expected[name]) for name in (*QUEUES, *DURABLES)] == [
            1, 0, 20, 9, 6, 1, 24, 12, 4]
        assert repaired == expected
        assert not any(row["maybe_twice"] for row in result.json["result"]["destinations"])
