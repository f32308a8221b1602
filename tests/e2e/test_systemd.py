"""Stopping, holding and starting brokers on hosts under real systemd. `make test-systemd` runs it.

Debian's `activemq` package is installed on both hosts throughout, whichever broker a test runs.
"""

import json

import pytest

from lab import Options, wait_until
from lab.provision import BASE, FORKING_UNIT, STORAGE, SUDOERS
from lab.systemd import TIMEOUT, UNIT, SystemdLab

pytestmark = [pytest.mark.long, pytest.mark.systemd]

IN_ETC, IN_LIB = f"/etc/systemd/system/{UNIT}", f"/lib/systemd/system/{UNIT}"
DROP_IN = f"{IN_ETC}.d/zz-amqtop-hold.conf"
STOPS = f"{BASE}/data/stops"
# Its ExecStop leaves a line in STOPS.
TRACED_UNIT = FORKING_UNIT.replace("ExecStop=",
                                   f"ExecStop=/bin/sh -c 'echo x >>{STOPS}'\nExecStop=")
# A hook that waits for a latch which nobody opens.
ENDLESS_SHUTDOWN = """<shutdownHooks>
  <bean xmlns="http://www.springframework.org/schema/beans" class="java.beans.EventHandler"
        factory-method="create">
    <constructor-arg value="java.lang.Runnable"/>
    <constructor-arg>
      <bean class="java.util.concurrent.CountDownLatch"><constructor-arg value="1"/></bean>
    </constructor-arg>
    <constructor-arg value="await"/>
  </bean>
</shutdownHooks>"""


@pytest.fixture(scope="module")
def hosts():
    with SystemdLab() as lab:
        yield lab


@pytest.fixture
def lab(hosts):
    for host in hosts.hosts:
        host.write("/etc/sudoers.d/ops", SUDOERS, 0o440)
    return hosts


def stop(amqtop, config, name, *more):
    return amqtop.act(config, "stop", name, "--confirm", name, *more, timeout=300)


def start(amqtop, config, name, *more):
    return amqtop.act(config, "start", name, "--confirm", name, *more, timeout=300)


def failover(amqtop, config):
    return amqtop.act(config, "failover", "--confirm", "lab", "--timeout", "120", timeout=400)


def told(outcome):
    return json.dumps(outcome.json["steps"])


def until(amqtop, config, wanted):
    return amqtop.status_when(config, wanted, TIMEOUT)


def broker(status, name):
    return next(broker for broker in status.json["brokers"] if broker["name"] == name)


def set_unit(host, text, path=IN_ETC):
    host.run(f"rm -f {IN_ETC} /etc/systemd/system/*.wants/{UNIT}")
    host.write(path, text)
    host.run(f"systemctl daemon-reload; systemctl add-wants multi-user.target {UNIT}")


def serve(host):
    host.start()
    host.await_serving()


def kill(host):
    host.run(f"kill -KILL {host.pid}")


def command_line(host):
    return host.run(f"tr '\\0' ' ' </proc/{host.pid}/cmdline")


def assert_down_after_reboot(host):
    """When the boot has ended, systemd has started every unit that it was going to."""
    host.reboot()
    assert (host.unit("ActiveState"), host.pid) == ("inactive", None)


def bodies(host, queue, count):
    return sorted(message.body.decode() for message in host.load.consume(queue, count))


def test_the_loser_of_a_split_brain_stays_down_across_a_reboot(amqtop, lab):
    lab.start("unit")
    config = lab.config()
    until(amqtop, config, "healthy")
    lab.a.load.send("orders", 5, body="before")
    lab.a.run(f"rm {STORAGE}/kahadb/lock")
    lab.b.await_serving()
    until(amqtop, config, "split-brain")
    contained = amqtop.act(config, "contain", "--keep", "mq-b", "--confirm", "mq-a", timeout=300)
    assert contained.code == 0, contained
    assert "The hold on mq-a outlasts a reboot" in contained.said("plan")
    assert_down_after_reboot(lab.a)

    lab.b.load.send("orders", 5, body="after")
    repaired = amqtop.act(config, "repair", "--confirm", "lab", timeout=500)
    assert repaired.code == 0, repaired
    started = start(amqtop, config, "mq-a")
    assert (started.code, started.json["verdict"]) == (0, "healthy"), started
    assert [host.unit("UnitFileState") for host in lab.hosts] == ["enabled", "enabled"]
    assert lab.b.jolokia.depths()["orders"] == 10
    assert bodies(lab.b, "orders", 10) == ["after"] * 5 + ["before"] * 5


