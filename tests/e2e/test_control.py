"""`stop` and `start`, against a real pair."""

import json
import os
from pathlib import Path

import pytest

from lab import Lab, Options, wait_until
from lab.accounts import service_account
from lab.interrupt import interrupt
from lab.relay import Relay
from lab.sudo import Sudo
from lab.supervisor import Supervisor
from lab.workspace import write_file
from screen import Screen

STORES = {"kahadb": Options(), "mkahadb": Options(filters=["queue Q.>", "everything else"])}


def stop(amqtop, config, name, *more):
    return amqtop.act(config, "stop", name, "--confirm", name, *more)


def start(amqtop, config, name, *more):
    return amqtop.act(config, "start", name, "--confirm", name, *more)


def told(outcome):
    return json.dumps(outcome.json["steps"])


def marks(lab):
    return sorted(path.name for path in lab.store.glob(".amqtop/*"))


def restore(lab):
    """Leave a shared lab as the next test expects it."""
    for host in lab.hosts:
        if not host.broker.pid:
            host.broker.start()
    wait_until(lambda: sorted(host.broker.state for host in lab.hosts) == ["active", "standby"])


class TestOnOnePair:
    @pytest.fixture(scope="class")
    def shared(self):
        with Lab() as lab:
            lab.a.broker.load.send("orders", 20)
            yield lab

    @pytest.fixture
    def lab(self, shared):
        restore(shared)
        return shared

    def test_refusals_change_nothing(self, amqtop, lab):
        config, pid = lab.config(allow="all"), lab.a.broker.pid
        plan = amqtop.act(config, "stop", "mq-a", "--hold", "--dry-run")
        assert plan.code == 0, plan
        for words in ("only active broker", "No hold is available", "SIGKILL by itself after 30"):
            assert words in plan.said("plan")
        assert f"kill -s TERM {pid}" in told(plan)
        assert stop(amqtop, lab.config(), "mq-a").json["guard"] == "allow"
        assert amqtop.act(config, "stop", "mq-a", "--confirm", "mq-b").code == 2
        missing = stop(amqtop, lab.config(allow="all", stop="/no/such/thing"), "mq-a")
        assert (missing.code, "/no/such/thing" in missing.json["error"]) == (2, True), missing
        assert (lab.a.broker.pid, marks(lab)) == (pid, [])

    def test_a_hold_keeps_a_supervised_broker_down(self, amqtop, colleague, lab):
        with Supervisor(lab.b) as supervisor:
            config = lab.config(b=supervisor.keys, allow="all")
            unheld = stop(amqtop, config, "mq-b")
            assert (unheld.code, "restarted it" in unheld.json["error"]) == (1, True), unheld

            held = stop(amqtop, config, "mq-b", "--hold")
            assert (held.code, held.json["held"], supervisor.held) == (0, True, True), held
            assert "reboot" in held.said("report")
            status = colleague.status(config)
            assert status.roles["mq-b"] == "down"
            hold, = status.json["holds"]
            assert (hold["broker"], hold["reason"]) == ("mq-b", "stop mq-b --hold")
            assert "mq-b is held down by" in colleague.run("--config", config, "status").stdout

            started = start(colleague, config, "mq-b")
            assert (started.code, started.json["verdict"]) == (0, "healthy"), started
            assert (supervisor.held, marks(lab)) == (False, [])

    @pytest.mark.long
    def test_a_frozen_broker_is_killed_only_on_a_second_confirmation(self, amqtop, lab):
        config, host = lab.config(allow="all"), lab.active
        host.broker.freeze()
        refused = stop(amqtop, config, host.name)
        assert (refused.code, "--kill" in refused.json["error"]) == (2, True), refused
        assert host.broker.pid
        killed = stop(amqtop, config, host.name, "--kill")
        assert (killed.code, host.broker.pid) == (0, None), killed
        lab.other(host).broker.wait_for("active")
        assert lab.active.broker.jolokia.depths()["orders"] == 20

    def test_a_contested_store_guards_its_survivor(self, amqtop, lab):
        config, survivor = lab.config(allow="all"), lab.active.name
        mark = write_file(lab.store / ".amqtop/contested", "")
        try:
            refused = stop(amqtop, config, survivor)
            assert (refused.code, "--force" in refused.json["error"]) == (2, True), refused
            assert start(amqtop, config, survivor).json["guard"] == "contested"
            assert start(amqtop, config, survivor, "--override", "contested", "--dry-run").code == 0
        finally:
            mark.unlink()

    @pytest.mark.long
    def test_only_stop_goes_on_without_marks(self, amqtop, lab):
        config, host = lab.config(allow="all"), lab.other(lab.active)
        directory = lab.store / ".amqtop"
        directory.mkdir(exist_ok=True)
        service_account().take(directory)
        directory.chmod(0o555)
        try:
            stopped = stop(amqtop, config, host.name, "--hold")
            assert (stopped.code, host.broker.pid) == (0, None), stopped
            assert "will not see the hold" in told(stopped)
            assert start(amqtop, config, host.name).json["guard"] == "marks"
        finally:
            directory.chmod(0o755)

    @pytest.mark.long
    def test_a_stale_pid_file_gets_no_other_process_signalled(self, amqtop, lab):
        host, other = lab.other(lab.active), lab.active
        pid = host.broker.pid
        pid_file = host.broker.dir / "data/activemq.pid"
        pid_file.write_text(f"{other.broker.pid}\n")
        stopped = stop(amqtop, lab.config(allow="all"), host.name)
        pid_file.unlink()
        assert stopped.code == 0, stopped
        assert (Path(f"/proc/{pid}").exists(), other.broker.state) == (False, "active")

    @pytest.mark.long
    def test_a_stop_command_that_fails_leaves_it_running(self, amqtop, lab):
        config = lab.config(allow="all", stop="echo no such service >&2 && exit 5")
        failed = stop(amqtop, config, "mq-b")
        assert (failed.code, "5: no such service" in failed.json["error"]) == (1, True), failed
        assert (bool(lab.b.broker.pid), marks(lab)) == (True, [])

    @pytest.mark.long
    def test_a_dropped_connection_is_an_unknown_outcome(self, amqtop, lab):
        host = lab.other(lab.active)
        with Relay(host.sshd.port) as relay:
            known = write_file(lab.dir / "relayed", host.sshd.known_hosts_lines(relay.port))
            gate = host.broker.dir / "data/gate"
            keys = {"ssh": f"{host.sshd.user}@127.0.0.1:{relay.port}", "known_hosts": known,
                    "stop": f"touch {gate} && while test -e {gate}; do sleep 0.1; done && "
                            f"{host.broker.base}/bin/activemq stop"}
            config = lab.config(allow="all", **{host.name[-1]: keys})

            def drop(_):
                wait_until(gate.exists)
                relay.close()
                gate.unlink()

            assert interrupt(amqtop, config, "stop", host.name, "--confirm", host.name,
                             step="Stop", by=drop) == 4
            relay.open()
            assert stop(amqtop, config, host.name).code == 0
        assert (host.broker.pid, marks(lab)) == (None, [])

    @pytest.mark.long
    def test_a_failed_start_says_why(self, amqtop, lab):
        host = lab.other(lab.active)
        host.broker.stop()
        good = host.broker.xml.read_text()
        host.broker.xml.write_text(good.replace("<broker ", '<broker noSuchThing="1" ', 1))
        try:
            failed = start(amqtop, lab.config(allow="all"), host.name)
        finally:
            host.broker.xml.write_text(good)
        assert (failed.code, "XML" in failed.json["error"]) == (1, True), failed


