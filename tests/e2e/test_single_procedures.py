"""Procedures on one configured broker: beside a peer that nobody has named, and without SSH."""

import signal
from contextlib import ExitStack

import pytest

from lab import Lab
from lab.accounts import is_root, service_account
from lab.interrupt import interrupt
from lab.repair_checks import REPAIR, drain
from lab.split_brain import Ledger
from test_single import REBUILD, config_of

pytestmark = pytest.mark.long

REPAIR_ANYWAY = (*REPAIR, "--override", "undamaged")


def inodes(lab):
    return [(lab.store / name).stat().st_ino for name in ("db.data", "db-1.log")]


def test_a_peer_that_is_already_active_stops_a_rebuild(amqtop):
    """mq-a has no log that would show whose the lock is, and its host cannot see mq-b."""
    with Lab(storage="mounted", isolated=True, start=False) as lab:
        lab.b.broker.start("active")
        sent = Ledger().send(lab.b.broker, count=20)
        before = inodes(lab)
        failed = amqtop.act(config_of(lab), *REBUILD, "--no-peer", timeout=90)
        assert failed.code == 1 and "name the other broker" in failed.json["error"], failed
        assert inodes(lab) == before
        assert [label for label, _ in drain(lab.b.broker)] == sent


def test_a_peer_that_starts_meanwhile_stops_a_repair(amqtop):
    with Lab(storage="mounted", isolated=True, start=False) as lab:
        ledger, peer = Ledger(), lab.b.broker
        peer.start("active")
        sent = ledger.send(peer, count=20)
        peer.stop()
        before = inodes(lab)

        def start_peer(process):
            process.send_signal(signal.SIGSTOP)
            peer.start("active")
            process.send_signal(signal.SIGCONT)

        code = interrupt(amqtop, config_of(lab), *REPAIR_ANYWAY, "--no-peer",
                         step="Build the new store", by=start_peer)
        assert (code, inodes(lab)) == (1, before)
        sent += ledger.send(peer, count=20)
        assert [label for label, _ in drain(peer)] == sent


def test_interrupted_procedures_without_ssh_lose_nothing(amqtop):
    account = service_account()
    shell = (f"setpriv --reuid {account.uid} --regid {account.gid} --clear-groups" if is_root()
             else "env")
    with Lab(start=False) as lab, ExitStack() as stack:
        ledger, broker, sent = Ledger(), lab.a.broker, []
        commands = {verb: f"{shell} {broker.base}/bin/activemq {verb}"
                    for verb in ("start", "stop")}
        broker.start("active")
        stack.callback(lambda: broker.pid and broker.stop())  # amqtop starts the later ones
        lab.a.sshd.stop()
        for link, command, step in [
                ({"ssh": "local"}, REPAIR_ANYWAY, "Move the old store aside"),
                ({"ssh": None, "shell_command": shell, "hold": "true", "release": "true",
                  **commands},
                 (*REBUILD, "--override", "container"), "Move the index aside")]:
            config = config_of(lab, ssh_key=None, known_hosts=None, **link)
            sent += ledger.send(broker, count=50)
            interrupt(amqtop, config, *command, step=step)
            done = amqtop.act(config, *command, timeout=300)
            assert (done.code, done.json.get("verified")) == (0, True), done
        assert [label for label, _ in drain(broker)] == sent
