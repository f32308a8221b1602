"""`rebuild-index`, on real pairs."""

import os
import random
from dataclasses import replace

import pytest

from lab import Lab, Options
from lab.interrupt import count_steps, interrupt
from lab.options import CATCH_ALL, PER_DESTINATION
from lab.supervisor import Supervisor
from lab.waiting import wait_until
from screen import Screen

REBUILD = "rebuild-index", "--confirm", "lab"
MKAHADB = Options(filters=["queue Q.>", CATCH_ALL])
Q_STORE = "queue#3a#2f#2fQ.#3e"
DEPTHS = {"Q.orders": 250, "invoices": 7}
SEED = int(os.environ.get("SEED", "5"))


def fill(broker):
    broker.load.send("Q.orders", 250, size=10_000)
    broker.load.send("invoices", 7)
    broker.load.offline_durable("prices", "billing", "prices", pending=5)


def assert_whole(lab):
    lab.active.broker.wait_for("active")
    jolokia = lab.active.broker.jolokia
    assert jolokia.depths().items() >= DEPTHS.items()
    assert jolokia.durables()["billing", "prices"]["PendingQueueSize"] == 5


def assert_settled(amqtop, lab):
    amqtop.status_when(lab.config(), "healthy")
    assert_whole(lab)
    assert amqtop.act(allowed(lab), *REBUILD, "--rollback").code == 2


def allowed(lab, **keys):
    return lab.config(allow="rebuild-index, stop, start", **keys)


def files(directory, pattern="db*"):
    return {path.name: path.read_bytes() for path in directory.glob(pattern)}


def inode(path):
    return path.stat().st_ino


def corrupt(path, offset, length):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\x01" * length)


def journals(lab):
    return sorted(lab.store.glob("db-*.log"), key=lambda path: int(path.stem[3:]))


def filled(options):
    with Lab(options) as pair:
        fill(pair.a.broker)
        yield pair


@pytest.fixture(scope="class")
def bloated():
    """A replay grows the index again for a drained backlog, until its journals have gone."""
    with Lab() as pair:
        broker = pair.a.broker
        broker.load.send("burst", 4000)
        spent = journals(pair)  # now, while the clean-up cannot have taken any
        broker.jolokia.purge("burst")
        broker.load.send("burst", 1, size=1_100_000)
        broker.load.consume("burst", 1)
        fill(broker)
        wait_until(lambda: not any(path.exists() for path in spent), "the clean-up")
        yield pair


@pytest.fixture(scope="class")
def kahadb():
    yield from filled(Options())


@pytest.fixture(scope="class")
def mkahadb():
    yield from filled(MKAHADB)


class TestKahaDB:
    def test_a_bloated_index_shrinks(self, amqtop, bloated):
        lab, broker = bloated, bloated.a.broker
        broker.jolokia.execute(broker.jolokia.broker, "addQueue", "never.used")
        (lab.store / "tx-1-2.tmp").write_text("a spill")
        pid, lock, index = broker.pid, inode(lab.store / "lock"), inode(lab.store / "db.data")

        assert amqtop.act(lab.config(), *REBUILD).json["guard"] == "allow"
        plan = amqtop.act(allowed(lab), "rebuild-index", "--dry-run")
        assert plan.code == 0 and broker.pid == pid, plan
        assert "does not cure a backlog" in plan.said("plan")
        assert "queue://never.used" in plan.json["replay"]["forgets"]
        steps = [step["id"] for step in plan.json["steps"]]
        assert steps.index("stop:mq-b") < steps.index("stop:mq-a") < steps.index("move")

        done = amqtop.act(allowed(lab), *REBUILD)
        assert (done.code, done.json["verified"], done.json["differences"]) == (0, True, []), done
        assert done.json["index_bytes"]["after"] < done.json["index_bytes"]["before"]
        backup = lab.store / done.json["backup"]
        assert (inode(backup / "db.data"), inode(lab.store / "lock")) == (index, lock)
        assert (backup / "tx-1-2.tmp").exists() and not list(lab.store.glob("*.tmp"))
        assert any(path.stat().st_nlink > 1 for path in backup.glob("db-*.log"))
        assert lab.a.broker.jolokia.depths()["never.used"] == 0
        assert_settled(amqtop, lab)

    def test_a_damaged_or_missing_journal_is_refused(self, amqtop, bloated):
        lab, journal = bloated, journals(bloated)[-2]
        lab.stop()
        whole = journal.read_bytes()
        corrupt(journal, 300_000, 30_000)
        before = files(lab.store)
        torn = amqtop.act(allowed(lab), *REBUILD)
        assert (torn.code, torn.json["guard"]) == (2, "journal"), torn
        assert "amqtop repair" in torn.json["error"] and files(lab.store) == before

        journal.write_bytes(whole)
        aside = journal.rename(lab.store / "aside")
        gone = amqtop.act(allowed(lab), *REBUILD)
        aside.rename(journal)
        assert gone.code == 2 and journal.name in gone.said("plan") + gone.json["error"], gone

    def test_a_corrupt_index_is_fixed_despite_an_interruption(self, amqtop, bloated):
        lab, index = bloated, bloated.store / "db.data"
        lab.stop()
        corrupt(index, 8192, index.stat().st_size - 8192)
        steps = count_steps(amqtop, allowed(lab), *REBUILD)
        interrupt(amqtop, allowed(lab), *REBUILD, step=random.Random(SEED).randint(2, steps - 1))
        done = amqtop.act(allowed(lab), *REBUILD)
        assert (done.code, done.json["verified"]) == (0, True), done
        assert_settled(amqtop, lab)
        messages = lab.active.broker.load.consume("Q.orders", 250)
        bodies = [message.body.strip() for message in messages]
        assert bodies == [b"message %d" % number for number in range(1, 251)]


