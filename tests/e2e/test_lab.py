"""The lab does what it says, judged by the kernel and the brokers themselves."""

import configparser
import os
import select
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import pytest

from lab import (CATCH_ALL, PER_DESTINATION, Broker, Host, Key, Lab, LabError, Options, Relay,
                 Sshd, wait_until)
from lab.amqtop import Amqtop
from lab.jolokia import Jolokia
from lab.ports import LOOPBACK, is_listening

long = pytest.mark.long
TESTS = Path(__file__).resolve().parents[1]


def holds_lock(host: Host, broker: Broker | None = None) -> bool:
    pid = str((broker or host.broker).pid)
    return any(row.split()[4] == pid for row in host.run("cat /proc/locks").splitlines())


def open_files(host: Host) -> str:
    return host.sshd.run(f"ls -l /proc/{host.broker.pid}/fd").stdout


def processes_in(directory: Path) -> list[int]:
    """Pids, as seen from here, of the processes whose command line names the directory."""
    pids = []
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if bytes(directory) in cmdline.read_bytes():
                pids.append(int(cmdline.parent.name))
    return pids


@contextmanager
def python(*arguments: str) -> Iterator["tuple[subprocess.Popen[str], Path]"]:
    """Run Python in its own process group, until it has printed a path."""
    with subprocess.Popen([sys.executable, "-B", *arguments], cwd=TESTS, text=True,
                          stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            assert process.stdout
            yield process, Path(process.stdout.readline().strip())
        finally:
            process.kill()


@pytest.fixture(scope="module")
def pair() -> Iterator[Lab]:
    filters = ["queue Q.>", "topic prices", "queue A,B", CATCH_ALL]
    with Lab(Options(filters=filters, scheduler=True), b=Options(
            filters=filters, scheduler=True, jolokia="agent", timezone="Asia/Tokyo")) as lab:
        yield lab


def test_one_broker_serves_and_one_waits(pair: Lab) -> None:
    assert [holds_lock(host) for host in pair.hosts] == [True, False]
    assert [is_listening(host.broker.ports.openwire) for host in pair.hosts] == [True, False]
    oracles = [host.broker.jolokia for host in pair.hosts]
    assert [oracle.read(oracle.broker, "Slave") for oracle in oracles] == [False, True]
    assert {path.name for path in pair.store.iterdir()} == {
        "lock", "txStore", "queue#3a#2f#2fQ.#3e", "topic#3a#2f#2fprices", "A#2cB", "#210"}


def test_the_log_is_in_the_brokers_time_zone(pair: Lab) -> None:
    logged = datetime.fromisoformat(pair.b.broker.log.read_text()[:19] + "+09:00")
    assert abs(datetime.now(timezone.utc) - logged) < timedelta(hours=1)


def test_jolokia_wants_a_login(pair: Lab) -> None:
    with pytest.raises(urllib.error.HTTPError, match="401"):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(pair.a.broker.jolokia.url + "/version")


def test_the_aliases_log_in_with_a_private_home(pair: Lab) -> None:
    for host in pair.hosts:
        home = subprocess.check_output(["ssh", "-nF", pair.ssh_config, host.name, "echo $HOME"])
        assert Path(home.decode().strip()).is_relative_to(host.dir)


def test_load_reaches_the_broker(pair: Lab) -> None:
    load, oracle = pair.a.broker.load, pair.a.broker.jolokia
    load.send("Q.1", 20)
    assert [message.body for message in load.consume("Q.1", 2)] == [b"message 1", b"message 2"]
    load.dead_letters("refused", 2)
    load.dead_letters("late", 1, cause="expired")
    names = load.odd_names() + load.queues(3)
    visible, _ = load.name_collision()
    expected = {"Q.1": 18, "ActiveMQ.DLQ": 3, "refused": 0, "late": 0, visible: 1}
    assert oracle.depths() == expected | dict.fromkeys(names, 1)
    letters = oracle.browse("ActiveMQ.DLQ")
    assert [letter["OriginalDestination"] for letter in letters] == [
        "queue://refused", "queue://refused", "queue://late"]

    load.offline_durable("prices", "billing", "all", pending=7)
    load.durable("prices", "web", "all")
    assert {key: (row["Active"], row["PendingQueueSize"]) for key, row in oracle.durables().items()
            } == {("billing", "all"): (False, 7), ("web", "all"): (True, 0)}


def test_config_overrides(pair: Lab) -> None:
    config = configparser.ConfigParser()
    config.read(pair.config(base=None, password_env="PW", user="ops", b={"ssh": "none"}))
    assert dict(config["pair lab"]) == {
        "brokers": "mq-a, mq-b", "password_env": "PW", "user": "ops"}
    assert set(config["broker mq-a"]) == {"ssh", "ssh_key", "known_hosts", "jolokia"}
    assert config["broker mq-b"]["ssh"] == "none"


def test_sshd_alone(tmp_path: Path) -> None:
    rsa = Key.generate(tmp_path / "rsa", "rsa")
    with Sshd(host_key_types=["ecdsa"], key=rsa, config=["SetEnv WHERE=lab"]) as sshd:
        assert sshd.run("echo $WHERE").stdout == "lab\n"
        assert "ecdsa-sha2" in sshd.known_hosts.read_text()
        sshd.freeze()
        with pytest.raises(subprocess.TimeoutExpired):
            sshd.run("true", timeout=0.5)
        sshd.thaw()
        sshd.stop()
        assert "refused" in sshd.run("true").stderr
        sshd.start()
        sshd.authorize([])
        assert "Permission denied" in sshd.run("true").stderr
    assert not sshd.dir.exists() and not is_listening(sshd.port)


def test_relay() -> None:
    with Sshd() as sshd, Relay(sshd.port) as relay:
        relay.freeze()
        with socket.create_connection((LOOPBACK, relay.port), 30) as client:
            assert not select.select([client], [], [], 0.3)[0]
            relay.thaw()
            assert client.makefile("rb").readline().startswith(b"SSH-2.0")
            relay.cut()
            assert client.recv(1) == b""
        relay.cut_after(3)
        with socket.create_connection((LOOPBACK, relay.port), 30) as client:
            assert client.makefile("rb").read() == b"SSH"
        relay.close()
        assert not is_listening(relay.port)
        relay.open()
        assert is_listening(relay.port)


@pytest.mark.long
@pytest.mark.parametrize("ending", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=long),
                                    signal.SIGKILL], ids=["ctrl-c", "term", "kill"])
