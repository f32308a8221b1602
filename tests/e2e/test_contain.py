"""`contain`, on real split-brains."""

import json
import random
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest

from lab import CATCH_ALL, Lab, LabError, Options
from lab.amqtop import Amqtop, Outcome
from lab.client import Client
from lab.interrupt import count_steps, interrupt
from lab.repair_checks import forget_state, repair
from lab.split_brain import (DURABLE, NO_EXPIRY, QUEUE, TOPIC, TRANSACTED, BusySplitBrain,
                             Ledger, exported_labels, split, take_turns, quiet_split_brain)
from lab.waiting import wait_until

from screen import Screen

CONTAIN = ("contain", "--confirm", "mq-b")
STEPS = 11


def saved_from(lab: Lab, side: str) -> list[str]:
    """What the latest containment has put in the store's directory, as a colleague finds it."""
    return exported_labels(max((lab.store / ".amqtop/contained").glob(f"*-{side}.jsonl")))


def own_of(ledger: Ledger, broker: str, name: str = QUEUE) -> list[str]:
    return [label for label in ledger.sent[name] if f"/{broker}/" in label]


def assert_contained(amqtop: Amqtop, lab: Lab, outcome: Outcome | None = None) -> None:
    assert outcome is None or (outcome.code, outcome.json["verified"]) == (0, True), outcome
    assert [host.broker.state for host in lab.hosts] == ["active", "down"]
    assert "Failed to load" not in lab.a.broker.output
    status = amqtop.status(lab.config())
    assert (status.code, status.json["contested"]) == (2, True)
    assert status.roles == {"mq-a": "active", "mq-b": "down"}


def on_disk(directory: Path, labels: list[str]) -> set[str]:
    journals = b"".join(path.read_bytes() for path in directory.rglob("db-*.log")
                        if ".amqtop" not in path.relative_to(directory).parts)
    return {label for label in labels if f"{label} ".encode() in journals}


def recorded(lab: Lab) -> Any:
    """The latest containment's record."""
    text = (lab.store / ".amqtop/record.contested-containments").read_text()
    return json.loads(text.partition("\n")[2])["containments"][-1]


def was_split_brain(amqtop: Amqtop, config: Path) -> Any:
    findings = amqtop.review(config).json["findings"]
    return next((finding for finding in findings if finding["id"] == "was-split-brain"), None)


def assert_leads_to_contain(amqtop: Amqtop, config: Path, evidence: str) -> None:
    """Each command is run as the first on a machine that has no history."""
    forget_state(amqtop)
    status = amqtop.run("--config", config, "status")
    assert status.returncode == 2 and "run `amqtop contain`" in status.stdout, status.stdout
    assert evidence in status.stdout
    forget_state(amqtop)
    finding = was_split_brain(amqtop, config)
    assert finding["severity"] == "critical" and "`amqtop contain " in finding["advice"], finding
    forget_state(amqtop)
    refusal = amqtop.act(config, "purge", QUEUE, "--confirm", QUEUE)
    assert (refusal.code, refusal.json["guard"]) == (2, "contested"), refusal
    assert "amqtop contain" in refusal.json["error"]
    forget_state(amqtop)


def test_a_quiet_split_brain(amqtop: Amqtop) -> None:
    with Lab(NO_EXPIRY, storage="lying", start=False) as lab:
        config = lab.config(allow="contain")
        lab.a.broker.start()
        refusal = amqtop.act(config, *CONTAIN)
        assert refusal.code == 2 and "no split-brain" in refusal.json["error"], refusal

        ledger = quiet_split_brain(lab)
        ledger.send(lab.b.broker, "new", 30)
        ledger.consume(lab.b.broker, "new", 7)
        plan = amqtop.act(config, "contain", "--dry-run")
        assert (plan.code, plan.json["recommended"]) == (0, "mq-a"), plan
        assert "mq-a opened the store first" in plan.said("plan")
        assert "judgement" in plan.said("plan")
        assert "up to 16 MiB" in plan.said("plan")
        assert [rival["enqueued"] for rival in plan.json["rivals"]] == [1300, 330]
        refusal = amqtop.act(config, "contain", "--confirm", "mq-a")
        assert refusal.code == 2 and "--keep mq-b --confirm mq-a" in refusal.json["error"], refusal
        assert not (lab.store / ".amqtop").exists()

        outcome = amqtop.act(config, *CONTAIN)
        assert_contained(amqtop, lab, outcome)
        assert saved_from(lab, "survivor") == own_of(ledger, "mq-a")
        assert saved_from(lab, "loser")[:23] == ledger.sent["new"][7:]
        assert outcome.json["cause"] == "lying-filesystem"
        assert (outcome.json["survivor_lockless"], outcome.json["duplicates_at_most"]) == (True, 7)
        last = recorded(lab)["loser"]["counters"][-1]
        assert last["connectors_stopped"], [step["notes"] for step in outcome.json["steps"]]
        assert {row["name"]: (row["enqueued"], row["dequeued"])
                for row in last["destinations"]} == {QUEUE: (300, 0), "new": (30, 7)}
        assert outcome.json["next"]["command"].endswith(" repair")
        assert amqtop.run("replay", outcome.json["bundle"], "--json").stdout.count("split-brain")
        assert (lab.store / ".amqtop/contained").stat().st_mode & 0o777 == 0o700

        # The survivor writes on, over the loser's records, and the kept store does not change.
        intact = on_disk(lab.store, ledger.sent[QUEUE])
        ledger.send(lab.a.broker, QUEUE, 400)
        for kept in outcome.json["kept"]:
            assert on_disk(Path(kept), ledger.sent[QUEUE]) >= intact
        left = lab.a.broker.load.consume(QUEUE, 1700)
        assert not any("redelivered" in message.headers for message in left)


