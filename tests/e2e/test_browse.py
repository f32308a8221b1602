"""`browse` and `find`. The judge is what the lab's own clients sent and received."""

import json
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.amqtop import Amqtop
from lab.jms import SAMPLE_COUNT, Jms
from lab.split_brain import QUEUE, quiet_split_brain

POLICIES = ('<policyEntry queue="capped.>"/>'
            '<policyEntry queue="deep.>" useCache="false" expireMessagesPeriod="0"/>')
OPTIONS = Options(filters=["queue deep.>", CATCH_ALL], policy_entries=POLICIES, memory_limit_mb=64,
                  kahadb_attributes={"concurrentStoreAndDispatchQueues": "false"})
NON_PERSISTENT = {"persistent": "false"}
DLQ = "queue://ActiveMQ.DLQ"


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab(OPTIONS, start=False) as pair:
        pair.a.broker.start()
        yield pair


def browse(amqtop: Amqtop, config: Path, *arguments: str, code: int = 0) -> Any:
    outcome = amqtop.act(config, "browse", *arguments)
    assert outcome.code == code, outcome
    return outcome.json


def numbers(browsed: Any) -> list[int]:
    return [int(message["text"].split()[1]) for message in browsed["messages"]]


def copies(amqtop: Amqtop, lab: Lab, query: str) -> list[Any]:
    outcome = amqtop.act(lab.config(), "find", query)
    assert outcome.code == 0 and len(outcome.json["messages"]) == 1, outcome
    return list(outcome.json["messages"][0]["copies"])


def states(found: list[Any]) -> list[tuple[str, str]]:
    return [(copy["subscription"] or copy["queue"], copy["state"]) for copy in found]


def memory_of(lab: Lab, queue: str) -> int:
    jolokia = lab.a.broker.jolokia
    return int(jolokia.read(jolokia.queue(queue), "MemoryUsageByteCount"))


def test_reads_any_depth_from_the_journals_and_loads_nothing(amqtop: Amqtop, lab: Lab) -> None:
    lab.a.broker.load.send("deep.one", 1500, size=1000, headers={"region": "eu"})
    lab.a.broker.load.consume("deep.one", 3)
    before = memory_of(lab, "deep.one")
    newest = browse(amqtop, lab.config(), "deep.one", "--tail", "3")
    assert numbers(newest) == [1498, 1499, 1500]
    assert (newest["method"], newest["total"], newest["complete"]) == ("journals", 1497, True)
    assert newest["messages"][0]["properties"] == {"region": "eu"}
    found = browse(amqtop, lab.config(), "deep.one", "--grep", "MESSAGE 120", "--head", "3",
                   "--selector", "region = 'eu'")
    assert numbers(found) == [120, 1200, 1201]
    refused = amqtop.act(lab.config(), "browse", "deep.one", "--selector", "REGEX('e.', region)")
    assert refused.code == 3 and "only the broker can evaluate" in refused.json["error"], refused
    assert memory_of(lab, "deep.one") == before


def test_browses_a_short_queue_past_the_cap_with_its_non_persistent_messages(
        amqtop: Amqtop, lab: Lab) -> None:
    load = lab.a.broker.load
    load.send("capped.mixed", 450)
    load.send("capped.mixed", body="message 451", headers={**NON_PERSISTENT, "region": "eu"})
    whole = browse(amqtop, lab.config(), "capped.mixed")
    assert numbers(whole) == [*range(1, 452)]
    assert (whole["method"], whole["complete"], whole["caveats"]) == ("browse", True, [])
    by_broker = browse(amqtop, lab.config(), "capped.mixed", "--selector", "REGEX('e.', region)")
    assert numbers(by_broker) == [451]
    assert not any("redelivered" in each.headers for each in load.consume("capped.mixed", 451))


def test_reads_a_durable_backlog_as_text(amqtop: Amqtop, lab: Lab) -> None:
    load = lab.a.broker.load
    load.offline_durable("prices", "billing", "all", pending=2)
    load.send("topic://prices", body='{"price":[7]}')
    printed = amqtop.run("--config", lab.config(), "browse", "billing", "all", "--tail", "2")
    print(printed.stdout)
    assert printed.returncode == 0, printed
    assert re.findall(r"Message (\d) of 3", printed.stdout) == ["2", "3"]
    assert '"price": [' in printed.stdout and "the journals in" in printed.stdout


