"""A recovery's progress, and why a broker is down, on real brokers."""

import os
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest

from lab import Lab, Options
from lab.amqtop import ROOT
from lab.options import CATCH_ALL
from lab.waiting import wait_until


def mq_a(status):
    return status.json["brokers"][0]


def progress_when(amqtop, config, wanted):
    status = amqtop.status_when(config, lambda s: (seen := mq_a(s)["recovery"]) and wanted(seen))
    return status, mq_a(status)["recovery"]


def diagnosis_when_down(amqtop, lab):
    lab.a.broker.wait_for("down")
    status = amqtop.status_when(lab.config(), lambda s: s.roles["mq-a"] == "down")
    return status, mq_a(status)["diagnosis"]


def failed_start(amqtop, lab):
    lab.a.broker.launch()
    return diagnosis_when_down(amqtop, lab)


def titles(diagnosis):
    return [way["title"] for way in diagnosis["ways_out"]]


@contextmanager
def corrupted(path, offset, junk):
    whole = path.read_bytes()
    path.write_bytes(whole[:offset] + junk + whole[offset + len(junk):])
    yield
    path.write_bytes(whole)


@contextmanager
def frozen_in(broker, journal):
    """Stop the JVM as soon as it has that file open."""
    def has_it_open():
        directory = f"/proc/{broker.pid}/fd"
        try:
            return any(os.readlink(f"{directory}/{fd}") == str(journal)
                       for fd in os.listdir(directory))
        except FileNotFoundError:
            return False

    wait_until(has_it_open, f"{journal} to be open", interval=0.001, timeout=120)
    broker.freeze()
    yield
    broker.thaw()


@pytest.fixture(scope="class")
def lab():
    """mq-a has run once, and left four journal files."""
    with Lab(start=False) as pair:
        pair.a.broker.start()
        pair.a.broker.load.send("orders", 350, size=10_000)
        pair.stop()
        yield pair


class TestFailedStarts:
    """Each leaves the store as it found it, and the log with one more error not to be blamed."""

    @pytest.mark.long
    def test_port_in_use_until_it_is_a_crash_loop(self, amqtop, lab):
        with socket.create_server(("127.0.0.1", lab.a.broker.ports.openwire)):
            status, diagnosis = failed_start(amqtop, lab)
            assert (diagnosis["cause"], diagnosis["crash_loop"]) == ("port-in-use", False)
            assert "Address already in use" in diagnosis["quote"]
            assert "mq-a failed to start: its port is in use" in status.json["reason"]
            assert (mq_a(status)["recovery"], diagnosis["ways_out"]) == (None, [])
            failed_start(amqtop, lab)
            status, diagnosis = failed_start(amqtop, lab)
        assert diagnosis["crash_loop"] and "3 times in a row" in status.json["reason"]

    @pytest.mark.long
    def test_the_web_consoles_port_in_use(self, amqtop, lab):
        with socket.create_server(("127.0.0.1", lab.a.broker.ports.jolokia)):
            lab.a.broker.launch()
            lab.a.broker.wait_for("down")
        assert mq_a(amqtop.status(lab.config()))["diagnosis"]["cause"] == "port-in-use"

    def test_bad_xml(self, amqtop, lab):
        with corrupted(lab.a.broker.xml, 1, b"<"):
            _, diagnosis = failed_start(amqtop, lab)
        assert diagnosis["cause"] == "bad-xml" and "lineNumber: 1" in diagnosis["quote"]

    def test_permissions(self, amqtop, lab):
        journal = lab.store / "db-4.log"
        journal.chmod(0)
        _, diagnosis = failed_start(amqtop, lab)
        journal.chmod(0o644)
        assert diagnosis["cause"] == "permissions" and str(journal) in diagnosis["quote"]

    def test_missing_journal(self, amqtop, lab):
        aside = (lab.store / "db-2.log").rename(lab.store / "aside")
        status, diagnosis = failed_start(amqtop, lab)
        aside.rename(lab.store / "db-2.log")
        assert diagnosis["cause"] == "journal-missing" and "[2]" in diagnosis["quote"]
        assert titles(diagnosis) == ["put the file back", "repair the journal", "restore a backup",
                                     "set the two recovery flags", "discard the store"]
        assert (status.code, mq_a(status)["recovery"]["state"]) == (2, "failed")

    def test_corrupt_journal(self, amqtop, lab):
        lab.remove_indexes()
        with corrupted(lab.store / "db-2.log", 300_000, b"\x01" * 30_000):
            status, diagnosis = failed_start(amqtop, lab)
        lab.remove_indexes()
        assert diagnosis["cause"] == "journal-damaged" and " 2:3" in diagnosis["quote"]
        assert "rebuild the index" not in titles(diagnosis)
        assert diagnosis["ways_out"][0]["how"].startswith("amqtop repair --config ")
        assert 'ignoreMissingJournalfiles="true"' in diagnosis["ways_out"][2]["how"]
        assert status.json["verdict"] == "no-active"
        assert mq_a(status)["recovery"]["state"] == "failed"
        assert "store-damaged" in [finding["id"] for finding in status.json["findings"]]

    def test_old_errors_are_not_blamed_for_a_stop_or_a_kill(self, amqtop, lab):
        lab.a.broker.start()
        lab.a.broker.stop()
        assert diagnosis_when_down(amqtop, lab)[1]["cause"] == "stopped-cleanly"
        lab.a.broker.start()
        assert mq_a(amqtop.status(lab.config()))["recovery"] is None
        lab.a.broker.kill()
        _, diagnosis = diagnosis_when_down(amqtop, lab)
        assert (diagnosis["cause"], diagnosis["quote"]) == ("killed", None)


