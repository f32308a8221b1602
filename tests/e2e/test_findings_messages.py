"""Findings about subscriptions, queues and the growth of stores, each raised and then cleared."""

import time

import pytest

from lab import Lab, Options, wait_until
from lab.jms import Jms
from lab.options import CATCH_ALL

TIGHT = """<policyEntry queue="tight" memoryLimit="100kb">
    <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>
    <policyEntry queue="loose" memoryLimit="100kb" producerFlowControl="false">
    <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>"""
QUICK = {"trend_window": "1s", "orphan_after": "2s", "unacked_after": "1s"}


class Reviewer:
    """Reviews a lab again and again, with one history."""

    def __init__(self, amqtop, lab, **keys):
        self._amqtop = amqtop
        self._config = lab.config(**{**QUICK, **keys})
        self.json = {}

    def review(self):
        self.json = self._amqtop.review(self._config).json
        return self

    def finding(self, name, subject=None):
        found = [it for it in self.json["findings"] if it["id"] == name and it["change"] != "gone"
                 and subject in (None, it["subject"])]
        assert len(found) <= 1 or not subject
        return found[0] if found else None

    def outcome(self, name):
        return next(check["outcome"] for check in self.json["checks"] if check["id"] == name)

    def raises(self, name, subject=None, severity=None):
        def found():
            finding = self.review().finding(name, subject)
            return finding if finding and severity in (None, finding["severity"]) else None
        return self._until(found, name)

    def clears(self, name, subject=None):
        self._until(lambda: not self.review().finding(name, subject)
                    and self.outcome(name) != "not-checked", name)

    def _until(self, condition, name):
        try:
            return wait_until(condition, timeout=30)
        except TimeoutError:
            raise AssertionError([it for it in self.json["findings"] + self.json["checks"]
                                  if it["id"] == name]) from None


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(policy_entries=TIGHT, filters=["queue J.>", CATCH_ALL])) as shared:
        yield shared


def take(client, count):
    for _ in range(count):
        client.ack(client.receive())


def test_subscriptions(amqtop, lab):
    broker = lab.active.broker
    broker.load.offline_durable("prices", "old", "feed", pending=3)
    with broker.load.durable("prices", "old", "feed") as early:
        take(early, 1)
    stuck = broker.load.durable("news", "stuck", "feed")
    broker.load.send("topic://news", 2)
    reviewer = Reviewer(amqtop, lab).review()
    assert not reviewer.finding("orphaned-subscription", "old:feed")

    orphan = reviewer.raises("orphaned-subscription", "old:feed", "warning")
    assert "2 messages" in orphan["summary"]
    reviewer.raises("stalled-subscription", "stuck:feed")

    take(stuck, 2)
    with broker.load.durable("prices", "old", "feed") as visitor:
        take(visitor, 1)
    reviewer.review()
    assert reviewer.outcome("orphaned-subscription") == "passed"
    assert reviewer.outcome("stalled-subscription") == "passed"
    stuck.close()


def test_queues(amqtop, lab):
    broker = lab.active.broker
    reviewer = Reviewer(amqtop, lab)
    broker.load.send("unread", 150)
    broker.load.send("lagging", 150)
    consumer = broker.load.consumer("lagging")
    broker.load.dead_letters("poison", 2)
    producer = broker.load.client()
    for _ in range(12):
        producer.send("tight", "x" * 10_000, wait=False)
    broker.load.send("loose", 20, size=10_000)

    reviewer.raises("producers-blocked", "tight", "critical")
    assert not reviewer.finding("producers-blocked", "loose")
    assert reviewer.finding("no-consumers", "unread")["severity"] == "warning"
    assert "2 messages" in reviewer.finding("dlq-not-empty", "ActiveMQ.DLQ")["summary"]
    assert not reviewer.finding("no-consumers", "ActiveMQ.DLQ")
    reviewer.raises("consumer-lag", "lagging", "warning")
    assert reviewer.outcome("dlq-growing") == "passed"
    broker.load.dead_letters("poison", 3)
    assert "3 messages" in reviewer.raises("dlq-growing", "ActiveMQ.DLQ")["summary"]
    reviewer.clears("dlq-growing")

    take(consumer, 150)
    broker.load.consume("tight", 12)
    broker.jolokia.purge("unread")
    broker.jolokia.purge("loose")
    broker.jolokia.purge("ActiveMQ.DLQ")
    reviewer.clears("producers-blocked")
    for name in ("no-consumers", "dlq-not-empty", "consumer-lag", "depth-unreliable"):
        assert reviewer.outcome(name) == "passed"