def test_follows_a_message_through_a_dlq_and_a_retry_across_stores(
        amqtop: Amqtop, lab: Lab) -> None:
    load = lab.a.broker.load
    load.dead_letters("deep.invoices", body="invoice 4711")
    first, dead = copies(amqtop, lab, "invoice 4711")
    assert states([first, dead]) == [("deep.invoices", "dead-lettered"),
                                     ("ActiveMQ.DLQ", "pending")]
    assert first["went_to"] == DLQ and first["store"] != dead["store"]
    retried = amqtop.act(lab.config(allow="retry"), "retry", dead["queue"], "--id", dead["id"],
                         "--confirm", dead["queue"])
    assert retried.code == 0, retried
    [received] = load.consume("deep.invoices", 1)
    for query in first["id"], received.headers["message-id"]:
        assert states(copies(amqtop, lab, query)) == [
            ("deep.invoices", "dead-lettered"), ("ActiveMQ.DLQ", "retried"),
            ("deep.invoices", "acknowledged")]
    print(amqtop.run("--config", lab.config(), "find", "invoice 4711").stdout)


def test_not_found_says_what_the_journals_cover(amqtop: Amqtop, lab: Lab) -> None:
    lab.a.broker.load.send("some", 1)
    printed = amqtop.run("--config", lab.config(), "find", "ID:nobody-1:1:1:1:1")
    print(printed.stdout)
    assert printed.returncode == 1, printed
    assert "does not show that it was never sent" in printed.stdout
    assert re.search(r"they cover +everything since", printed.stdout)


@pytest.mark.parametrize("arguments, words", [
    (["browse"], "expected amqtop browse QUEUE"),
    (["find", "two", "words"], "quote a text that has spaces"),
    (["browse", "q", "--head", "0"], "from 1 up"),
    (["browse", "q", "--head", "1", "--tail", "1"], "not both"),
    (["browse", "q", "--selector", "a = "], "is not valid")])
def test_a_wrong_command_is_refused_before_any_connection(
        amqtop: Amqtop, lab: Lab, arguments: list[str], words: str) -> None:
    result = amqtop.run("--config", lab.config(), *arguments)
    assert result.returncode == 3 and words in result.stderr, result


@pytest.mark.long
def test_a_queue_that_does_not_exist_is_not_made(amqtop: Amqtop, lab: Lab) -> None:
    lab.a.broker.load.send("orders", 1)
    outcome = amqtop.act(lab.config(), "browse", "ordres")
    assert outcome.code == 3 and "did you mean orders?" in outcome.json["error"], outcome
    assert "ordres" not in lab.a.broker.jolokia.depths()


@pytest.mark.long
@pytest.mark.parametrize("queue", ["samples", "deep.samples"])
def test_every_kind_of_message_is_as_in_an_export_and_is_searched(
        amqtop: Amqtop, lab: Lab, queue: str) -> None:
    Jms(lab.a.broker).samples(queue)
    browsed = browse(amqtop, lab.config(), queue)
    assert browsed["method"] == ("journals" if queue.startswith("deep") else "browse")

    def found(text: str) -> list[int]:
        matches = browse(amqtop, lab.config(), queue, "--grep", text)
        assert matches["unreadable"] == 0
        return [message["properties"]["n"] for message in matches["messages"]]

    assert found("long long") == [7, 18]
    assert found("long=-9223372036854775808") == [3, 14]
    assert found("uvwxyz{") == [2, 3, 13, 14]
    assert found("java.util.ArrayList") == [5, 16]
    assert found("type 17") == [17]
    printed = amqtop.run("--config", lab.config(), "browse", queue)
    assert printed.returncode == 0 and "\x1b" not in printed.stdout
    assert printed.stdout.count("-9223372036854775808") == 2 and "could not" not in printed.stdout

    path = amqtop.home / "export.jsonl"
    assert amqtop.act(lab.config(), "export", queue, "--output", path).code == 0
    exported = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    assert len(exported) == SAMPLE_COUNT
    for saved, shown in zip(exported, browsed["messages"], strict=True):
        for key in saved.keys() - {"crc", "line", "openwire"}:
            assert shown[key] == saved[key]


@pytest.mark.long
def test_says_what_the_journals_lack(amqtop: Amqtop, lab: Lab) -> None:
    load = lab.a.broker.load
    load.send("deep.mixed", 1500, size=1000)
    load.send("deep.mixed", 2, headers=NON_PERSISTENT)
    browsed = browse(amqtop, lab.config(), "deep.mixed", "--tail", "1")
    assert (browsed["total"], browsed["depth"], browsed["complete"]) == (1500, 1502, False)
    assert "lack 2 messages" in browsed["caveats"][0]


