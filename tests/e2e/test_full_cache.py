"""Sends that fill a queue's cache in ways that the sizes of the last messages do not foretell."""

import pytest

from lab import Lab, Options, Relay, wait_until
from lab.message_file import Saved, numbered, write_file
from message_actions import COMMIT, config_through, fill, numbers, outcome_of, setting, started
from test_message_hazards import (duplicates_after_delivery, send_in_transactions,
                                  use_without_transaction)

pytestmark = pytest.mark.long

OPTIONS = Options(memory_limit_mb=64, validate_xml=False, policy_entries="""\
<policyEntry queue="tight.>" memoryLimit="1mb"/>
<policyEntry queue="filled.>" memoryLimit="1mb" cursorMemoryHighWaterMark="${mark:30}"/>
<policyEntry queue="${prefix:named}.>" memoryLimit="1mb" cursorMemoryHighWaterMark="30"/>
<policyEntry queue="tokens.>" memoryLimit="1mb" cursorMemoryHighWaterMark="30"/>
<policyEntry queue="hex.>" memoryLimit="1mb" cursorMemoryHighWaterMark="0x1e"/>
<policyEntry queue="tiny.>" memoryLimit="100kb"/>""")
REMOVE_QUEUE = rb"\x08....\x01\x01\x78"  # a DestinationInfo that wants a reply


@pytest.fixture(scope="module")
def lab():
    with Lab(OPTIONS, start=False) as lab:
        lab.a.broker.start()
        yield lab


@pytest.fixture
def broker(lab):
    return lab.a.broker


def restore(amqtop, lab, messages):
    file = write_file(amqtop.home / "messages.jsonl", messages)
    return amqtop.act(lab.config(allow="all"), "restore", file, "--confirm", "lab")


def move(amqtop, lab, source, target, *options):
    return amqtop.act(lab.config(allow="all"), "move", source, "--to", target, "--confirm", source,
                      *options)


@pytest.mark.parametrize("target", ["filled.a", "named.a", "tokens.a"])
def test_the_mark_is_found_however_the_policy_is_written(amqtop, lab, broker, target):
    use_without_transaction(broker, target)
    done = restore(amqtop, lab, numbered(target, 200, size=1000))
    assert (done.code, duplicates_after_delivery(broker, target)) == (0, 0), done


def test_a_mark_that_cannot_be_read_is_refused(amqtop, lab):
    refused = restore(amqtop, lab, numbered("hex.a", 1))
    assert (refused.code, refused.json["guard"]) == (2, "copies"), refused
    assert "cursorMemoryHighWaterMark" in refused.json["error"]


@pytest.mark.parametrize("action", ["restore", "move"])
def test_a_large_message_after_small_ones(amqtop, lab, broker, action):
    target, large = f"tight.mixed.{action}", "message 101".ljust(600_000)
    use_without_transaction(broker, target)
    if action == "restore":
        done = restore(amqtop, lab, [*numbered(target, 100, size=1000),
                                     Saved(f"queue://{target}", large, id="ID:test-1:1:1:101")])
    else:
        fill(broker, "mixed", 100)
        broker.load.send("mixed", body=large)
        done = move(amqtop, lab, "mixed", target)
    assert (done.code, duplicates_after_delivery(broker, target)) == (0, 0), done
    assert numbers(broker, target) == list(range(1, 102))


@pytest.mark.parametrize("action", ["restore", "move"])
def test_the_last_message_for_a_queue_is_not_flagged(amqtop, lab, broker, action):
    """The cache takes about 33 messages. Other messages follow in the file, or stay behind."""
    for count in range(25, 33):
        target = f"tiny.{action}.{count}"
        send_in_transactions(broker, target, [0])
        broker.load.consume(target, 1)
        if action == "restore":
            done = restore(amqtop, lab, [*numbered(target, count, size=1000),
                                         Saved("queue://other", "message 1", id="ID:test-2:1:1:1")])
        else:
            fill(broker, f"picked.{count}", count, picked="yes")
            broker.load.send(f"picked.{count}")
            done = move(amqtop, lab, f"picked.{count}", target, "--selector", "picked = 'yes'")
        send_in_transactions(broker, target, range(count + 1, 50))
        assert (done.code, duplicates_after_delivery(broker, target)) == (0, 0), (count, done)


def test_a_cache_that_fills_and_is_consumed_without_harm_is_verified(amqtop, lab, broker):
    target = "tight.busy"
    use_without_transaction(broker, target)
    file = write_file(amqtop.home / "messages.jsonl", numbered(target, 120, size=1000))
    with Relay(broker.ports.openwire) as relay, broker.load.client() as other:
        relay.freeze_at(COMMIT, nth=3)
        with started(amqtop, config_through(lab, relay), "restore", file, "--confirm",
                     "lab") as process:
            wait_until(relay.tripped.is_set, timeout=120)
            taken = numbers(broker, target)
            other.frame("BEGIN", {"transaction": "t"})
            other.send(target, bytes(740_000), {"transaction": "t", "persistent": "false"})
            relay.freeze_at(REMOVE_QUEUE)
            relay.thaw()
            wait_until(relay.tripped.is_set, timeout=120)
            assert not setting(broker, target, "CacheEnabled")
            other.frame("ABORT", {"transaction": "t"})
            taken += numbers(broker, target)
            relay.thaw()
            done = outcome_of(process)
    assert (done.code, taken) == (0, list(range(1, 121))), done
