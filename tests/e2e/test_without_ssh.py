"""`ssh = local` and `shell_command`: first with no broker, then with real containers."""

import json
import re
import signal
import socket
from contextlib import ExitStack

import pytest

from lab import PASSWORD, USER, Lab, Relay, wait_until
from lab.config import config_text
from lab.container import Container
from ssh_site import LOOKED, Site, Terminal, teapot

NO_SSH = {"ssh": None, "ssh_key": None, "known_hosts": None}


@pytest.fixture
def site(amqtop, tmp_path):
    with ExitStack() as stack:
        yield Site(amqtop, tmp_path, stack)


def first_broker(site, **keys):
    broker = site.status(None, **{"ssh": None, **keys})["brokers"][0]
    assert_no_ssh(broker)
    return broker["role"], "\n".join(broker["evidence"])


def assert_no_ssh(output):
    assert not re.search(r"SSH|\bssh:", json.dumps(output)), output


def test_localhost_needs_no_sshd(site):
    port = site.stack.enter_context(teapot())
    options = ["-o", f"jolokia=http://127.0.0.1:{port}/", "-o", "base=/nonexistent",
               "-o", "ssh_config=/dev/null"]
    status = json.loads(site.amqtop.run("status", "localhost", "--json", *options).stdout)
    evidence = "\n".join(status["brokers"][0]["evidence"])
    assert LOOKED in evidence and "418" in evidence
    assert_no_ssh(status)
    assert "runs on this machine" in site.amqtop.run("doctor", "localhost", *options).stdout


def test_an_alias_named_localhost_is_still_ssh(site):
    server = site.sshd()
    site.alias("localhost", server)
    doctor = site.amqtop.run("doctor", "localhost", "-o", f"ssh_config={site.ssh_config}",
                             "-o", "jolokia=none", "-o", "base=/nonexistent")
    assert "logged in to localhost" in doctor.stdout
    assert "Accepted publickey" in server.log.read_text()


@pytest.mark.parametrize("command, cause", [
    ("sh -c 'echo No such container: amq >&2; exit 1' --", "status 1: No such container: amq"),
    ("/no/docker exec -i amq", "status 127"),
    ("</dev/null env", "must pass its input on")])
def test_a_command_that_gives_no_shell_is_unknown(site, command, cause):
    role, evidence = first_broker(site, shell_command=command, down_test="false")
    assert role == "unknown" and "shell: `shell_command` starts no shell" in evidence
    assert cause in evidence


def test_only_a_down_test_that_succeeds_proves_a_container_down(site):
    assert first_broker(site, shell_command="false")[0] == "unknown"
    assert first_broker(site, shell_command="false", down_test="/no/docker")[0] == "unknown"
    role, evidence = first_broker(site, shell_command="false", down_test="true")
    assert role == "down" and "the container is not running" in evidence
    assert LOOKED in first_broker(site, shell_command="env", down_test="true")[1]


def test_jolokia_through_a_command(site):
    port = site.stack.enter_context(teapot())
    closed = site.stack.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))

    def ask(port, tunnel, **keys):
        return first_broker(site, shell_command="env", jolokia=f"http://127.0.0.1:{port}/",
                            tunnel_command=tunnel, **keys)[1]

    assert "418" in ask(closed.getsockname()[1], f"socat - TCP:%h:{port}")
    assert "418" in ask(port, "false", jolokia_via="direct")
    assert "`tunnel_command` failed (exit status 127" in ask(port, "/no/socat %h %p")
    assert "jolokia: down" in ask(closed.getsockname()[1], "socat - TCP:%h:%p")


def test_a_command_gets_no_password_and_does_not_outlive_amqtop(site):
    seen = site.dir / "environment"
    site.env |= {"AMQ_PASSWORD": "s3cret", "DOCKER_CONTEXT": "kept"}
    config = site.config(None, ssh=None, user="admin", password_env="AMQ_PASSWORD",
                         shell_command=f"env >>{seen} && env")
    terminal = Terminal(site, config, console=True)
    terminal.until(lambda: seen.exists() and seen.read_text().count("DOCKER_CONTEXT") >= 4,
                   "both brokers' shells")
    assert "DOCKER_CONTEXT=kept" in seen.read_text() and "s3cret" not in seen.read_text()
    terminal.process.send_signal(signal.SIGKILL)
    site.assert_nothing_is_left()


