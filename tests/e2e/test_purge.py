"""purge, on one pair with a policy entry for every queue and tight memory limits."""

import json
import signal
import subprocess
import threading
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab import PER_DESTINATION, Lab, Options, Relay, wait_until
from lab.amqtop import Amqtop, advised_commands
from lab.clock import Clock
from lab.jolokia_proxy import jolokia_proxy
from lab.jms import SAMPLE_COUNT, Jms, essence
from message_actions import (COMMIT, POLICIES, config_through, drain, fill, numbers, outcome_of,
                             saved, saved_numbers, setting, started, tight_lab)

long = pytest.mark.long

USUAL_SETTINGS = {"ProducerFlowControl": True, "MaxPageSize": 200}
SETTINGS = list(USUAL_SETTINGS)


@pytest.fixture(scope="module")
def lab():
    with tight_lab() as lab:
        yield lab


@pytest.fixture
def purge(amqtop, lab):
    config = lab.config(allow="purge, no-backup")
    return lambda queue, *options: amqtop.act(config, "purge", queue, "--confirm", queue, *options)


def backups(amqtop):
    return sorted(amqtop.state_home.glob("amqtop/lab/purge-*"))


def rotation_findings(amqtop, config):
    return [finding for finding in amqtop.review(config).json["findings"]
            if finding["id"] == "rotation-unfinished"]


@contextmanager
def traffic(broker, queue, **headers):
    """Gives the numbers sent so far, from 100,001 on."""
    sent, stop = [], threading.Event()

    def produce():
        with broker.load.client() as client:
            while not stop.wait(0.005):
                client.send(queue, f"message {100_001 + len(sent)}", headers)
                sent.append(100_001 + len(sent))

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        wait_until(lambda: sent)
        yield sent
    finally:
        stop.set()
        producer.join()


@pytest.mark.compat
def test_purge_then_restore_gives_every_kind_of_message_back(amqtop, lab, broker, purge):
    java = Jms(broker)
    java.samples("tight.kinds")
    before = java.browse("tight.kinds")
    done = purge("tight.kinds")
    assert (done.code, done.json["removed"]) == (0, SAMPLE_COUNT), done
    assert broker.jolokia.depths()["tight.kinds"] == 0
    assert Path(done.json["backup"]).stat().st_mode & 0o077 == 0

    config = lab.config(allow="restore")
    back = amqtop.act(config, "restore", done.json["backup"], "--confirm", "lab")
    assert back.code == 0, back
    after = java.consume("tight.kinds", SAMPLE_COUNT)
    assert list(map(essence, after)) == list(map(essence, before))


@pytest.mark.long
def test_a_selector_reaches_past_the_cap_and_delivers_nothing_else(broker, purge):
    fill(broker, "deep", 1500)
    done = purge("deep", "--selector", "far = 'yes'")
    assert (done.code, saved_numbers(done.json["backup"])) == (0, list(range(1451, 1501))), done
    assert done.json["queues"][0]["turned"] == 0

    some = purge("deep", "--selector", "convert_string_expressions:m > 7", "--count", "3")
    assert (some.code, saved_numbers(some.json["backup"])) == (0, [8, 9, 18]), some
    left = drain(broker, "deep")
    assert [n for n, _, _ in left] == [n for n in range(1, 1451) if n not in (8, 9, 18)]
    assert not any(redelivered for _, _, redelivered in left)


@pytest.mark.parametrize("queue, count, size", [
    ("tight.far", 1500, 1000), pytest.param("tight.large", 450, 20_000, marks=long),
    pytest.param("ranked.alike", 1500, 1000, marks=long)])
def test_a_rotation_reaches_past_the_brokers_memory(broker, purge, queue, count, size):
    fill(broker, queue, count, size)
    done = purge(queue, "--selector", "far = 'yes' OR m = '3'", "--rotate")
    gone = [n for n in range(1, count + 1) if n > count - 50 or n % 10 == 3]
    assert (done.code, saved_numbers(done.json["backup"])) == (0, gone), done
    assert "rotates" in done.said("plan") and done.json["queues"][0]["overtook"] == 0
    assert setting(broker, queue, SETTINGS) == USUAL_SETTINGS
    assert setting(broker, queue, "MemoryPercentUsage") < 100
    assert saved_numbers(done.json["queues"][0]["rotation_copy"]) == [
        n for n in range(1, count + 1) if n not in gone]

    producer = saved(done.json["backup"])[0]["id"].rpartition(":")[0]
    assert drain(broker, queue) == [(n, f"{producer}:{n}", False)
                                    for n in range(1, count + 1) if n not in gone]


