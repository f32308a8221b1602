"""Follows each page of the manual that shows commands, on real brokers. See manual.py."""

import re
import socket
from pathlib import Path

import pytest

from lab import Lab, Options, wait_until
from lab.application import Application, Xid
from lab.demo import STUCK_QUEUE, stuck_consumer
from lab.jms import Jms
from lab.repair_checks import batch_of, drain, overwrite
from lab.split_brain import QUEUE, Ledger, quiet_split_brain
from manual import Reader, pages_with_samples
from message_actions import numbers

slow = [pytest.mark.long, pytest.mark.destructive]


def test_every_page_with_a_sample_is_followed():
    followed = set(re.findall(r'follow\(\s*"(\S+\.md)"', Path(__file__).read_text()))
    assert followed == pages_with_samples()


class TestMessages:
    @pytest.fixture(scope="class")
    def lab(self):
        with Lab() as lab:
            yield lab

    @pytest.fixture
    def broker(self, lab):
        broker = lab.a.broker
        for queue in broker.jolokia.depths():
            broker.jolokia.execute(broker.jolokia.broker, "removeQueue", queue)
        return broker

    def test_the_guides(self, amqtop, lab, broker):
        broker.load.send("orders", 120)
        broker.load.dead_letters("invoices", 3)
        reader = Reader(amqtop, lab)
        reader.follow("getting-started.md")
        reader.follow("monitoring.md")
        reader.follow("troubleshooting.md")
        assert broker.jolokia.depths() == {"orders": 120, "invoices": 0, "ActiveMQ.DLQ": 3}

    def test_the_store_is_growing(self, amqtop, lab, broker):
        broker.load.offline_durable("prices", "billing", "prices")
        for _ in range(8):
            broker.load.send("topic://prices", 5)
            broker.load.send("orders", 100, size=10_000)
            broker.load.consume("orders", 100)
        broker.load.send("invoices", 200)
        files = len(list(lab.store.glob("db-*.log")))
        Reader(amqtop, lab).follow("runbooks/store-is-growing.md")
        assert len(list(lab.store.glob("db-*.log"))) <= files - 5
        assert broker.jolokia.depths()["invoices"] == 200

    def test_dead_letters(self, amqtop, lab, broker):
        for queue, count, cause in ("orders", 12, "Read timed out"), ("invoices", 3, "No such tax"):
            broker.load.send(queue, count)
            Jms(broker).reject(queue, count, cause)
        Reader(amqtop, lab).follow("runbooks/dead-letters.md")
        assert broker.jolokia.depths() == {"orders": 12, "invoices": 0, "ActiveMQ.DLQ": 0}

    def test_what_became_of_a_message(self, amqtop, lab, broker):
        broker.load.send("orders", body='{"order":"order-4711","total":120}')
        Jms(broker).reject("orders", 1, "No such tax")
        broker.load.send("orders", 40)
        broker.load.send("orders", body='{"order":"order-4712","total":75}')
        Reader(amqtop, lab).follow("runbooks/what-became-of-a-message.md")
        assert broker.jolokia.depths() == {"orders": 41, "ActiveMQ.DLQ": 1}

    def test_a_stuck_consumer(self, amqtop, lab, broker):
        with stuck_consumer(lab), broker.load.client("warehouse-1", "127.0.0.21") as working:
            working.subscribe(STUCK_QUEUE, prefetch=1000)
            reader = Reader(amqtop, lab)
            reader.follow("runbooks/stuck-consumer.md", a_minute_later=lambda: reader.skip(61))
            assert all(working.receive().headers["redelivered"] for _ in range(500))

    def test_purge_and_unsubscribe(self, amqtop, lab, broker):
        for region, count in ("EU", 40), ("US", 60):
            broker.load.send("orders", count, body=region, headers={"region": region})
        broker.load.offline_durable("prices", "billing", "prices", pending=250)
        Reader(amqtop, lab).follow("runbooks/purge-and-unsubscribe.md")
        assert [each.body for each in broker.load.consume("orders", 100)] == (
            60 * [b"US"] + 40 * [b"EU"])
        assert not broker.jolokia.durables()

    @pytest.mark.long
    def test_an_in_doubt_transaction(self, amqtop, lab, broker):
        broker.load.send("orders", 5)
        with Application() as application, application.connect(broker, xa=True) as manager:
            manager.work(Xid(7, b"tx417", b"mq"), sends=[("invoices", 2)], takes=[("orders", 2)])
        Reader(amqtop, lab).follow("runbooks/in-doubt-transaction.md")
        assert sorted(numbers(broker, "orders")) == [1, 2, 3, 4, 5]
        assert broker.jolokia.depths()["invoices"] == 0

    @pytest.mark.long
    def test_move_messages(self, amqtop, lab, broker):
        for region, count in ("EU", 40), ("US", 60):
            broker.load.send("orders", count, body=region, headers={"region": region})
        Reader(amqtop, lab).follow("runbooks/move-messages.md")
        assert broker.jolokia.depths() == {"orders": 101}
        assert [each.body for each in broker.load.consume("orders", 101)] == [
            *60 * [b"US"], b'{"order": 4711}', *40 * [b"EU"]]

    def test_export_and_restore(self, amqtop, lab, broker):
        broker.load.send("orders", 150)
        Reader(amqtop, lab).follow("runbooks/export-and-restore.md")
        replayed = broker.jolokia.read(broker.jolokia.queue("orders.replay"),
                                       ["EnqueueCount", "QueueSize"])
        assert replayed == {"EnqueueCount": 150, "QueueSize": 0}
        assert numbers(broker, "orders") == list(range(1, 151))