@pytest.mark.long
def test_from_the_console_on_mkahadb_past_a_cap(amqtop: Amqtop) -> None:
    policy = ('<policyEntry queue=">" prioritizedMessages="true"/>'
              '<policyEntry queue="burst" maxBrowsePageSize="2"/>')
    with Lab(Options(filters=[f"queue {QUEUE}", CATCH_ALL], policy_entries=policy)) as lab:
        ledger = Ledger()
        for priority in "49194":
            ledger.send(lab.a.broker, QUEUE, 180, size=100, headers={"priority": priority})
        lab.a.broker.load.consumer(QUEUE, prefetch=500)
        lab.a.broker.load.send("burst", 30, body="burst")  # several in each millisecond
        split(lab)
        take_turns(lab, ledger, "other", turns=1, each=20)
        with Screen(amqtop) as screen:
            screen.start("--config", lab.config(allow="contain"))
            screen.wait_for("SPLIT-BRAIN")
            screen.press("C")
            screen.wait_for("Which broker survives")
            screen.press("Enter")
            screen.answer("mq-b")
            assert screen.outcome() == "done"
            screen.wait_for("STORE CONTESTED", "Only mq-a is active, without a lock")
        assert_contained(amqtop, lab)
        assert sorted(saved_from(lab, "survivor")) == sorted(
            ledger.sent[QUEUE] + own_of(ledger, "mq-a", "other") + 30 * ["burst"])
        assert set(saved_from(lab, "loser")) >= set(own_of(ledger, "mq-b", "other"))


def interrupt_and_resume(amqtop: Amqtop, colleague: Amqtop, steps: list[int]) -> None:
    with Lab() as lab:
        ledger = quiet_split_brain(lab, backlog=100, turns=1, each=50)
        config = lab.config(allow="contain")
        assert count_steps(amqtop, config, *CONTAIN) == STEPS
        for step in steps:
            interrupt(amqtop, config, *CONTAIN, step=step)
        outcome = colleague.act(config, *CONTAIN)
        assert_contained(colleague, lab, outcome)
        assert saved_from(lab, "survivor") == own_of(ledger, "mq-a")
        intact = on_disk(lab.store, ledger.sent[QUEUE])
        assert len(intact) >= 100
        assert on_disk(Path(outcome.json["kept"][0]), ledger.sent[QUEUE]) >= intact


@pytest.mark.long
def test_a_colleague_resumes(amqtop: Amqtop, colleague: Amqtop) -> None:
    interrupt_and_resume(amqtop, colleague, [random.Random(5).randint(1, STEPS)])


@pytest.mark.long
@pytest.mark.destructive
def test_interrupted_at_every_step(amqtop: Amqtop, colleague: Amqtop) -> None:
    interrupt_and_resume(amqtop, colleague, list(range(1, STEPS + 1)))