@pytest.mark.long
def test_a_pair_on_this_machine(amqtop):
    with Lab() as lab:
        for host in lab.hosts:
            host.sshd.stop()
        config = lab.config(NO_SSH, NO_SSH, ssh="local", allow="all")
        assert_no_ssh(amqtop.status_when(config, "healthy").json)
        assert amqtop.act(config, "canary").code == 0
        stopped = amqtop.act(config, "stop", "mq-b", "--confirm", "mq-b")
        assert (stopped.code, lab.b.broker.state) == (0, "down"), stopped
        started = amqtop.run("--config", config, "start", "mq-b", "--confirm", "mq-b",
                             env={"OPERATORS_SECRET": "s3cret"})
        try:
            assert (started.returncode, lab.b.broker.state) == (0, "standby"), started
            assert "s3cret" not in lab.b.run(f"cat /proc/{lab.b.broker.pid}/environ")
        finally:
            lab.b.broker.stop()  # it does not descend from the lab


@pytest.mark.long
class TestContainers:
    @pytest.fixture(scope="class")
    def pair(self):
        with Lab(start=False) as lab:
            containers = [Container(host) for host in lab.hosts]
            for container in containers:
                container.run("release")
                container.run("start")
                wait_until((lab.store / "lock").exists, timeout=120)
            yield lab, *containers

    def test_status_doctor_and_messages_by_both_routes(self, amqtop, pair):
        lab, a, b = pair
        config = lab.config(a.keys, b.keys, allow="all")
        status = amqtop.status_when(config, "healthy", timeout=120)
        assert status.roles == {"mq-a": "active", "mq-b": "standby"}
        assert_no_ssh([status.json, amqtop.review(config).json, amqtop.act(config, "doctor").json])
        for via in ("command", "direct"):
            lab.a.broker.load.send("orders", 20)
            purged = amqtop.act(lab.config(a.keys, b.keys, allow="purge", jolokia_via=via),
                                "purge", "orders", "--confirm", "orders")
            assert (purged.code, lab.a.broker.jolokia.depths()["orders"]) == (0, 0), purged

    def test_a_change_whose_reply_the_command_loses_is_uncertain(self, amqtop, pair):
        """The command exits as it would if nothing listened."""
        lab, a, b = pair
        lab.a.broker.load.send("dropped", 5)
        with Relay(lab.a.broker.ports.jolokia) as relay:
            relay.lose_reply_to(b'"purge')
            keys = {"tunnel_command": f"socat - TCP:%h:{relay.port} && false",
                    "transport_via": "direct"}
            lost = amqtop.act(lab.config(a.keys | keys, b.keys, allow="purge, no-backup"),
                              "purge", "dropped", "--no-backup", "--confirm", "dropped")
        assert lab.a.broker.jolokia.depths()["dropped"] == 0
        assert lost.code == 4, lost

    def test_init_writes_a_config_that_works(self, amqtop, pair):
        lab, a, b = pair
        options = [f"-o{host.name}.{key}={value}" for host, container in zip(lab.hosts, (a, b))
                   for key, value in [*container.keys.items(), ("jolokia", host.broker.jolokia.url)]
                   if value]
        env = {"WORD": PASSWORD}
        made = amqtop.run("init", "mq-a", "mq-b", *options, f"-ouser={USER}", "-opassword_env=WORD",
                          env=env)
        assert made.returncode == 0 and "SSH" not in made.stdout, made
        assert amqtop.run("status", env=env).returncode == 0

    def test_what_the_config_does_not_give_is_refused(self, amqtop, pair):
        lab, a, b = pair
        for key in ("stop", "hold"):
            refused = amqtop.act(lab.config(a.keys, b.keys | {key: None}, allow="all"),
                                 "stop", "mq-b", "--hold", "--confirm", "mq-b")
            assert refused.code == 2 and f"set `{key}`" in refused.json["error"], refused
        refused = amqtop.act(lab.config(a.keys, b.keys, allow="all"), "rebuild-index", "--dry-run")
        assert (refused.code, refused.json["guard"]) == (2, "container"), refused
        assert b.is_running and not b.is_held

    def test_stop_hold_and_start(self, amqtop, pair):
        lab, a, b = pair
        config = lab.config(a.keys, b.keys, allow="all")
        stopped = amqtop.act(config, "stop", "mq-b", "--hold", "--confirm", "mq-b")
        assert (stopped.code, b.is_running, b.is_held) == (0, False, True), stopped
        assert "on this machine" in repr(stopped)
        status = amqtop.status(config)
        assert (status.json["verdict"], status.roles["mq-b"]) == ("no-standby", "down")
        unproved = amqtop.status(lab.config(a.keys, b.keys | {"down_test": None}))
        assert (unproved.code, unproved.roles["mq-b"]) == (3, "unknown")
        assert_no_ssh([stopped.json, status.json, unproved.json, amqtop.review(config).json,
                       amqtop.act(config, "doctor").json])
        started = amqtop.act(config, "start", "mq-b", "--confirm", "mq-b")
        assert (started.code, b.is_running, b.is_held) == (0, True, False), started
        assert started.json["verdict"] == "healthy"

    def test_failover_and_then_a_crash(self, amqtop, pair):
        lab, a, b = pair
        config = lab.config(a.keys, b.keys, allow="all")
        lab.a.broker.load.send("kept", 30)
        done = amqtop.act(config, "failover", "--confirm", "lab")
        assert (done.code, lab.b.broker.jolokia.depths()["kept"]) == (0, 30), done
        b.kill()
        status = amqtop.status_when(config, "no-standby", timeout=120)
        assert status.roles == {"mq-a": "active", "mq-b": "down"}

    def test_a_split_brain_is_seen_and_contained(self, amqtop, pair):
        lab, a, b = pair
        config = lab.config(a.keys, b.keys, allow="all")
        for container in (a, b):
            container.run("release")
            container.run("start")
        amqtop.status_when(config, "healthy", timeout=120)
        (lab.store / "lock").unlink()
        amqtop.status_when(config, lambda status: set(status.roles.values()) == {"active"}, 120)
        assert amqtop.status(config).json["verdict"] == "split-brain"
        done = amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b")
        assert (done.code, done.json["verified"]) == (0, True), done
        assert (a.is_running, b.is_running, b.is_held) == (True, False, True)
        assert "fenced" not in done.said("report")
        assert_no_ssh(done.json)
        a.kill()
        refused = amqtop.act(config, "start", "mq-b", "--confirm", "mq-b")
        assert (refused.code, refused.json["guard"], b.is_running) == (2, "container", False)


@pytest.mark.long
def test_a_single_container_is_stopped_and_started(amqtop, screen):
    with Lab(start=False) as lab:
        container = Container(lab.a)
        container.run("release")
        container.run("start")
        config = lab.dir / "single.ini"
        config.write_text(config_text({lab.a: container.keys}, {"allow": "all"}))
        amqtop.status_when(config, "single", timeout=120)
        screen.start("--config", config)
        screen.wait_for("ACTIVE")
        stopped = amqtop.act(config, "stop", "mq-a", "--hold", "--confirm", "mq-a")
        assert (stopped.code, container.is_running, container.is_held) == (0, False, True), stopped
        screen.wait_for("DOWN", "the container is not running")
        started = amqtop.act(config, "start", "mq-a", "--confirm", "mq-a")
        assert (started.code, container.is_running, container.is_held) == (0, True, False), started
        screen.wait_for("ACTIVE")
        assert not list((lab.store / ".amqtop").iterdir())