@pytest.mark.parametrize("login, path", [("root", IN_ETC), ("ops", IN_LIB)],
                         ids=["drop-in", "mask"])
def test_a_held_unit_is_stopped_by_its_own_command(amqtop, colleague, lab, login, path):
    lab.install("unit")
    for host in lab.hosts:
        set_unit(host, TRACED_UNIT, path)
    serve(lab.a)
    lab.b.start()
    config = lab.config(login)
    until(amqtop, config, "healthy")
    lab.a.load.send("orders", 20)

    swapped = failover(amqtop, config)
    assert (swapped.code, swapped.json["verdict"]) == (0, "healthy"), swapped
    assert (lab.a.run(f"cat {STOPS}"), swapped.json["killed"]) == ("x", False), swapped
    assert lab.b.jolokia.depths()["orders"] == 20

    held = stop(amqtop, config, "mq-a", "--hold")
    assert (held.code, lab.a.run(f"cat {STOPS}")) == (0, "x\nx"), held
    assert "hold outlasts a reboot" in held.said("report")
    assert lab.a.run(f"systemctl start {UNIT} || echo refused") == "refused"
    assert_down_after_reboot(lab.a)
    assert broker(colleague.status(config), "mq-a")["unit"]["held"]
    started = start(colleague, config, "mq-a")
    assert (started.code, started.json["verdict"]) == (0, "healthy"), started
    assert [lab.a.unit(name) for name in ("ActiveState", "UnitFileState", "Restart")] == [
        "active", "enabled", "always"]


def test_a_unit_that_is_still_starting_is_stopped_by_its_own_command(amqtop, lab):
    """Its start command ends only some seconds after amqtop has begun the stop."""
    lab.install("unit")
    lab.a.write("/usr/local/bin/slow-start", "#!/bin/sh\n"
                f"until ls {STORAGE}/kahadb/.amqtop/procedure.*; do sleep 0.2; done; sleep 4\n",
                0o755)
    set_unit(lab.a, TRACED_UNIT.replace("ExecStop=", "ExecStartPost=/usr/local/bin/slow-start\n"
                                                     "ExecStop=", 1))
    lab.a.run(f"systemctl start --no-block {UNIT}")
    lab.a.await_serving()
    assert lab.a.unit("SubState") == "start-post"
    stopped = stop(amqtop, lab.config(), "mq-a")
    assert (stopped.code, lab.a.run(f"cat {STOPS}", check=False)) == (0, "x"), stopped


def test_what_sudo_allows_decides_the_hold(amqtop, lab):
    lab.install("unit")
    serve(lab.a)
    config = lab.config()

    def plan(*rules):
        lab.a.write("/etc/sudoers.d/ops", "".join(
            f"ops ALL={rule}\n" for rule in ("(activemq) NOPASSWD: /bin/sh", *rules)), 0o440)
        return amqtop.act(config, "stop", "mq-a", "--hold", "--dry-run")

    until(amqtop, config, "no-standby")
    refused = plan()
    assert refused.code == 2, refused
    assert f"NOPASSWD: /usr/bin/systemctl stop {UNIT}" in refused.json["error"]
    # An administrator may run anything, but only with a password.
    partial = plan("(ALL) ALL", "(root) NOPASSWD: /usr/bin/systemctl")
    assert f"systemctl disable {UNIT}" in told(partial), partial
    assert "`systemctl start` may still start it" in partial.said("plan")

    advised = plan("(root) NOPASSWD: /usr/bin/systemctl").said("plan").split("add `ops ALL=")[1]
    assert DROP_IN in told(plan("(root) NOPASSWD: /usr/bin/systemctl", advised.split("`")[0]))
    assert stop(amqtop, config, "mq-a", "--hold").code == 0
    assert lab.a.run(f"systemctl start {UNIT} || echo refused") == "refused"
    assert start(amqtop, config, "mq-a").code == 0
    assert lab.a.run(f"ls {IN_ETC}.d") == ""


