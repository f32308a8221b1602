"""Ways in which a broker loses, doubles or mistakes a message that an action handles."""

import socket
from dataclasses import replace

import pytest

from lab import Lab, Options, Relay, wait_until
from lab.application import Xid
from lab.message_file import numbered, write_file
from lab.ports import LOOPBACK
from message_actions import (COMMIT, DLQ, config_through, depths, emptied, fill, ids_in, numbers,
                             outcome_of, saved_numbers, setting, started)
from undo import undo, undo_commands

pytestmark = pytest.mark.long

OPTIONS = Options(memory_limit_mb=64, policy_entries="""\
<policyEntry queue="tight.>" memoryLimit="1mb"/>
<policyEntry queue="tight.low.>" memoryLimit="1mb" cursorMemoryHighWaterMark="30"/>
<policyEntry queue="tight.low.not.>" memoryLimit="1mb"/>
<policyEntry queue="tiny.>" memoryLimit="100kb"/>
<policyEntry queue="ranked.>" prioritizedMessages="true"/>""")
# An acknowledgement in a local transaction.
TRANSACTED_ACK = rb"\x16....\x00\x01\x64\x01..[a-z.]+\x01\x6f"


@pytest.fixture(scope="module")
def lab():
    with Lab(OPTIONS, start=False) as lab:
        lab.a.broker.start()
        yield lab


@pytest.fixture
def broker(lab):
    return emptied(lab.a.broker)


def restart(broker, options=OPTIONS):
    broker.stop()
    broker.configure(options)
    broker.start()


def prepare_sending(amqtop, broker, action, target, count):
    """Returns the operand and options with which the action sends `count` messages of 1 KB."""
    if action == "restore":
        return [write_file(amqtop.home / target, numbered(target, count, size=1000))]
    if action == "retry":
        broker.load.dead_letters("failing", count, body="message 1".ljust(1000))
        return [DLQ, "--to", target]
    fill(broker, "source", count)
    return ["source", "--to", target]


def send_in_transactions(broker, queue, wanted):
    with broker.load.client() as client:
        for number in wanted:
            client.frame("BEGIN", {"transaction": "t"}, wait=False)
            client.send(queue, f"message {number}".ljust(1000), {"transaction": "t"}, wait=False)
            client.frame("COMMIT", {"transaction": "t"})


def use_without_transaction(broker, queue):
    broker.load.send(queue)
    broker.load.consume(queue, 1)


def duplicates_after_delivery(broker, queue):
    """The broker reads from the store only when it has paged in the whole cache, and has space.
    Nothing is acknowledged, so that it finds every message that it can take for a duplicate."""
    broker.jolokia.write(broker.jolokia.queue(queue), "MemoryLimit", 10 << 20)
    with broker.load.client() as client:
        client.subscribe(queue, prefetch=1000)
        for _ in range(*depths(broker, queue)):
            client.receive()
    return setting(broker, queue, "DuplicateFromStoreCount")


@pytest.mark.parametrize("target", ["tight.low.a", "tight.low.not.a"])
def test_the_high_water_mark_is_that_of_the_queues_policy(amqtop, broker, act, target):
    use_without_transaction(broker, target)
    done = act("restore", *prepare_sending(amqtop, broker, "restore", target, 400))
    assert (done.code, duplicates_after_delivery(broker, target)) == (0, 0), done


@pytest.mark.parametrize("action", ["move", "restore"])
def test_nearly_filling_a_cache_does_not_harm_later_transactions(amqtop, broker, act, action):
    """The cache takes about 33 messages, and amqtop flags one of those just before."""
    for count in range(25, 32):
        target = f"tiny.{action}.{count}"
        send_in_transactions(broker, target, [0])
        broker.load.consume(target, 1)
        done = act(action, *prepare_sending(amqtop, broker, action, target, count))
        send_in_transactions(broker, target, range(count + 1, 50))
        assert (done.code, duplicates_after_delivery(broker, target)) == (0, 0), (count, done)