def test_deep_matches_are_counted_and_nothing_else_is_touched(broker, purge):
    queue = "tight.counted"
    fill(broker, queue, 900)
    first = purge(queue, "--selector", "far = 'yes' OR JMSMessageID LIKE '%:7'")
    assert (first.code, saved_numbers(first.json["backup"])) == (1, [7]), first
    assert (first.json["left"], first.json["left_at_most"]) == (50, 50), first
    assert "--rotate" in first.json["error"] and "MemoryLimit" in first.json["error"]

    vague = purge(queue, "--selector", "m = '0' AND far = 'yes' AND REGEX('^y', far)")
    assert (vague.code, vague.json["left"], vague.json["left_at_most"]) == (1, 0, 5), vague
    assert setting(broker, queue, [*SETTINGS, "EnqueueCount"]) == {**USUAL_SETTINGS,
                                                                   "EnqueueCount": 900}

    broker.jolokia.write(broker.jolokia.queue(queue), "MemoryLimit", 3 << 20)  # as it advises
    rest = purge(queue, "--selector", "far = 'yes'")
    assert (rest.code, rest.json["removed"]) == (0, 50), rest
    assert [(n, again) for n, _, again in drain(broker, queue)] == [
        (n, False) for n in range(1, 851) if n != 7]


def test_one_match_goes_under_traffic_and_the_rest_keep_their_order(broker, purge):
    queue = "tight.live"
    fill(broker, queue, 1000, size=2000)
    with traffic(broker, queue) as sent:
        done = purge(queue, "--selector", "JMSCorrelationID IS NULL AND m = '7' AND far IS NULL",
                     "--count", "60")
        assert (done.code, done.json["removed"] > 0) == (1, True), done
        gone = saved_numbers(done.json["backup"])
        assert done.json["left"] == done.json["left_at_most"] == 95 - len(gone), done
        one = purge(queue, "--selector", "JMSMessageID LIKE '%:8' AND m = '8'")
        assert (one.code, saved_numbers(one.json["backup"])) == (0, [8]), one
        # From 70% on, not even the broker's own look for expired messages pages in more.
        assert 70 <= setting(broker, queue, "MemoryPercentUsage") < 100
        so_far = len(sent)
        wait_until(lambda: len(sent) > so_far + 20)
    assert numbers(broker, queue) == [n for n in [*range(1, 1001), *sent] if n not in [8, *gone]]


@pytest.mark.parametrize("count", [100, pytest.param(700, marks=long)])
def test_what_stays_is_not_even_browsed(broker, purge, count):
    """Under persistJMSRedelivered, a browse marks a message as redelivered."""
    queue = f"flagged.{count}"
    fill(broker, queue, count)
    assert purge(queue, "--selector", "m = '5'", "--count", "2").code == 0
    assert purge(queue, "--count", "2").code == 0
    assert purge(queue, "--selector", "m = '6'", "--older-than", "1h").json["removed"] == 0
    assert [(n, again) for n, _, again in drain(broker, queue)] == [
        (n, False) for n in range(3, count + 1) if n not in (5, 15)]


@long
def test_a_match_that_no_journal_has_is_never_ruled_out(broker, purge):
    queue = "tight.fleeting"
    fill(broker, queue, 700)
    broker.load.send(queue, 3, headers={"persistent": "false", "odd": "yes"})
    done = purge(queue, "--selector", "odd = 'yes'")
    left = 3 - done.json["removed"]
    assert done.json["left"] <= left <= done.json["left_at_most"] <= 3, done
    assert done.code == (1 if left else 0), done


