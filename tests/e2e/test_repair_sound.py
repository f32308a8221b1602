"""On a sound store, consumers get the same after `repair` as from an untouched copy."""

import shutil
from collections import Counter
from dataclasses import replace

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.client import Client
from lab.interrupt import interrupt
from lab.jms import Jms
from lab.stored_messages import compaction_files
from lab.repair_checks import (REDELIVERY, REPAIR, batch_of, drain, journals, overwrite, redeliver,
                               repair, report_of)

END = "the end"
UNDAMAGED = ("--override", "undamaged")
QUEUES = ["pinned", "busy", "retried", "ranked", "updated", "updated.never", "xa"]
DURABLES = {"all": {}, "red": {"selector": "colour = 'red'"}, "late": {}}
# What differs between two deliveries of one message.
OF_THE_DELIVERY = {"ack", "subscription"}

# The clean-up runs only when it is told to.
KAHADB = {"journalMaxFileLength": "64kb", "cleanupInterval": "36000000",
          "compactAcksAfterNoGC": "1", "compactAcksIgnoresStoreGrowth": "true"}
PLAIN = Options(scheduler=True, broker_xml=REDELIVERY, kahadb_attributes=KAHADB,
                policy_entries='<policyEntry queue="ranked" prioritizedMessages="true"/>'
                               '<policyEntry queue="updated.>" persistJMSRedelivered="true"/>')


def subscribe(client, name):
    client.frame("SUBSCRIBE", {"id": name, "destination": "/topic/prices",
                               "ack": "client-individual", "activemq.subscriptionName": name,
                               **DURABLES[name]})


def make_durable(broker, name):
    with Client(broker.ports.stomp, name) as client:
        subscribe(client, name)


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
    broker.load.send("updated.never", 2)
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


def assert_witnesses(result, *words):
    assert all(word in "\n".join(result.json["witnesses"]) for word in words), result


