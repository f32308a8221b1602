"""One console, left running while the pair goes through faults and comes back."""

import pytest

from screen import Screen

from lab import Lab, wait_until
from lab.usage import descendants


def test_a_failover_is_followed_and_never_called_a_split_brain(amqtop):
    with Lab() as lab, Screen(amqtop, 120, 30) as screen:
        lab.a.broker.load.send("orders", 7)
        screen.start("--config", lab.config())
        screen.wait_for("HEALTHY +mq-a is active", r"orders +queue +7")
        recording = screen.record()
        for kill in (True, False):
            new = lab.failover(kill=kill)
            old = lab.other(new)
            screen.wait_for(f"NO-STANDBY.* {new.name} is active, {old.name} is not running")
            old.broker.start("standby")
            screen.wait_for(f"HEALTHY +{new.name} is active", r"orders +queue +7")
        assert b"SPLIT" not in recording.read_bytes()


@pytest.mark.long
def test_a_hung_mount_is_not_asked_again_and_its_return_is_seen(amqtop):
    with Lab(storage="mounted") as lab, Screen(amqtop, 120, 30) as screen:
        screen.start("--config", lab.config())
        screen.wait_for("HEALTHY")
        logins = lab.a.sshd.log.read_text().count("Accepted ")
        lab.a.mount.freeze()
        screen.wait_for("NO-ACTIVE", "HUNG.*HUNG", "no answer for [5-9] s")
        stuck = descendants(lab.a.sshd.pid)
        screen.wait_for(r"no answer for 1\d s")
        wait_until(lambda: descendants(lab.a.sshd.pid) <= stuck + 1, "no more stuck probes")
        lab.a.mount.thaw()
        screen.wait_for("HEALTHY")
        assert lab.a.sshd.log.read_text().count("Accepted ") == logins
