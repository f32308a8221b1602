"""`export`, by browsing and from the journals."""

import random
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from lab import CATCH_ALL, Lab, Options, Relay, wait_until
from lab.amqtop import Amqtop, Outcome
from lab.stored_messages import stored_messages_in
from lab.repair_checks import batch_of
from lab.split_brain import QUEUE, Ledger, exported_labels, label, quiet_split_brain

from screen import Screen

POLICIES = ('<policyEntry queue="capped.>"/>'
            '<policyEntry queue="tight.>" memoryLimit="1mb" expireMessagesPeriod="0"/>')
NON_PERSISTENT = {"persistent": "false"}


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab(Options(filters=["queue capped.>", CATCH_ALL], policy_entries=POLICIES)) as pair:
        yield pair


def export(amqtop: Amqtop, lab: Lab, queue: str, *options: str) -> tuple[Outcome, list[str]]:
    path = amqtop.home / f"{len(list(amqtop.home.iterdir()))}.jsonl"
    outcome = amqtop.act(lab.config(), "export", queue, "--output", path, *options)
    return outcome, exported_labels(path) if path.exists() else []


def test_saves_a_queue_in_order_and_leaves_it_as_it_was(amqtop: Amqtop, lab: Lab) -> None:
    broker = lab.a.broker
    sent = Ledger().send(broker, "plain", 1100, size=100)
    outcome, saved = export(amqtop, lab, "plain")
    assert (outcome.code, saved) == (0, sent), outcome
    assert (outcome.json["exported"], outcome.json["depth"]) == (1100, 1100)
    assert Path(outcome.json["file"]).stat().st_mode & 0o777 == 0o600
    left = broker.load.consume("plain", 1100)
    assert [label(message.body.decode()) for message in left] == sent
    assert not any("redelivered" in message.headers for message in left)


def test_saves_what_is_in_flight_or_paused_and_no_other_queue(amqtop: Amqtop, lab: Lab) -> None:
    broker = lab.a.broker
    sent = Ledger().send(broker, "w.one", 20, size=100)
    with broker.load.consumer("w.one", prefetch=5):
        broker.jolokia.execute(broker.jolokia.queue("w.one"), "pause")
        broker.load.send("w.*", 3)
        outcome, saved = export(amqtop, lab, "w.one")
    assert outcome.code == 0 and saved[:20] == sent, outcome
    assert len(saved) == broker.jolokia.depths()["w.one"]
    assert outcome.json["method"] == "browse"
    assert export(amqtop, lab, "w.*", "--broker", "mq-a")[0].code == 3


@pytest.mark.parametrize("queue, store, taken, cause", [
    ("capped.q", "queue#3a#2f#2fcapped.#3e", 10, "400 of 690 messages: a <policyEntry>"),
    ("tight.q", "#210", 0, "memory limit")])
def test_where_a_browse_is_cut_short_the_journals_give_all(
        amqtop: Amqtop, lab: Lab, queue: str, store: str, taken: int, cause: str) -> None:
    ledger = Ledger()
    ledger.send(lab.a.broker, queue, 700)
    if taken:
        ledger.consume(lab.a.broker, queue, taken)
    pending = ledger.sent[queue][taken:]
    outcome, saved = export(amqtop, lab, queue)
    assert (outcome.code, saved, outcome.json["method"]) == (0, pending, "journals"), outcome
    assert f"source: the journals in {lab.store}/{store}" in outcome.said("report")
    assert (outcome.json["non_persistent"], outcome.json["unchecked_batches"]) == (0, 0)

    outcome, saved = export(amqtop, lab, queue, "--broker", "mq-a")
    assert outcome.code == 1 and outcome.json["complete"] is False, outcome
    assert saved == pending[:outcome.json["exported"]]
    assert lab.a.broker.jolokia.read(lab.a.broker.jolokia.queue(queue), "MemoryPercentUsage") < 100
    assert cause in outcome.json["error"] and f"--store '{store}'" in outcome.json["error"]

    outcome, saved = export(amqtop, lab, queue, "--store", store)
    assert (outcome.code, saved) == (0, pending), outcome


@pytest.mark.parametrize("queue", ["capped.mixed", "tight.mixed"])
def test_non_persistent_messages_are_saved_too(amqtop: Amqtop, lab: Lab, queue: str) -> None:
    broker, ledger = lab.a.broker, Ledger()
    early = ledger.send(broker, queue, 5, size=100, headers=NON_PERSISTENT)
    stored = ledger.send(broker, queue, 900, size=100)
    late = ledger.send(broker, queue, 450 if queue == "capped.mixed" else 30, size=100,
                       headers=NON_PERSISTENT)
    outcome, saved = export(amqtop, lab, queue)
    assert (outcome.code, saved) == (0, stored + early + late), outcome
    assert outcome.json["non_persistent"] == len(early + late)
    assert broker.jolokia.depths()[queue] == len(saved)

    with Relay(broker.ports.openwire) as relay:
        relay.close()
        config = lab.config(a={"transport": f"tcp://127.0.0.1:{relay.port}"})
        outcome = amqtop.act(config, "export", queue, "--output", "without.jsonl")
    assert (outcome.code, outcome.json["exported"]) == (1, 900), outcome
    assert f"lacks {len(early + late)} messages" in outcome.json["error"]


