"""Roles and the verdict, in each state that a real pair can be put in."""

import re
from datetime import datetime, timezone

import pytest

from lab import Lab, Options


def evidence(status, name, source):
    broker = next(broker for broker in status.json["brokers"] if broker["name"] == name)
    found = [line for line in broker["evidence"] if line.startswith(source + ": ")]
    return found[0] if found else ""


def outcome(status):
    return status.code, status.json["verdict"], status.roles["mq-a"], status.roles["mq-b"]


HEALTHY = (0, "healthy", "active", "standby")


@pytest.fixture(scope="class")
def lab():
    with Lab() as pair:
        pair.a.broker.load.send("orders", 20)
        yield pair


class TestFaultsThatPass:
    """Each leaves the pair as it found it."""

    def test_healthy_pair(self, amqtop, lab):
        lab.a.broker.load.client()
        status = amqtop.status(lab.config())
        assert outcome(status) == HEALTHY
        assert status.json["reason"] == "mq-a is active, mq-b waits for the lock"
        assert status.json["contested"] is False
        assert [b["pid"] for b in status.json["brokers"]] == [lab.a.broker.pid, lab.b.broker.pid]

        taken = int.from_bytes((lab.store / "lock").read_bytes(), "big") // 1000
        assert status.json["lock"] == {
            "owners": ["mq-a"], "inferred": False,
            "acquired_at": f"{datetime.fromtimestamp(taken, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"}
        assert "held since" in evidence(status, "mq-a", "lock")
        assert re.search(rf"1 client on .*:{lab.a.broker.ports.stomp}",
                         evidence(status, "mq-a", "port"))
        assert "Slave=false" in evidence(status, "mq-a", "jolokia")
        assert "started at" in evidence(status, "mq-a", "log")
        assert "waiting since" in evidence(status, "mq-b", "lock")
        assert evidence(status, "mq-b", "jolokia") == "jolokia: down, as expected"
        assert "same store as mq-a" in evidence(status, "mq-b", "store")

    def test_polling_changes_nothing(self, amqtop, lab):
        def lock():
            stat = (lab.store / "lock").stat()
            return stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns, sorted(lab.store.iterdir())

        before = lock()
        assert outcome(amqtop.status(lab.config())) == HEALTHY
        assert lock() == before
        assert lab.a.broker.jolokia.depths()["orders"] == 20

    def test_ssh_alone(self, amqtop, lab):
        status = amqtop.status(lab.config(jolokia="none"))
        assert outcome(status) == HEALTHY
        assert status.json["queues"] is None
        assert [store["directory"] for store in status.json["stores"]] == ["."]
        assert "queues and traffic are not checked" in evidence(status, "mq-a", "jolokia")

    def test_jolokia_alone_cannot_see_a_stock_standby(self, amqtop, lab):
        status = amqtop.status(lab.config(ssh="none", jolokia_via="direct"))
        assert outcome(status) == (3, "unknown", "active", "unknown")
        assert "SSH can tell" in status.json["reason"]
        assert status.json["lock"] == {"owners": ["mq-a"], "acquired_at": None, "inferred": True}
        assert {queue["name"]: queue["depth"] for queue in status.json["queues"]}["orders"] == 20

    def test_one_broker_under_both_names_is_no_split_brain(self, amqtop, lab):
        url = lab.a.broker.jolokia.url
        alias = url.replace("127.0.0.1", "localhost")
        for config in (lab.config(b={"base": lab.a.broker.base, "jolokia": url}),
                       lab.config(ssh="none", b={"jolokia": alias})):
            status = amqtop.status(config)
            assert (status.code, status.json["verdict"]) == (3, "unknown")
            assert "lead to the same process" in status.json["reason"]

    def test_the_other_brokers_jolokia_is_not_believed(self, amqtop, lab):
        status = amqtop.status(lab.config(b={"jolokia": lab.a.broker.jolokia.url}))
        assert outcome(status) == HEALTHY
        assert "another JVM" in evidence(status, "mq-b", "jolokia")
        assert {queue["broker"] for queue in status.json["queues"]} == {"mq-a"}

    def test_a_mistyped_base_is_not_down(self, amqtop, lab):
        status = amqtop.status(lab.config(b={"base": "/opt/$(touch x) 'typo'"}))
        assert outcome(status) == (3, "unknown", "active", "unknown")
        assert "/opt/$(touch x) 'typo'; correct `base`" in status.json["reason"]

    def test_a_standby_with_no_log_needs_other_proof(self, amqtop, lab):
        status = amqtop.status(lab.config(b={"log": "/nonexistent/activemq.log"}))
        # Once it is 30 s old, its start thread proves it.
        assert status.json["verdict"] == "unknown" or "wakes" in evidence(status, "mq-b", "lock")
        assert "/nonexistent/activemq.log does not exist" in evidence(status, "mq-b", "log")

    def test_stopped_jvm_holding_the_lock(self, amqtop, lab):
        lab.a.broker.freeze()
        try:
            status = amqtop.status(lab.config())
        finally:
            lab.a.broker.thaw()
        assert outcome(status) == (2, "no-active", "hung", "standby")
        assert status.json["lock"]["owners"] == ["mq-a"]
        assert f"kill -CONT {lab.a.broker.pid}" in status.json["reason"]
        assert status.json["queues"] is None

    def test_stopped_jvm_by_jolokia_alone(self, amqtop, lab):
        lab.a.broker.freeze()
        try:
            status = amqtop.status(lab.config(a={"ssh": "none"}))
        finally:
            lab.a.broker.thaw()
        assert status.roles["mq-a"] == "hung"

    def test_unreachable_host(self, amqtop, lab):
        lab.b.sshd.stop()
        try:
            status = amqtop.status(lab.config())
        finally:
            lab.b.sshd.start()
        assert outcome(status) == (3, "unknown", "active", "unknown")
        assert status.json["brokers"][1]["pid"] is None
        assert evidence(status, "mq-b", "ssh")
        assert "orders" in [queue["name"] for queue in status.json["queues"]]

    def test_standby_that_cannot_write_the_lock(self, amqtop, lab):
        mode = (lab.store / "lock").stat().st_mode
        lab.protect_lock()
        try:
            status = amqtop.status(lab.config())
        finally:
            (lab.store / "lock").chmod(mode)
        assert outcome(status) == (1, "no-standby", "active", "standby")
        assert "mq-b cannot write the lock file" in status.json["reason"]
        assert "began to wait" in evidence(status, "mq-b", "log")

    def test_the_contested_mark_is_critical(self, amqtop, lab):
        mark = lab.store / ".amqtop/contested"
        mark.parent.mkdir()
        mark.touch()
        try:
            status = amqtop.status(lab.config())
            assert amqtop.run("--config", lab.config(disk_critical=0), "review").returncode == 2
        finally:
            mark.unlink()
            mark.parent.rmdir()
        assert (status.code, status.json["verdict"]) == (2, "healthy")
        assert status.json["contested"] is True


