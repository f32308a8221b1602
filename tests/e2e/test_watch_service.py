"""Delivery, signals and the HTTP server of `amqtop watch`, on the scripted Jolokia."""

import base64
import json
import os
import re
import socket
import sqlite3
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fake import FakePair
from lab import wait_until
from lab.clock import Clock
from lab.ports import LOOPBACK
from lab.watcher import SECRET, NoticeFile, Watcher, Webhook


@pytest.fixture
def pair(tmp_path):
    with FakePair(tmp_path) as fake:
        yield fake
        assert fake.changes == []


@pytest.fixture
def file(tmp_path):
    return NoticeFile(tmp_path / "notices")


@pytest.fixture
def webhook():
    with Webhook() as receiver:
        yield receiver


def configure(pair, **keys):
    path = pair.config("all")
    lines = "".join(f"{key} = {value}\n" for key, value in keys.items())
    path.write_text(path.read_text().replace("\n", f"\n{lines}", 1))
    return path


def listening_ports(pid):
    lines = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True).stdout.splitlines()
    return [line.split()[3] for line in lines if f"pid={pid}," in line]


def test_an_undelivered_notice_survives_a_kill(amqtop, pair, file, webhook, tmp_path):
    pair.b.active, webhook.status = True, 503
    config = configure(pair, notify_command=file.command, notify_url=webhook.url)
    state = amqtop.state_home / "amqtop/lab/notices.json"
    with Watcher(amqtop, config, "--debug-log", tmp_path / "debug") as watcher:
        watcher.wait_for_log("notify_url failed at attempt 2.*HTTP 503")
        wait_until(lambda: json.loads(state.read_text())["notify_command"]["verdicts"] == [])
        assert listening_ports(watcher.process.pid) == []
        watcher.kill()
    assert SECRET[-14:] not in watcher.log + (tmp_path / "debug").read_text() + state.read_text()
    webhook.status = 200
    with Watcher(amqtop, config):
        webhook.wait_for("verdict")
    assert [notice["verdict"] for notice in file.notices] == ["split-brain"]
    assert [notice["id"] for notice in webhook.notices] == [file.notices[0]["id"]]


@pytest.mark.threads
def test_a_hung_receiver_holds_back_nothing(amqtop, pair, webhook, tmp_path):
    pid = tmp_path / "pid"
    config = configure(pair, notify_command=f"echo $$ >{pid} && exec sleep 600",
                       notify_url=webhook.url)
    with Watcher(amqtop, config, "--listen", "0") as watcher:
        pair.b.active = True
        webhook.wait_for("verdict", verdict="split-brain")
        child = int(wait_until(lambda: pid.exists() and pid.read_text()))
        pair.b.active = False
        wait_until(lambda: watcher.status["verdict"] != "split-brain")
        os.kill(child, 0)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    saved = json.loads((amqtop.state_home / "amqtop/lab/notices.json").read_text())
    assert saved["notify_command"]["verdicts"] and not saved["notify_url"]["verdicts"]


def test_a_reload_takes_a_good_config_and_a_second_watcher_is_refused(amqtop, pair, file):
    pair.b.active = True
    config = configure(pair)
    with Watcher(amqtop, config, "--all", "--listen", "0") as watcher:
        config.write_text("[pair lab]\nnotify_url = slack.com/" + SECRET)
        watcher.reload()
        assert re.search("stays in force: .*fake.conf:2: notify_url must be", watcher.log)
        assert SECRET not in watcher.log
        configure(pair, notify_command=file.command)
        watcher.reload()
        file.wait_for("verdict", verdict="split-brain")
        watcher.reload()
        assert [each["verdict"] for each in watcher.status["pairs"]] == ["split-brain"]
        second = amqtop.run("watch", "--config", config)
        assert second.returncode == 3 and f"(pid {watcher.process.pid})" in second.stderr
    assert len(file.notices) == 1


def test_the_server_starts_no_poll_and_serves_nothing_stale(amqtop, pair):
    pair.a.send("orders", 5)
    with Watcher(amqtop, configure(pair), "--listen", "0") as watcher:
        assert [f"http://{each}" for each in listening_ports(watcher.process.pid)] == [watcher.url]
        assert watcher.url.startswith(f"http://{LOOPBACK}:")
        with socket.create_connection((LOOPBACK, int(watcher.url.split(":")[2]))) as idle:
            idle.sendall(b"GET /met")
            before = pair.a.request_count
            for _ in range(100):
                assert 'queue="orders",dlq="false"} 5\n' in watcher.get("/metrics")
            assert pair.a.request_count - before < 50
        with pytest.raises(urllib.error.HTTPError, match="404"):
            watcher.get("/")
        pair.a.reachable = False
        wait_until(lambda: watcher.status["queues"] is None)
        assert "orders" not in re.sub("(?m)^amqtop_finding.*", "", watcher.get("/metrics"))
        assert "last read" in watcher.status["notes"]["queues"]


@pytest.mark.parametrize("address", ["http://localhost:9417", "65536", "::1", "localhost", "-1"])
def test_a_wrong_address_is_refused(amqtop, pair, address):
    result = amqtop.run("watch", "--config", configure(pair), f"--listen={address}")
    assert result.returncode == 3 and "PORT or ADDRESS:PORT" in result.stderr
    assert pair.a.request_count == 0