@pytest.mark.long
def test_without_jolokia_it_leaves_a_backlog_that_would_stop_the_survivor(amqtop: Amqtop) -> None:
    options = Options(jolokia="absent", policy_entries='<policyEntry queue=">"/>')
    with Lab(options, start=False) as lab:
        ledger = Ledger()
        lab.a.broker.start()
        ledger.send(lab.a.broker, "old", 5)
        lab.a.broker.stop()
        lab.start()
        split(lab)
        ledger.send(lab.a.broker, "old", 700, size=300)
        take_turns(lab, ledger, turns=1, each=500, size=1111)
        outcome = amqtop.act(lab.config(allow="contain"), *CONTAIN)
        assert_contained(amqtop, lab, outcome)
        assert saved_from(lab, "survivor") == own_of(ledger, "mq-a")
        assert (outcome.json["cause"], outcome.json["duplicates_at_most"]) == ("lock-deleted", None)
        assert not any(export["complete"] for export in outcome.json["exports"])


@pytest.mark.long
def test_a_loser_that_fails_as_it_is_browsed(amqtop: Amqtop) -> None:
    with Lab(NO_EXPIRY, storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=900, turns=0)
        ledger.send(lab.b.broker, QUEUE, 100, size=777)
        ledger.send(lab.a.broker, QUEUE, 100)
        lab.b.broker.load.consumer(QUEUE).receive()
        assert_contained(amqtop, lab, amqtop.act(lab.config(allow="contain"), *CONTAIN))
        assert "Failed to load" in lab.b.broker.output
        assert ledger.consume(lab.a.broker, count=1000) == own_of(ledger, "mq-a")


@pytest.mark.long
@pytest.mark.destructive
def test_a_hung_broker_loses_though_it_was_first(amqtop: Amqtop) -> None:
    with Lab() as lab:
        quiet_split_brain(lab, backlog=10, turns=1, each=5)
        lab.a.broker.freeze()
        config = lab.config(allow="contain")
        refusal = amqtop.act(config, "contain", "--confirm", "mq-a")
        assert refusal.code == 2 and "--kill" in refusal.json["error"], refusal
        outcome = amqtop.act(config, "contain", "--confirm", "mq-a", "--kill")
        assert (outcome.code, outcome.json["survivor"]) == (0, "mq-b"), outcome
        assert "mq-a is hung" in outcome.said("plan") and not outcome.json["survivor_lockless"]
        assert [host.broker.state for host in lab.hosts] == ["down", "active"]


@pytest.mark.long
@pytest.mark.destructive
def test_two_processes_on_one_host(amqtop: Amqtop) -> None:
    with Lab() as lab:
        ledger, pid = Ledger(), lab.a.broker.pid
        second = lab.a.second_broker(holder=True)
        theirs = ledger.send(second, QUEUE, 5)
        ours = ledger.send(lab.a.broker, QUEUE, 8)
        outcome = amqtop.act(lab.config(allow="contain"), "contain", "--confirm", "mq-a")
        assert (outcome.code, outcome.json["survivor"]) == (0, f"mq-a:{pid}"), outcome
        assert (lab.a.broker.pid, second.pid) == (pid, None)
        assert outcome.json["cause"] == "second-process"
        assert (saved_from(lab, "survivor"), saved_from(lab, "loser")) == (ours, theirs)


@pytest.mark.long
@pytest.mark.destructive
def test_an_unreachable_loser_is_left_to_be_fenced(amqtop: Amqtop) -> None:
    with Lab(isolated=True) as lab:
        ledger = quiet_split_brain(lab, backlog=10, turns=1, each=5)
        lab.b.sshd.stop()
        refusal = amqtop.act(lab.config(allow="contain"), *CONTAIN)
        assert refusal.code == 2 and "fence mq-b by hand" in refusal.json["error"], refusal

        config = lab.config(allow="contain", b={"jolokia_via": "direct"})
        outcome = amqtop.act(config, *CONTAIN)
        assert outcome.code == 1 and "fence mq-b by hand" in outcome.json["error"], outcome
        assert not outcome.json["verified"] and lab.b.broker.state == "active"
        assert saved_from(lab, "survivor") == own_of(ledger, "mq-a")

        lab.b.broker.kill()
        outcome = amqtop.act(config, *CONTAIN, "--fenced", "mq-b")
        assert (outcome.code, outcome.json["verified"]) == (0, False), outcome
        assert "your confirmation" in outcome.said("report")


@pytest.mark.long
def test_the_other_may_be_kept_and_saving_skipped(amqtop: Amqtop) -> None:
    with Lab() as lab:
        split(lab)
        arguments = ("contain", "--keep", "mq-b", "--confirm", "mq-a", "--no-backup")
        assert amqtop.act(lab.config(allow="contain"), *arguments).code == 2
        outcome = amqtop.act(lab.config(allow="contain, no-backup"), *arguments)
        assert (outcome.code, outcome.json["kept"], outcome.json["exports"]) == (0, [], []), outcome
        assert [host.broker.state for host in lab.hosts] == ["down", "active"]