def test_failover_and_back_to_healthy(amqtop):
    with Lab(Options(timezone="Asia/Kathmandu"), storage="linked") as lab:
        config = lab.config()
        lab.a.broker.load.send("orders", 5)
        lab.failover(kill=True)
        status = amqtop.status(config)
        assert outcome(status) == (1, "no-standby", "down", "active")
        assert status.json["lock"]["owners"] == ["mq-b"]
        assert [(q["broker"], q["depth"]) for q in status.json["queues"]] == [("mq-b", 5)]

        lab.a.broker.start("standby")
        assert outcome(amqtop.status(config)) == (0, "healthy", "standby", "active")

        # The log ends with the last process's waiting line until the new one writes its own.
        lab.a.broker.kill()
        lab.a.broker.launch()
        status = amqtop.status(config)
        assert status.json["verdict"] != "healthy" or lab.a.broker.state == "standby"


@pytest.mark.long
def test_standby_with_jolokia(amqtop):
    with Lab(Options(jolokia="agent")) as lab:
        status = amqtop.status(lab.config())
        assert outcome(status) == HEALTHY
        assert "Slave=true" in evidence(status, "mq-b", "jolokia")
        assert outcome(amqtop.status(lab.config(log="/nonexistent"))) == HEALTHY

        # Without SSH nothing shows that it could take over.
        status = amqtop.status(lab.config(ssh="none"))
        assert outcome(status) == (3, "unknown", "active", "standby")
        assert "that needs SSH to mq-b" in status.json["reason"]

        recovery = lab.hold_recovery()
        status = amqtop.status(lab.config())
        assert outcome(status) == (1, "recovering", "recovering", "standby")
        assert status.json["lock"]["owners"] == ["mq-a"]
        assert "Slave=true" in evidence(status, "mq-a", "jolokia")
        assert outcome(amqtop.status(lab.config(jolokia="none")))[2] == "recovering"
        assert outcome(amqtop.status(lab.config(ssh="none"))) == (3, *["unknown"] * 3)
        recovery.finish()
        assert outcome(amqtop.status(lab.config())) == HEALTHY


