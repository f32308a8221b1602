"""Backups that have the only copy of messages which the operator meant to keep."""

import shlex
from pathlib import Path

import pytest

from lab import Lab, Relay, wait_until
from lab.interrupt import interrupt
from message_actions import COMMIT, config_through, numbers, started

pytestmark = pytest.mark.long

ALLOW = "all, discard-store, remove-backups"
REMOVE = ("remove-backups", "--confirm", "lab")


@pytest.fixture(scope="module")
def lab():
    with Lab(start=False) as lab:
        lab.a.broker.start()
        yield lab


def act(amqtop, config, *command):
    done = amqtop.act(config, *command)
    assert done.code == 0, done
    return done.json


def remove_all(amqtop, config):
    return act(amqtop, config, *REMOVE, "--older-than", "0s")["removed_backups"]


def purge(amqtop, lab, queue):
    lab.a.broker.load.send(queue, 5)
    return act(amqtop, lab.config(allow=ALLOW), "purge", queue, "--confirm", queue)["backup"]


def kill_at(amqtop, lab, request, *command):
    with Relay(lab.a.broker.ports.openwire) as relay:
        relay.freeze_at(request)
        with started(amqtop, config_through(lab, relay), *command):
            wait_until(relay.tripped.is_set, timeout=120)


def recover(amqtop, config, path, queue):
    """Follows the steps that the listing gives for a backup of the store."""
    backup, = (each for each in act(amqtop, config, "backups")["backups"] if each["path"] == path)
    words = {"QUEUE": queue, "FILE": f"{queue}.jsonl", "SPARE": f"{queue}.spare"}
    for command, confirmation in (backup["export"], []), (backup["restore"], ["--confirm", "lab"]):
        _, *arguments = (words.get(word, word) for word in shlex.split(command))
        result = amqtop.run(*arguments, *confirmation)
        assert result.returncode == 0, result


def test_an_interrupted_purge_and_an_unverified_restore(amqtop, lab):
    verified, unverified = purge(amqtop, lab, "verified"), purge(amqtop, lab, "unverified")
    act(amqtop, lab.config(allow=ALLOW), "restore", verified, "--confirm", "lab")
    kill_at(amqtop, lab, b"JMSMessageID = ", "restore", unverified, "--confirm", "lab")
    lab.a.broker.load.send("mistaken", 5)
    kill_at(amqtop, lab, COMMIT, "purge", "mistaken", "--confirm", "mistaken")
    config = lab.config(allow=ALLOW)
    assert len(list(Path(verified).parent.glob("purge-*"))) == 3
    assert remove_all(amqtop, config) == [verified]
    assert act(amqtop, config, *REMOVE, "--only", unverified)["removed_backups"] == [unverified]


def test_a_restore_into_another_pair_is_seen(amqtop, lab):
    backup = purge(amqtop, lab, "migrated")
    with Relay(lab.a.broker.ports.openwire) as relay:
        other = config_through(lab, relay)
        other.write_text(other.read_text().replace("[pair lab]", "[pair new]"))
        relay.freeze_at(COMMIT)
        with started(amqtop, other, "restore", backup, "--confirm", "new"):
            wait_until(relay.tripped.is_set, timeout=120)
            assert remove_all(amqtop, lab.config(allow=ALLOW)) == []


def test_a_finished_restore_of_one_queue_is_not_called_unfinished(amqtop, lab):
    config, backup = lab.config(allow=ALLOW), purge(amqtop, lab, "part")
    act(amqtop, config, "restore", backup, "--from", "part", "--confirm", "lab")
    assert act(amqtop, config, *REMOVE, "--only", backup)["removed_backups"] == [backup]


def test_an_abandoned_rebuild_and_a_discarded_store(amqtop, colleague, lab):
    """Only the store can tell the colleague how the rebuild ended."""
    config, broker = lab.config(allow=ALLOW), lab.a.broker
    broker.load.send("orders", 30)
    interrupt(amqtop, config, "rebuild-index", "--confirm", "lab", step="Move the index aside")
    amqtop.status_when(config, lambda status: not status.json["procedures"][0]["running"])
    old, = lab.store.glob(".amqtop/backups/rebuild-index-*")
    discarded = act(amqtop, config, "discard-store", "--confirm", "lab", "--override",
                    "procedure")["backup"]
    act(amqtop, config, "start", "mq-a", "--confirm", "mq-a")
    assert "orders" not in broker.jolokia.depths()

    assert remove_all(colleague, config) == []
    recover(colleague, config, str(old), "orders")
    assert numbers(broker, "orders.spare") == list(range(1, 31))
    assert act(colleague, config, *REMOVE, "--only", discarded)["removed_backups"] == [discarded]