# For the properties of the Java client's samples. Their `n` runs from 1, and picks some of them.
SELECTORS = [
    "n BETWEEN 3 AND 9 AND n % 2 = 1 AND n / 2 > 1.6 OR n * 2 - 1 = 0x27",
    "byte = -7 AND short < n AND long < -9223372036854775806 AND n > 4",
    "n > byte AND n < 5 OR byte < n AND n > 19",
    "float < 0.11 AND float > 0.1 AND double > 3 AND boolean AND n < 8",
    "string LIKE '_ \"_文%' AND big LIKE '%xx' AND JMSType NOT LIKE 'type 1_'",
    "JMSType IN ('type 2', 'type 3') OR n IN ('4') OR n NOT IN ('5') OR JMSXGroupSeq = 22",
    "(n <> missing AND n < 3) OR (missing <> n AND n > 10) OR NOT (missing = 1)",
    "NOT boolean = FALSE AND JMSPriority >= 7 AND JMSExpiration > 0",
    "JMSReplyTo = 'topic://news' AND JMSXGroupID = 'group' AND JMSDeliveryMode = 'PERSISTENT'",
    "JMSCorrelationID IS NOT NULL AND missing IS NULL AND n NOT BETWEEN 2 AND 20",
    "convert_string_expressions:n = '7' OR n = '+8' OR n = ' 9' OR byte = '-7' AND n = 1",
]


@long
def test_the_count_from_the_journals_agrees_with_the_broker(broker, purge):
    java = Jms(broker)
    fill(broker, "tight.judged", 600)
    for queue in ("tight.judged", "judge.all"):
        java.samples(queue)
    for selector in SELECTORS:
        expected = broker.jolokia.execute(
            broker.jolokia.queue("judge.all"),
            "copyMatchingMessagesTo(java.lang.String,java.lang.String)", selector, "judge.copies")
        done = purge("tight.judged", "--selector", selector)
        assert 0 < expected < SAMPLE_COUNT, selector
        assert (done.json["removed"], done.json["left"], done.json["left_at_most"]) == (
            0, expected, expected), selector


def test_an_age_goes_by_the_timestamp_and_a_count_takes_the_head(broker, purge):
    for hours in (3, 0, 5, -5):
        stamp = str(int(time.time() - hours * 3600) * 1000)
        broker.load.send("aged", body=f"message {hours}", headers={"timestamp": stamp})
    broker.load.send("aged", body="message 7", headers={"timestamp": "0"})
    old = purge("aged", "--older-than", "2h")
    assert (old.code, saved_numbers(old.json["backup"])) == (0, [3, 5]), old
    head = purge("aged", "--count", "2")
    assert (head.code, saved_numbers(head.json["backup"])) == (0, [0, -5]), head
    assert [(n, again) for n, _, again in drain(broker, "aged")] == [(7, False)]


def test_the_forecast_of_files_freed_comes_true(broker, purge):
    broker.load.send("tight.bulky", 100, size=50_000)
    done = purge("tight.bulky")
    journal, = done.json["journal"]
    assert done.code == 0 and journal["forecast_files"] >= 3, done
    assert journal["freed_files"] >= 3 and "freed (forecast" in done.said("report"), done


@pytest.mark.parametrize("options", [(), ("--no-backup",)])
def test_the_forecast_of_bytes_written_is_within_a_fifth(broker, purge, options):
    broker.load.send("many", 2000)
    journal, = purge("many", *options).json["journal"]
    assert journal["written_bytes"] == pytest.approx(journal["forecast_ack_bytes"], rel=0.2)


def test_it_ends_under_traffic_and_leaves_what_came_later(amqtop, lab, broker):
    """Not a tight queue: there a frozen consumer's prefetch would block the producer."""
    fill(broker, "busy", 1500)
    relay = Relay(broker.ports.openwire)
    with relay, traffic(broker, "busy", timestamp="1") as sent:
        relay.freeze_at(COMMIT)
        with started(amqtop, config_through(lab, relay), "purge", "busy", "--confirm",
                     "busy") as process:
            wait_until(relay.tripped.is_set, timeout=60)
            later = len(sent) + 1
            wait_until(lambda: len(sent) > later + 20)
            relay.thaw()
            done = outcome_of(process)
    assert done.code == 0, done
    left = numbers(broker, "busy")
    assert saved_numbers(done.json["backup"]) + left == [*range(1, 1501), *sent]
    assert set(left) >= set(sent[later:])