@pytest.mark.long
def test_a_survivor_that_demotes_itself_is_waited_for(amqtop: Amqtop) -> None:
    with Lab(Options(keep_alive_ms=200), b=Options(), storage="lying", start=False) as lab:
        for host in lab.hosts:
            host.broker.start("active")
        # It notices that mq-b has taken the lock, and takes it again.
        lab.a.broker.wait_for_output("Restarting broker")
        lab.a.broker.wait_for("active")
        printed = []

        def demote(process: "subprocess.Popen[str]") -> None:
            assert process.stdout
            lab.touch_lock()
            printed.append(process.stdout.read())

        config, arguments = lab.config(allow="contain"), (*CONTAIN, "--keep", "mq-a")
        assert interrupt(amqtop, config, *arguments, step="Verify", by=demote) == 0
        assert "closed the store" in printed[0] and "without a lock" not in printed[0]
        assert_contained(amqtop, lab)


@pytest.mark.long
def test_a_backlog_too_large_for_memory_gives_all_that_is_there(amqtop: Amqtop) -> None:
    with Lab(Options(memory_limit_mb=2)) as lab:
        ledger = Ledger()
        split(lab)
        ledger.send(lab.a.broker, QUEUE, 600)
        ledger.send(lab.b.broker, QUEUE, 600, size=2500)
        outcome = amqtop.act(lab.config(allow="contain"), *CONTAIN)
        assert_contained(amqtop, lab, outcome)
        assert not outcome.json["exports"][0]["complete"]
        assert f"{QUEUE} gets a filler message" in json.dumps(outcome.json["steps"])
        saved = saved_from(lab, "survivor")
        assert 450 < len(saved) < 600 and saved == ledger.sent[QUEUE][:len(saved)], outcome
        assert lab.a.broker.jolokia.depths()[QUEUE] == 600


@pytest.mark.long
def test_a_split_brain_that_has_ended_is_contained_and_repaired(amqtop: Amqtop) -> None:
    with Lab() as lab:
        ledger = quiet_split_brain(lab, backlog=50, turns=2, each=25)
        lab.b.broker.stop()
        config = lab.config(allow="contain, purge, repair, start")
        assert_leads_to_contain(amqtop, config, "both were active on")
        refusal = amqtop.act(config, "contain", "--keep", "mq-b", "--confirm", "mq-a")
        assert refusal.code == 2 and "cannot be kept" in refusal.json["error"], refusal

        outcome = amqtop.act(config, *CONTAIN)
        assert_contained(amqtop, lab, outcome)
        assert outcome.json["ended_by_itself"] and outcome.json["survivor_lockless"]
        assert outcome.json["cause"] == "lock-deleted"
        assert outcome.json["both_active_from"] <= outcome.json["both_active_until"]
        assert saved_from(lab, "survivor") == own_of(ledger, "mq-a")
        assert (lab.store / ".amqtop/hold.mq-b").exists()
        intact = on_disk(lab.store, ledger.sent[QUEUE])
        assert on_disk(Path(outcome.json["kept"][0]), ledger.sent[QUEUE]) == intact
        assert "`amqtop repair " in was_split_brain(amqtop, config)["advice"]

        # The logs go on showing the split-brain, also to somebody who did not see the repair.
        repair(amqtop, config)
        forget_state(amqtop)
        assert amqtop.status(config).json["contested"] is False
        assert was_split_brain(amqtop, config)["severity"] == "info"


@pytest.mark.long
def test_only_the_journals_tell_a_killed_writer_from_a_crash(amqtop: Amqtop) -> None:
    with Lab() as lab:
        config, ledger = lab.config(allow="contain, purge"), Ledger()
        for kill in (False, True, True, False):
            ledger.send(lab.active.broker, "earlier", 200)
            former = lab.active
            lab.failover(kill=kill)
            former.broker.start("standby")
            assert amqtop.status_when(config, "healthy").json["contested"] is False
        assert not was_split_brain(amqtop, config)
        assert "no split-brain" in amqtop.act(config, *CONTAIN).json["error"]

        split(lab)
        ledger.send(lab.b.broker, QUEUE, 60)
        ledger.send(lab.a.broker, QUEUE, 20, size=777)
        wait_until(lambda: on_disk(lab.store, ledger.sent[QUEUE][-1:]))
        lab.a.broker.kill()
        assert_leads_to_contain(amqtop, config, "writes overlap in")
        outcome = amqtop.act(config, "contain", "--confirm", "mq-a")
        assert (outcome.code, outcome.json["survivor"]) == (0, "mq-b"), outcome
        assert outcome.json["both_active_until"] is None
        assert set(saved_from(lab, "survivor")) >= set(own_of(ledger, "mq-b"))