def test_a_port_in_use_is_refused(amqtop, pair):
    with socket.create_server((LOOPBACK, 0)) as taken:
        result = amqtop.run("watch", "--config", configure(pair), "--listen",
                            f"localhost:{taken.getsockname()[1]}")
    assert result.returncode == 3 and "already in use; give another port" in result.stderr


def test_doctor_sends_a_test_notice_only_when_asked(amqtop, pair, file, webhook):
    def receivers(*arguments):
        result = amqtop.run("doctor", "--config", config, "--json", *arguments)
        assert SECRET not in result.stdout + result.stderr
        return {check["id"]: check["works"] for check in json.loads(result.stdout)["checks"]
                if check["id"].startswith("notify")}

    config = configure(pair, notify_command=file.command, notify_url=webhook.url)
    assert receivers() == {"notify_command": None, "notify_url": None}
    assert receivers("--notify") == {"notify_command": True, "notify_url": True}
    assert [notice["test"] for notice in file.notices + webhook.notices] == [True, True]
    assert receivers("--notify", "-o", "notify_command=no-such-program", "-o",
                     f"notify_url={webhook.url.replace('http', 'https')}") == {
        "notify_command": False, "notify_url": False}


def test_an_https_webhook_goes_through_the_proxy(amqtop, pair):
    with socket.create_server((LOOPBACK, 0)) as proxy, socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        target = f"{LOOPBACK}:{closed.getsockname()[1]}"
        pair.b.active = True
        env = {"https_proxy": f"http://{LOOPBACK}:{proxy.getsockname()[1]}"}
        proxy.settimeout(60)
        with Watcher(amqtop, configure(pair, notify_url=f"https://{target}/{SECRET}"), env=env):
            with proxy.accept()[0] as connection:
                assert connection.recv(999).startswith(f"CONNECT {target} ".encode())


def test_a_bundle_lacks_the_webhook(amqtop, pair, webhook, tmp_path):
    bundle = tmp_path / "bundle"
    amqtop.run("bundle", "--config", configure(pair, notify_url=webhook.url), "--output", bundle)
    assert "notify_url = ***" in amqtop.run("replay", bundle, "--show", "settings").stdout
    with closing(sqlite3.connect(bundle)) as database:
        assert "hunter2" not in "".join(database.iterdump())


@pytest.mark.parametrize("text", ["{", '{"version": 2}'])
def test_an_unreadable_state_is_set_aside(amqtop, pair, file, text):
    pair.b.active = True
    (amqtop.state_home / "amqtop/lab").mkdir(parents=True)
    (amqtop.state_home / "amqtop/lab/notices.json").write_text(text)
    with Watcher(amqtop, configure(pair, notify_command=file.command)) as watcher:
        file.wait_for("verdict")
        assert "so open findings are reported again" in watcher.log
    assert (amqtop.state_home / "amqtop/lab/notices.json.damaged").read_text() == text


@pytest.mark.long
def test_a_finding_is_raised_worse_and_gone_unless_muted(amqtop, pair, webhook):
    name = "@here`$(x)`<!channel>"
    pair.a.send(name, 5)
    pair.a.send("quiet", 500)
    config = configure(pair, notify_url=webhook.url, mute="no-consumers quiet until 2099-01-01: x")
    with Watcher(amqtop, config):
        notice = webhook.wait_for("finding", subject=name, change="new", severity="info")
        assert "@here" not in notice["text"].split("```")[0] and "<!" not in notice["text"]
        pair.a.send(name, 500)
        webhook.wait_for("finding", subject=name, change="worse", severity="warning")
    with Watcher(amqtop, config):
        pair.a.purge(name)
        webhook.wait_for("finding", subject=name, change="gone")
    assert [notice["finding"]["change"] for notice in webhook.of("finding", id="no-consumers")] == [
        "new", "worse", "gone"]


@pytest.mark.long
def test_a_refused_password_is_retried_slowly(amqtop, pair, tmp_path):
    sent, anonymous = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            login = base64.b64decode(self.headers.get("Authorization", "").partition(" ")[2])
            (sent if login else anonymous).append(login)
            broker = pair.a if self.path.startswith("/a") else pair.b
            reply = broker.reply_to(body) if login == b"admin:right" else b""
            self.send_response(200 if reply else 401)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    def sent_after(minutes):
        clock.set(minutes * 60)
        polls = len(anonymous)
        wait_until(lambda: len(anonymous) > polls + 5)
        return len(sent)

    clock, password, config = Clock(tmp_path / "clock", uptime=True), tmp_path / "p", tmp_path / "c"
    env = {**clock.env, "ASAN_OPTIONS": amqtop.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://{LOOPBACK}:{server.server_port}"
        config.write_text(f"[pair lab]\nbrokers = a, b\nssh = none\nuser = admin\n"
                          f"password_command = cat {password}\n"
                          f"[broker a]\njolokia = {url}/a\n[broker b]\njolokia = {url}/b\n")
        with Watcher(amqtop, config, "--listen", "0", env=env) as watcher:
            password.write_text("wrong")
            assert [sent_after(minutes) for minutes in (0, 2, 30, 34, 60)] == [0, 2, 2, 3, 3]
            assert "a is unreachable: password_command failed" in watcher.log
            password.write_text("right")
            clock.set(200 * 60)
            wait_until(lambda: [broker["role"] for broker in watcher.status["brokers"]]
                       == ["active", "standby"])
        server.shutdown()