@long
@pytest.mark.parametrize("persistent", ["true", "false"])
def test_a_rotation_under_traffic_says_what_overtook_and_blocks_nobody(broker, purge, persistent):
    queue = f"tight.both.{persistent}"
    fill(broker, queue, 700, size=2000)
    with traffic(broker, queue, persistent=persistent) as sent:
        done = purge(queue, "--selector", "far = 'yes'", "--rotate")
        so_far = len(sent)
        wait_until(lambda: len(sent) > so_far + 20)
    assert (done.code, saved_numbers(done.json["backup"])) == (0, list(range(651, 701))), done
    left = numbers(broker, queue)
    assert sorted(left) == [*range(1, 651), *sent]
    assert [n for n in left if n <= 650] == list(range(1, 651))
    if persistent == "true":  # the broker itself lets the others go first
        overtook = sum(any(later < n for later in left[at:]) for at, n in enumerate(left))
        assert 0 < overtook <= done.json["queues"][0]["overtook"], done
        assert "overtook older ones" in done.said("report")


@long
@pytest.mark.parametrize("size, blocked", [(400_000, False), (600_000, True)])
def test_it_tells_if_the_queue_is_left_blocking_its_producers(broker, purge, size, blocked):
    queue = f"tight.full.{size}"
    broker.load.send(queue, headers={"small": "yes"})
    fill(broker, queue, 2, size)
    done = purge(queue, "--selector", "small = 'yes'")
    assert (done.code, done.json["removed"]) == (1 if blocked else 0, 1), done
    assert (setting(broker, queue, "MemoryPercentUsage") >= 100) == blocked
    assert ("producers are blocked" in done.said("report")) == blocked


def test_what_a_consumer_holds_is_left_and_reported(broker, purge):
    fill(broker, "held", 600)
    with broker.load.consumer("held", prefetch=5):
        wait_until(lambda: setting(broker, "held", "InFlightCount") == 5)
        done = purge("held")
    assert (done.code, done.json["removed"], done.json["left"]) == (1, 595, 5), done
    assert "in flight" in done.json["error"]
    assert sorted(numbers(broker, "held")) == [1, 2, 3, 4, 5]


@long
def test_it_never_says_done_while_matches_may_lie_unseen(broker, purge):
    fill(broker, "tight.watched", 1200)
    with broker.load.consumer("tight.watched"):
        watched = purge("tight.watched", "--selector", "far = 'yes'")
    assert (watched.code, watched.json["removed"]) == (1, 0), watched
    assert watched.json["queues"][0]["unseen"] >= 50

    fill(broker, "ranked.two", 1000, priority="9")
    broker.load.send("ranked.two", headers={"priority": "1", "low": "yes"})
    ranked = purge("ranked.two", "--selector", "low = 'yes'", "--rotate")
    assert (ranked.code, ranked.json["removed"]) == (1, 0), ranked
    assert "differ in priority" in ranked.json["error"]
    assert numbers(broker, "ranked.two") == [*range(1, 1001), 1]


def test_a_paused_queue_is_purged_and_stays_paused(broker, purge):
    fill(broker, "tight.paused", 700)
    broker.jolokia.execute(broker.jolokia.queue("tight.paused"), "pause()")
    done = purge("tight.paused")
    assert (done.code, saved_numbers(done.json["backup"])) == (0, list(range(1, 701))), done
    assert setting(broker, "tight.paused", ["Paused", "QueueSize"]) == {"Paused": True,
                                                                        "QueueSize": 0}


