"""`move`, `copy` and `--id`, on one pair. The last test fails it over."""

import threading
import time

import pytest

from lab import Lab, Options, Relay, wait_until
from lab.jms import ORIGINAL_ID, SAMPLE_COUNT, Jms, essence
from message_actions import (COMMIT, POLICIES, config_through, depths, drain, fill, ids_in, numbers,
                             outcome_of, saved_numbers, setting, started)
from screen import Screen
from undo import undo

COMPOSITE = """\
<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
  <compositeQueue name="fanned" forwardOnly="false">
    <forwardTo><queue physicalName="billing"/></forwardTo>
  </compositeQueue>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>"""


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(policy_entries=POLICIES, memory_limit_mb=64, broker_xml=COMPOSITE)) as lab:
        yield lab


def test_a_move_touches_only_what_it_selects_and_can_be_undone(amqtop, broker, act):
    fill(broker, "mixed", 30)
    ids = ids_in(broker, "mixed")
    done = act("move", "mixed", "--to", "held", "--selector", "m = '3'", "--count", "2")
    assert (done.code, done.json["moved"], depths(broker, "mixed", "held")) == (0, 2, [28, 2]), done
    assert "journal" in done.json["destinations"][0]["witnesses"]
    assert "no queue held" in done.said("plan")
    broker.load.send("held", body="message 99")

    assert [each.code for each in undo(amqtop, done, "held")] == [0]
    left = drain(broker, "mixed")
    assert left[:-2] == [(n, ids[n - 1], False) for n in range(1, 31) if n not in (3, 13)]
    assert [number for number, _, _ in left[-2:]] == [3, 13]
    assert numbers(broker, "held") == [99]


@pytest.mark.parametrize("action, count, left", [
    ("purge", "removed", [1, 3, 5]), ("copy", "copied", [1, 2, 3, 4, 5]),
    pytest.param("move", "moved", [1, 3, 5], marks=pytest.mark.long)])
def test_an_id_that_is_not_on_the_queue_is_reported(broker, act, action, count, left):
    queue, to = f"picked.{action}", [] if action == "purge" else ["--to", f"to.{action}"]
    broker.load.send(queue, 5)
    ids = ids_in(broker, queue)
    done = act(action, queue, *to, "--id", ids[3], "--id", "ID:gone:1", "--id", f" {ids[1]}\r\n")
    assert (done.code, done.json[count], done.json["missing_ids"]) == (1, 2, ["ID:gone:1"]), done
    assert "ID:gone:1" in done.json["error"]
    assert "3 selected messages" in done.said("plan") and "JMSMessageID" not in done.said("plan")
    assert drain(broker, queue) == [(n, ids[n - 1], False) for n in left]
    assert (numbers(broker, to[1]) if to else saved_numbers(done.json["backup"])) == [2, 4]


def test_a_copy_reaches_any_depth_and_loads_nothing(amqtop, broker, act):
    fill(broker, "tight.deep", 900)
    before = setting(broker, "tight.deep", ["MemoryUsageByteCount", "QueueSize", "DequeueCount"])
    done = act("copy", "tight.deep", "--to", "samples", "--selector", "far = 'yes' AND m = '0'")
    assert (done.code, done.json["copied"]) == (0, 5), done
    assert setting(broker, "tight.deep", list(before)) == before
    assert numbers(broker, "samples") == [860, 870, 880, 890, 900]
    assert not list(amqtop.state_home.rglob("copy-*")) + list(amqtop.state_home.rglob("restore-*"))


@pytest.mark.long
def test_bad_usage_is_refused_before_anything_is_read(amqtop, lab):
    for words, said in [(["move", "a"], "--to"), (["copy", "a", "--to", "a"], "another queue"),
                        (["move", "a", "--to", "b,c"], "comma"),
                        (["move", "a", "--to", "b.>"], "wildcards"),
                        (["copy", "a", "--to", "topic://b"], "name of a queue"),
                        (["move", "a", "--to", "b", "--id", " "], "--id is empty"),
                        (["purge", "a", "--id", "x", "--count", "1"], "cannot be combined"),
                        (["purge", "a", "--id", "x", "--no-backup"], "cannot be combined"),
                        (["copy", "a", "--to", "b", "--selector", "a = 1) OR (b = 2"], "selector")]:
        result = amqtop.run("--config", lab.config(allow="all"), *words)
        assert (result.returncode, said in result.stderr) == (3, True), (words, result.stderr)


@pytest.mark.long
@pytest.mark.parametrize("action", ["move", "copy"])
def test_no_other_queue_is_reached(broker, act, action):
    source = f"wild{action}.one"
    broker.load.send(source, 2)
    broker.load.send(f"wild{action}.*", 3)
    _, hidden = broker.load.name_collision()
    assert act(action, source, "--to", "x", allow="purge").json["guard"] == "allow"
    assert act(action, source, "--to", "fanned").json["guard"] == "copies"
    assert act(action, source, "--to", hidden).json["guard"] == "real-name"
    assert act(action, hidden, "--to", "x").json["guard"] == "real-name"
    assert depths(broker, "fanned", "billing", "x") == [0, 0, 0]

    done = act(action, source, "--to", f"tame.{action}")
    assert done.code == 0, done
    assert depths(broker, f"tame.{action}", f"wild{action}.*") == [2, 3]


