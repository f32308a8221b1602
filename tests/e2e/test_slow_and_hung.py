"""A host that is slow, and a mount that hangs. test_nfs.py has the same on the kernel's NFS."""

import threading
from pathlib import Path

import pytest

from lab import Lab, Relay, wait_until
from lab.split_brain import QUEUE, exported_labels, quiet_split_brain
from lab.workspace import write_file
from message_actions import COMMIT, config_through


def relayed(lab, relay, directory):
    known_hosts = write_file(directory / "known_hosts", lab.a.sshd.known_hosts_lines(relay.port))
    return {"ssh": f"{lab.a.sshd.user}@127.0.0.1:{relay.port}", "known_hosts": known_hosts}


def logins_of(host):
    """The live processes that have come of its SSH logins, whoever is their parent by now."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f" {host.sshd.port}\0".encode() in (process / "environ").read_bytes():
                found.add(process.name)
        except OSError:
            continue
    return found


@pytest.fixture(scope="module")
def lab():
    with Lab(storage="mounted") as lab:
        yield lab


def slow_polls(lab, seconds):
    slow = write_file(lab.dir / "slow/awk", f'#!/bin/sh\nsleep {seconds}\nexec /usr/bin/awk "$@"\n',
                      0o755)
    return lab.a.sshd.configured(f"SetEnv PATH={slow.parent}:/usr/bin:/bin")


@pytest.mark.long
def test_a_host_that_takes_seconds_over_each_poll_is_seen(amqtop, lab):
    with slow_polls(lab, 5):
        status = amqtop.act(lab.config(), "status", timeout=300)
    assert status.json["verdict"] == "healthy", status


@pytest.mark.long
def test_a_slow_host_gets_longer_to_answer_a_request(amqtop, lab):
    """The canary's commit is held up for longer than the 10 s that a quick host gets."""
    def delay_the_commit():
        relay.tripped.wait(120)
        finished.wait(13)
        relay.thaw()

    finished = threading.Event()
    with slow_polls(lab, 1.5), Relay(lab.a.broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT)
        threading.Thread(target=delay_the_commit, daemon=True).start()
        done = amqtop.act(config_through(lab, relay), "canary", timeout=300)
        finished.set()
    assert (done.code, relay.tripped.is_set()) == (0, True), done


@pytest.mark.long
@pytest.mark.parametrize("client", ["libssh2", "openssh"])
def test_a_host_far_away_is_seen(amqtop, lab, tmp_path, client):
    with Relay(lab.a.sshd.port) as relay:
        relay.latency = 1.25
        config = lab.config(a=relayed(lab, relay, tmp_path), ssh_client=client)
        status = amqtop.act(config, "status", timeout=300)
    assert status.json["verdict"] == "healthy", status


@pytest.mark.long
def test_a_hung_mount_collects_no_processes(amqtop, lab):
    config = lab.config()
    lab.a.mount.freeze()
    try:
        assert amqtop.status(config).roles["mq-a"] == "hung"
        stuck = logins_of(lab.a)
        assert stuck
        for _ in range(3):
            assert amqtop.status(config).roles["mq-a"] == "hung"
        wait_until(lambda: logins_of(lab.a) <= stuck, "the later probes to end", timeout=20)
    finally:
        lab.a.mount.thaw()
    wait_until(lambda: not logins_of(lab.a), "the first probe to end")
    assert amqtop.status(config).json["verdict"] == "healthy"


@pytest.mark.long
def test_a_broker_that_hangs_with_the_store_open_still_counts_as_its_writer(amqtop):
    with Lab(storage="lying", start=False) as lab:
        lab.a.broker.start("active")
        config = lab.config(allow="all")
        amqtop.status(config)
        lab.a.mount.freeze()
        try:
            refusal = amqtop.act(config, "start", "mq-b", "--confirm", "mq-b")
            plan = amqtop.act(config, "stop", "mq-a", "--dry-run", "--kill")
        finally:
            lab.a.mount.thaw()
        assert (refusal.code, refusal.json["guard"], lab.b.broker.pid) == (2, "lock", None), refusal
        assert plan.code == 0 and "clients" in plan.said("plan").lower(), plan


@pytest.mark.long
def test_contain_finishes_while_the_losers_mount_hangs(amqtop):
    with Lab(storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=10, turns=1, each=5)
        config = lab.config(allow="contain")
        lab.a.mount.freeze()
        try:
            refusal = amqtop.act(config, "contain", "--confirm", "mq-a")
            assert refusal.code == 2 and "--kill" in refusal.json["error"], refusal
            outcome = amqtop.act(config, "contain", "--confirm", "mq-a", "--kill", timeout=300)
        finally:
            lab.a.mount.thaw()
        assert (outcome.code, outcome.json["survivor"]) == (0, "mq-b"), outcome
        assert outcome.json["verified"] and outcome.json["contested_marked"], outcome
        assert (lab.store / ".amqtop/hold.mq-a").exists()
        saved, = (lab.store / ".amqtop/contained").glob("*-loser.jsonl")
        assert exported_labels(saved) == [label for label in ledger.sent[QUEUE] if "mq-a" in label]
        wait_until(lambda: not lab.a.broker.pid, "mq-a to end")