def test_odd_names_never_reach_another_queue(amqtop, lab, broker, purge):
    names = {"odd_name": 1, "odd:name": 2, "w.one": 3, "w.two": 4, "w.*": 5, "w.>": 6}
    for name, count in names.items():
        broker.load.send(name, count)
    before = broker.jolokia.depths()
    for name, options, guard in [("odd:name", [], "real-name"), ("w.*", [], "plain-name"),
                                 ("odd:name", ["--no-backup"], "real-name"),
                                 ("w.one,w.two", ["--no-backup"], "real-name")]:
        refused = purge(name, *options)
        assert (refused.code, refused.json["guard"]) == (2, guard), refused
    assert broker.jolokia.depths() == before

    both = amqtop.act(lab.config(allow="purge"), "purge", "w.one", "odd_name", "--confirm", "2")
    assert (both.code, both.json["removed"]) == (0, 4), both
    assert [message["destination"] for message in saved(both.json["backup"])] == [
        *["queue://w.one"] * 3, "queue://odd_name"]
    outright = purge("w.>", "--no-backup")
    assert (outright.code, outright.json["removed"], outright.json["backup"]) == (0, 6, None)
    assert broker.jolokia.depths() == {**before, "w.one": 0, "odd_name": 0, "w.>": 0}
    assert len(broker.load.consume("odd:name", 2)) == 2


def test_a_bad_selector_or_name_changes_nothing(amqtop, broker, purge):
    broker.load.send("kept", 10)
    unparsed = purge("kept", "--selector", "a = 1) OR (TRUE")
    assert unparsed.code == 2 and "not a valid selector" in unparsed.json["error"]
    assert "did you mean kept" in purge("kepd").json["error"]
    depths = broker.jolokia.depths()
    assert depths["kept"] == 10 and "kepd" not in depths and not backups(amqtop)


@long
def test_a_selector_that_the_broker_fails_on_strands_nothing(broker, purge):
    """The broker throws where it has to multiply a string, as `n` is in one message."""
    java = Jms(broker)
    java.load("mixed.types", 1000)
    broker.load.send("mixed.types", headers={"n": "x"})
    java.load("mixed.types", 1500)
    done = purge("mixed.types", "--selector", "n * 2 > 0")
    left = broker.jolokia.depths()["mixed.types"]
    assert len(drain(broker, "mixed.types")) == left == 2501 - done.json["removed"]
    assert done.code in (1, 4) and "not a number" in done.json["error"], done
    java.load("mixed.types", 400)
    even = purge("mixed.types", "--selector", "n % 2 = 0")
    assert (even.code, numbers(broker, "mixed.types")) == (0, list(range(1, 400, 2))), even


def test_a_403_is_final(amqtop, broker, purge):
    broker.load.send("denied", 3)
    for options in (["--no-backup"], ["--selector", "TRUE"]):
        refused = purge("denied", *options)
        assert refused.code == 2 and "jolokia-access.xml" in refused.json["error"], refused
    fill(broker, "fixed", 900)
    refused = purge("fixed", "--selector", "far = 'yes'", "--rotate")
    assert refused.code == 2 and "ProducerFlowControl" in refused.json["error"], refused
    depths = broker.jolokia.depths()
    assert (depths["denied"], depths["fixed"], backups(amqtop)) == (3, 900, [])


@long
@pytest.mark.parametrize("queue", ["tight.plain", "tight.signed"])
def test_paging_does_without_an_operation_that_is_denied(broker, purge, queue):
    fill(broker, queue, 700)
    done = purge(queue, "--selector", "JMSMessageID LIKE '%:7'")
    assert saved_numbers(done.json["backup"]) == [7], done
    assert setting(broker, queue, SETTINGS) == USUAL_SETTINGS
    assert done.code == (1 if setting(broker, queue, "MemoryPercentUsage") >= 100 else 0), done


def test_a_lost_reply_to_a_commit_is_unknown(amqtop, lab, broker):
    broker.load.send("lost", 1)
    with Relay(broker.ports.openwire) as relay:
        relay.lose_reply_to(COMMIT)
        lost = amqtop.act(config_through(lab, relay), "purge", "lost", "--confirm", "lost")
    assert (lost.code, lost.json["in_doubt"], saved_numbers(lost.json["backup"])) == (4, 1, [1])


