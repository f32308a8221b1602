"""`repair` after the lab's split-brain, and on a torn store."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from lab import Lab, LabError, Options, wait_until
from lab.jms import Jms
from lab.amqtop import Amqtop
from lab.interrupt import interrupt
from lab.stored_messages import HEAD
from lab.repair_checks import (REPAIR, Judge, batch_of, contain, drain, forget_state, journals,
                               overwrite, repair, report_of, restarts_cleanly)
from lab.split_brain import NO_EXPIRY, QUEUE, Ledger, quiet_split_brain

# Synced, so that each message has a batch of its own.
CHECKS = Options(kahadb_attributes={"checkForCorruptJournalFiles": "true",
                                    "journalDiskSyncStrategy": "always"})


@pytest.mark.threads
@pytest.mark.compat
def test_a_quiet_split_brain(amqtop: Amqtop) -> None:
    # An overwrite spoils a whole batch, and unsynced batches grow with the load on the machine.
    synced = replace(NO_EXPIRY, kahadb_attributes={"journalDiskSyncStrategy": "always"})
    with Lab(synced, storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab)
        config = lab.config(allow="all")
        assert amqtop.act(config, *REPAIR).json["guard"] == "split-brain"
        contain(amqtop, config)
        forget_state(amqtop)

        survivor, marks = lab.a.broker.pid, sorted((lab.store / ".amqtop").rglob("*"))
        plan = amqtop.act(config, "repair", "--dry-run")
        assert plan.code == 0, plan
        assert (lab.a.broker.pid, sorted((lab.store / ".amqtop").rglob("*"))) == (survivor, marks)
        [planned] = plan.json["planned"]["destinations"]
        assert planned["intact"] > 1000 and planned["only_in_memory"] > 0, planned

        result = repair(amqtop, config)
        status = amqtop.status(config)
        assert status.json["contested"] is False
        assert status.roles == {"mq-a": "active", "mq-b": "down"}
        judge = Judge(lab, ledger, result)
        restarts_cleanly(lab.a.broker)
        delivered = judge.queue()
        assert len(delivered) == planned["deliver"] >= 1570
        assert delivered <= set(ledger.sent[QUEUE])
        assert planned["lost_known"] + planned["lost_estimated"] <= 1600 - len(delivered)

        resent = judge.report["resent"][f"queue://{QUEUE}"]
        markdown = Path(result.json["report_markdown"]).read_text()
        assert len(resent) == planned["only_in_memory"] + planned["only_in_copy"]
        assert all(f"`{message_id}`" in markdown for message_id in resent)
        assert judge.report["dropped"]
        judge.check_bounds(1600 - len(delivered))
        assert not judge.report["possible_duplicates"]


def tear(lab: Lab, ledger: Ledger) -> list[tuple[str, int]]:
    """Destroy the head of one message's batch, and a byte in another's body."""
    places = []
    for number, at, data in (100, 0, b"\xff" * 40), (600, HEAD + 1500, b"?"):
        path, batch = batch_of(lab.store, ledger.sent[QUEUE][number])
        overwrite(path, batch.offset + at, data)
        places.append((path.name, batch.offset))
    return places


@pytest.mark.long
@pytest.mark.destructive
def test_a_corrupt_store_is_rolled_back_and_then_repaired(amqtop: Amqtop) -> None:
    with Lab(CHECKS, start=False) as lab:
        ledger, broker, config = Ledger(), lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.load.offline_durable("prices", "billing", "all", pending=3)
        broker.load.send("empty")
        broker.load.consume("empty", 1)
        Jms(broker).prepare("xa")
        ledger.send(broker, count=700)
        ledger.consume(broker, count=50)
        assert amqtop.act(config, *REPAIR).json["guard"] == "undamaged"
        broker.stop()
        places = tear(lab, ledger)
        with pytest.raises(LabError, match="is down"):
            broker.start("active")
        torn = journals(lab.store)

        interrupt(amqtop, config, *REPAIR, step="Move the new store in")
        undone = amqtop.act(config, *REPAIR, "--rollback")
        assert undone.code == 0, undone
        assert journals(lab.store) == torn and (lab.store / "db.data").exists()

        result = repair(amqtop, config)
        report = report_of(result)
        assert journals(Path(result.json["old_store"])) == torn
        assert [(range["file"], range["offset"]) for range in report["dropped"]] == places
        assert all(f"{name}, offsets {offset}.." in result.said("plan") for name, offset in places)
        assert [(loss["known"], loss["first_sequence"]) for loss in report["losses"]] == [
            (False, 101), (True, 601)]
        assert broker.jolokia.depths()["empty"] == broker.jolokia.depths()["xa"] == 0
        [prepared] = broker.jolokia.search("*:transactionType=RecoveredXaTransaction,*")
        broker.jolokia.execute(prepared, "heuristicCommit")
        assert broker.load.consume("xa", 1)[0].body == b"in doubt"
        assert [name for name, _ in drain(broker)] == [
            name for number, name in enumerate(ledger.sent[QUEUE]) if number not in (100, 600)][50:]
        assert len(drain(broker, "topic://prices", ("billing", "all"))) == 3
        assert amqtop.act(config, *REPAIR, "--rollback").code == 2


@pytest.mark.long
@pytest.mark.destructive
def test_a_fenced_host_and_no_jolokia(amqtop: Amqtop) -> None:
    with Lab(CHECKS, start=False) as lab:
        ledger, broker, config = Ledger(), lab.a.broker, lab.config(allow="all", jolokia="none")
        broker.start("active")
        ledger.send(broker, count=700)
        amqtop.status(config)  # which remembers where the broker is installed
        broker.stop()
        tear(lab, ledger)
        lab.b.sshd.stop()
        torn = journals(lab.store)
        refused = amqtop.act(config, *REPAIR)
        assert (refused.code, refused.json["guard"], journals(lab.store)) == (2, "fenced", torn)

        fenced = (*REPAIR, "--fenced", "mq-b")
        unsure = amqtop.act(config, *fenced)
        assert unsure.code == 1 and "with --unverified" in unsure.json["error"], unsure
        assert amqtop.status(config).json["procedures"]
        ended = amqtop.act(config, *fenced, "--unverified")
        assert ended.code == 1 and "has ended, but is not verified" in ended.json["error"], ended
        assert not amqtop.status(config).json["procedures"]
        assert [name for name, _ in drain(broker)] == [
            name for number, name in enumerate(ledger.sent[QUEUE]) if number not in (100, 600)]


@pytest.mark.long
@pytest.mark.destructive
def test_an_interruption_at_every_step(amqtop: Amqtop) -> None:
    with Lab(NO_EXPIRY, storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab, backlog=200, turns=2, each=50)
        config = lab.config(allow="all")
        contain(amqtop, config)
        steps = amqtop.act(config, "repair", "--dry-run").json["steps"]
        for step in itertools.takewhile(lambda step: step["id"] != "clear", steps):
            interrupt(amqtop, config, *REPAIR, step=step["title"])
            if step["id"] in ("swap", "compare"):
                [mark] = amqtop.status(config).json["procedures"]
                assert bool(mark["rollback"]) == (step["id"] == "swap"), mark
            if step["id"] == "canary":
                assert "has opened the new store" in amqtop.act(
                    config, *REPAIR, "--rollback").json["error"]
        wait_until(lambda: lab.a.broker.state == "active")
        assert Judge(lab, ledger, repair(amqtop, config)).queue() >= {
            name for name in ledger.sent[QUEUE] if "/mq-a/" in name}