def test_a_hold_does_not_claim_a_reboot_that_another_unit_would_end(amqtop, lab):
    lab.install("unit")
    lab.a.write("/etc/systemd/system/app.service", f"[Unit]\nWants={UNIT}\n[Service]\n"
                "Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n")
    lab.a.run("systemctl daemon-reload; systemctl start app.service")
    try:
        plan = amqtop.act(lab.config(), "stop", "mq-a", "--hold", "--dry-run")
    finally:
        lab.a.run("systemctl stop app.service; rm /etc/systemd/system/app.service")
    assert "does not outlast a reboot" in plan.said("plan"), plan
    assert "app.service may still start it" in plan.said("plan")


def test_a_mask_of_the_earlier_release_is_stopped_and_released(amqtop, lab):
    lab.install("unit")
    set_unit(lab.a, TRACED_UNIT, IN_LIB)
    serve(lab.a)
    mark = {"version": 1, "broker": "mq-a", "by": "ann@laptop", "reason": "stop mq-a --hold",
            "means": f"sudo -n systemctl mask {UNIT}", "outlasts_reboot": True}
    lab.a.run(f"systemctl mask {UNIT}; cd {STORAGE}/kahadb; mkdir .amqtop\n"
              f"echo '{json.dumps(mark)}' >.amqtop/hold.mq-a; chown -R activemq .amqtop")
    config = lab.config("root")
    stopped = stop(amqtop, config, "mq-a")
    assert (stopped.code, stopped.json["held"]) == (0, True), stopped
    assert (lab.a.run(f"cat {STOPS}"), lab.a.unit("LoadState")) == ("x", "masked")
    started = start(amqtop, config, "mq-a")
    assert (started.code, started.json["held"], lab.a.unit("LoadState")) == (0, False, "loaded")


def test_a_unit_kills_by_its_own_limit_and_the_report_says_so(amqtop, lab):
    lab.install("unit")
    set_unit(lab.a, FORKING_UNIT.replace(f"ExecStop={BASE}/bin/activemq stop",
                                         "KillSignal=SIGWINCH\nTimeoutStopSec=3"), IN_LIB)
    serve(lab.a)
    stopped = stop(amqtop, lab.config(), "mq-a", "--hold")
    assert (stopped.code, stopped.json["killed"]) == (0, True), stopped
    limits = [line["text"] for line in stopped.json["plan"] if line["label"] == "SIGKILL"]
    assert limits == [f"Stopping mq-a sends SIGKILL by itself after 3s (TimeoutStopSec in {UNIT})"]
    assert "killed: mq-a did not shut down" in stopped.said("report")


def test_a_frozen_broker_is_not_woken_by_its_unit(amqtop, lab):
    """systemd sends SIGCONT with SIGTERM, and the broker would then write its index."""
    lab.install("unit")
    serve(lab.a)
    lab.a.load.send("orders", 20)
    lab.a.run(f"kill -STOP {lab.a.pid}")
    config = lab.config()
    killed = stop(amqtop, config, "mq-a", "--hold", "--kill")
    assert (killed.code, killed.json["killed"], lab.a.pid) == (0, True, None), killed
    log = lab.a.run(f"cat {BASE}/data/activemq.log")
    assert (log.count("Using Persistence Adapter"), "is shutting down" in log) == (1, False)
    assert start(amqtop, config, "mq-a").code == 0
    assert len(bodies(lab.a, "orders", 20)) == 20


