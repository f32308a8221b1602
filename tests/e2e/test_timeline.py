"""What happened to a pair, told from its logs: in the Timeline view and as findings."""

import gzip
import re
import time

import pytest

from lab import Lab, Options, wait_until
from screen import Screen

INCIDENTS = {"split-brain", "was-split-brain", "unclean-takeover", "repeated-crashes",
             "failover-untested"}
ZONES = Options(timezone="Asia/Kolkata"), Options(timezone="America/Los_Angeles")

# Real journalctl's arguments and output, over files in place of a journal.
JOURNALCTL = """#!/bin/sh
case "$*" in
*_TRANSPORT=kernel*) cat /etc/kernel.journal ;;
*--unit=mq*) cat /etc/mq.journal ;;
esac
"""


def incidents(amqtop, config):
    """The findings by id, from a review in which every incident check ran."""
    report = amqtop.review(config).json
    assert [c for c in report["checks"] if c["id"] in INCIDENTS and c["reason"]] == []
    return {f["id"]: f for f in report["findings"] if f["id"] in INCIDENTS}


def open_timeline(screen, config):
    screen.start("--config", config)
    screen.press(screen.wait_for(r"(\d) Timeline")[1])


def rows(screen, pattern):
    return re.findall(rf"(?m)^\W*\d\d-\d\d .*{pattern}.*$", screen.capture())


@pytest.mark.long
@pytest.mark.compat
def test_failovers_across_time_zones_and_rotations(amqtop):
    with Lab(ZONES[0], b=ZONES[1]) as lab, Screen(amqtop, 160, 80) as screen:
        config = lab.config()
        found = incidents(amqtop, config)
        assert list(found) == ["failover-untested"]
        assert "reaches back to" in found["failover-untested"]["evidence"][-1]

        open_timeline(screen, config)
        screen.wait_for("mq-a: log since", "mq-b: log since", r"mq-a +started")
        old = lab.a.broker.log.rename(f"{lab.a.broker.log}.1")  # the broker writes on in it
        lab.a.broker.log.touch(0o666)
        lab.a.broker.log.chmod(0o666)
        lab.failover()
        lab.a.broker.start("standby")
        screen.wait_for(r"mq-b +takeover .* had stopped cleanly", r"mq-a +stopping")
        old.with_suffix(".1.gz").write_bytes(gzip.compress(old.read_bytes()))
        old.unlink()
        assert incidents(amqtop, config) == {}

        lab.b.broker.log.with_suffix(".log.1").write_bytes(lab.b.broker.log.read_bytes())
        lab.b.broker.log.write_bytes(b"")
        lab.failover(kill=True)
        screen.wait_for(r"mq-a +started", r"! +mq-a +unclean-takeover", r"mq-b +unclean-stop",
                        r"mq-b +started", r"mq-a +started")
        assert len(rows(screen, r"mq-. +started")) == 3
        assert rows(screen, "both-active") == []
        assert list(incidents(amqtop, config)) == ["unclean-takeover"]
        wait_until(lambda: not incidents(amqtop, lab.config(incidents_within="1s")))


@pytest.mark.long
def test_a_split_brain_that_nobody_watched(amqtop, tmp_path):
    with Lab(ZONES[0], b=ZONES[1]) as lab, Screen(amqtop, 100, 40) as screen:
        config = lab.config()
        lab.delete_lock()
        elsewhere = amqtop.review(config, env={"XDG_STATE_HOME": str(tmp_path)})
        assert {"id": "split-brain", "severity": "critical"} in [
            {key: finding[key] for key in ("id", "severity")}
            for finding in elsewhere.json["findings"]]

        lab.a.broker.stop()
        found = incidents(amqtop, config)
        assert set(found) == {"was-split-brain", "failover-untested"}
        assert "mq-b opened the store while mq-a" in found["was-split-brain"]["evidence"][0]
        open_timeline(screen, config)
        screen.wait_for("1 both-active span", r"!! +mq-b +started", r"!! +pair +both-active")
        wait_until(lambda: "was-split-brain" not in incidents(
            amqtop, lab.config(incidents_within="1s")))