def test_a_purge_that_cannot_be_read_back_is_unknown(amqtop, lab, broker):
    broker.load.send("unread", 3)

    def reply_to(request):
        if broker.jolokia.depths()["unread"] == 0 and b"destinationName=unread" in request:
            return b"<html>503 Service Unavailable</html>"
        return json.dumps(broker.jolokia.post(json.loads(request))).encode()

    with jolokia_proxy(reply_to) as url:
        config = lab.config(a={"jolokia": url}, allow="purge")
        done = amqtop.act(config, "purge", "unread", "--confirm", "unread")
    assert (done.code, broker.jolokia.depths()["unread"]) == (4, 0), done
    assert "could not be read back" in done.json["error"]


def test_a_full_disk_stops_it_with_nothing_lost(amqtop, lab, broker):
    fill(broker, "tight.full", 2000)
    command = ["prlimit", "--fsize=1000000", amqtop.binary, "--config", lab.config(allow="purge"),
               "--json", "purge", "tight.full", "--confirm", "tight.full"]
    with subprocess.Popen(command, env=amqtop.env, stdout=subprocess.PIPE, text=True) as process:
        stopped = outcome_of(process)
    assert stopped.code == 1 and "cannot write" in stopped.json["error"], stopped
    kept = saved_numbers(stopped.json["backup"])
    assert 0 < len(kept) == stopped.json["removed"] < 2000
    assert kept + numbers(broker, "tight.full") == list(range(1, 2001))


@contextmanager
def stopped_midway(amqtop, lab, queue, *options):
    """A purge whose third commit is held up on its way."""
    with Relay(lab.active.broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT, nth=3)
        with started(amqtop, config_through(lab, relay), "purge", queue, "--confirm", queue,
                     *options) as process:
            wait_until(relay.tripped.is_set, timeout=120)
            yield process, relay


def test_kill_9_loses_nothing_and_restore_repeats_nothing(amqtop, lab, broker):
    fill(broker, "tight.killed", 2000)
    with stopped_midway(amqtop, lab, "tight.killed") as (process, relay):
        process.kill()
        relay.cut()
    wait_until(lambda: setting(broker, "tight.killed", "ConsumerCount") == 0)
    assert 0 < broker.jolokia.depths()["tight.killed"] < 2000
    back = amqtop.act(lab.config(allow="restore"), "restore", *backups(amqtop), "--confirm", "lab")
    assert back.code == 0, back
    assert sorted(numbers(broker, "tight.killed")) == list(range(1, 2001))


@pytest.mark.parametrize("how", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=long)])
def test_an_interrupted_rotation_is_a_finding_with_the_command_that_ends_it(amqtop, lab, broker,
                                                                            purge, how, tmp_path):
    queue = f"tight.cut.{how}"
    config = lab.config(allow="purge")
    fill(broker, queue, 1200)
    with stopped_midway(amqtop, lab, queue, "--selector", "far = 'yes'",
                        "--rotate") as (process, relay):
        second = purge(queue, "--finish-rotation", "--override", "unfinished-rotation")
        assert "another amqtop may be rotating" in second.json["error"], second
        process.send_signal(how)
        if how == signal.SIGTERM:
            relay.thaw()
            assert "--finish-rotation" in outcome_of(process).said("report")
        relay.cut()
    wait_until(lambda: setting(broker, queue, "ConsumerCount") == 0)
    assert setting(broker, queue, "ProducerFlowControl") == (how == signal.SIGTERM)
    assert purge(queue, "--count", "1").json["guard"] == "unfinished-rotation"
    assert broker.jolokia.depths()[queue] == 1200

    colleague = Amqtop(tmp_path / "colleague")
    finding, = rotation_findings(colleague, config)
    command, = advised_commands(finding)
    done = colleague.act(config, *command, "--confirm", queue)
    assert (done.code, done.json["removed"]) == (0, 0), done
    assert setting(broker, queue, SETTINGS) == USUAL_SETTINGS
    assert rotation_findings(amqtop, config) == []
    assert numbers(broker, queue) == list(range(1, 1201))


