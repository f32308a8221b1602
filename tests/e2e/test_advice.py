"""A finding's next step follows from its evidence, and its commands can be run as they stand."""

import json

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.amqtop import advised_commands
from lab.interrupt import interrupt
from lab.split_brain import split

LOOKS_ONLY = {"status", "review", "journal", "doctor"}
TIGHT = """<policyEntry queue="tight" memoryLimit="%dkb">
    <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>"""
EAGER = {"allow": "all", "trend_window": "1s", "orphan_after": "1s", "pinned_files": 5,
         "index_note": "1kb", "rebuild_over": "1s"}


def finding_of(amqtop, config, name):
    return next((it for it in amqtop.review(config).json["findings"]
                 if it["id"] == name and it["change"] != "gone"), None)


def try_every_command(amqtop, config):
    """Gives the actions that were advised. No guard may refuse any of them."""
    commands = {tuple(command) for finding in amqtop.review(config).json["findings"]
                if finding["change"] != "gone" for command in advised_commands(finding)}
    actions = {command for command in commands if command[0] not in LOOKS_ONLY}
    for command in actions:
        dry_run = () if "--dry-run" in command else ("--dry-run",)
        result = amqtop.run(*command, *dry_run, "--json", timeout=180)
        assert result.returncode == 0, (command, json.loads(result.stdout)["error"])
    return {command[0] for command in actions}


def pin_files(load, queue, count):
    """One message of `queue` lands in each journal file."""
    for _ in range(count):
        load.send(queue)
        load.send("passing", 11, size=100_000)
        load.consume("passing", 11)


@pytest.mark.long
def test_no_advice_is_refused_whatever_the_pair_goes_through(amqtop):
    with Lab(Options(filters=["queue empty", CATCH_ALL])) as lab:
        config, load = lab.config(**EAGER), lab.a.broker.load
        load.dead_letters("poison", 2)
        load.send("it's `odd`", 1)
        load.send("empty")
        load.consume("empty", 1)
        load.offline_durable("prices", "old client", "feed", pending=3)
        wait_until(lambda: finding_of(amqtop, config, "orphaned-subscription"))
        assert try_every_command(amqtop, config) >= {"purge", "retry", "unsubscribe",
                                                     "rebuild-index", "failover"}
        lab.b.broker.stop()
        assert "failover" not in try_every_command(amqtop, config)
        lab.b.broker.start("standby")
        amqtop.status_when(config, "healthy")
        interrupt(amqtop, config, "rebuild-index", "--confirm", "lab", step=2)
        assert not {"failover", "start"} & try_every_command(amqtop, config)


@pytest.mark.long
def test_a_split_brain_has_one_next_step_at_a_time(amqtop):
    with Lab(storage="lying", start=False) as lab:
        config = lab.config(**EAGER)
        lab.a.broker.start("active")
        lab.a.broker.load.dead_letters("poison", 2)
        lab.a.broker.load.send("unread", 5)
        split(lab)
        amqtop.status_when(config, "split-brain")
        assert try_every_command(amqtop, config) == {"contain"}
        assert amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b").code == 0
        assert try_every_command(amqtop, config) == {"repair"}
        assert amqtop.act(config, "repair", "--confirm", "lab", timeout=300).code == 0
        assert {"purge", "retry"} <= try_every_command(amqtop, config)
        assert finding_of(amqtop, config, "was-split-brain")["severity"] == "info"


@pytest.mark.long
def test_pinned_journals_are_blamed_on_what_the_scan_found(amqtop):
    with Lab(start=False) as lab:
        lab.a.broker.start("active")
        config, load = lab.config(**EAGER), lab.a.broker.load
        pin_files(load, "slow", 8)
        load.dead_letters("poison", 30)  # last, or its file would keep the acks in all the others
        unscanned = wait_until(lambda: finding_of(amqtop, config, "journals-pinned"))
        assert [command[0] for command in advised_commands(unscanned)] == ["journal"]
        amqtop.act(config, "journal")
        scanned = finding_of(amqtop, config, "journals-pinned")
        command, = advised_commands(scanned)
        assert command[:2] == ["purge", "slow"], (scanned["cause"], scanned["evidence"])
        assert amqtop.run(*command, "--confirm", "slow", timeout=180).returncode == 0
        assert not finding_of(amqtop, config, "journals-pinned")


@pytest.mark.long
def test_a_store_limit_that_the_broker_lowered(amqtop):
    with Lab(Options(store_limit_mb=300), start=False) as lab:
        lab.shrink_disk(400)
        (filler := lab.store / "filler").write_bytes(bytes(390 << 20))
        lab.start()
        config, broker = lab.config(**EAGER), lab.a.broker
        assert not finding_of(amqtop, config, "store-limit-lowered")
        filler.unlink()
        early = finding_of(amqtop, config, "store-limit-lowered")
        assert "sets storeUsage to 300" in str(early["evidence"]), early
        broker.load.send("bulk", 16, size=500_000)
        late = finding_of(amqtop, config, "store-filling")
        assert "sets storeUsage to 300" in str(late["evidence"]), late
        command, = advised_commands(late)
        assert amqtop.run(*command, "--confirm", "lab", timeout=180).returncode == 0
        assert not finding_of(amqtop, config, "store-limit-lowered")
        assert not finding_of(amqtop, config, "store-filling")


@pytest.mark.long
def test_no_claim_that_was_not_seen(amqtop):
    """Of a full queue that nobody sends to, and of a durable that is younger than its broker."""
    with Lab(Options(policy_entries=TIGHT % 1000), start=False) as lab:
        config, broker = lab.config(**{**EAGER, "orphan_after": "4s"}), lab.a.broker
        broker.start("active")
        broker.load.send("tight", 20, size=10_000)
        broker.stop()
        broker.configure(Options(policy_entries=TIGHT % 100))
        broker.start("active")
        wait_until(lambda: broker.jolokia.read(broker.jolokia.broker, "UptimeMillis") > 8000)
        broker.load.offline_durable("prices", "new", "feed", pending=1)
        findings = {it["id"]: it for it in amqtop.review(config).json["findings"]}
        assert findings["producers-blocked"]["severity"] == "warning"
        assert "are blocked" not in findings["producers-blocked"]["summary"]
        assert findings["orphaned-subscription"]["severity"] == "info"
        assert " for " not in findings["orphaned-subscription"]["summary"]

        broker.load.client().send("tight", "waits", wait=False)
        wait_until(lambda: "critical" in finding_of(amqtop, config, "producers-blocked").values())


@pytest.mark.long
def test_a_scheduler_store_that_grows(amqtop):
    with Lab(Options(scheduler=True), start=False) as lab:
        lab.a.broker.start("active")
        config, load = lab.config(**EAGER), lab.a.broker.load
        later = {"AMQ_SCHEDULED_DELAY": "3600000"}
        load.send("later", 1, headers=later)
        amqtop.review(config)
        load.send("later", 70, size=1_000_000, headers=later)
        finding = wait_until(lambda: finding_of(amqtop, config, "journal-growth"))
        assert finding["subject"] == "scheduler"
        assert {"scheduled jobs: 71"} < set(finding["evidence"]), finding
        assert "next job is due at 20" in str(finding["evidence"])
        assert "transaction" not in finding["cause"] + finding["advice"]
