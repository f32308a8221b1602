"""One configured broker whose messages and lock are in a database."""

import pytest

from lab import Lab, Options
from lab.repair_checks import drain
from lab.split_brain import QUEUE, Ledger
from test_single import REBUILD, check_no_phantom, config_of, findings

pytestmark = pytest.mark.long

NO_FILES = "mq-a keeps its messages in a database, so it has no KahaDB files"
PURGE = ("purge", "junk", "--confirm", "junk")


@pytest.mark.parametrize("locker", ["jdbc", "jdbc-row"])
def test_a_single_broker_and_then_one_that_waits(amqtop, locker):
    def text_of(config, *command, code=0):
        result = amqtop.run("--config", config, *command)
        assert result.returncode == code, result
        return result.stdout + result.stderr

    with Lab(Options(locker=locker), isolated=True, start=False) as lab:
        broker, config = lab.a.broker, config_of(lab)
        broker.start("active")
        sent = Ledger().send(broker, count=3)
        broker.load.send("junk", 5)
        # Both lockers log that they try for the lock, even if nobody else has it.
        assert amqtop.status_when(config, "single").json["reason"] == "mq-a is active"
        for command, code, shown in [
                (["status"], 0, NO_FILES), (["review"], 0, "no-consumers"),
                (["browse", "junk"], 0, "message 5"), (["journal"], 3, NO_FILES),
                (REBUILD, 2, NO_FILES), (PURGE, 0, "Removed 5 messages")]:
            text = text_of(config, *command, code=code)
            check_no_phantom(text)
            assert shown in text, text
            assert not [word for word in ("peer:", "doctor", "contested", "Not known")
                        if word in text], text
        assert broker.jolokia.depths() == {QUEUE: 3, "junk": 0}

        lab.b.broker.start("standby")
        waiting = config_of(lab, lab.b)
        status = amqtop.status_when(waiting, lambda status: status.roles["mq-b"] == "standby")
        assert (status.code, status.json["verdict"]) == (3, "unknown")
        assert "unnamed-peer" in findings(amqtop, waiting)
        for command, code in (["status"], 3), (PURGE, 2):
            text = text_of(waiting, *command, code=code)
            assert "mq-b waits for the lock" in text and "name the other broker" in text
        assert [label for label, _ in drain(broker)] == sent
