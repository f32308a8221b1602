"""`amqtop watch` on real brokers. test_watch_service.py has what needs none."""

import json
import shlex
import sqlite3
from contextlib import closing

import pytest

from lab import Lab, wait_until
from lab.amqtop import Amqtop
from lab.clock import Clock
from lab.keys import Key
from lab.watcher import NoticeFile, Watcher, Webhook


@pytest.fixture
def file(tmp_path):
    return NoticeFile(tmp_path / "notices")


def verdicts(receiver):
    return [notice["verdict"] for notice in receiver.of("verdict")]


def test_a_split_brain_is_reported_once_across_a_restart(amqtop: Amqtop, file):
    with Lab() as lab, Webhook() as webhook:
        lab.a.broker.load.send("orders", 7)
        config = lab.config(notify_command=file.command, notify_url=webhook.url, allow="contain")
        with Watcher(amqtop, config, "--listen", "0") as watcher:
            wait_until(lambda: watcher.status["verdict"] == "healthy")
            assert 'queue="orders",dlq="false"} 7\n' in watcher.get("/metrics")
            lab.delete_lock()
            notice = webhook.wait_for("verdict", verdict="split-brain")
            assert file.wait_for("verdict", verdict="split-brain") == notice
            # This notice does not wait for a slow review, so it may lack its finding.
            assert notice["pair"] == "lab"
            assert not notice["finding"] or notice["finding"]["id"] == "split-brain"
            assert shlex.split(notice["command"]) == ["amqtop", "contain", "--config", str(config)]
            assert "split-brain" in notice["text"]
        with Watcher(amqtop, config) as watcher:
            assert "the first verdict is split-brain" in watcher.log
        assert verdicts(file) == verdicts(webhook) == ["split-brain"]
        replay = json.loads(amqtop.run("replay", "--config", config, "--json").stdout)
        assert '"healthy"' in json.dumps(replay) and '"split-brain"' in json.dumps(replay)


@pytest.mark.long
def test_failovers_and_restarts_are_one_notice_each(amqtop, screen, file):
    with Lab() as lab:
        lab.a.broker.load.dead_letters("orders", 3)
        config = lab.config(notify_command=file.command, allow="failover")
        with Watcher(amqtop, config):
            screen.start("--config", config)  # it shares the history
            screen.wait_for("HEALTHY")
            file.wait_for("finding", id="dlq-not-empty")
            file.wait_for("finding", id="failover-untested")
            assert amqtop.act(config, "failover", "--confirm", "lab").code == 0
            notice = file.wait_for("verdict")
            assert (notice["verdict"], notice["active"]) == ("healthy", ["mq-b"])
            assert notice["took_over_from"] == "mq-a"

            lab.failover(kill=True)
            notice = file.wait_for("verdict", 2)
            assert (notice["verdict"], notice["took_over_from"]) == ("no-standby", "mq-b")
            assert "did not stop cleanly" in notice["text"]
            assert notice["command"].startswith("amqtop start mq-b")

            lab.b.sshd.stop()  # the host goes down too
            file.wait_for("verdict", verdict="unknown")
            lab.b.sshd.start()
            lab.b.broker.start()
            file.wait_for("verdict", 2, verdict="healthy")
            lab.a.broker.load.consume("ActiveMQ.DLQ", 3)
            file.wait_for("finding", id="dlq-not-empty", change="gone")
        assert verdicts(file) == ["healthy", "no-standby", "unknown", "healthy"]
        told = [(each["finding"]["id"], each["finding"]["subject"], each["finding"]["change"])
                for each in file.of("finding")]
        assert len(told) == len(set(told))
        after = file.notices[file.notices.index(file.of("verdict")[0]):]
        assert [each["finding"]["id"] for each in after if each["event"] == "finding"] == [
            "dlq-not-empty"]
        with closing(sqlite3.connect(amqtop.state_home / "amqtop/lab/history.db")) as history:
            assert history.execute("SELECT count(*) FROM events WHERE kind = 'unclean-takeover'"
                                   ).fetchone() == (1,)


@pytest.mark.long
@pytest.mark.parametrize("client", ["libssh2", "openssh"])
def test_a_refused_ssh_login_is_retried_slowly(amqtop, tmp_path, client):
    clock, log = Clock(tmp_path / "clock", uptime=True), tmp_path / "debug.log"
    env = {**clock.env, "ASAN_OPTIONS": amqtop.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}

    def logins_after(seconds):
        """The other host's polls show that time passes."""
        clock.set(seconds)
        polls = log.read_text().count(" mq-a ")
        wait_until(lambda: log.read_text().count(" mq-a ") > polls + 5)
        return log.read_text().count(f"login to {lab.b.sshd.destination}")

    with Lab(start=False) as lab:
        key = Key.generate(tmp_path / "key")
        config = lab.config(b={"ssh_key": key.path}, ssh_client=client)
        with Watcher(amqtop, config, "--debug-log", log, "--listen", "0", env=env) as watcher:
            assert logins_after(0) == 1
            wait_until(lambda: logins_after(70) == 2)
            assert logins_after(15 * 60) == 2
            lab.b.sshd.authorize([key])
            clock.set(20 * 60)
            wait_until(lambda: watcher.status["verdict"] == "no-active")


@pytest.mark.long
def test_a_refused_jolokia_login_on_a_healthy_pair_is_reported(amqtop, file):
    with Lab() as lab:
        config = lab.config(notify_command=file.command, password="wrong")
        with Watcher(amqtop, config):
            notice = file.wait_for("finding", id="jolokia-unreadable", change="new")
        assert (notice["verdict"], notice["finding"]["subject"]) == ("healthy", "mq-a")
        assert "refused the password" in notice["text"] and "wrong" not in notice["text"]
        assert amqtop.run("review", "--config", config).returncode == 3
        with Watcher(amqtop, lab.config(notify_command=file.command)):
            file.wait_for("finding", id="jolokia-unreadable", change="gone")