@pytest.mark.long
def test_a_paused_queue_stays_paused(broker, act):
    for queue in "resting", "resting.too":
        broker.load.send(queue, 2)
        broker.jolokia.execute(broker.jolokia.queue(queue), "pause()")
    refused = act("move", "resting", "--to", "awake")
    assert refused.json["guard"] == "paused" and "resume resting" in refused.json["error"]
    assert act("copy", "resting", "--to", "awake").code == 0
    assert act("move", "awake", "--to", "resting.too").code == 0
    assert [setting(broker, queue, ["Paused", "QueueSize"]) for queue in ("resting", "resting.too")
            ] == [{"Paused": True, "QueueSize": 2}, {"Paused": True, "QueueSize": 4}]


@pytest.mark.long
@pytest.mark.compat
def test_every_kind_of_message_arrives_as_it_was(amqtop, broker, act):
    java = Jms(broker)
    java.samples("kinds")
    originals = java.browse("kinds")
    copied = act("copy", "kinds", "--to", "kinds.copy")
    assert (copied.code, copied.json["copied"]) == (0, SAMPLE_COUNT), copied
    assert java.browse("kinds") == originals
    assert act("move", "kinds", "--to", "kinds.moved").json["moved"] == SAMPLE_COUNT
    for queue in "kinds.copy", "kinds.moved":
        arrived = java.browse(queue)
        assert list(map(essence, arrived)) == list(map(essence, originals))
        assert [each["properties"][ORIGINAL_ID] for each in arrived] == [
            f"String:{each['id']}" for each in originals]
    broker.load.send("kinds.copy")
    assert [each.json["removed"] for each in undo(amqtop, copied, "kinds.copy")] == [SAMPLE_COUNT]


@pytest.mark.long
def test_age_several_queues_and_non_persistent_messages(amqtop, lab, broker, act):
    old = {"timestamp": str(int(time.time() - 7200) * 1000)}
    for queue in "aged.a", "aged.b":
        broker.load.send(queue, 2, headers=old)
        broker.load.send(queue, body="message 3", headers={**old, "persistent": "false"})
        broker.load.send(queue, body="message 4")
    # This broker has persistJMSRedelivered, so it is not browsed, and no journal has message 3.
    words = "copy", "aged.a", "--to", "aged.copy", "--older-than", "1h"
    refused = act(*words)
    assert (refused.code, "--partial" in refused.json["error"]) == (2, True), refused
    assert act(*words, "--partial").code == 0
    assert numbers(broker, "aged.copy") == [1, 2]
    done = amqtop.act(lab.config(allow="move"), "move", "aged.a", "aged.b", "--to", "aged.all",
                      "--older-than", "1h", "--confirm", "2")
    assert (done.code, depths(broker, "aged.a", "aged.b", "aged.all")) == (0, [1, 1, 6]), done
    assert [each.json["moved"] for each in undo(amqtop, done, "aged.all")] == [3, 3]
    assert sorted(numbers(broker, "aged.a")) == sorted(numbers(broker, "aged.b")) == [1, 2, 3, 4]


@pytest.mark.long
def test_a_parked_dead_letter_can_still_be_retried(broker, act):
    broker.load.dead_letters("failing", 3)
    assert act("move", "ActiveMQ.DLQ", "--to", "parked").code == 0
    assert act("retry", "parked", "--count", "2").json["retried"] == 2
    assert numbers(broker, "failing") == [1, 2]


@pytest.mark.long
def test_messages_in_flight_stay_with_their_consumer(broker, act):
    broker.load.send("busy", 5)
    with broker.load.consumer("busy", prefetch=2) as consumer:
        held = [consumer.receive(), consumer.receive()]
        done = act("move", "busy", "--to", "busy.rest")
        assert (done.code, done.json["moved"], done.json["left"]) == (1, 3, 2), done
        for message in held:
            consumer.ack(message)
    assert numbers(broker, "busy.rest") == [3, 4, 5]


@pytest.mark.long
@pytest.mark.parametrize("action", ["move", "copy"])
@pytest.mark.parametrize("backlog", [20, 900])
def test_under_traffic_on_both_queues(broker, act, action, backlog):
    source, target = f"live.{action}.{backlog}", f"live.{action}.{backlog}.to"
    fill(broker, source, backlog)
    sent, enough = [], threading.Event()

    def produce():
        with broker.load.client() as client:
            while not enough.wait(0.01):
                sent.append(backlog + len(sent) + 1)
                client.send(source, f"message {sent[-1]}")
                client.send(target, "message 0")

    (producer := threading.Thread(target=produce)).start()
    try:
        wait_until(lambda: sent)
        done = act(action, source, "--to", target, "--selector", "m = '5'")
    finally:
        enough.set()
        producer.join()
    assert done.code == 0, done
    chosen = list(range(5, backlog, 10))
    assert [n for n in numbers(broker, target) if n] == chosen
    assert numbers(broker, source) == [n for n in [*range(1, backlog + 1), *sent]
                                       if action == "copy" or n not in chosen]


