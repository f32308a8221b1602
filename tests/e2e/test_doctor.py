"""`amqtop doctor`: what works, what is lost without the rest, and fixes that do fix."""

import json
import re

import pytest

from lab import Lab
from lab.sudo import Sudo
from screen import Screen


def doctor(amqtop, config, **env):
    result = amqtop.run("--config", config, "doctor", "--json", env=env)
    items = {(item["broker"], item["id"]): item for item in json.loads(result.stdout)["checks"]}
    for item in items.values():
        assert item["detail"]
        assert bool(item["mend"]) == bool(item["lost"]) == (item["works"] is False), item
    return result.returncode, items


def faults(items):
    """Whether the kernel's log may be read depends on the machine."""
    return {key: item["state"] for key, item in items.items()
            if item["works"] is False and key[1] != "kernel-log"}


class TestRunningPair:
    @pytest.fixture(scope="class")
    def lab(self):
        with Lab() as lab:
            yield lab

    def test_everything_works(self, amqtop, lab):
        code, items = doctor(amqtop, lab.config())
        assert (code, faults(items)) == (0, {})
        untried = {key for key, item in items.items() if item["works"] is None}
        assert untried == {
            ("mq-a", "sudo"), ("mq-b", "sudo"), ("mq-b", "jolokia"), ("mq-b", "jolokia-login")}
        assert items["mq-a", "store"]["detail"] == f"{lab.store}, found through the process"
        assert items["mq-a", "base"]["detail"] == f"{lab.a.broker.base}, from the config"

    def test_a_wrong_password_is_named_and_not_shown(self, amqtop, lab):
        config = lab.config(password="hunter2")
        code, items = doctor(amqtop, config)
        assert (code, faults(items)) == (2, {("mq-a", "jolokia-login"): "critical"})
        text = amqtop.run("--config", config, "doctor")
        assert text.returncode == 2 and "hunter2" not in text.stdout
        assert "fix: set `user = NAME` and `password_env = VARIABLE`" in text.stdout

    def test_a_host_out_of_reach_is_unseen(self, amqtop, lab, tmp_path):
        (tmp_path / "known_hosts").touch()
        code, items = doctor(amqtop, lab.config(b={"known_hosts": tmp_path / "known_hosts"}))
        assert (code, faults(items)) == (3, {("mq-b", "ssh"): "unseen"})
        assert "known_hosts" in items["mq-b", "ssh"]["mend"]
        assert items["mq-b", "store"]["works"] is None

    def test_wrong_paths_and_a_missing_connection(self, amqtop, lab):
        config = lab.config(a={"jolokia": "none", "log": "/no/log"}, b={"store": "/no/store"})
        code, items = doctor(amqtop, config)
        assert (code, faults(items)) == (2, {
            ("mq-a", "jolokia"): "warning", ("mq-a", "log"): "warning",
            ("mq-b", "store"): "critical"})
        assert "`store = /DIRECTORY` under [broker mq-b]" in items["mq-b", "store"]["mend"]

    def test_a_state_directory_that_cannot_be_made(self, amqtop, lab, tmp_path):
        (tmp_path / "file").touch()
        code, items = doctor(amqtop, lab.config(), XDG_STATE_HOME=str(tmp_path / "file"))
        assert (code, faults(items)) == (1, {(None, "state"): "warning"})


def watch_for_a_while(amqtop, config):
    """Until the console's clock has shown seven times of day."""
    times = set()

    def ticked(text):
        times.update(re.findall(r"HEALTHY.* (\d\d:\d\d:\d\d)", text))
        return len(times) >= 7

    with Screen(amqtop, width=120) as screen:
        screen.start("--config", config)
        screen.wait_until(ticked)


@pytest.mark.long
def test_the_sudoers_line_that_doctor_prints_opens_everything(amqtop):
    with Lab(isolated=True, restricted_ssh=True, start=False) as lab:
        sudos = {host.name: Sudo(host) for host in lab.hosts}
        lab.start()
        closed = {(name, what): "warning" for name in sudos for what in ("proc-fd", "proc-io")}
        code, items = doctor(amqtop, lab.config())
        assert (code, faults(items)) == (1, closed)
        assert "`sudo = yes` under [broker mq-a]" in items["mq-a", "proc-fd"]["mend"]
        assert sudos["mq-a"].runs == 0

        config = lab.config(sudo="yes")
        code, items = doctor(amqtop, config)
        assert (code, faults(items)) == (1, closed | {(name, "sudo"): "warning" for name in sudos})
        assert "a password is required" in items["mq-a", "sudo"]["detail"]
        assert sudos["mq-a"].runs == 1
        assert amqtop.status(config).json["verdict"] == "healthy"

        for name, sudo in sudos.items():
            assert items[name, "sudo"]["sudoers"] == "daemon ALL=(nobody) NOPASSWD: /bin/sh"
            sudo.allow(items[name, "sudo"]["sudoers"])
        lab.store.chmod(0o700)
        for host in lab.hosts:
            host.broker.xml.chmod(0o600)
            host.broker.log.chmod(0o600)
        code, items = doctor(amqtop, config)
        assert (code, faults(items)) == (0, {})
        assert items["mq-a", "sudo"]["detail"] == "runs as nobody"
        assert amqtop.status(config).json["verdict"] == "healthy"

        before = sudos["mq-a"].runs
        watch_for_a_while(amqtop, config)
        assert 1 <= sudos["mq-a"].runs - before <= 5

        code, items = doctor(amqtop, lab.config())
        assert {what for (name, what) in faults(items) if name == "mq-b"} == {
            "proc-fd", "proc-io", "config", "log", "store"}


@pytest.mark.long
def test_under_hidepid_the_brokers_user_must_be_named(amqtop):
    with Lab(hidepid=True, start=False) as lab:
        for host in lab.hosts:
            Sudo(host).allow("daemon ALL=(nobody) NOPASSWD: /bin/sh")
        lab.start()
        code, items = doctor(amqtop, lab.config(sudo="yes"))
        assert code != 0 and "hidepid" in items["mq-b", "proc-fd"]["detail"]
        assert "`sudo_user = ACCOUNT`" in items["mq-b", "sudo"]["mend"]
        code, items = doctor(amqtop, lab.config(sudo="yes", sudo_user="nobody"))
        assert (code, faults(items)) == (0, {})