def test_reads_a_local_directory_with_no_pair_and_tells_of_damage(amqtop: Amqtop, lab: Lab) -> None:
    sent = Ledger().send(lab.a.broker, "local", 30)
    wait_until(lambda: sent[-1] in stored_messages_in(lab.store).present, "the last write")
    copy = shutil.copytree(lab.store, amqtop.home / "copy", ignore=shutil.ignore_patterns("lock"))
    result = amqtop.run("export", "local", "--dir", copy, "--output", "whole.jsonl")
    assert (result.returncode, exported_labels(amqtop.home / "whole.jsonl")) == (0, sent), result

    mark = f"{sent[7]} ".encode()
    journal, batch = batch_of(copy / "#210", sent[7])
    journal.write_bytes(journal.read_bytes().replace(mark, mark.upper()))
    result = amqtop.run("export", "local", "--dir", copy, "--output", "damaged.jsonl")
    assert result.returncode == 1 and "damaged" in result.stderr, result
    assert exported_labels(amqtop.home / "damaged.jsonl") == [
        name for name in sent if f"{name} ".encode() not in batch.records]


def test_what_cannot_begin_exits_3_and_makes_nothing(amqtop: Amqtop, lab: Lab) -> None:
    lab.a.broker.load.send("there", 1)
    (amqtop.home / "mine").write_text("precious")
    for arguments, words in [
            (["there", "--output", "mine"], "File exists"),
            (["there", "--output", "no/folder"], "No such file"),
            (["there"], "--output FILE"),
            (["thare", "--output", "new"], "no queue named thare"),
            (["there", "--output", "new", "--store", "nosuch"], "#210"),
            (["there", "--output", "new", "--store", "queue://capped.>"], "no queue named there")]:
        result = amqtop.run("--config", lab.config(), "export", *arguments)
        assert result.returncode == 3 and words in " ".join(result.stderr.split()), result
    assert {path.name: path.read_text() for path in amqtop.home.iterdir()} == {"mine": "precious"}
    assert "thare" not in lab.a.broker.jolokia.depths()


def test_from_the_console(amqtop: Amqtop, lab: Lab) -> None:
    sent = Ledger().send(lab.a.broker, "onscreen", 5)
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config())
        screen.wait_for("HEALTHY")
        screen.type("2/onscreen\n")
        screen.wait_for(r"onscreen +queue +5")
        screen.choose("export onscreen")
        screen.wait_for("--output")
        screen.type("seen.jsonl\n")
        screen.wait_for("Press Enter to write the file")
        screen.press("Enter")
        assert screen.outcome() == "done"
    assert exported_labels(amqtop.home / "seen.jsonl") == sent


@pytest.mark.long
def test_stops_short_of_flow_control(amqtop: Amqtop) -> None:
    policy = '<policyEntry queue=">" maxBrowsePageSize="5000" expireMessagesPeriod="0"/>'
    with Lab(Options(memory_limit_mb=8, policy_entries=policy)) as lab:
        lab.a.broker.load.send("first", 3000, size=2000)
        broker = lab.failover().broker
        broker.load.send("second", 3000, size=2000)
        used = broker.jolokia.read(broker.jolokia.broker, "MemoryPercentUsage")
        path = amqtop.home / "first.jsonl"
        outcome = amqtop.act(lab.config(), "export", "first", "--output", path, "--broker", "mq-b")
        assert outcome.code == 1 and "flow control" in outcome.json["error"], outcome
        assert broker.jolokia.read(broker.jolokia.broker, "MemoryPercentUsage") <= used < 100
        broker.load.send("unrelated", 10)

        lab.stop()
        for options in [], ["--store", "."]:
            outcome, saved = export(amqtop, lab, "first", *options)
            assert (outcome.code, len(saved)) == (0, 3000), outcome


@pytest.mark.long
def test_a_backlog_on_disk_stays_out_of_the_brokers_memory(amqtop: Amqtop) -> None:
    options = Options(memory_limit_mb=32, kahadb_attributes={"checksumJournalFiles": "false"})
    with Lab(options) as lab:
        lab.a.broker.load.send("deep", 5000, size=4000)
        broker = lab.failover().broker

        def memory() -> int:
            return int(broker.jolokia.read(broker.jolokia.broker, "MemoryPercentUsage"))

        before = memory()
        outcome, saved = export(amqtop, lab, "deep")
        assert (outcome.code, len(saved), memory()) == (0, 5000, before), outcome
        assert "source: the journals, since a browse would load" in outcome.said("plan")
        assert outcome.json["unchecked_batches"] > 0
        assert "without a checksum" in outcome.said("report")

        def export_while_sending() -> tuple[Outcome, list[str]]:
            with ThreadPoolExecutor() as pool, broker.load.client() as client:
                running = pool.submit(export, amqtop, lab, "deep")
                while not wait([running], timeout=0.005).done:
                    client.send("deep", "more ".ljust(random.randrange(5, 500)))
            return running.result()

        outcome, saved = export_while_sending()
        assert (outcome.code, outcome.json["non_persistent"]) == (0, 0), outcome
        assert len(saved) > 5000 and memory() < 25

        # The depth changes by far more than these two while the journals are scanned.
        hidden = Ledger().send(broker, "deep", 2, headers=NON_PERSISTENT)
        outcome, saved = export_while_sending()
        assert (outcome.code, saved[-2:]) == (0, hidden), outcome


@pytest.mark.long
def test_on_a_contested_store_it_reads_only_memory(amqtop: Amqtop) -> None:
    with Lab() as lab:
        ledger = quiet_split_brain(lab, backlog=300, turns=1)
        outcome, saved = export(amqtop, lab, QUEUE)
        assert (outcome.code, saved) == (0, ledger.sent[QUEUE][:400]), outcome
        outcome, saved = export(amqtop, lab, QUEUE, "--broker", "mq-b")
        assert (outcome.code, saved) == (1, []) and "contested" in outcome.json["error"], outcome
        assert export(amqtop, lab, QUEUE, "--store", ".")[0].code == 1
        assert [host.broker.state for host in lab.hosts] == ["active", "active"]