@pytest.mark.long
def test_failed_starts_are_counted_once_each_and_explained(amqtop):
    with Lab(start=False) as lab:
        lab.a.broker.start()
        broker = lab.b.broker
        broker.xml.write_text(broker.xml.read_text().replace("</broker>", ""))
        for _ in range(3):
            assert "repeated-crashes" not in [
                finding["id"] for finding in amqtop.review(lab.config()).json["findings"]]
            broker.launch()
            wait_until(lambda: broker.pid is None, timeout=60)
        finding = incidents(amqtop, lab.config())["repeated-crashes"]
        assert "mq-b crashed or failed to start 3 times" in finding["summary"]
        assert "SAXParseException" in finding["cause"]


@pytest.mark.long
def test_two_brokers_that_share_a_log(amqtop):
    with Lab(start=False) as lab:
        lab.b.broker.log.symlink_to(lab.a.broker.log)
        lab.start()
        lab.failover(kill=True)
        lab.a.broker.start("standby")
        lab.failover()
        found = incidents(amqtop, lab.config())
        assert list(found) == ["unclean-takeover"]
        assert "once" in found["unclean-takeover"]["summary"]
        assert "mq-b: took over from mq-a" in found["unclean-takeover"]["evidence"][0]


def test_journald_the_kernel_and_standard_output(amqtop):
    now = int(time.time())
    with Lab(isolated=True, start=False) as lab, Screen(amqtop, 160, 40) as screen:
        lab.a.place("/usr/local/bin/journalctl", JOURNALCTL, 0o755)
        lab.a.place("/etc/kernel.journal", (
            f"{now - 90}.250000 a kernel: nfs: server filer not responding, still trying\n"
            f"{now - 80}.250000 a kernel: eth0: Link is Up\n"
            f"{now - 70}.250000 a kernel: Out of memory: Killed process 812 (java) total-vm:9kB\n"))
        journal = lab.a.place("/etc/mq.journal", (
            f"{now - 100}.000001 a activemq[812]:  INFO | Apache ActiveMQ 6.1.0 (a, ID:1) started\n"
            f"{now - 95}.000001 a activemq[812]:  INFO | Slow KahaDB access: cleanup took 4000\n"))
        for program in ("journalctl", "dmesg"):
            lab.b.place(f"/usr/local/bin/{program}", "#!/bin/sh\nexit 1\n", 0o755)
        (lab.b.broker.dir / "data/activemq.out").write_text(
            "Error occurred during initialization of VM\n"
            "java.lang.OutOfMemoryError: unable to create native thread\n")
        config = lab.config(a={"log": "journald:mq"})

        open_timeline(screen, config)
        screen.wait_for("mq-b: no log", "systemd-journal", r"mq-b +java-out-of-memory",
                        r"mq-a +unclean-stop", r"mq-a +oom-kill", r"mq-a +nfs-trouble",
                        r"mq-a +store-slow", r"mq-a +started")
        with journal.open("a") as more:
            more.write(f"{now - 5}.000001 a activemq[900]:  INFO | Using Persistence Adapter: K\n")
        screen.wait_for(r"mq-a +boot")
        assert len(rows(screen, "mq-a +store-slow")) == 1

        report = amqtop.review(config).json
        assert "store-slow" in [finding["id"] for finding in report["findings"]]
        patient = amqtop.review(lab.config(a={"log": "journald:mq"}, slow_store_over="5s"))
        assert "store-slow" not in [finding["id"] for finding in patient.json["findings"]]
        assert {"id": "was-split-brain", "outcome": "not-checked"} in [
            {key: check[key] for key in ("id", "outcome")} for check in report["checks"]]
