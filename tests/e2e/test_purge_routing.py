"""purge and retry on brokers that copy or change what is sent, or that have a network bridge."""

import pytest

from lab import Lab, Options, wait_until
from lab.jms import Jms
from message_actions import (DLQ, actor, depths, drain, emptied, fill, numbers, saved_numbers,
                             setting)

TIGHT = '<policyEntry queue=">" memoryLimit="1mb"/>'
COMPOSITE = """\
<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
  <compositeQueue name="orders" forwardOnly="false">
    <forwardTo><queue physicalName="billing"/></forwardTo>
  </compositeQueue>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>"""
STAMPING = '<plugins><timeStampingBrokerPlugin zeroExpirationOverride="3600000"/></plugins>'


def connector(broker, duplex):
    return (f'<networkConnectors><networkConnector duplex="{str(duplex).lower()}" '
            f'uri="static:(tcp://127.0.0.1:{broker.ports.openwire})"/></networkConnectors>')


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(policy_entries=TIGHT, broker_xml=COMPOSITE)) as lab:
        yield lab


@pytest.fixture
def broker(lab):
    return emptied(lab.active.broker)


def test_a_retry_that_would_be_copied_is_refused(broker, act):
    broker.load.dead_letters("orders", 20)
    refused = act("retry", DLQ)
    assert (refused.code, refused.json["guard"]) == (2, "copies"), refused
    assert "billing" in refused.json["error"] and "--to" in refused.json["error"]
    assert act("retry", DLQ, "--to", "orders").json["guard"] == "copies"
    assert depths(broker, DLQ, "orders", "billing") == [20, 0, 20]

    moved = act("retry", DLQ, "--to", "orders.again")
    assert (moved.code, numbers(broker, "orders.again")) == (0, list(range(1, 21))), moved
    broker.load.dead_letters("orders", 2)
    assert act("retry", DLQ, "--override", "copies").code == 0
    assert depths(broker, DLQ, "orders", "billing") == [0, 2, 24]


@pytest.mark.long
def test_a_queue_that_is_copied_is_never_rotated(broker, act):
    fill(broker, "orders", 700)
    refused = act("purge", "orders", "--selector", "far = 'yes'", "--rotate")
    assert (refused.code, refused.json["guard"]) == (2, "rotation"), refused
    counted = act("purge", "orders", "--selector", "far = 'yes'")
    assert (counted.code, counted.json["left"]) == (1, 50), counted
    assert "billing" in counted.json["error"] and "add --rotate" not in counted.json["error"]
    assert depths(broker, "orders", "billing") == [700, 700]


@pytest.mark.long
def test_dead_letters_past_the_brokers_memory(broker, act):
    broker.load.dead_letters("noise", 700, body="message 1".ljust(1000))
    broker.load.send("wanted", 4)
    Jms(broker).reject("wanted", 4, "order 17 failed")
    broker.load.dead_letters("orders", 3)

    by_origin = act("retry", DLQ, "--origin", "wanted")
    assert (by_origin.code, by_origin.json["left"], by_origin.json["left_at_most"]) == (1, 4, 4)
    by_cause = act("retry", DLQ, "--cause", "order # failed")
    assert (by_cause.code, by_cause.json["left_at_most"]) == (1, 4), by_cause
    assert act("retry", DLQ, "--cause", "no such words").code == 0
    rotated = act("retry", DLQ, "--cause", "order # failed", "--rotate")
    assert (rotated.code, depths(broker, DLQ, "wanted")) == (0, [703, 4]), rotated

    # The plan cannot see the last origin, whose messages would be copied.
    stopped = act("retry", DLQ)
    assert stopped.code == 1 and "billing" in stopped.json["error"], stopped
    assert depths(broker, "orders", "billing") == [0, 3]
    assert sum(depths(broker, DLQ, "noise")) == 703


@pytest.mark.long
def test_a_plugin_never_stamps_what_was_not_selected(amqtop):
    with Lab(Options(policy_entries=TIGHT, broker_xml=STAMPING)) as lab:
        act = actor(amqtop, lab)
        broker = lab.a.broker
        broker.load.dead_letters("work", 700, body="message 1".ljust(2000))
        one = f"JMSMessageID = '{Jms(broker).browse(DLQ)[0]['id']}'"
        done = act("purge", DLQ, "--selector", one)
        assert (done.code, done.json["removed"], setting(broker, DLQ, "EnqueueCount")) == (
            0, 1, 700), done
        refused = act("purge", DLQ, "--selector", one, "--rotate")
        assert (refused.code, refused.json["guard"]) == (2, "rotation"), refused
        assert "JMSExpiration" in act("retry", DLQ, "--dry-run").said("plan")
        assert {message.headers["expires"] for message in broker.load.consume(DLQ, 699)} == {"0"}


@pytest.mark.long
@pytest.mark.parametrize("ours", [False, True])
def test_a_bridged_brokers_backlog_stays_where_it_is(amqtop, ours):
    """The bridge is the other broker's own, or a duplex one of ours."""
    with Lab(start=False) as lab:
        act = actor(amqtop, lab)
        here, there = lab.a.broker, lab.third_host().broker
        owner, peer = (here, there) if ours else (there, here)
        owner.configure(Options(broker_xml=connector(peer, duplex=ours)))
        for each in (peer, owner):
            each.launch()
        for each in (peer, owner):
            each.wait_for("active")
        there.load.send("probe")
        here.load.consume("probe", 1)  # so the bridge is up, and demand does draw messages

        there.load.send("orders", 3000)
        there.load.dead_letters("theirs", 30)
        here.load.dead_letters("ours", 250)
        fill(here, "orders", 2500)
        some = act("purge", "orders", "--selector", "m = '3'", "--count", "5")
        assert (some.code, saved_numbers(some.json["backup"])) == (0, [3, 13, 23, 33, 43]), some
        rest = act("purge", "orders")
        assert (rest.code, rest.json["removed"]) == (0, 2495), rest
        back = act("retry", DLQ)
        assert (back.code, back.json["retried"]) == (0, 250), back
        assert act("purge", "orders", "--rotate").json["guard"] == "rotation"

        assert depths(there, "orders", DLQ) == [3000, 30]
        assert setting(there, "orders", "DispatchCount") == 0
        assert setting(here, "orders", ["QueueSize", "MemoryUsageByteCount", "InFlightCount"]) == {
            "QueueSize": 0, "MemoryUsageByteCount": 0, "InFlightCount": 0}

        there.stop()
        here.load.send("orders", 10)
        with here.load.consumer("orders", prefetch=4) as consumer:
            wait_until(lambda: setting(here, "orders", "InFlightCount") == 4)
            held = act("purge", "orders", "--count", "2")
            consumer.ack(consumer.receive())
        assert held.code == 0, held
        here.stop()
        here.start()
        assert depths(here, "orders", DLQ) == [8 if ours else 7, 0]
        assert [n for n, _, _ in drain(here, "ours")] == list(range(1, 251))