@pytest.mark.parametrize("action", ["move", "copy", "retry", "restore"])
def test_a_cache_that_another_client_fills_is_reported(amqtop, lab, broker, act, action):
    target = f"tight.overrun.{action}"
    use_without_transaction(broker, target)
    words = prepare_sending(amqtop, broker, action, target, 120)
    with Relay(broker.ports.openwire) as relay, broker.load.client() as other:
        relay.freeze_at(COMMIT, nth=3)
        with started(amqtop, config_through(lab, relay), action, *words, "--confirm",
                     "lab" if action == "restore" else words[0]) as process:
            wait_until(relay.tripped.is_set, timeout=120)
            size = 760_000 - setting(broker, target, "MemoryUsageByteCount")
            other.frame("BEGIN", {"transaction": "t"})
            other.send(target, bytes(size), {"transaction": "t", "persistent": "false"})
            relay.thaw()
            done = outcome_of(process)
        other.frame("ABORT", {"transaction": "t"})
    # It is 1 if the broker has paged in meanwhile, and so has removed the messages already.
    assert done.code in (1, 4) and "may lose messages in " + target in done.json["error"], done
    assert not any(row["verified"] for row in done.json.get("destinations", []))
    if action == "copy":
        assert saved_numbers(done.json["saved"]) == list(range(1, 121))
    if action != "move":
        assert duplicates_after_delivery(broker, target) > 0
        return
    assert act("move", target, "--to", "rescued").code == 0  # as the error advises
    restart(broker)
    assert numbers(broker, "rescued") == list(range(1, 121))


def test_a_send_is_not_verified_while_the_broker_removes_duplicates(amqtop, lab, broker):
    target = "tiny.faulty"
    use_without_transaction(broker, target)
    send_in_transactions(broker, target, range(1, 50))
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT)
        with started(amqtop, config_through(lab, relay), "send", target, "--body", "message 50",
                     "--confirm", target) as process:
            wait_until(relay.tripped.is_set, timeout=120)
            assert duplicates_after_delivery(broker, target) > 0
            relay.thaw()
            done = outcome_of(process)
    assert done.code == 1 and "from its store as duplicates" in done.json["error"], done


@pytest.mark.parametrize("action", [pytest.param("move", marks=pytest.mark.compat), "copy", "retry",
                                    "restore"])
def test_filling_the_cache_of_a_queue_in_use_loses_nothing(amqtop, broker, act, action):
    """The queue has had a send outside a transaction, and amqtop's sends are inside one."""
    target = f"tight.used.{action}"
    use_without_transaction(broker, target)
    done = act(action, *prepare_sending(amqtop, broker, action, target, 600))
    assert done.code == 0, done
    taken = [int(message.body.split()[1]) for message in broker.load.consume(target, 250)]
    duplicates = setting(broker, target, "DuplicateFromStoreCount")
    if action == "move":  # the broker still has in memory what it has removed from the store
        restart(broker)
    assert taken + numbers(broker, target) == [1 if action == "retry" else n for n in range(1, 601)]
    assert (depths(broker, DLQ), duplicates) == ([0], 0)


def test_a_move_finishes_its_interrupted_rotation(amqtop, lab, broker, act):
    fill(broker, "tight.cut", 900)
    words = "tight.cut", "--to", "cut.to"
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT, nth=3)
        with started(amqtop, config_through(lab, relay), "move", *words, "--confirm", "tight.cut",
                     "--selector", "far = 'yes'", "--rotate"):
            wait_until(relay.tripped.is_set, timeout=120)
        relay.cut()
    wait_until(lambda: setting(broker, "tight.cut", "ConsumerCount") == 0)
    assert "move tight.cut --to cut.to --finish-rotation" in act("move", *words).json["error"]
    done = act("move", *words, "--finish-rotation")
    assert (done.code, done.json["moved"]) == (0, 0), done
    assert numbers(broker, "tight.cut") == list(range(1, 901))


def test_a_copy_that_sent_nothing_is_not_resumed(amqtop, lab, broker, act):
    broker.load.send("stale")
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(b"message 1")
        with started(amqtop, config_through(lab, relay), "copy", "stale", "--to", "stale.to",
                     "--confirm", "stale") as process:
            wait_until(relay.tripped.is_set, timeout=120)
            relay.cut()
            assert outcome_of(process).json["copied"] == 0
    broker.load.consume("stale", 1)
    broker.load.send("stale", body="message 2")
    assert act("copy", "stale", "--to", "stale.to").code == 0
    assert numbers(broker, "stale.to") == [2]