def test_nothing_outlives_the_lab(ending: signal.Signals) -> None:
    script = """if True:
        import lab, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with lab.Lab(start=False) as pair:
            pair.a.sshd.run(f"{pair.a.broker.base}/bin/activemq start")
            pair.a.broker.wait_for("active")
            pair.a.broker.freeze()
            print(pair.dir, flush=True)
            signal.pause()"""
    with python("-c", script) as (process, directory):
        assert len(processes_in(directory)) >= 4  # a broker, two sshds and the janitor
        os.killpg(process.pid, ending)
        assert process.wait(60) == -ending
    wait_until(lambda: not processes_in(directory), "the lab's processes to end")
    assert not directory.exists()


@pytest.mark.parametrize("bug", ["char *volatile p = malloc(1); return p[c];",
                                 "return 0x7fffffff + c;"], ids=["address", "undefined"])
def test_a_sanitizer_report_fails_the_test(tmp_path: Path, bug: str) -> None:
    program = Amqtop(tmp_path)
    program.binary = tmp_path / "buggy"
    subprocess.run(["gcc", "-w", "-fsanitize=address,undefined", "-xc", "-o", program.binary, "-"],
                   input=f"#include <stdlib.h>\nint main(int c, char **v) {{ {bug} }}",
                   text=True, check=True)
    with pytest.raises(AssertionError, match="overflow"):
        program.run()