@pytest.mark.long
def test_a_queue_with_a_producer_is_known_to_be_complete(amqtop: Amqtop, lab: Lab) -> None:
    load, done = lab.a.broker.load, threading.Event()
    load.send("deep.busy", 1500, size=1000)

    def produce() -> None:
        with load.client() as client:
            while not done.wait(0.02):
                client.send("deep.busy", "message 0")

    producer = threading.Thread(target=produce)
    producer.start()
    try:
        wait_until(lambda: browse(amqtop, lab.config(), "deep.busy", "--head", "1")["complete"])
    finally:
        done.set()
        producer.join()


@pytest.mark.long
def test_with_jolokia_alone_it_reads_what_is_safe(amqtop: Amqtop, lab: Lab) -> None:
    load = lab.a.broker.load
    load.send("capped.alone", 450)
    load.send("deep.alone", 3000, size=1000, headers={"region": "eu"})
    load.offline_durable("news", "desk", "all", pending=1)
    config = lab.config(ssh="none")
    assert numbers(browse(amqtop, config, "capped.alone", "--tail", "2")) == [449, 450]
    head = browse(amqtop, config, "deep.alone", "--selector", "region = 'eu'", code=1)
    print(head["caveats"])
    assert numbers(head) == [*range(1, 401)]
    assert (head["method"], head["complete"]) == ("jmx", False)
    assert "only the first 400 of 3,000" in head["caveats"][0]
    for arguments, words in ((["browse", "deep.alone", "--tail", "1"], "cannot be read safely"),
                             (["browse", "desk:all"], "set `ssh`"), (["find", "x"], "SSH")):
        outcome = amqtop.act(config, *arguments)
        print(outcome)
        assert outcome.code == 3 and words in outcome.json["error"], outcome


@pytest.mark.long
def test_marks_nothing_as_redelivered_if_the_settings_cannot_be_read(amqtop: Amqtop) -> None:
    policy = '<policyEntry queue="marked" persistJMSRedelivered="true"/>'
    with Lab(Options(policy_entries=policy), start=False) as lab:
        broker = lab.a.broker
        broker.start("active")
        broker.load.send("marked", 2)
        broker.load.send("marked", body="message 3", headers=NON_PERSISTENT)
        broker.xml.unlink()
        outcome = amqtop.act(lab.config(), "browse", "marked")
        assert numbers(outcome.json)[:2] == [1, 2], outcome
        plan = amqtop.act(lab.config(allow="all"), "repair", "--dry-run",
                          "--override", "unknown-setting")
        assert "the store's own journals" in json.dumps(plan.json), plan
        assert not any(message.headers.get("redelivered") == "true"
                       for message in broker.load.consume("marked", 3))