def assert_split_brain(status):
    assert outcome(status) == (2, "split-brain", "active", "active")
    assert status.json["contested"] is True
    assert status.json["lock"]["owners"] == ["mq-a", "mq-b"]


def test_split_brain_by_a_deleted_lock(amqtop):
    with Lab() as lab:
        lab.b.broker.freeze()
        (lab.store / "lock").unlink()
        assert "on a deleted file" in evidence(
            amqtop.status(lab.config(jolokia="none")), "mq-a", "lock")
        lab.b.broker.thaw()
        lab.b.broker.wait_for("active")
        lab.a.broker.load.send("orders", 3)
        lab.b.broker.load.send("orders", 4)

        status = amqtop.status(lab.config())
        assert_split_brain(status)
        assert "on a deleted file" in evidence(status, "mq-a", "lock")
        assert {q["broker"]: q["depth"] for q in status.json["queues"]} == {"mq-a": 3, "mq-b": 4}
        assert_split_brain(amqtop.status(lab.config(jolokia="none")))

        status = amqtop.status(lab.config(ssh="none"))
        assert outcome(status) == (2, "split-brain", "active", "active")
        assert status.json["contested"] is None

        lab.a.broker.freeze()
        status = amqtop.status(lab.config(jolokia="none"))
        assert outcome(status) == (2, "split-brain", "hung", "active")

        lab.a.broker.kill()
        found = {finding["id"] for finding in amqtop.status(lab.config()).json["findings"]}
        assert {"was-split-brain", "depth-unreliable"} <= found and "unclean-takeover" not in found


@pytest.mark.long
def test_split_brain_by_lying_locks(amqtop):
    with Lab(storage="lying") as lab:
        assert lab.a.store.stat().st_dev != lab.b.store.stat().st_dev
        assert_split_brain(amqtop.status(lab.config()))


@pytest.mark.long
def test_second_process_on_one_host(amqtop):
    with Lab() as lab:
        waiter = lab.a.second_broker()
        status = amqtop.status(lab.config())
        assert outcome(status) == HEALTHY
        assert status.json["brokers"][0]["pid"] == lab.a.broker.pid
        assert f"second broker process, pid {waiter.pid}" in evidence(status, "mq-a", "process")

        waiter.kill()
        holder = lab.a.second_broker(holder=True)
        status = amqtop.status(lab.config())
        assert outcome(status) == (2, "split-brain", "active", "standby")
        assert f"a second process on mq-a (pid {holder.pid})" in status.json["reason"]
        assert status.json["contested"] is True


@pytest.mark.long
def test_two_brokers_of_one_base_with_a_store_each(amqtop):
    with Lab() as lab:
        other = lab.a.broker.twin(own_ports=True, use_lock=True)
        own_store = lab.a.broker.dir / "data/other"
        other.xml.write_text(other.xml.read_text().replace(str(lab.store), str(own_store)))
        other.start("active")
        status = amqtop.status(lab.config())
        assert outcome(status) == (3, "unknown", "unknown", "standby")
        assert "set `store` to pick one" in status.json["reason"]
        assert outcome(amqtop.status(lab.config(store=lab.store))) == HEALTHY

        # The installation that `base` names does not run, and another serves its store.
        other.kill()
        lab.b.sshd.stop()
        lab.b.broker.kill()
        status = amqtop.status(lab.config(a={"base": lab.b.broker.base}, b={"jolokia": "none"}))
        assert status.roles["mq-a"] == "unknown"
        assert f"pid {lab.a.broker.pid} has its store open" in status.json["reason"]