def test_a_stop_command_that_needs_jmx(amqtop, lab):
    lab.install("unit", Options(jmx=False))
    serve(lab.a)
    stopped = stop(amqtop, lab.config(), "mq-a")
    assert "SIGKILL at once: bin/activemq stop needs JMX" in stopped.said("plan"), stopped
    assert (stopped.code, stopped.json["killed"]) == (0, True), stopped

    lab.install("script", Options(jmx=False))
    serve(lab.a)
    stopped = stop(amqtop, lab.config(), "mq-a")
    assert (stopped.code, stopped.json["killed"]) == (0, False), stopped
    assert "is shutdown" in lab.a.run(f"tail -n 20 {BASE}/data/activemq.log")
    assert f"30s (ACTIVEMQ_KILL_MAXSECONDS in {BASE}/bin/env)" in stopped.said("plan")


def test_a_unit_at_its_start_limit(amqtop, lab):
    lab.install("unit")
    set_unit(lab.a, FORKING_UNIT.replace("[Service]", "StartLimitIntervalSec=1h\n[Service]"))
    lab.a.run(f"cp -p {BASE}/bin/env /root/env; echo exit 1 >>{BASE}/bin/env")
    config = lab.config()
    try:
        failed = start(amqtop, config, "mq-a")
        assert (failed.code, f"{UNIT} is " in failed.json["error"]) == (1, True), failed
        wait_until(lambda: lab.a.unit("ActiveState") == "failed", "the start limit", TIMEOUT)
    finally:
        lab.a.run(f"cp -p /root/env {BASE}/bin/env")
    seen = broker(amqtop.status(config), "mq-a")
    assert (seen["unit"]["state"], seen["unit"]["restarts"]) == ("failed", 5)
    assert any(f"unit: {UNIT} is failed" in line for line in seen["evidence"])
    assert "restarted 5 times" in amqtop.run("--config", config, "status").stdout
    assert lab.a.run(f"systemctl start {UNIT} || echo refused") == "refused"
    started = start(amqtop, config, "mq-a")
    assert (started.code, started.json["role"]) == (0, "active"), started


def test_debians_package(amqtop, colleague, lab):
    lab.start("package")
    config = lab.config(jolokia="none")
    until(amqtop, config, "healthy")
    for host in (lab.b, lab.a):
        kill(host)
    both_down = until(amqtop, config, lambda status: set(status.roles.values()) == {"down"})
    seen = broker(both_down, "mq-a")
    assert f"unit: {UNIT} is active (exited), though no broker runs" in seen["evidence"]
    started = start(colleague, config, "mq-a")
    assert (started.code, started.json["role"]) == (0, "active"), started

    # The init script sleeps after it has started the JVM, so the unit may still be starting.
    held = stop(amqtop, config, "mq-a", "--hold")
    assert held.code == 0, held
    assert "after 2s (DIETIME in /etc/default/activemq)" in held.said("plan")
    assert "TimeoutStopSec" not in held.said("plan")
    # The init script leaves its pid file if the JVM exits at once, so that proves nothing.
    assert ("gets SIGTERM" in told(held), lab.a.unit("ActiveState")) == (False, "inactive"), held
    assert_down_after_reboot(lab.a)
    assert start(amqtop, config, "mq-a").code == 0
    # The init script may still be waiting when the broker is already up.
    wait_until(lambda: lab.a.unit("ActiveState") == "active", "the unit's start", TIMEOUT)

    lab.a.run("rm /run/activemq/main.pid")
    stopped = stop(amqtop, config, "mq-a")
    assert (stopped.code, "gets SIGTERM" in told(stopped), lab.a.pid) == (0, True, None), stopped

    # With no log and no main process, only the JVM's performance data shows a kill.
    xml = "/etc/activemq/instances-available/shared/activemq.xml"
    lab.a.write(xml, lab.a.run(f"cat {xml}").replace("</broker>", f"{ENDLESS_SHUTDOWN}</broker>"))
    serve(lab.a)
    killed = stop(amqtop, config, "mq-a")
    assert (killed.code, killed.json["killed"]) == (0, True), killed


