"""After a split-brain under load, the report's bounds and flags are true of what consumers get."""

import pytest

from lab import Lab
from lab.repairing import Judge, contain, drain, repair
from lab.split_brain import DURABLE, QUEUE, TOPIC, TRANSACTED, BusySplitBrain

pytestmark = pytest.mark.long


def check_report(lab, busy, judge):
    """Gives how many messages are lost."""
    ledger, report, lost, ids = busy.ledger, judge.report, set(), {}
    unsure = len(busy.unconfirmed | busy.unconfirmed_acks)
    for name in QUEUE, *TRANSACTED, TOPIC:
        address = name if name == TOPIC else f"queue://{name}"
        taken = dict(drain(lab.a.broker, name, DURABLE if name == TOPIC else None))
        gone = ledger.owed(name) - set(taken) - busy.unconfirmed_acks
        judge.check_bounds(len(gone), unsure, address)
        twice = {taken[label] for label in ledger.acknowledged[name] if label in taken}
        flagged = set(report["possible_duplicates"].get(address, []))
        assert twice <= flagged
        if name == TOPIC:
            assert not flagged, "its one subscriber was offline throughout"
        print(name, "lost", len(gone), "delivered", len(taken), "twice", len(twice), "flagged",
              len(flagged))
        lost |= gone
        ids.update(taken)
    judge.check_bounds(len(lost), unsure)
    named = {message_id for key in ("in_partial_transactions", "unconfirmed")
             for listed in report[key].values() for message_id in listed}
    partial = [labels for labels in busy.transactions if set() < lost & set(labels) < set(labels)]
    assert {ids[label] for labels in partial for label in labels if label in ids} <= named
    print("partial", len(partial), "named", len(report["transactions"]), "of",
          len(busy.transactions), "lost", len(lost), report["lost_at_least"],
          report["lost_at_most"], report["lost_estimated"])
    return len(lost)


@pytest.mark.parametrize("loser", ["contained", "killed"])
def test_the_report_is_true(amqtop, loser):
    with Lab(storage="lying", start=False) as lab:
        config = lab.config(allow="all")
        with BusySplitBrain(lab) as busy:
            busy.wait_for_messages(300)
            if loser == "killed":
                lab.b.broker.kill()
            contain(amqtop, config)
        judge = Judge(lab, busy.ledger, repair(amqtop, config))
        assert check_report(lab, busy, judge), "the brokers overwrote nothing"
        if loser == "killed":
            assert judge.report["lost_at_most"] is None