class TestReplay:
    def test_a_damaged_index_is_rebuilt_and_a_held_rebuild_stalls(self, amqtop, lab):
        with open(lab.store / "db.data", "r+b") as index:
            index.write(b"x" * 8192)
        held = lab.hold_recovery(remove_indexes=False)
        status, recovery = progress_when(amqtop, lab.config(), lambda r: r["percent"] is not None)
        assert (status.json["verdict"], recovery["state"]) == ("recovering", "advancing")
        assert recovery["phase"] == "replaying the journal" and recovery["percent"] < 1
        assert status.json["brokers"][1]["recovery"] is None
        diagnosis = mq_a(status)["diagnosis"]
        assert diagnosis["cause"] == "index-damaged" and "Index corrupted" in diagnosis["quote"]
        assert titles(diagnosis)[:2] == ["wait", "rebuild the index"]
        assert diagnosis["ways_out"][1]["how"].startswith("amqtop rebuild-index")

        status, recovery = progress_when(amqtop, lab.config(stall_after="2s"),
                                         lambda r: r["state"] == "stalled")
        assert (status.code, status.json["verdict"]) == (2, "no-active")
        assert "mq-a has stalled" in status.json["reason"] and recovery["eta_seconds"] is None
        assert "STALLED" in amqtop.run("--config", lab.config(stall_after="2s"), "status").stdout

        held.finish()
        assert mq_a(amqtop.status_when(lab.config(), "healthy"))["recovery"] is None

        lab.b.broker.stop()
        stopped = amqtop.status_when(lab.config(), "no-standby").json["brokers"][1]
        assert stopped["diagnosis"]["cause"] == "ended-waiting"


@pytest.mark.long
def test_the_percentage_covers_all_stores_of_mkahadb(amqtop):
    with Lab(Options(filters=["queue z.>", "queue a.>", CATCH_ALL]), start=False) as lab:
        broker = lab.a.broker
        broker.start()
        for queue in ("z.1", "a.1", "other"):
            broker.load.send(queue, 6000, size=1000)
        lab.remove_indexes()
        broker.launch()
        with frozen_in(broker, lab.store / "queue#3a#2f#2fa.#3e/db-4.log"):
            _, recovery = progress_when(amqtop, lab.config(), lambda r: r["percent"])
        assert (recovery["store"], recovery["store_number"], recovery["stores"]) == (
            "queue://a.>", 2, 3)
        assert 45 < recovery["percent"] < 67
        # The broker is frozen, so a look that takes some seconds rightly measures no progress.
        assert (recovery["bytes_per_second"] > 0) == (recovery["eta_seconds"] is not None)


@pytest.mark.long
def test_without_access_the_log_tells_and_nothing_is_called_stalled(amqtop):
    with Lab(restricted_ssh=True) as lab:
        lab.a.broker.load.send("orders", 100)
        lab.hold_recovery()
        config = lab.config(stall_after="1s")
        status, recovery = progress_when(amqtop, config, lambda r: r["percent"] is not None)
        assert any("set `sudo = yes`" in line for line in recovery["evidence"])
        for _ in range(10):
            assert amqtop.status(config).json["verdict"] == "recovering"


@pytest.mark.long
def test_java_out_of_memory(amqtop):
    with Lab(start=False) as lab:
        broker = lab.a.broker
        broker.start()
        broker.load.send("orders", size=60_000_000)
        lab.remove_indexes()
        broker.configure(replace(broker.options, heap_mb=48))
        status, diagnosis = failed_start(amqtop, lab)
        assert diagnosis["cause"] == "java-out-of-memory"
        assert "OutOfMemoryError" in diagnosis["quote"]
        assert mq_a(status)["recovery"]["state"] == "failed"


@pytest.mark.long
def test_a_crash_loop_within_one_pid(amqtop):
    # Jetty starts after the broker, and a lock that is lost meanwhile would race with it.
    with Lab(Options(keep_alive_ms=200, jolokia="absent"), start=False) as lab:
        broker = lab.a.broker
        broker.start()
        pid = broker.pid
        for starts in (2, 3, 4):
            lab.touch_lock()
            wait_until(lambda: broker.output.count(") started\n") >= starts, "a restart")
        status = amqtop.status_when(lab.config(), lambda s: s.roles["mq-a"] == "active")
        diagnosis = mq_a(status)["diagnosis"]
        assert (mq_a(status)["pid"], diagnosis["cause"]) == (pid, "lock-lost")
        assert diagnosis["crash_loop"] and "crash-looping" in status.json["reason"]


def test_the_poll_picks_the_counters_of_the_stores_nfs_mount(tmp_path):
    (tmp_path / "mountinfo").write_text(
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "40 22 0:44 / /mnt/m rw shared:1 - nfs4 filer:/m rw\n"
        "41 22 0:45 / /mnt/mq\\040store rw shared:2 - nfs4 filer:/mq rw,vers=4.1\n")
    (tmp_path / "mountstats").write_text("".join(
        f"device {source} mounted on /mnt/x with fstype nfs4 statvers=1.1\n\tper-op statistics\n"
        f"\t        READ: {n} {n} 0 1760 40960 1 20 25 0\n\t     READDIR: 1 1 0 1 1 1 1 1 0\n"
        for source, n in (("filer:/m", 3), ("filer:/mq", 10), ("filer:/other", 7))))
    script = (ROOT / "probes/host/scripts/processes.sh").read_text().replace("OWN=/proc/", "OWN=")
    output = subprocess.run(["sh", "-c", script, "sh", "/mnt/mq store/kahadb", tmp_path, ""],
                            capture_output=True, text=True, check=False).stdout
    assert [line.split()[:3] for line in output.splitlines() if line.startswith("nfs")] == [
        ["nfs", "filer:/mq"], ["nfs-op", "READ:", "10"]]