@pytest.mark.long
@pytest.mark.parametrize("kind", STORES)
@pytest.mark.destructive
def test_from_the_console_and_interrupted_at_every_step(amqtop, colleague, kind):
    with Lab(STORES[kind]) as lab:
        config = lab.config(allow="all")
        lab.a.broker.load.send("Q.1", 20)
        lab.b.broker.stop()
        with Screen(amqtop) as screen:
            screen.start("--config", config)
            screen.wait_for("NO-STANDBY|NO STANDBY")
            for title in ("stop mq-a", "start mq-a"):
                screen.choose(title)
                screen.answer("mq-a")
                assert screen.outcome() == "done", screen.capture()
                screen.press("Escape")
                screen.wait_for("Backlog")
        steps = (1, 2, 3) if kind == "mkahadb" else ()
        for step in steps[:2]:
            interrupt(amqtop, config, "stop", "mq-a", "--hold", "--confirm", "mq-a", step=step)
        assert stop(colleague, config, "mq-a", "--hold").code == 0
        for step in steps:
            interrupt(amqtop, config, "start", "mq-a", "--confirm", "mq-a", step=step)
        started = start(colleague, config, "mq-a")
        assert (started.code, bool(started.json["canary"])) == (0, True), started
        lab.a.broker.wait_for("active")
        assert (lab.a.broker.jolokia.depths()["Q.1"], marks(lab)) == (20, [])