class TestBrokers:
    """The tests share a pair, and each leaves it healthy."""
    pytestmark = slow

    @pytest.fixture(scope="class")
    def lab(self):
        # Synced, so that each message has a batch of its own.
        with Lab(Options(kahadb_attributes={"checkForCorruptJournalFiles": "true",
                                            "journalDiskSyncStrategy": "always"})) as lab:
            yield lab

    def test_maintenance(self, amqtop, lab):
        lab.a.broker.load.send("orders", 20)
        Reader(amqtop, lab).follow("runbooks/maintenance.md")
        assert [host.broker.state for host in lab.hosts] == ["standby", "active"]
        assert numbers(lab.b.broker, "orders") == list(range(1, 21))

    def test_a_broker_will_not_start(self, amqtop, lab):
        lab.stop()
        with socket.create_server(("127.0.0.1", lab.a.broker.ports.openwire)) as other_program:
            lab.a.broker.launch()
            lab.a.broker.wait_for("down")
            Reader(amqtop, lab).follow("runbooks/broker-will-not-start.md",
                                       free_the_port=other_program.close)
        assert [host.broker.state for host in lab.hosts] == ["active", "standby"]

    def test_rebuild_index(self, amqtop, lab):
        lab.active.broker.load.send("orders", 300)
        index = (lab.store / "db.data").stat().st_ino
        Reader(amqtop, lab).follow("runbooks/rebuild-index.md")
        assert (lab.store / "db.data").stat().st_ino != index
        assert numbers(lab.active.broker, "orders") == list(range(1, 301))

    def test_a_corrupt_journal(self, amqtop, lab):
        ledger = Ledger()
        sent = ledger.send(lab.active.broker, count=200)
        lab.stop()
        path, batch = batch_of(lab.store, sent[100])
        overwrite(path, batch.offset, b"\xff" * 40)

        def check_the_repair():
            assert [name for name, _ in drain(lab.a.broker)] == sent[:100] + sent[101:]
            lab.a.broker.load.send("invoices", 25)

        Reader(amqtop, lab, allow="all, discard-store").follow(
            "runbooks/corrupt-journal.md", check_the_repair=check_the_repair)
        assert lab.a.broker.jolokia.depths() == {}


@pytest.mark.long
@pytest.mark.destructive
def test_split_brain(amqtop):
    with Lab() as lab:
        ledger = quiet_split_brain(lab, backlog=200, turns=1, each=50)
        reader = Reader(amqtop, lab, allow="all, remove-backups")
        reader.follow("runbooks/split-brain.md")
        wait_until(lambda: lab.other(lab.active).broker.state == "standby")
        reader.follow("runbooks/after-an-incident.md")
        assert not list(lab.store.glob(".amqtop/*/*"))
        delivered = [name for name, _ in drain(lab.active.broker)]
        # The survivor had all of its own in memory. It may have overwritten some of the loser's.
        assert len(set(delivered)) == len(delivered) > 250
        assert {name for name in ledger.sent[QUEUE] if "mq-a" in name} <= set(delivered)