def copy_store(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    for path in target, *target.rglob("*"):
        owner = (source / path.relative_to(target)).stat()
        shutil.chown(path, owner.st_uid, owner.st_gid)


@pytest.mark.long
@pytest.mark.parametrize("options", [
    pytest.param(PLAIN, id="kahadb"),
    pytest.param(replace(PLAIN, filters=("queue retried", CATCH_ALL)), id="mkahadb"),
])
def test_consumers_get_what_an_untouched_copy_gives(amqtop, options):
    with Lab(options, start=False) as lab:
        broker, untouched = lab.a.broker, lab.dir / "untouched"
        make_history(lab)
        broker.stop()
        copy_store(lab.store, untouched)
        broker.start("active")
        result = repair(amqtop, lab.config(allow="all"), *UNDAMAGED)
        repaired = consume_everything(broker)
        broker.stop()
        copy_store(untouched, lab.store)
        broker.start("active")
        expected = consume_everything(broker)
        assert [len(expected[name]) for name in (*QUEUES, *DURABLES)] == [
            1, 0, 20, 9, 6, 2, 1, 24, 12, 4]
        assert repaired == expected
        outcome = result.json["result"]
        assert not any(row["maybe_twice"] for row in outcome["destinations"])
        assert (outcome["lost_at_least"], outcome["lost_at_most"]) == (0, 0)
        assert_witnesses(result, "counts before", "old journals", "new journals")


@pytest.mark.long
def test_an_old_openwire_version_that_only_the_index_records(amqtop):
    with Lab(Options(scheduler=True, broker_attributes={"storeOpenWireVersion": "6"}),
             start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.stop()
        for host in lab.hosts:
            host.broker.configure(Options(scheduler=True))
        broker.start("active")
        make_durable(broker, "red")
        publish(broker, 3)
        jms = Jms(broker)
        jms.samples("samples")
        before = jms.browse("samples")
        jms.prepare("xa")
        broker.load.send("memory", body="not persistent", headers={"persistent": "false"})
        # The broker reads a job with the store's version, whenever it is due.
        broker.load.send("jobs", body="due", headers={"AMQ_SCHEDULED_PERIOD": "3000",
                                                      "AMQ_SCHEDULED_REPEAT": "1000"})

        repair(amqtop, config, *UNDAMAGED)
        assert jms.consume("samples", len(before)) == before
        assert broker.load.consume("memory", 1)[0].body == b"not persistent"
        broker.jolokia.purge("jobs")
        assert broker.load.consume("jobs", 1)[0].body == b"due"
        [prepared] = broker.jolokia.search("*:transactionType=RecoveredXaTransaction,*")
        broker.jolokia.execute(prepared, "heuristicCommit")
        assert broker.load.consume("xa", 1)[0].body == b"in doubt"
        publish(broker, 1)
        with Client(broker.ports.stomp, "red") as client:
            subscribe(client, "red")
            assert len(take_until_the_end(broker, client, "topic://prices")) == 4


@pytest.mark.long
def test_an_index_on_each_hosts_own_disk(amqtop):
    with Lab(Options(kahadb_attributes={"indexDirectory": "${activemq.data}/index"})) as lab:
        lab.a.broker.load.send("orders", 20)
        lab.failover().broker.load.send("orders", 5)
        lab.a.broker.start("standby")
        result = repair(amqtop, lab.config(allow="all"), *UNDAMAGED)
        assert_witnesses(result, "counts before its stop", "read back from orders")
        lab.a.broker.start("standby")
        assert len(drain(lab.failover().broker)) == 25


@pytest.mark.long
@pytest.mark.parametrize("strategy", ["chunked_zeros", "zeros", "os_kernel_copy"])
def test_archives_and_preallocation(amqtop, strategy):
    attributes = {"archiveDataLogs": "true", "journalMaxFileLength": "2mb",
                  "preallocationStrategy": strategy}
    with Lab(Options(kahadb_attributes=attributes), start=False) as lab:
        broker, config, archive = lab.a.broker, lab.config(allow="all"), lab.store / "data-archive"

        def archive_some():
            newest = max(int(name[3:-4]) for name in journals(lab.store))
            broker.load.send("passing", 8, size=900_000)
            broker.load.consume("passing", 8)
            wait_until(lambda: (archive / f"db-{newest + 2}.log").exists(), "the clean-up")

        broker.start("active")
        archive_some()
        broker.load.send("orders", 30)
        # As is left when a store has been discarded by hand, and has begun at 1 again.
        for number in range(5, 12):
            shutil.copy2(archive / "db-1.log", archive / f"db-{number}.log")
            shutil.chown(archive / f"db-{number}.log", archive.stat().st_uid)
        assert amqtop.act(config, *REPAIR).json["guard"] == "undamaged"
        before = Counter(journals(archive).values())

        outcome = repair(amqtop, config, *UNDAMAGED).json["result"]
        assert not outcome["dropped"] and outcome["lost_at_most"] == 0
        assert len(drain(broker)) == 30
        archive_some()
        assert before <= Counter(path.read_bytes() for path in archive.rglob("db-*.log"))


@pytest.mark.long
@pytest.mark.destructive
def test_a_shortfall_stops_it_before_the_swap(amqtop):
    """A durable's messages that are not persistent are in no journal, and cannot be browsed."""
    with Lab(start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        make_durable(broker, "all")
        broker.load.send("orders", 5)
        publish(broker, 2)
        interrupt(amqtop, config, *REPAIR, *UNDAMAGED, step="Hold mq-a")
        broker.load.send("topic://prices", 7, headers={"persistent": "false"})
        serving = broker.pid
        refused = amqtop.act(config, *REPAIR)
        assert (refused.code, refused.json["guard"], broker.pid) == (2, "shortfall", serving)
        assert "topic://prices would lack 7 messages" in refused.json["error"]

        interrupt(amqtop, config, *REPAIR, "--unverified", step="Build the new store")
        old = journals(lab.store)
        stopped = amqtop.act(config, *REPAIR)
        assert stopped.code and "would lack 7" in stopped.json["error"], stopped
        assert journals(lab.store) == old
        ended = amqtop.act(config, *REPAIR, "--unverified")
        assert ended.code and not ended.json["verified"], ended
        assert ended.json["result"]["lost_at_least"] == 7
        assert len(drain(broker)) == 5


@pytest.mark.long
def test_a_durable_that_opens_with_too_few_is_not_verified(amqtop):
    with Lab(start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        make_durable(broker, "all")
        broker.load.send("topic://prices", 3, size=600_000)

        def lose_the_last_journal(_):
            max(lab.store.glob("db-*.log"), key=lambda path: int(path.stem[3:])).unlink()

        code = interrupt(amqtop, config, *REPAIR, *UNDAMAGED, step="Release",
                         by=lose_the_last_journal)
        assert broker.jolokia.durables()["all", "all"]["PendingQueueSize"] == 2
        assert code == 1
        again = amqtop.act(config, *REPAIR)
        assert "all:all was opened with 2 messages, and the plan has 3" in again.json["error"]


def repair_and_roll_back(amqtop, config):
    """Leaves the broker stopped and held, and the repair's copy of the store in place."""
    interrupt(amqtop, config, *REPAIR, *UNDAMAGED, step="Build the new store")
    assert amqtop.act(config, *REPAIR, "--rollback").code == 0


def start(amqtop, config):
    assert amqtop.act(config, "start", "mq-a", "--confirm", "mq-a").code == 0


def clean_up_until_gone(lab, text):
    def is_gone():
        lab.a.broker.jolokia.clean_up()
        return not any(text in data for data in journals(lab.store).values())

    lab.a.broker.load.send("busy", 3, size=70_000)
    lab.a.broker.load.consume("busy", 3)
    wait_until(is_gone, "the clean-up")


def stop_and_damage(lab):
    """Destroys one of three new messages of the queue `later`."""
    for name in "first", "second", "third":
        lab.a.broker.load.send("later", body=f"{name} message")
    lab.a.broker.stop()
    path, batch = batch_of(lab.store, "second")
    overwrite(path, batch.offset + 100, b"damage")


@pytest.mark.long
def test_what_a_rolled_back_repair_saved_does_not_come_back_once_consumed(amqtop):
    with Lab(Options(kahadb_attributes=KAHADB), start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.load.send("orders", 20, size=8000)
        broker.load.send("memory", body="not persistent", headers={"persistent": "false"})
        repair_and_roll_back(amqtop, config)
        start(amqtop, config)
        broker.load.consume("orders", 20)
        clean_up_until_gone(lab, b"orders")
        stop_and_damage(lab)

        result = repair(amqtop, config)
        assert (drain(broker, "orders"), len(drain(broker, "later"))) == ([], 2)
        # The first repair's stop lost this one, and nothing shows whether it was consumed before.
        [(_, saved)] = drain(broker, "memory")
        assert report_of(result)["possible_duplicates"]["queue://memory"] == [saved]


@pytest.mark.long
@pytest.mark.parametrize("ignores_missing", [False, True])
def test_a_file_that_was_deleted_by_hand_comes_back_from_a_rolled_back_repair(
        amqtop, ignores_missing):
    attributes = {**KAHADB, "ignoreMissingJournalfiles": str(ignores_missing).lower()}
    with Lab(Options(kahadb_attributes=attributes), start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.load.send("orders", 20, size=8000)
        broker.load.send("busy", 2, size=70_000)
        broker.load.send("end", body="the last file of the copy")
        repair_and_roll_back(amqtop, config)
        for name in ["db-1.log"] if ignores_missing else ["db-1.log", "db.data", "db.redo"]:
            (lab.store / name).unlink()
        start(amqtop, config)
        assert broker.jolokia.depths()["orders"] < 20
        if ignores_missing:
            broker.load.consume("busy", 2)
            broker.load.consume("end", 1)
            clean_up_until_gone(lab, b"the last file of the copy")
        stop_and_damage(lab)

        repair(amqtop, config)
        assert len(drain(broker, "orders")) == 20


@pytest.mark.long
def test_a_deletion_in_the_copy_of_an_earlier_store_deletes_nothing_of_this_one(amqtop):
    with Lab(Options(kahadb_attributes=KAHADB), start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.load.send("busy", 3, size=70_000)
        broker.load.send("orders")
        broker.jolokia.execute(broker.jolokia.broker, "removeQueue", "orders")
        broker.load.offline_durable("prices", "client", "all")
        broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", "client", "all")
        repair_and_roll_back(amqtop, config)
        for path in lab.store.glob("db[-.]*"):
            path.unlink()
        start(amqtop, config)
        broker.load.send("orders", 5)
        broker.load.offline_durable("prices", "client", "all", pending=4)
        stop_and_damage(lab)

        repair(amqtop, config)
        assert (len(drain(broker, "orders")),
                len(drain(broker, "topic://prices", ("client", "all")))) == (5, 4)