@pytest.mark.long
def test_one_store_served_with_and_without_the_lock(amqtop):
    with Lab(Options(), b=Options(use_lock=False), start=False) as lab:
        lab.a.broker.start("active")
        lab.b.broker.start("active")
        status = amqtop.status_when(lab.config(), "split-brain")
        assert "are both active on the same store" in status.json["reason"]
        assert status.json["contested"] is True
        plan = amqtop.act(lab.config(allow="contain"), "contain", "--dry-run")
        assert plan.code == 0, plan


def test_hung_mount(amqtop):
    with Lab(storage="mounted") as lab:
        assert outcome(amqtop.status(lab.config())) == HEALTHY
        lab.a.mount.freeze()
        status = amqtop.status(lab.config())
        assert outcome(status) == (2, "no-active", "hung", "hung")
        assert status.json["lock"]["owners"] == ["mq-a"]
        assert "check the mount" in evidence(status, "mq-a", "store")
        lab.a.mount.thaw()
        assert outcome(amqtop.status(lab.config())) == HEALTHY


def test_hosts_that_share_no_store(amqtop):
    with Lab(storage="separate") as lab:
        status = amqtop.status(lab.config())
        assert outcome(status) == (2, "split-brain", "active", "active")
        assert "their stores differ" in status.json["reason"]
        assert status.json["contested"] is False

        # It waits, and logs as much, but on a store that the active does not use.
        lab.b.broker.stop()
        (lab.b.store / "lock").chmod(0o444)
        lab.b.broker.start("standby")
        status = amqtop.status(lab.config())
        assert outcome(status) == (1, "no-standby", "active", "standby")
        assert "does not see the same store" in status.json["reason"]


def test_user_who_may_not_read_the_brokers_files_in_proc(amqtop):
    with Lab(restricted_ssh=True) as lab:
        status = amqtop.status(lab.config(jolokia="none"))
        assert outcome(status) == HEALTHY
        assert "may not see its open files" in evidence(status, "mq-a", "process")
        assert status.json["lock"]["owners"] == ["mq-a"]
        lab.delete_lock()
        status = amqtop.status(lab.config(jolokia="none"))
        assert_split_brain(status)
        assert "on a deleted file" in evidence(status, "mq-a", "lock")


@pytest.mark.long
def test_hidden_processes_are_not_down(amqtop):
    with Lab(hidepid=True) as lab:
        status = amqtop.status(lab.config())
        assert outcome(status) == (3, "unknown", "active", "unknown")
        assert "hidepid" in status.json["reason"]


@pytest.mark.long
def test_lock_lost_and_contended_within_one_pid(amqtop):
    with Lab(Options(keep_alive_ms=500)) as lab:
        pids = [host.broker.pid for host in lab.hosts]
        lab.touch_lock()

        def healthy(status):
            assert status.json["verdict"] != "split-brain"
            return status.json["verdict"] == "healthy" and status.roles == {
                host.name: host.broker.state for host in lab.hosts}

        status = amqtop.status_when(lab.config(), healthy)
        assert [broker["pid"] for broker in status.json["brokers"]] == pids


@pytest.mark.parametrize("locker", ["lease", pytest.param("jdbc", marks=pytest.mark.long)])
def test_lock_in_a_database(amqtop, locker):
    with Lab(Options(locker=locker)) as lab:
        for config in (lab.config(), lab.config(jolokia="none")):
            status = amqtop.status(config)
            assert outcome(status) == HEALTHY
            assert status.json["lock"] == {
                "owners": ["mq-a"], "acquired_at": None, "inferred": True}
        lab.failover()
        status = amqtop.status(lab.config())
        assert outcome(status) == (1, "no-standby", "down", "active")
        assert status.json["lock"]["owners"] == ["mq-b"]


def test_artemis_is_named_and_never_down(amqtop):
    with Lab(isolated=True, start=False) as lab:
        lab.a.start_artemis()
        lab.b.place("/opt/artemis/etc/broker.xml", "<configuration/>")
        lab.b.place("/opt/artemis/bin/artemis", "#!/bin/sh\n")
        status = amqtop.status(lab.config(base=None))
        assert outcome(status) == (3, "unknown", "unknown", "unknown")
        assert status.json["reason"].count("Artemis, which is unsupported") == 2