@pytest.mark.long
class TestMKahaDB:
    def test_one_store_from_the_console(self, amqtop, mkahadb):
        lab = mkahadb
        for name in "txStore", "queue://R.>":
            assert amqtop.act(allowed(lab), *REBUILD, name).code == 2
        plan = amqtop.act(allowed(lab), "rebuild-index", "queue://Q.>", "--dry-run")
        assert plan.code == 0 and "#210" not in str(plan.json["steps"]), plan

        old = {name: inode(lab.store / name / "db.data") for name in (Q_STORE, "#210")}
        with Screen(amqtop) as screen:
            screen.start("--config", allowed(lab))
            screen.wait_for("HEALTHY")
            screen.press("5", "/")
            screen.type("Q.>")
            screen.press("Enter")
            screen.wait_for("queue Q.>")
            screen.choose("rebuild-index queue Q.>")
            assert "#" not in screen.wait_for("─ rebuild-index queue Q.> on lab", "Details")[0]
            screen.answer("lab")
            wait_until(lambda: " done ─╮" in screen.capture(), "the rebuild", timeout=120)
        assert inode(lab.store / "#210/db.data") == old["#210"]
        assert list(map(inode, lab.store.glob(".amqtop/backups/*/*/db.data"))) == [old[Q_STORE]]
        assert_settled(amqtop, lab)

    @pytest.mark.destructive
    def test_every_step_is_interrupted(self, amqtop, mkahadb):
        """One rebuild, which is killed at each step in turn and carried on."""
        lab, config = mkahadb, allowed(mkahadb)
        for step in range(1, count_steps(amqtop, config, *REBUILD)):
            interrupt(amqtop, config, *REBUILD, step=step)
        for _ in "serving", "stopped":
            late = amqtop.act(config, *REBUILD, "--rollback", "--dry-run")
            assert late.code == 0, late
            lab.stop()
        done = amqtop.act(config, *REBUILD)
        assert (done.code, done.json["verified"]) == (0, True), done
        assert_settled(amqtop, lab)


@pytest.mark.long
class TestPairsInTrouble:
    def test_rollback_after_a_start_that_failed(self, amqtop, kahadb):
        lab, config = kahadb, allowed(kahadb)
        indexes = {path: inode(path) for path in lab.store.rglob("db.data")
                   if ".amqtop" not in path.parts}
        xml = lab.active.broker.xml
        good = xml.read_text()
        code = interrupt(amqtop, config, *REBUILD, step="Move the index",
                         by=lambda _: xml.write_text("<"))
        xml.write_text(good)
        assert code == 1
        assert not any(path.exists() and inode(path) == old for path, old in indexes.items())
        undone = amqtop.act(config, *REBUILD, "--rollback")
        assert undone.code == 0, undone
        assert {path: inode(path) for path in indexes} == indexes
        assert_settled(amqtop, lab)

    def test_from_the_console_with_a_standby_that_is_held(self, amqtop, kahadb):
        lab = kahadb
        assert amqtop.act(allowed(lab), "stop", "mq-b", "--hold", "--confirm", "mq-b").code == 0
        with Screen(amqtop, 120, 50) as screen:
            screen.start("--config", allowed(lab))
            screen.wait_for("NO.STANDBY")
            screen.choose("rebuild-index")
            screen.wait_for("mq-b was held down before")
            screen.answer("lab")
            wait_until(lambda: " done ─╮" in screen.capture(), "the rebuild", timeout=120)
        assert lab.b.broker.state == "down"
        assert_whole(lab)

    def test_a_fenced_host_and_no_jolokia(self, amqtop, kahadb):
        lab, config = kahadb, allowed(kahadb, jolokia="none")
        lab.b.sshd.stop()
        assert amqtop.act(config, *REBUILD).json["guard"] == "fenced"
        done = amqtop.act(config, *REBUILD, "--fenced", "mq-b", "--index-only")
        assert (done.code, done.json["verified"]) == (4, False), done
        assert "not verified" in done.json["error"]
        assert not files(lab.store / done.json["backup"], "db-*.log")
        lab.b.sshd.start()
        assert_whole(lab)

    def test_a_crash_loop_and_a_loss_that_was_overridden(self, amqtop, kahadb):
        lab = kahadb
        lab.stop()
        (lab.store / "db-2.log").unlink()
        with Supervisor(lab.a) as supervisor:
            wait_until(lambda: "files are missing" in lab.a.broker.log.read_text(), timeout=120)
            done = amqtop.act(allowed(lab, a=supervisor.keys), *REBUILD, "--override", "loss")
        assert done.code == 1 and "Q.orders has lost messages" in done.json["error"], done
        assert "amqtop export QUEUE --dir" in done.said("report")


@pytest.mark.long
def test_index_directories_for_each_destination(amqtop):
    with Lab(Options(filters=[PER_DESTINATION]), start=False) as lab:
        indexes, backups = lab.store.with_name("indexes"), lab.store.with_name("back up's")
        options = replace(lab.a.broker.options, kahadb_attributes={"indexDirectory": str(indexes)})
        for host in lab.hosts:
            host.broker.configure(options)
        lab.start()
        fill(lab.a.broker)
        old = {inode(path) for path in indexes.glob("*/db.data")}
        done = amqtop.act(allowed(lab, backup_dir=backups), *REBUILD)
        assert done.code == 0, done
        assert len(old) == 3 and {inode(path) for path in backups.glob("*/*/db.data")} >= old
        assert_settled(amqtop, lab)
