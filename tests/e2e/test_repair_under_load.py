"""After a split-brain under load, the report's bounds and flags are true of what consumers get."""

import pytest

from lab import Lab
from lab.repair_checks import Judge, drain_all, repair
from lab.split_brain import NO_EXPIRY, QUEUE, TOPIC, BusySplitBrain

pytestmark = pytest.mark.long


def check_report(lab, busy, judge):
    """Gives how many messages are lost."""
    ledger, report, lost, ids = busy.ledger, judge.report, set(), {}
    unsure = len(busy.unconfirmed | busy.unconfirmed_acks)
    for name, taken in drain_all(lab.a.broker).items():
        address = name if name == TOPIC else f"queue://{name}"
        gone = ledger.owed(name) - set(taken) - busy.unconfirmed_acks
        judge.check_bounds(len(gone), unsure, address)
        twice = {taken[label] for label in ledger.acknowledged[name] if label in taken}
        flagged = set(report["possible_duplicates"].get(address, []))
        assert twice <= flagged
        assert name == QUEUE or not flagged - set(report["unconfirmed"].get(address, []))
        lost |= gone
        ids.update(taken)
    judge.check_bounds(len(lost), unsure)
    named = {message_id for key in ("in_partial_transactions", "unconfirmed")
             for listed in report[key].values() for message_id in listed}
    partial = [labels for labels in busy.transactions if set() < lost & set(labels) < set(labels)]
    assert {ids[label] for labels in partial for label in labels if label in ids} <= named
    return len(lost)


@pytest.mark.parametrize("killed", ["nobody", "loser", "survivor"])
def test_the_report_is_true(amqtop, killed):
    with Lab(NO_EXPIRY, storage="lying", start=False) as lab:
        config = lab.config(allow="all")
        with BusySplitBrain(lab) as busy:
            busy.wait_for_messages(300)
            if killed == "loser":
                lab.b.broker.kill()
            # A browse of the loser's journals may stop it, which would make this another case.
            contained = amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b",
                                   "--loser-seconds", "0")
            assert contained.code == 0, contained.json["error"]
            if killed == "survivor":
                lab.a.broker.kill()
        judge = Judge(lab, busy.ledger, repair(amqtop, config))
        assert check_report(lab, busy, judge), "the brokers overwrote nothing"
        assert (judge.report["lost_at_most"] is None) == (killed == "loser")
        assert judge.report["lost_at_least"] or killed == "loser"