@long
def test_failover_keeps_the_messages() -> None:
    with Lab(Options(filters=[PER_DESTINATION], individual_dlqs=True), storage="linked") as lab:
        assert not is_listening(lab.b.broker.ports.jolokia)
        lab.a.broker.load.send("kept", 5)
        lab.a.broker.load.dead_letters("bad")
        assert lab.failover() is lab.b
        lab.a.broker.start("standby")
        assert lab.failover(kill=True) is lab.a
        assert lab.a.broker.jolokia.depths() == {"kept": 5, "bad": 0, "DLQ.bad": 1}
        assert (lab.store / "queue#3a#2f#2fkept").is_dir()


@long
def test_a_deleted_lock_splits_the_brain() -> None:
    with Lab(Options(scheduler=True)) as lab:
        lab.delete_lock()
        assert holds_lock(lab.a) and holds_lock(lab.b)
        assert "kahadb/lock (deleted)" in open_files(lab.a)


@long
def test_a_touched_lock_is_lost_within_one_pid() -> None:
    with Lab(Options(keep_alive_ms=250)) as lab:
        pid = lab.a.broker.pid
        lab.touch_lock()
        wait_until(lambda: {host.broker.state for host in lab.hosts} == {"active", "standby"})
        assert lab.a.broker.pid == pid and "Restarting broker" in lab.a.broker.output


@long
def test_a_frozen_broker_keeps_the_lock() -> None:
    with Lab() as lab:
        lab.a.broker.freeze()
        with pytest.raises(TimeoutError):
            lab.a.broker.jolokia.post({"type": "version"}, timeout=1)
        assert holds_lock(lab.a) and lab.b.broker.state == "standby"
        lab.a.broker.thaw()
        assert lab.a.broker.jolokia.post({"type": "version"})["status"] == 200


@long
@pytest.mark.parametrize("storage", ["lying", "separate"])
def test_both_serve(storage: Literal["lying", "separate"]) -> None:
    with Lab(storage=storage) as lab:
        assert all(holds_lock(host) and host.broker.state == "active" for host in lab.hosts)
        (lab.a.store / "mark").touch()
        assert (lab.b.store / "mark").exists() == (storage == "lying")


@long
@pytest.mark.parametrize("isolated", [False, True])
def test_a_hung_mount_blocks_and_is_cleaned_up(isolated: bool) -> None:
    with Lab(storage="mounted", isolated=isolated) as lab:
        assert lab.b.broker.state == "standby"
        lab.a.mount.freeze()
        with pytest.raises(subprocess.TimeoutExpired):
            lab.a.sshd.run(f"ls {lab.a.store}", timeout=2)
        assert holds_lock(lab.a)
    assert not processes_in(lab.dir) and not lab.dir.exists()
    assert str(lab.dir) not in Path("/proc/mounts").read_text()


@long
@pytest.mark.parametrize("filters", [[], ["queue Q.>", CATCH_ALL]], ids=["kahadb", "mkahadb"])
def test_a_recovery_is_held_until_released(filters: list[str]) -> None:
    with Lab(Options(filters=filters)) as lab:
        broker = lab.a.broker
        broker.load.send("Q.1", 3000, size=1024)
        recovery = lab.hold_recovery()
        assert holds_lock(lab.a) and "db.data" in open_files(lab.a)
        assert "Recovering from the journal @1:28" in broker.log.read_text()
        assert "Recovery replayed" not in broker.output
        assert not is_listening(broker.ports.openwire)
        recovery.finish()
        assert broker.jolokia.depths() == {"Q.1": 3000}


@long
@pytest.mark.parametrize("holder", [False, True])
def test_a_second_process(holder: bool) -> None:
    with Lab() as lab:
        second = lab.a.second_broker(holder)
        assert second.pid != lab.a.broker.pid and not holds_lock(lab.a, second)
        assert ("db.data" in lab.a.run(f"ls -l /proc/{second.pid}/fd")) == holder
        assert second.state == ("active" if holder else "standby")


