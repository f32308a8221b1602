"""`discard-store`, on real pairs."""

import os

import pytest

from lab import Lab, Options, wait_until
from lab.interrupt import count_steps, interrupt
from lab.options import CATCH_ALL
from screen import Screen

DISCARD = "discard-store", "--confirm", "lab"
MKAHADB = Options(filters=["queue Q.>", CATCH_ALL])


def fill(lab):
    lab.a.broker.start()
    lab.a.broker.load.send("Q.orders", 150, size=10_000)
    lab.a.broker.load.send("invoices", 7)
    lab.a.broker.load.offline_durable("prices", "billing", "prices", pending=5)


def files(directory):
    """What is below it, but for amqtop's own."""
    names = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {str(name): (directory / name).read_bytes() for name in names
            if name.parts[0] != ".amqtop" and name.name != ".moved"}


def stays(name):
    return name == "lock" or name.startswith("txStore/")


def discard_in_the_console(amqtop, config):
    with Screen(amqtop) as screen:
        screen.start("--config", config)
        screen.wait_for("NO.ACTIVE")
        screen.choose("discard-store")
        screen.wait_for("7 messages")
        screen.answer("lab")
        assert screen.outcome() == "done"


def test_one_store_and_then_the_rest(amqtop):
    with Lab(MKAHADB, start=False) as lab:
        fill(lab)
        config = lab.config(allow="discard-store, start")
        assert amqtop.act(config, *DISCARD).json["guard"] == "running"
        lab.stop()
        assert amqtop.act(lab.config(allow="all"), *DISCARD).json["guard"] == "allow"
        before = files(lab.store)

        interrupt(amqtop, config, *DISCARD, "queue://Q.>", step="Move the journals")
        done = amqtop.act(config, *DISCARD, "queue://Q.>")
        assert done.code == 0, done
        moved = {name: content for name, content in before.items() if name.startswith("queue#")}
        assert files(lab.store / done.json["backup"]) == moved
        assert files(lab.store).keys() == before.keys() - moved.keys()

        discard_in_the_console(amqtop, config)
        assert files(lab.store) == {name: before[name] for name in before if stays(name)}
        started = amqtop.act(config, "start", "mq-a", "--confirm", "mq-a")
        assert started.code == 0, started
        lab.a.broker.wait_for("active")
        assert not any(lab.a.broker.jolokia.depths().values())


@pytest.mark.long
@pytest.mark.destructive
def test_every_step_is_interrupted(amqtop):
    with Lab(start=False) as lab:
        fill(lab)
        lab.stop()
        config, before = lab.config(allow="discard-store"), files(lab.store)
        plan = amqtop.act(config, *DISCARD, "--dry-run")
        assert "162 messages, 2 queues and 1 durable subscription" in plan.said("plan"), plan
        assert {"name": "billing:prices", "pending": 5} in plan.json["at_stake"]

        for step in range(1, count_steps(amqtop, config, *DISCARD) + 1):
            interrupt(amqtop, config, *DISCARD, step=step)
        undone = amqtop.act(config, *DISCARD, "--rollback")
        assert undone.code == 0 and files(lab.store) == before, undone

        discard_in_the_console(amqtop, config)
        kept = [files(backup) for backup in lab.store.glob(".amqtop/backups/*")]
        assert {name: before[name] for name in before if not stays(name)} in kept
        assert all(map(stays, files(lab.store)))


@pytest.mark.long
def test_archived_journals_are_never_overwritten(amqtop):
    with Lab(Options(kahadb_attributes={"archiveDataLogs": "true"}), start=False) as lab:
        broker, archive = lab.a.broker, lab.store / "data-archive"

        def archive_four_files():
            broker.start("active")
            broker.load.send("orders", 6, size=900_000)
            broker.load.consume("orders", 6)
            wait_until(lambda: "db-4.log" not in os.listdir(lab.store), "the clean-up")
            broker.stop()

        archive_four_files()
        config, before = lab.config(allow="discard-store"), files(archive)
        assert len(before) >= 4
        interrupt(amqtop, config, *DISCARD, step="Move the journals")
        assert amqtop.act(config, *DISCARD, "--rollback").code == 0 and files(archive) == before
        done = amqtop.act(config, *DISCARD)
        assert done.code == 0, done
        archive_four_files()
        assert set(before.values()) <= set(files(archive).values())
        assert str(archive) in done.said("plan")


@pytest.mark.long
def test_no_later_repair_merges_what_was_saved_of_a_discarded_store(amqtop):
    with Lab(start=False) as lab:
        fill(lab)
        config = lab.config(allow="repair, discard-store")
        repair = "repair", "--confirm", "lab", "--override", "undamaged"
        interrupt(amqtop, config, *repair, step="Build the new store")
        assert amqtop.act(config, *repair, "--rollback").code == 0
        record = lab.store / ".amqtop/record.contested-containments"
        assert record.exists()
        lab.stop()
        done = amqtop.act(config, *DISCARD)
        assert done.code == 0 and not record.exists(), done