@pytest.mark.long
def test_the_console_moves_the_marked_messages_and_back(amqtop, lab, broker):
    broker.load.send("marked", 5)
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="move"))
        screen.wait_for("HEALTHY")
        screen.press("2", "/")
        screen.type("marked\n")
        screen.wait_for("│ .*marked")
        screen.press("Enter")
        screen.wait_for("message 1")
        screen.press("g", "j", "Space", "Space")
        screen.choose("move 2 messages")
        screen.wait_for("--to")
        screen.type("aside\n")
        screen.wait_for("Moves 2 selected messages from marked to aside")
        screen.answer("marked")
        assert (screen.outcome(), depths(broker, "marked", "aside")) == ("done", [3, 2])
        screen.press("n")
        screen.answer("aside")
        assert screen.outcome() == "done"
    assert numbers(broker, "marked") == [1, 4, 5, 2, 3]


@pytest.mark.long
def test_a_deep_id_needs_a_rotation(broker, act):
    fill(broker, "tight.far", 900)
    last = act("copy", "tight.far", "--to", "far.id", "--selector", "far = 'yes'", "--count", "1")
    assert last.code == 0, last
    wanted = broker.load.consume("far.id", 1)[0].headers[ORIGINAL_ID].replace("\\c", ":")
    short = act("move", "tight.far", "--to", "far.moved", "--id", wanted)
    assert (short.code, short.json["left"], short.json["missing_ids"]) == (1, 1, [wanted]), short
    done = act("move", "tight.far", "--to", "far.moved", "--id", wanted, "--rotate")
    assert done.code == 0, done
    assert numbers(broker, "far.moved") == [851]
    assert numbers(broker, "tight.far") == [n for n in range(1, 901) if n != 851]


@pytest.mark.long
@pytest.mark.parametrize("action", ["move", "copy"])
def test_a_new_queue_with_little_memory_is_not_filled(broker, act, action):
    broker.load.send(f"large.{action}", 600, size=1200)
    done = act(action, f"large.{action}", "--to", f"small.{action}")
    assert done.code == 0, done
    assert numbers(broker, f"small.{action}") == list(range(1, 601))


@pytest.mark.long
def test_a_copy_of_what_cannot_all_be_seen_sends_nothing(broker, act):
    fill(broker, "tight.blind", 900)
    blind = {"a": {"ssh": "none"}, "b": {"ssh": "none"}}
    options = "--to", "blind.copy", "--override", "unknown", "--override", "copies"
    refused = act("copy", "tight.blind", *options, **blind)
    assert (refused.code, depths(broker, "blind.copy")) == (2, [0]), refused


@pytest.mark.long
@pytest.mark.parametrize("action", ["move", "copy"])
@pytest.mark.parametrize("fault", ["killed", "unanswered"])
def test_an_interrupted_run_is_finished_by_the_next(amqtop, lab, broker, act, action, fault):
    source, target = f"{fault}.{action}", f"{fault}.{action}.to"
    broker.load.send(source, 500)
    with Relay(broker.ports.openwire) as relay:
        (relay.freeze_at if fault == "killed" else relay.lose_reply_to)(COMMIT, nth=2)
        with started(amqtop, config_through(lab, relay), action, source, "--to", target,
                     "--confirm", source) as process:
            if fault == "killed":
                wait_until(relay.tripped.is_set, timeout=120)
            else:
                assert outcome_of(process).code == 4
        relay.cut()
    wait_until(lambda: setting(broker, source, "ConsumerCount") == 0)
    first = numbers(broker, target)
    assert 0 < len(first) < 500
    done = act(action, source, "--to", target)
    assert done.code == 0, done
    assert first + numbers(broker, target) == list(range(1, 501))
    assert depths(broker, source) == [0 if action == "move" else 500]


@pytest.mark.long
def test_a_failover_during_a_move_loses_and_doubles_nothing(amqtop, lab, broker, act):
    broker.load.send("crash", 500)
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT, nth=3)
        with started(amqtop, config_through(lab, relay), "move", "crash", "--to", "crash.to",
                     "--confirm", "crash") as process:
            wait_until(relay.tripped.is_set, timeout=120)
            lab.failover(kill=True)
            relay.cut()
            assert outcome_of(process).code == 4
    done = act("move", "crash", "--to", "crash.to")
    assert done.code == 0, done
    assert numbers(lab.active.broker, "crash.to") == list(range(1, 501))