@long
def test_a_standby_that_cannot_write_the_lock_never_takes_over() -> None:
    with Lab(Options(jolokia="absent", jmx=False)) as lab:
        lab.protect_lock()
        lab.kill()
        lab.b.broker.start()
        assert lab.b.broker.state == "standby" and not holds_lock(lab.b)


@long
@pytest.mark.parametrize("hidepid", [False, True])
def test_a_restricted_user_reads_files_but_not_descriptors(hidepid: bool) -> None:
    with Lab(restricted_ssh=True, hidepid=hidepid) as lab:
        broker, ssh = lab.a.broker, lab.a.sshd.run
        assert ssh(f"cat {broker.xml} {broker.log} {lab.store}/db.data | wc").stderr == ""
        assert ssh(f"ls /proc/{broker.pid}/fd").returncode != 0
        assert ("activemq.jar" in ssh(f"cat /proc/{broker.pid}/cmdline").stdout) != hidepid


@long
def test_isolated_hosts_see_only_their_own() -> None:
    with Lab(base="/opt/activemq") as lab:
        for host in lab.hosts:
            assert host.sshd.run("pgrep java").stdout.split() == [str(host.broker.pid)]
            assert host.name in host.sshd.run("cat /opt/activemq/conf/activemq.xml").stdout
        paths = ["/etc/default/lab-mark", "/etc/lab/mark", "/opt/lab/etc/mark", "/etc/issue"]
        for path in paths:
            lab.a.place(path, "placed\n")
        read = f"cat {' '.join(paths)}"
        assert lab.a.sshd.run(read).stdout == "placed\n" * len(paths)
        assert "placed" not in lab.b.sshd.run(read).stdout
        assert "placed" not in subprocess.getoutput(read)
        assert lab.failover() is lab.b
    assert not processes_in(lab.dir) and not lab.dir.exists()


@long
@pytest.mark.parametrize("locker", ["lease", "jdbc"])
def test_a_database_lease_fails_over(locker: Literal["lease", "jdbc"]) -> None:
    with Lab(Options(locker=locker)) as lab:
        assert lab.b.broker.state == "standby" and not (lab.store / "lock").exists()
        lab.a.broker.load.send("kept", 5)
        assert lab.failover().broker.jolokia.depths() == {"kept": 5}
        assert (lab.store / "db.data").exists() == (locker == "lease")


@long
def test_artemis_look_alike() -> None:
    with Lab(start=False) as lab:
        command = lab.a.sshd.run(f"cat /proc/{lab.a.start_artemis()}/cmdline").stdout
        assert "artemis.boot.Artemis" in command and "-Dartemis.instance=" in command


@long
def test_a_broker_that_cannot_start_says_why() -> None:
    with pytest.raises(LabError, match="nonsense"):
        with Lab(Options(broker_xml="<nonsense/>")):
            pass


@long
def test_five_thousand_queues() -> None:
    with Lab() as lab:
        names = lab.a.broker.load.queues(5000)
        assert lab.a.broker.jolokia.depths() == dict.fromkeys(names, 1)


@long
def test_the_demo_has_live_traffic() -> None:
    with python("-m", "lab.demo", "--serve") as (process, path):
        config = configparser.ConfigParser()
        config.read(path)
        oracle = Jolokia(urlsplit(config["broker mq-a"]["jolokia"]).port or 0, "mq-a")
        dead = oracle.depths()["ActiveMQ.DLQ"]
        wait_until(lambda: oracle.depths()["ActiveMQ.DLQ"] > dead, "the DLQ to grow")
        assert oracle.read(oracle.queue("shipping.labels"), "Paused")
        assert sorted(row["Active"] for row in oracle.durables().values()) == [False, True]
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert not processes_in(path.parent) and not path.parent.exists()