@pytest.mark.long
def test_a_broker_with_no_script_is_started_by_its_command_line(amqtop, colleague):
    with Lab() as lab:
        config = lab.config(allow="all")
        (lab.b.broker.dir / "bin/activemq").unlink()
        line = Path(f"/proc/{lab.b.broker.pid}/cmdline").read_bytes()
        stopped = stop(amqtop, config, "mq-b")
        assert (stopped.code, "kill -s TERM" in told(stopped)) == (0, True), stopped
        started = start(colleague, config, "mq-b")
        assert started.code == 0, started
        lab.b.sshd.stop()
        lab.b.sshd.start()
        pid = amqtop.status_when(config, "healthy").json["brokers"][1]["pid"]
        assert Path(f"/proc/{pid}/cmdline").read_bytes() == line
        assert b"LC_ALL=C\0" not in Path(f"/proc/{pid}/environ").read_bytes()


@pytest.mark.long
def test_root_leaves_nothing_of_its_own(amqtop):
    with Lab(isolated=True, start=False) as lab:
        for host in lab.hosts:
            Sudo(host).allow(f"{host.sshd.user} ALL=(root) NOPASSWD: /bin/sh")
            host.sshd.authorize([f'command="exec sudo -n /bin/sh" {lab.key.public}'])
        lab.start()
        config = lab.config(allow="all")
        assert stop(amqtop, config, "mq-b", "--hold").code == 0
        owner = service_account().uid
        assert {os.stat(path).st_uid for path in lab.store.glob(".amqtop/**/*")} == {owner}
        started = start(amqtop, config, "mq-b")
        assert started.code == 0, started
        assert lab.b.run(f"stat -c %u /proc/{lab.b.broker.pid}").strip() == str(owner)


@pytest.mark.long
def test_a_recovery_a_hung_mount_and_a_missing_store(amqtop):
    with Lab(storage="mounted") as lab:
        config = lab.config(allow="all")
        lab.a.broker.load.send("orders", 20)
        recovery = lab.hold_recovery()
        refused = stop(amqtop, config, "mq-a")
        assert (refused.code, "recovery" in refused.json["error"]) == (2, True), refused
        recovery.finish()
        lab.a.mount.freeze()
        try:
            stopped = stop(amqtop, config, "mq-b", "--kill")
        finally:
            lab.a.mount.thaw()
        assert "without a marker file" in told(stopped), stopped
        wait_until(lambda: not lab.b.broker.pid)
        astray = lab.config(b={"store": lab.dir / "unmounted"}, allow="all")
        assert start(amqtop, astray, "mq-b").json["guard"] == "same-store"