@pytest.mark.long
def test_a_closed_pipe_ends_a_browse_quietly(amqtop: Amqtop, lab: Lab) -> None:
    lab.a.broker.load.send("deep.piped", 1500, size=1000)
    with subprocess.Popen([amqtop.binary, "--config", lab.config(), "browse", "deep.piped"],
                          env=amqtop.env, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        assert process.stdout.readline().startswith(b"Message 1 of 1,500")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.long
def test_tells_the_ways_in_which_a_message_leaves_a_queue(amqtop: Amqtop, lab: Lab) -> None:
    broker = lab.a.broker
    load, jolokia = broker.load, broker.jolokia
    load.send("fate.purged", body="fate purged")
    jolokia.purge("fate.purged")
    load.send("fate.moved", body="fate moved")
    jolokia.execute(jolokia.queue("fate.moved"),
                    "moveMatchingMessagesTo(java.lang.String,java.lang.String)", "", "deep.target")
    load.send("fate.deleted", body="fate deleted")
    jolokia.execute(jolokia.broker, "removeQueue", "fate.deleted")
    load.send("fate.undone", body="fate undone")
    client = load.client()
    client.subscribe("fate.undone")
    client.frame("BEGIN", {"transaction": "t"})
    client.frame("ACK", {"id": client.receive().headers["ack"], "transaction": "t"})
    client.send("fate.aborted", "fate aborted", {"transaction": "t"})
    client.frame("ABORT", {"transaction": "t"})
    client.frame("BEGIN", {"transaction": "u"})
    client.send("fate.open", "fate open", {"transaction": "u"})

    assert states(copies(amqtop, lab, "fate purged")) == [("fate.purged", "removed")]
    assert states(copies(amqtop, lab, "fate moved")) == [("fate.moved", "moved"),
                                                         ("deep.target", "pending")]
    assert states(copies(amqtop, lab, "fate deleted")) == [("fate.deleted", "removed")]
    assert states(copies(amqtop, lab, "fate aborted")) == [("fate.aborted", "rolled-back")]
    assert states(copies(amqtop, lab, "fate open")) == [("fate.open", "uncommitted")]
    [undone] = copies(amqtop, lab, "fate undone")
    assert (undone["state"], undone["rollbacks"]) == ("pending", 1)
    client.close()


@pytest.mark.long
def test_an_expired_message_is_followed_into_the_dlq(amqtop: Amqtop, lab: Lab) -> None:
    broker = lab.a.broker
    expires = int(time.time() * 1000) + 3000
    broker.load.send("short.lived", body="short-lived", headers={"expires": str(expires)})
    wait_until(lambda: not broker.jolokia.browse("short.lived"))
    wait_until(lambda: broker.jolokia.depths()["short.lived"] == 0)
    found = copies(amqtop, lab, "short-lived")
    assert states(found) == [("short.lived", "expired"), ("ActiveMQ.DLQ", "pending")]


@pytest.mark.long
def test_follows_a_topic_into_its_subscriptions_and_queues(amqtop: Amqtop, lab: Lab) -> None:
    broker = lab.a.broker
    load, topic = broker.load, "VirtualTopic.Rates"
    for name in "slow", "gone":
        load.offline_durable(topic, name, "rates")
    with load.client("picky") as picky:
        picky.frame("SUBSCRIBE", {"id": "1", "destination": f"/topic/{topic}",
                                  "selector": "a = 'b'", "activemq.subscriptionName": "rates"})
    quick = load.durable(topic, "quick", "rates")
    for name in "A", "B":
        broker.jolokia.execute(broker.jolokia.broker, "addQueue", f"Consumer.{name}.{topic}")
    load.send(f"topic://{topic}", body="rate 1.0834")
    quick.ack(quick.receive())
    load.consume(f"Consumer.A.{topic}", 1)
    broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", "gone", "rates")
    assert dict(states(copies(amqtop, lab, "rate 1.0834"))) == {
        "slow:rates": "pending", "gone:rates": "deleted", "picky:rates": "filtered",
        "quick:rates": "acknowledged", f"Consumer.A.{topic}": "acknowledged",
        f"Consumer.B.{topic}": "pending"}
    print(amqtop.run("--config", lab.config(), "find", "rate 1.0834").stdout)


@pytest.mark.long
def test_after_a_clean_up_and_with_no_broker(amqtop: Amqtop) -> None:
    with Lab(Options(kahadb_attributes=OPTIONS.kahadb_attributes), start=False) as lab:
        broker = lab.a.broker
        broker.start()
        broker.load.send("kept", 12)
        broker.load.send("passing", 400, size=10_000)
        ids = [each.headers["message-id"] for each in broker.load.consume("passing", 400)]
        wait_until(lambda: broker.jolokia.clean_up() or not (lab.store / "db-2.log").exists())
        broker.stop()

        newest = browse(amqtop, lab.config(), "kept", "--tail", "1")
        assert (numbers(newest), newest["complete"]) == ([12], True)
        [exact] = copies(amqtop, lab, newest["messages"][0]["id"].removesuffix("2"))
        assert exact["id"].endswith(":1") and exact["state"] == "pending"
        [only_ack] = copies(amqtop, lab, ids[150])
        assert (only_ack["arrived_at"], only_ack["state"]) == (None, "acknowledged")
        lost = amqtop.run("--json", "find", "--dir", lab.store, "message 151 ")
        span = json.loads(lost.stdout)
        assert (lost.returncode, span["messages"], span["never_cleaned"]) == (1, [], False)
        assert span["oldest"] <= span["complete_since"]


@pytest.mark.long
def test_in_a_split_brain_each_broker_can_be_read_and_neither_stops(amqtop: Amqtop) -> None:
    with Lab() as lab:
        quiet_split_brain(lab, backlog=300, turns=1)
        for name in "mq-a", "mq-b":
            browsed = browse(amqtop, lab.config(), QUEUE, "--broker", name, "--head", "1")
            print(browsed["source"], browsed["total"], browsed["caveats"])
            assert browsed["messages"]
            assert browsed["method"] == "browse" or browsed["complete"] is False
        assert amqtop.status(lab.config()).roles == {"mq-a": "active", "mq-b": "active"}


@pytest.mark.long
def test_on_jdbc_a_browse_is_the_only_source(amqtop: Amqtop) -> None:
    with Lab(Options(locker="jdbc"), start=False) as lab:
        lab.a.broker.start()
        lab.a.broker.load.send("orders", 5)
        browsed = browse(amqtop, lab.config(), "orders", "--tail", "2")
        assert (numbers(browsed), browsed["method"]) == ([4, 5], "browse")
        outcome = amqtop.act(lab.config(), "find", "message 1")
        assert outcome.code == 3 and "KahaDB" in outcome.json["error"], outcome