def test_the_service_wrapper(amqtop, colleague, lab):
    lab.start("wrapper")
    config = lab.config()
    until(amqtop, config, "healthy")
    lab.a.load.send("orders", 20)
    swapped = failover(amqtop, config)
    assert (swapped.code, swapped.json["killed"]) == (0, False), swapped
    assert "wrapper.jvm_exit.timeout" in swapped.said("plan")
    assert "-Xmx300m" in command_line(lab.a) and "keyStore=" in command_line(lab.a)
    assert lab.b.jolokia.depths()["orders"] == 20

    # The wrapper would start a killed JVM again.
    lab.a.run(f"kill -STOP {lab.a.pid}")
    killed = stop(amqtop, config, "mq-a", "--kill")
    assert (killed.code, killed.json["killed"]) == (0, True), killed
    wait_until(lambda: not lab.a.run("pgrep -x wrapper", check=False), "the wrapper to exit")
    assert lab.a.pid is None
    lab.a.run(f"rm {STORAGE}/kahadb/.amqtop/record.*")
    assert start(colleague, config, "mq-a").code == 0
    assert "-Xmx300m" in command_line(lab.a)


def test_a_broker_that_was_started_by_hand_beside_its_unit(amqtop, colleague, lab):
    lab.install("unit")
    lab.a.run(f"cd {BASE}/conf; sed 's/\"mq-a\"/\"other\"/' activemq.xml >other.xml")
    by_hand = f"cd /; runuser -u activemq -- env %s {BASE}/bin/activemq start xbean:other.xml"
    lab.a.run(by_hand % f"ACTIVEMQ_TMP={BASE}/data")
    lab.a.await_serving()
    config, before = lab.config(), command_line(lab.a)
    assert "started outside the unit" in str(broker(amqtop.status(config), "mq-a")["evidence"])
    held = stop(amqtop, config, "mq-a", "--hold")
    assert (held.code, "DIETIME" in held.said("plan")) == (0, False), held
    assert_down_after_reboot(lab.a)
    started = start(colleague, config, "mq-a")
    assert (started.code, command_line(lab.a)) == (0, before), started

    assert stop(amqtop, config, "mq-a").code == 0
    lab.a.run(by_hand % "ACTIVEMQ_ENCRYPTION_PASSWORD=hunter2-secret")
    lab.a.await_serving()
    assert "cannot start mq-a again" in stop(amqtop, config, "mq-a").said("plan")
    for operator in (amqtop, colleague):
        refused = start(operator, config, "mq-a")
        assert (refused.code, "Set `start`" in refused.json["error"]) == (2, True), refused
    assert not lab.a.run(f"grep -rl hunter2 {STORAGE}", check=False)
    assert not any(b"hunter2" in path.read_bytes() for path in amqtop.state_home.rglob("*.json*"))


def test_debians_package_is_not_taken_for_a_broker_beside_it(amqtop, lab):
    """The unit has the name of the package's init script, and another user."""
    lab.install("unit")
    set_unit(lab.a, FORKING_UNIT.replace("=activemq", "=daemon"))
    lab.a.run(f"install -D /dev/null {STORAGE}/kahadb/lock; chown -hR daemon {BASE} {STORAGE}")
    try:
        config = lab.config("root")
        assert broker(amqtop.status(config), "mq-a")["base"] == BASE
        held = stop(amqtop, config, "mq-a", "--hold")
        assert (held.code, "as activemq" in told(held)) == (0, False), held
        lab.a.run(f"rm -r {IN_ETC} {IN_ETC}.d; systemctl daemon-reload")
        plan = amqtop.act(config, "start", "mq-a", "--dry-run")
        assert f"as daemon: {BASE}/bin/activemq start" in told(plan), plan
    finally:
        lab.a.run(f"chown -hR activemq {BASE} {STORAGE}")