@long
@pytest.mark.parametrize("finish", [True, False])
def test_a_rotation_that_release_0_2_0_left_is_finished_or_given_up(amqtop, lab, broker, purge,
                                                                    finish):
    queue = f"tight.old.{finish}"
    fill(broker, queue, 900)
    horizon = int(time.time() * 1000)
    wait_until(lambda: time.time() * 1000 > horizon + 1)
    broker.load.consume(queue, 100)
    broker.load.send(queue, 100, size=1000)
    broker.jolokia.write(broker.jolokia.queue(queue), "ProducerFlowControl", False)
    mark = amqtop.state_home / f"amqtop/lab/turn-{zlib.crc32(queue.encode()):08x}.json"
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.write_text(json.dumps({"version": 1, "queue": queue, "horizon": horizon,
                                "flow_control": True}))

    assert "--finish-rotation" in purge(queue).json["error"]
    if finish:
        done = purge(queue, "--selector", "far = 'yes'", "--rotate")
        order = list(range(1, 851))
    else:
        done = purge(queue, "--finish-rotation", "--override", "unfinished-rotation")
        order = [*range(101, 901), *range(1, 101)]
    assert done.code == 0 and not mark.exists(), done
    assert setting(broker, queue, SETTINGS) == USUAL_SETTINGS
    assert numbers(broker, queue) == order


@long
def test_a_failover_in_mid_purge_loses_nothing(amqtop):
    with tight_lab() as lab:
        fill(lab.a.broker, "tight.over", 2000)
        with stopped_midway(amqtop, lab, "tight.over") as (process, relay):
            survivor = lab.failover(kill=True).broker
            relay.thaw()
            cut = outcome_of(process)
        assert cut.code == 4 and 0 < cut.json["removed"] < 2000, cut
        left = numbers(survivor, "tight.over")
        assert cut.json["queues"][0]["after"] == len(left)
        assert {*saved_numbers(cut.json["backup"]), *left} == set(range(1, 2001))


@long
def test_a_limit_on_the_whole_broker_and_a_rotation_that_outlasts_a_failover(amqtop):
    options = Options(policy_entries='<policyEntry queue=">"/>', memory_limit_mb=3,
                      filters=[PER_DESTINATION])
    with Lab(options) as lab:
        Jms(lab.a.broker).load("long", 4000, 1000)
        done = amqtop.act(lab.config(allow="purge"), "purge", "long", "--confirm", "long",
                          "--selector", "n > 3990", "--rotate")
        assert (done.code, done.json["removed"]) == (0, 10), done
        assert numbers(lab.failover().broker, "long") == list(range(1, 3991))


@long
def test_the_first_poll_after_a_start_does_not_block_producers(amqtop):
    with tight_lab() as lab:
        fill(lab.a.broker, "small.fresh", 260, size=2000)
        broker = lab.failover().broker
        done = amqtop.act(lab.config(allow="purge"), "purge", "small.fresh", "--selector",
                          "m = '1'", "--count", "3", "--confirm", "small.fresh")
        assert (done.code, saved_numbers(done.json["backup"])) == (0, [1, 11, 21]), done
        assert setting(broker, "small.fresh", "MemoryPercentUsage") < 100
        assert setting(broker, "small.fresh", SETTINGS) == USUAL_SETTINGS


@long
def test_matches_that_a_clock_ahead_has_dated_are_not_taken_for_newcomers(amqtop):
    with Lab(Options(policy_entries=POLICIES), start=False) as lab:
        clock = Clock(lab.dir / "clock")
        clock.set(3600)
        with open(lab.a.broker.dir / "bin/env", "a") as env:
            env.writelines(f"export {name}={value}\n" for name, value in clock.env.items())
            env.write("export FAKETIME_FORCE_MONOTONIC_FIX=0\n")
        lab.a.broker.start("active")
        fill(lab.a.broker, "orders", 20)
        fill(lab.a.broker, "tight.deep", 1000)
        lab.a.broker.stop()
        lab.b.broker.start("active")
        for queue, selector, matches in ("orders", "m = '3'", 2), ("tight.deep", "far = 'yes'", 50):
            outcome = amqtop.act(lab.config(allow="all"), "purge", queue, "--confirm", queue,
                                 "--selector", selector)
            assert (outcome.code, outcome.json["left"]) == (1, matches), outcome
            assert "restore" not in outcome.said("report")
