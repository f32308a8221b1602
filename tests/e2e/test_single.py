"""One broker: the lab's mq-a, with a config that does not name mq-b."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from lab import Lab, LabError, Options, wait_until
from lab.config import config_text
from lab.host import Host
from lab.interrupt import interrupt
from lab.repair_checks import REPAIR, batch_of, drain, journals, overwrite, repair
from lab.split_brain import QUEUE, Ledger
from lab.watcher import NoticeFile, Watcher
from lab.workspace import write_file

REBUILD = ("rebuild-index", "--confirm", "lab")
PHANTOM = re.compile(r"(?i)mq-b|standby|failover|(both|neither) (broker|host|log)|both:|"
                     r"takes? over|\(null\)|the pair\b|\bbrokers (are|were|lose)")


def config_of(lab: Lab, host: Host | None = None, **keys: object) -> Path:
    host = host or lab.a
    text = config_text({host: {}}, {"allow": "all, discard-store", **keys})
    return write_file(lab.dir / f"{host.name}.ini", text, 0o600)


def check_no_phantom(text: str) -> None:
    assert not [line for line in text.splitlines() if PHANTOM.search(line)], text


def check_act(amqtop, config, *command):
    outcome = amqtop.act(config, *command)
    assert outcome.code == 0, outcome
    check_no_phantom(repr(outcome))
    return outcome


def findings(amqtop, config):
    return {each["id"]: each for each in amqtop.review(config).json["findings"]}


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab(start=False) as lab:
        lab.a.broker.start("active")
        lab.a.broker.load.send("orders", 5)
        lab.a.broker.load.dead_letters("failed", 2)
        lab.a.broker.load.offline_durable("prices", "billing", "all", pending=3)
        yield lab


def test_one_broker_is_single_and_nothing_mentions_another(amqtop, lab):
    config = config_of(lab)
    status = amqtop.status_when(config, "single")
    assert (status.code, status.roles) == (0, {"mq-a": "active"})
    assert status.json["reason"] == "mq-a is active"
    assert {queue["name"]: queue["depth"] for queue in status.json["queues"]}["orders"] == 5
    for command, shown in [(["status"], "SINGLE"), (["review"], "dlq-not-empty"),
                           (["doctor"], "rebuild-index"), (["browse", "orders"], "message 5")]:
        result = amqtop.run("--config", config, *command)
        assert shown in result.stdout, result
        check_no_phantom(result.stdout + result.stderr)
    metrics = amqtop.run("--config", config, "status", "--prometheus").stdout
    assert 'amqtop_verdict{pair="lab",verdict="single"} 1' in metrics
    assert not re.search('"healthy"|no-standby', metrics)
    assert set(re.findall('broker="([^"]*)"', metrics)) == {"mq-a"}


@pytest.mark.parametrize("action", ["failover", "contain"])
def test_an_action_for_two_brokers_is_refused(amqtop, lab, action):
    refused = amqtop.act(config_of(lab), action, "--dry-run")
    assert (refused.code, refused.json["guard"]) == (2, "single"), refused
    assert "needs two brokers, and mq-a is a single broker" in refused.json["error"]


def test_one_host_on_the_command_line(amqtop, lab):
    result = amqtop.run("status", "mq-a", "-o", f"ssh_config={lab.ssh_config}",
                        "-o", "jolokia=none", "-o", f"base={lab.a.broker.base}")
    assert result.returncode == 0 and "SINGLE" in result.stdout, result


@pytest.mark.long
def test_the_console_and_the_replay_of_a_bundle(amqtop, lab, screen):
    config, bundle = config_of(lab), amqtop.home / "one.amqtop"
    amqtop.status_when(config, "single")
    assert amqtop.run("--config", config, "bundle", "--output", bundle).returncode == 0
    views = {"1": "Backlog", "2": "orders", "3": "DLQ", "4": "billing", "5": "KahaDB",
             "6": "Past replays", "7": "dlq-not-empty", "8": "log since", "9": "[Cc]lient",
             "e": "held by mq-a"}
    for arguments in ["--config", config], ["replay", bundle]:
        screen.start(*arguments)
        screen.wait_for("SINGLE", "1 ?Broker")
        for key, shown in views.items():
            screen.press(key)
            screen.wait_for("SINGLE", shown)
            print(screen.capture())
            check_no_phantom(screen.capture())
        if "replay" not in arguments:
            screen.press("1", "a")
            screen.wait_for("The broker lab", "stop mq-a")
            print(screen.capture())
            check_no_phantom(screen.capture())
            screen.press("Escape")
            screen.wait_for_no("─ Actions ─")
        screen.press("q")
        assert screen.exit_code() == 0


@pytest.mark.long
def test_the_message_actions(amqtop, lab):
    config, broker, ledger = config_of(lab), lab.a.broker, Ledger()
    sent = ledger.send(broker, "source", 6)
    for command in [["export", "source", "--output", "saved.jsonl"],
                    ["copy", "source", "--to", "copied", "--confirm", "source"],
                    ["move", "source", "--to", "moved", "--confirm", "source"],
                    ["purge", "copied", "--confirm", "copied"],
                    ["restore", "saved.jsonl", "--to", "restored", "--confirm", "lab"],
                    ["pause", "moved", "--confirm", "moved"],
                    ["resume", "moved", "--confirm", "moved"],
                    ["retry", "ActiveMQ.DLQ", "--dry-run"],
                    ["unsubscribe", "billing", "all", "--dry-run"],
                    ["canary", "--confirm", "lab"]]:
        check_act(amqtop, config, *command)
    assert {name: [label for label, _ in drain(broker, name)]
            for name in ("source", "copied", "moved", "restored")} == {
        "source": [], "copied": [], "moved": sent, "restored": sent}
    for command in ["journal"], ["clients"], ["find", sent[0]], ["transactions"], ["timeline"]:
        result = amqtop.run("--config", config, *command)
        assert result.returncode in (0, 1) and result.stdout, result
        check_no_phantom(result.stdout + result.stderr)


@pytest.mark.long
def test_the_watcher_reports_a_stop_and_a_start(amqtop, lab):
    notices = NoticeFile(amqtop.home / "notices")
    config = config_of(lab, notify_command=notices.command)
    with Watcher(amqtop, config, "--listen", "0") as watcher:
        wait_until(lambda: 'verdict="single"} 1' in watcher.get("/metrics"), "the metrics")
        check_act(amqtop, config, "stop", "mq-a", "--hold", "--confirm", "mq-a")
        assert not lab.a.broker.pid
        check_no_phantom(str(notices.wait_for("verdict", verdict="no-active")))
        check_no_phantom(amqtop.run("--config", config, "review").stdout)
        check_act(amqtop, config, "discard-store", "--dry-run")
        check_act(amqtop, config, "start", "mq-a", "--confirm", "mq-a")
        check_no_phantom(str(notices.wait_for("verdict", verdict="single")))
    assert [each["verdict"] for each in notices.of("verdict")] == ["no-active", "single"]


@pytest.mark.long
def test_a_rebuild_on_a_shared_filesystem_needs_a_confirmation(amqtop):
    with Lab(storage="mounted", start=False) as lab:
        ledger, broker, config = Ledger(), lab.a.broker, config_of(lab)
        broker.start("active")
        ledger.send(broker, count=300)
        ledger.consume(broker, count=50)
        amqtop.status_when(config, "single")
        pid = broker.pid
        for command in REBUILD, (*REPAIR, "--override", "undamaged"):
            refused = amqtop.act(config, *command)
            assert (refused.code, refused.json["guard"]) == (2, "confirmation"), refused
            assert "--no-peer" in refused.json["error"] and broker.pid == pid

        interrupt(amqtop, config, *REBUILD, "--no-peer", step="Start mq-a")
        check_act(amqtop, config, *REBUILD, "--no-peer", "--rollback")
        assert check_act(amqtop, config, *REBUILD, "--no-peer").json["verified"]
        assert amqtop.status(config).json["reason"] == "mq-a is active"
        assert [label for label, _ in drain(broker)] == ledger.sent[QUEUE][50:]

        # The index that its own crash leaves open is no sign of a peer.
        broker.kill()
        check_act(amqtop, config, "start", "mq-a", "--confirm", "mq-a")
        assert amqtop.status(config).json["reason"] == "mq-a is active"


@pytest.mark.long
def test_a_corrupt_store_on_a_local_disk_is_repaired(amqtop):
    options = Options(kahadb_attributes={"checkForCorruptJournalFiles": "true",
                                         "journalDiskSyncStrategy": "always"})
    with Lab(options, start=False) as lab:
        ledger, broker, config = Ledger(), lab.a.broker, config_of(lab)
        broker.start("active")
        sent = ledger.send(broker, count=200)
        ledger.consume(broker, count=20)
        broker.stop()
        path, batch = batch_of(lab.store, sent[100])
        overwrite(path, batch.offset, b"\xff" * 40)
        with pytest.raises(LabError, match="is down"):
            broker.start("active")
        amqtop.status_when(config, "no-active")
        advice = amqtop.run("--config", config, "status").stdout
        assert "amqtop repair" in advice
        check_no_phantom(advice)

        result = repair(amqtop, config)
        check_no_phantom(repr(result) + Path(result.json["report_markdown"]).read_text())
        assert amqtop.status(config).json["verdict"] == "single"
        assert [label for label, _ in drain(broker)] == sent[20:100] + sent[101:]


@pytest.mark.long
def test_a_standby_that_is_not_named_stops_a_rebuild(amqtop):
    with Lab(Options(acquire_interval_ms=5000), storage="mounted", isolated=True) as lab:
        config, of_standby = config_of(lab), config_of(lab, lab.b)
        waiting = amqtop.status_when(of_standby, lambda status: status.roles["mq-b"] == "standby")
        assert (waiting.code, waiting.json["verdict"]) == (3, "unknown")
        assert "name the other broker" in waiting.json["reason"]
        assert amqtop.act(of_standby, *REBUILD, "--no-peer").json["guard"] == "peer"

        # From the active broker's host, nothing shows the standby until it takes over.
        sent = Ledger().send(lab.a.broker, count=20)
        index, files = (lab.store / "db.data").stat().st_ino, set(journals(lab.store))
        failed = amqtop.act(config, *REBUILD, "--no-peer")
        assert failed.code == 1 and "name the other broker" in failed.json["error"], failed
        lab.b.broker.wait_for("active")
        assert ((lab.store / "db.data").stat().st_ino, set(journals(lab.store))) == (index, files)
        assert [label for label, _ in drain(lab.b.broker)] == sent

        assert "the lock was taken" in amqtop.status(config).json["reason"]
        assert "has a hold on mq-a" in amqtop.status_when(of_standby, "single").json["reason"]
        assert findings(amqtop, of_standby)["unnamed-peer"]["severity"] == "warning"

        undone = amqtop.act(lab.config(allow="all"), *REBUILD, "--rollback")
        assert undone.code == 0, undone
        amqtop.status_when(lab.config(), "healthy")
        assert "had to wait for the lock" in amqtop.status(of_standby).json["reason"]


@pytest.mark.long
@pytest.mark.parametrize("storage", ["lying", "shared"])
def test_neither_side_of_a_split_brain_is_single(amqtop, storage):
    with Lab(storage=storage, isolated=True, start=False) as lab:
        lab.a.broker.start("active")
        amqtop.status_when(config_of(lab), "single")
        if storage == "shared":
            (lab.store / "lock").unlink()
            assert "store-unlocked" in findings(amqtop, config_of(lab))
        lab.b.broker.start("active")
        for host in lab.hosts:
            config = config_of(lab, host)
            status = amqtop.status(config)
            assert status.code and "name the other broker" in status.json["reason"], status
            assert findings(amqtop, config)["unnamed-peer"]["severity"] == "critical"
            assert amqtop.act(config, "canary", "--confirm", "lab").code == 2