@pytest.mark.long
def test_the_overlap_dates_from_before_a_restart_in_the_jvm(amqtop: Amqtop) -> None:
    with Lab(Options(keep_alive_ms=20000), b=Options(), storage="lying", start=False) as lab:
        for host in lab.hosts:
            host.broker.start("active")
        both_active_by = time.time()
        assert "Restarting broker" not in lab.a.broker.output
        lab.a.broker.wait_for_output("Restarting broker")
        lab.a.broker.wait_for("active")
        outcome = amqtop.act(lab.config(allow="contain"), "contain", "--confirm", "mq-a")
        assert (outcome.code, outcome.json["survivor"]) == (0, "mq-b"), outcome
        record = recorded(lab)
        assert record["overlap_began_at"] <= 1000 * both_active_by
        assert record["loser"]["opened_at"] < record["overlap_began_at"]
        assert record["loser"]["counters"][-1]["opened_at"] > 1000 * both_active_by


@pytest.mark.long
@pytest.mark.destructive
def test_the_last_counters_are_those_of_the_ledger_under_load(amqtop: Amqtop) -> None:
    with Lab(NO_EXPIRY) as lab, BusySplitBrain(lab) as busy:
        busy.wait_for_messages(50)
        outcome = amqtop.act(lab.config(allow="contain"), *CONTAIN, "--loser-seconds", "0")
        assert outcome.code == 0, outcome
        busy.stop()
        last = recorded(lab)["loser"]["counters"][-1]
        assert last["connectors_stopped"], [step["notes"] for step in outcome.json["steps"]]
        enqueued = {row["name"]: row["enqueued"] for row in last["destinations"]}
        for name in (QUEUE, TOPIC, *TRANSACTED):
            least = len(busy.accepted_by(lab.b.broker, name))
            in_doubt = [label for label in busy.unconfirmed if label.startswith(f"{name}/mq-b/")]
            assert 0 < least <= enqueued[name.removeprefix("topic://")] <= least + len(in_doubt)
        assert [(row["client_id"], row["name"]) for row in last["durables"]] == [DURABLE]


@pytest.mark.long
def test_both_stop_as_they_look_for_expired_messages(amqtop: Amqtop) -> None:
    options = Options(policy_entries='<policyEntry topic="prices" expireMessagesPeriod="1000"/>',
                      broker_attributes={"restartAllowed": "false"})
    with Lab(options) as lab:
        with BusySplitBrain(lab):
            wait_until(lambda: not all(host.broker.pid for host in lab.hosts))
        assert any("Topic.doBrowse" in host.broker.output for host in lab.hosts)
        lab.kill()
        assert amqtop.status(lab.config()).json["contested"]
        held = lab.b.broker.dir / "data/held"
        config = lab.config(allow="contain", b={"hold": f"touch {held}", "release": f"rm {held}"})
        outcome = amqtop.act(config, *CONTAIN)
        assert (outcome.code, outcome.json["verified"]) == (0, True), outcome
        assert held.exists() and (lab.store / ".amqtop/hold.mq-a").exists()
        assert (lab.store / ".amqtop/contested").exists()
        assert list(Path(outcome.json["kept"][0]).glob("db-*.log"))


@pytest.mark.long
@pytest.mark.parametrize("survivor_dies", [False, True])
def test_a_loser_that_is_kept_after_all_takes_clients_again(amqtop: Amqtop,
                                                            survivor_dies: bool) -> None:
    with Lab(NO_EXPIRY, storage="lying", start=False) as lab:
        quiet_split_brain(lab, backlog=5, turns=0)
        config = lab.config(allow="contain", b={"stop": "false"})
        assert amqtop.act(config, *CONTAIN, "--keep", "mq-a").code == 1
        with pytest.raises(LabError):
            Client(lab.b.broker.ports.stomp)
        config = lab.config(allow="contain")
        if survivor_dies:
            lab.a.broker.kill()
            assert "contain again" in amqtop.act(config, *CONTAIN).json["error"]
        outcome = amqtop.act(config, "contain", "--keep", "mq-b", "--confirm", "mq-a")
        assert (outcome.code, outcome.json.get("verified")) == (0, True), outcome
        assert len(saved_from(lab, "survivor")) == 5
        assert len(lab.b.broker.load.consume(QUEUE, 5)) == 5
