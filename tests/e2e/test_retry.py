"""`retry`, on one pair. The last test fails it over."""

import pytest

from lab import Relay, wait_until
from lab.jms import ORIGINAL_ID, Jms
from message_actions import (COMMIT, DLQ, config_through, depths, drain, emptied, fill, numbers,
                             setting, started, tight_lab)


@pytest.fixture(scope="module")
def lab():
    with tight_lab() as lab:
        yield lab


@pytest.fixture
def broker(lab):
    return emptied(lab.active.broker, DLQ)


@pytest.fixture
def retry(amqtop, lab):
    config = lab.config(allow="retry")
    return lambda *options: amqtop.act(config, "retry", DLQ, "--confirm", DLQ, *options)


@pytest.mark.compat
def test_one_origin_cause_or_id_and_a_second_failure(broker, retry):
    java = Jms(broker)
    for queue, cause in [("short", "order 17 failed"), ("longer", "order 18 failed twice")]:
        broker.load.send(queue, 2)
        java.reject(queue, 2, cause)
    broker.load.dead_letters("it's", 3)
    broker.load.dead_letters("nacked", 2)
    letters = java.browse(DLQ)

    assert retry("--origin", "it's").json["retried"] == 3
    group = ("Delivery[#] exceeds redelivery policy limit: cause:java.lang.RuntimeException: "
             "order # failed")
    assert retry("--cause", group).json["retried"] == 2
    assert depths(broker, "short", "longer") == [2, 0]
    assert retry("--cause", "18 failed").json["retried"] == 2
    marked = retry("--id", letters[-1]["id"], "--id", "ID:gone:1")
    assert (marked.code, marked.json["retried"]) == (1, 1), marked
    assert retry("--cause", "no cause recorded").json["retried"] == 1
    assert depths(broker, "it's", "longer", "nacked", "short", DLQ) == [3, 2, 2, 2, 0]

    java.reject("longer", 2, "again")
    again = java.browse(DLQ)
    assert [each["properties"][ORIGINAL_ID] for each in again] == [
        f"String:{each['id']}" for each in letters[2:4]]


def test_after_kill_9_a_second_run_moves_the_rest_once(amqtop, lab, broker, retry):
    broker.load.dead_letters("killed", 700)
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT, nth=2)
        with started(amqtop, config_through(lab, relay), "retry", DLQ, "--confirm", DLQ):
            wait_until(relay.tripped.is_set, timeout=120)
        relay.cut()
    wait_until(lambda: setting(broker, DLQ, "ConsumerCount") == 0)
    left, moved = depths(broker, DLQ, "killed")
    assert left and moved and left + moved == 700
    done = retry()
    assert (done.code, done.json["retried"]) == (0, left), done
    assert numbers(broker, "killed") == list(range(1, 701))


def test_topics_wait_to_be_asked_and_a_paused_origin_stays_paused(broker, retry):
    with broker.load.durable("news", "reader", "news") as reader:
        broker.load.send("topic://news")
        reader.reject(reader.receive())
    broker.load.dead_letters("resting", 2)
    broker.load.send(DLQ)
    resting = broker.jolokia.queue("resting")
    broker.jolokia.execute(resting, "pause()")

    done = retry()
    assert (done.code, done.json["retried"]) == (0, 2), done
    assert "--topics" in done.said("report")
    assert broker.jolokia.read(resting, ["Paused", "QueueSize"]) == {"Paused": True, "QueueSize": 2}
    assert retry("--topics").json["retried"] == 1
    assert broker.jolokia.durables()["reader", "news"]["PendingQueueSize"] == 1

    broker.jolokia.execute(broker.jolokia.queue(DLQ), "pause()")
    assert retry().json["guard"] == "paused"
    broker.jolokia.execute(broker.jolokia.queue(DLQ), "resume()")


@pytest.mark.long
def test_a_batch_never_fills_the_memory_that_its_origin_has_left(broker, retry):
    broker.load.dead_letters("small.back", 150, body="message 1".ljust(1000))
    fill(broker, "small.back", 250)
    Jms(broker).browse("small.back")
    assert 70 <= setting(broker, "small.back", "MemoryPercentUsage") < 100
    done = retry()
    assert (done.code, depths(broker, DLQ, "small.back")) == (0, [0, 400]), done


def test_after_a_failover_retry_works_and_a_403_is_final(amqtop, lab, broker, retry):
    broker.load.dead_letters("tight.back", 600, body="message 1".ljust(1000))
    broker.load.offline_durable("old", "old", "old")
    broker = lab.failover().broker
    assert not broker.jolokia.read(broker.jolokia.queue(DLQ), "DLQ")
    done = retry()
    assert (done.code, done.json["retried"], depths(broker, DLQ)) == (0, 600, [0]), done
    assert len(drain(broker, "tight.back")) == 600

    denied = amqtop.act(lab.config(allow="unsubscribe, no-backup"), "unsubscribe", "old", "old",
                        "--confirm", "old")
    assert (denied.code, denied.json["backup"]) == (2, None), denied
    assert "jolokia-access.xml" in denied.json["error"]
    assert ("old", "old") in broker.jolokia.durables()