def test_copy_and_move_agree_on_the_first_messages(broker, act):
    for number, priority in enumerate([1, 4, 7, 4, 7], 1):
        broker.load.send("ranked.a", body=f"message {number}", headers={"priority": str(priority)})
    for action in "copy", "move":
        assert act(action, "ranked.a", "--to", "first", "--count", "3").code == 0
        assert numbers(broker, "first") == [3, 5, 2], action


@pytest.mark.parametrize("action", ["purge", "move", "copy"])
def test_an_id_that_two_messages_have_picks_neither(broker, act, application, action):
    with application.connect(broker) as client:
        for number in 1, 2:
            client.send_as("ID:order-7", "twins", f"message {number}")
    words = "twins", *([] if action == "purge" else ["--to", "twin"]), "--id", "ID:order-7"
    refused = act(action, *words)
    assert (refused.code, depths(broker, "twins", "twin")) == (2, [2, 0]), refused
    assert "ID:order-7" in refused.json["error"] and "--selector" in refused.json["error"]
    done = act(action, *words, "--selector", "JMSCorrelationID = 'message 2'")
    assert done.code == 0, done
    assert (saved_numbers(done.json["backup"]) if action == "purge"
            else numbers(broker, "twin")) == [2]


def test_a_twin_beyond_the_brokers_memory_is_noticed(broker, act, application):
    with application.connect(broker) as client:
        client.send_as("ID:order-8", "tight.twins", "message 1")
        fill(broker, "tight.twins", 900)
        client.send_as("ID:order-8", "tight.twins", "message 2")
    refused = act("purge", "tight.twins", "--id", "ID:order-8")
    assert (refused.code, depths(broker, "tight.twins")) == (2, [902]), refused


def test_an_edit_changes_only_what_was_edited_and_can_be_undone(amqtop, lab, broker, act, screen):
    broker.load.dead_letters("marked", body="\ufeffmessage 1")
    screen.start("--config", lab.config(allow="all"), "edit", DLQ, "--id", ids_in(broker, DLQ)[0],
                 env={"EDITOR": "sed -i s/1/2/"})
    screen.wait_for(f"Type {DLQ}")
    screen.type(f"{DLQ}\n")
    assert screen.exit_code() == 0
    assert broker.load.consume("marked", 1)[0].body.decode() == "\ufeffmessage 2"

    broker.load.dead_letters("undone")
    done = act("edit", DLQ, "--id", ids_in(broker, DLQ)[0], "--body", "message 2")
    for (_, *words), word in zip(undo_commands(done), ["undone", "lab"], strict=True):
        assert amqtop.run(*words, "--confirm", word).returncode == 0
    assert act("retry", DLQ).code == 0
    assert numbers(broker, "undone") == [1]


def test_the_undo_of_a_rollback_gives_a_virtual_topics_queue_one_copy(amqtop, broker, act,
                                                                      application):
    queue = "Consumer.a.VirtualTopic.news"
    broker.load.consume(queue, 0)
    broker.load.offline_durable("VirtualTopic.news", "reader", "news")
    with application.connect(broker, xa=True) as manager:
        manager.work(Xid(7, b"news"), sends=[("topic://VirtualTopic.news", 1)])
    done = act("resolve", str(Xid(7, b"news")), "--rollback")
    assert (done.code, done.json["saved"]) == (0, 2), done
    assert [each.code for each in undo(amqtop, done)] == [0, 0]
    assert depths(broker, queue, "restored.VirtualTopic.news") == [1, 1]
    assert "misses what is published" in act("delete", queue, "--dry-run").said("plan")


def test_the_plan_warns_of_what_a_stomp_client_has_not_read(broker, act):
    with socket.create_connection((LOOPBACK, broker.ports.stomp)) as link:
        link.sendall(b"CONNECT\nclient-id:deaf\n\n\0SUBSCRIBE\ndestination:/queue/auto\n\n\0")
        broker.load.send("auto", 3)
        wait_until(lambda: setting(broker, "auto", "DequeueCount") == 3)
        done = act("disconnect", "deaf")
    assert (done.code, depths(broker, "auto")) == (0, [0]), done
    assert "ack:auto" in done.said("plan")