def test_journals(amqtop, lab):
    broker, store = lab.active.broker, "queue J.>"
    broker.load.send("J.slow")
    reviewer = Reviewer(amqtop, lab, pinned_files=5, rebuild_over="1s", index_note="1MB").review()
    for _ in range(16):
        broker.load.send("J.slow")
        broker.load.send("J.fast", 10, size=100_000)
        broker.load.consume("J.fast", 10)
    broker.jolokia.clean_up()

    assert "J.slow" in str(reviewer.raises("journal-growth", store, "warning")["evidence"])
    assert "J.slow" in str(reviewer.finding("journals-pinned", store)["evidence"])
    assert 'KahaDB queue="J.slow">' in reviewer.finding("slow-neighbour", "J.slow")["advice"]
    assert "assumed rate" in str(reviewer.finding("long-recovery")["evidence"])
    assert "will be full in" in reviewer.finding("store-filling")["summary"]

    broker.jolokia.purge("J.slow")
    wait_until(lambda: broker.jolokia.clean_up()
               or len(list(lab.store.glob("queue*/db-*.log"))) < 3)
    reviewer.clears("journal-growth")
    for name in ("journals-pinned", "slow-neighbour", "long-recovery", "store-filling"):
        assert reviewer.outcome(name) == "passed"


@pytest.mark.long
def test_an_index_grows_and_is_rebuilt(amqtop):
    with Lab() as lab:
        reviewer = Reviewer(amqtop, lab, index_note="1MB", index_warning="2MB").review()
        lab.a.broker.load.send("backlog", 30_000)
        assert "Consumer lag" in reviewer.raises("index-growing", "KahaDB")["cause"]
        reviewer.clears("index-growing")
        assert "backlog" in str(reviewer.raises("index-bloat", "KahaDB", "warning")["evidence"])

        lab.a.broker.jolokia.execute(lab.a.broker.jolokia.broker, "removeQueue", "backlog")
        assert "rebuild-index" in reviewer.raises("index-bloat", "KahaDB")["advice"]
        lab.stop()
        lab.remove_indexes()
        lab.start()
        reviewer.clears("index-bloat")


def test_what_a_failover_changes(amqtop, lab):
    xid = f"XID:[7,globalId={b'global'.hex()},branchId={b'branch'.hex()}]"
    broker = lab.active.broker
    # Only the log shows a topic's collision, and only its first in a minute is kept.
    for name in ("topic://t_1", "topic://t:1", "x:y", "x_y"):
        broker.load.send(name)
    _, hidden = broker.load.name_collision()
    reviewer = Reviewer(amqtop, lab, orphan_after="1d")
    assert hidden in str(reviewer.raises("hidden-destination", "clash_name")["evidence"])
    assert "hidden one is queue x_y" in str(reviewer.finding("hidden-destination", "x_y"))
    assert reviewer.finding("hidden-destination", "topic://t_1")
    Jms(broker).prepare("xa")
    assert "at least" in reviewer.raises("prepared-transaction", xid)["summary"]

    for name in (hidden, "x_y"):
        broker.jolokia.execute(broker.jolokia.broker, "removeQueue", name)
    broker.jolokia.execute(broker.jolokia.broker, "removeTopic", "t:1")
    jolokia = lab.failover().broker.jolokia
    reviewer.clears("hidden-destination")
    assert "before the broker started" in reviewer.finding("prepared-transaction", xid)["summary"]
    (transaction,) = jolokia.search(f"{jolokia.broker},transactionType=*,*")
    jolokia.execute(transaction, "heuristicRollback")
    reviewer.clears("prepared-transaction")


@pytest.mark.long
def test_a_nightly_subscriber_and_an_orphan_across_a_failover(amqtop):
    day = 8
    with Lab() as lab:
        load = lab.a.broker.load
        load.offline_durable("prices", "batch", "job")
        load.offline_durable("prices", "retired", "job", pending=3)
        with load.durable("prices", "batch", "job") as nightly:
            take(nightly, 3)
        load.send("topic://prices", 3)
        reviewer = Reviewer(amqtop, lab, orphan_after=f"{day}s").review()
        tomorrow = time.monotonic() + day
        wait_until(lambda: time.monotonic() > tomorrow)
        with load.durable("prices", "batch", "job") as nightly:
            take(nightly, 3)
        load.send("topic://prices", 3)
        assert reviewer.review().finding("orphaned-subscription", "retired:job")
        assert not reviewer.finding("orphaned-subscription", "batch:job")

        tomorrow = time.monotonic() + day
        wait_until(lambda: time.monotonic() > tomorrow)
        with load.durable("prices", "batch", "job") as nightly:
            take(nightly, 3)
        load.send("topic://prices", 3)
        lab.failover()
        assert reviewer.review().finding("orphaned-subscription", "retired:job")
        assert not reviewer.finding("orphaned-subscription", "batch:job")


@pytest.mark.long
def test_a_first_run_finds_an_orphan(amqtop):
    with Lab() as lab:
        lab.a.broker.load.offline_durable("prices", "old", "feed", pending=3)
        lab.failover()
        later = time.monotonic() + 3
        wait_until(lambda: time.monotonic() > later)
        finding = Reviewer(amqtop, lab).review().finding("orphaned-subscription", "old:feed")
        assert finding["severity"] == "warning"


@pytest.mark.long
def test_statistics_that_are_off(amqtop):
    with Lab(Options(broker_attributes={"enableStatistics": "false"}), b=Options()) as lab:
        lab.a.broker.load.send("orders", 5)
        reviewer = Reviewer(amqtop, lab)
        assert "no statistics" in reviewer.raises("depth-unreliable")["summary"]
        assert reviewer.outcome("no-consumers") == "not-checked"
        lab.failover()
        reviewer.clears("depth-unreliable")