def test_a_queue_in_a_recovered_transaction_is_not_deleted(broker, act, application):
    """After a restart, the queue's figures show nothing of such a transaction."""
    broker.load.send("xa.in", 2)
    xid = Xid(7, b"held")
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, sends=[("xa.out", 1)], takes=[("xa.in", 1)])
    restart(broker)
    outcomes = [act("delete", queue) for queue in ("xa.in", "xa.out")]
    assert act("resolve", str(xid), "--rollback").code == 0
    assert [(each.code, each.json["guard"]) for each in outcomes] == [(2, "uncommitted")] * 2
    assert str(xid) in outcomes[0].json["error"]
    assert sorted(numbers(broker, "xa.in")) == [1, 2]


def test_a_copy_leaves_out_what_a_prepared_transaction_has_consumed(broker, act, application):
    """The journals still have that message, which must not stand in for a non-persistent one."""
    fill(broker, "tight.held", 900)
    xid, words = Xid(7, b"taken"), ("tight.held", "--to", "held.to", "--selector", "m = '1'")
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, takes=[("tight.held", 1)])
    for recovered in False, True:
        if recovered:
            restart(broker)
        done = act("copy", *words)
        assert done.code == 0, done
        assert numbers(broker, "held.to") == list(range(11, 900, 10))
    broker.load.send("tight.held", headers={"persistent": "false", "m": "1"})
    refused = act("copy", *words)
    assert act("resolve", str(xid), "--commit").code == 0
    assert (refused.code, "non-persistent" in refused.json["error"]) == (2, True), refused


def test_the_scheduler_takes_no_message_that_was_in_a_queue(amqtop, broker, act):
    """These were sent while the broker had no scheduler. One that has it refuses the third."""
    for number, (name, value) in enumerate([("DELAY", "3600000"), ("CRON", "0 0 1 1 *"),
                                            ("PERIOD", "1")], 1):
        headers = {f"AMQ_SCHEDULED_{name}": value, "AMQ_SCHEDULED_REPEAT": str(number // 3 * 5000)}
        for queue in "timed", "tight.timed":
            broker.load.send(queue, body=f"message {number}", headers=headers)
    fill(broker, "tight.timed", 900)
    restart(broker, replace(OPTIONS, scheduler=True))

    codes = [act(action, "timed", "--to", "timed.to").code for action in ("copy", "move")]
    assert (codes, depths(broker, "timed", "timed.to")) == ([0, 0], [0, 6])
    assert [each.code for each in undo(amqtop, act("delete", "timed.to"))] == [0]
    assert numbers(broker, "timed.to") == [1, 2, 3] * 2
    done = act("purge", "tight.timed", "--selector", "far = 'yes'", "--rotate")
    assert numbers(broker, "tight.timed") == [1, 2, 3, *range(1, 851)], done


def test_the_schedulers_own_destination_is_refused(amqtop, lab, broker):
    restart(broker, replace(OPTIONS, scheduler=True))
    broker.load.send("kept")
    result = amqtop.run("--config", lab.config(allow="all"), "move", "kept", "--to",
                        "activemq.scheduler.management", "--confirm", "kept")
    assert (depths(broker, "kept"), "scheduler" in result.stderr) == ([1], True), result


def test_a_consumer_that_connects_during_a_bridged_move_gets_no_moved_message(amqtop, lab, broker):
    """On a bridged broker a browser takes the messages, and it keeps them from no consumer."""
    with socket.create_server((LOOPBACK, 0)) as peer, Relay(broker.ports.openwire) as relay:
        restart(broker, replace(OPTIONS, broker_xml=(
            f'<networkConnectors><networkConnector uri="static:(tcp://{LOOPBACK}:'
            f'{peer.getsockname()[1]})"/></networkConnectors>')))
        broker.load.send("shared", 5)
        relay.freeze_at(TRANSACTED_ACK)
        with started(amqtop, config_through(lab, relay), "move", "shared", "--to", "shared.to",
                     "--confirm", "shared") as process:
            wait_until(relay.tripped.is_set, timeout=120)
            with broker.load.consumer("shared") as consumer:
                first = consumer.receive()
                relay.thaw()
                done = outcome_of(process)
                assert (done.code, depths(broker, "shared", "shared.to")) == (1, [5, 0]), done
                assert first.body == b"message 1"
        assert sorted(numbers(broker, "shared")) == [1, 2, 3, 4, 5]
