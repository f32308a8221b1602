"""What status learns over Jolokia: from real brokers, and from servers that are broken on cue."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import ANY

import pytest

from lab import PASSWORD, Lab, Options

WRONG = "not-the-Pw-5521"


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(jolokia="agent")) as lab:
        load = lab.a.broker.load
        load.send("orders", 20)
        load.consume("orders", 3)
        load.dead_letters("invoices", 2)
        load.offline_durable("prices", "bill:ing", "it's", pending=7)
        yield lab


def by_name(rows):
    return {row["name"]: row for row in rows}


def jolokia_says(status):
    (line,) = [e for e in status.json["brokers"][0]["evidence"] if e.startswith("jolokia: ")]
    return line


def assert_only_the_lists_are_lost(status, words):
    assert (status.code, status.roles) == (0, {"mq-a": "active", "mq-b": "standby"})
    assert status.json["queues"] is None and status.json["subscriptions"] is None
    assert status.json["stores"]
    assert words in jolokia_says(status) and words in status.json["notes"]["queues"]
    assert PASSWORD not in json.dumps(status.json) and WRONG not in json.dumps(status.json)


@pytest.mark.compat
def test_the_figures_are_the_brokers_own(amqtop, lab):
    jolokia = lab.a.broker.jolokia
    report = amqtop.status(lab.config()).json
    queues = by_name(report["queues"])
    assert {name: queue["depth"] for name, queue in queues.items()} == jolokia.depths()
    assert queues["orders"] == {
        "broker": "mq-a", "name": "orders", "depth": 17, "in_flight": 0, "paused": False,
        "dlq": False, "consumers": 0, "producers": 0, "enqueued": 20, "dequeued": 3, "expired": 0,
        "store": "."}
    assert [name for name, queue in queues.items() if queue["dlq"]] == ["ActiveMQ.DLQ"]
    assert list(by_name(report["topics"])) == ["prices"]
    assert report["subscriptions"] == [{
        "broker": "mq-a", "client_id": "bill:ing", "name": "it's", "topic": "prices",
        "active": False, "pending": 7, "orphaned": False,
        "offline_since": ANY}]
    assert set(report["notes"].values()) == {None}


@pytest.mark.compat
def test_a_durable_is_one_row_online_and_offline(amqtop, lab):
    def rows():
        return [row["active"] for row in amqtop.status(lab.config()).json["subscriptions"]]

    with lab.a.broker.load.durable("prices", "bill:ing", "it's"):
        assert rows() == [True]
    assert rows() == [False]


def test_jolokia_alone(amqtop, lab):
    status = amqtop.status(lab.config(ssh="none"))
    assert status.roles == {"mq-a": "active", "mq-b": "standby"}
    assert by_name(status.json["queues"])["orders"]["depth"] == 17
    assert [store["journal_files"] for store in status.json["stores"]] == [1]


@pytest.mark.compat
def test_odd_names_stay_text(amqtop, lab):
    names = lab.a.broker.load.odd_names()
    config = lab.config()
    assert set(names) <= set(by_name(amqtop.status(config, env={"LANG": "C"}).json["queues"]))
    for form in (["--json"], []):
        output = amqtop.run("--config", config, "status", *form).stdout
        assert "\x1b" not in output and "\x07" not in output
    assert not [*lab.dir.rglob("pwned"), *amqtop.home.rglob("pwned")]


@pytest.mark.parametrize("keys, words", [
    ({"password": WRONG}, "refused the password of admin"),
    ({"user": None, "password": None}, "needs a login; set user"),
    ({"password_env": "UNSET"}, "password_env names UNSET, which is not set"),
    ({"password_command": f"echo {WRONG} >&2; exit 7"}, "password_command failed (exit 7)"),
    ({"password_command": "true"}, "password_command printed no password"),
])
def test_each_login_fault_has_its_message(amqtop, lab, keys, words):
    assert_only_the_lists_are_lost(amqtop.status(lab.config(**keys)), words)


def test_a_wrong_path_is_named(amqtop, lab):
    url = lab.a.broker.jolokia.url.replace("/api/", "/")
    assert_only_the_lists_are_lost(amqtop.status(lab.config(a={"jolokia": url})), "HTTP 404")


@contextmanager
def argument_lists():
    """Collects the command line of every process that runs meanwhile."""
    seen, stop = set(), threading.Event()

    def collect():
        while not stop.is_set():
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    seen.add(path.read_bytes())

    thread = threading.Thread(target=collect)
    thread.start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()


def test_a_password_from_elsewhere_works_and_is_in_no_argument_list(amqtop, lab):
    (amqtop.home / "secret").write_bytes(PASSWORD.encode() + b"\r\nurl: more\n")
    configs = [lab.config(password_env="PW"), lab.config(password_command="cat secret")]
    with argument_lists() as seen:
        for config in configs:
            result = amqtop.run("--config", config, "status", env={"PW": PASSWORD})
            assert "orders" in result.stdout and PASSWORD not in result.stdout + result.stderr
    assert any(bytes(configs[0]) in line for line in seen)
    assert not any(PASSWORD.encode() in line for line in seen)


@contextmanager
def scripted(status, body, length=None, endless=False):
    """Answers every POST alike. Without `length`, the end of the connection ends the body."""
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Location", "/login")
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(body)
                while endless:
                    self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api/jolokia"
        finally:
            server.shutdown()


@pytest.mark.parametrize("words, script", {
    "an HTML page, not JSON": (200, b"\n<!DOCTYPE html><title>Sign in</title>"),
    "text that is not JSON": (200, b"OK"),
    "reply was empty": (200, b""),
    "JSON was cut short": (200, b'[{"status":200,"value":{"a'),
    "not Jolokia's answer": (200, b'{"hello": "world"}'),
    "cut": (200, b'[{"status":200', 500),
    "larger than": (200, b"[" * 65536, None, True),
    "redirects (HTTP 302)": (302, b""),
    "admin role": (403, b"<html>Forbidden</html>"),
    "too many requests": (429, b""),
    "(HTTP 503)": (503, b"<html>"),
}.items(), ids=lambda value: value if isinstance(value, str) else "")
def test_each_bad_reply_has_its_message(amqtop, lab, words, script):
    with scripted(*script) as url:
        assert_only_the_lists_are_lost(amqtop.status(lab.config(a={"jolokia": url})), words)


@contextmanager
def restarted_with(lab, file, old, new):
    """Restarts mq-a with one change to a file of its conf/, and again without."""
    path = lab.a.broker.dir / "conf" / file
    before = path.read_text()
    assert old in before

    def restart(text):
        lab.stop()
        path.write_text(text)
        lab.start()

    restart(before.replace(old, new))
    try:
        yield
    finally:
        restart(before)


@pytest.mark.long
def test_a_refused_origin(amqtop, lab):
    with restarted_with(lab, "jolokia-access.xml", "<cors>",
                        "<cors><allow-origin>http://console.example</allow-origin>"):
        assert_only_the_lists_are_lost(amqtop.status(lab.config()), "add an <allow-origin>")
    report = amqtop.status(lab.config()).json
    assert [(row["name"], row["pending"]) for row in report["subscriptions"]] == [("it's", 7)]
    assert by_name(report["queues"])["ActiveMQ.DLQ"]["dlq"]


@pytest.mark.long
def test_hidden_mbeans_are_not_taken_for_none(amqtop, lab):
    hide = 'suppressMBean="endpoint=Consumer,destinationName=orders"'
    with restarted_with(lab, "activemq.xml", "createConnector=", f"{hide} createConnector="):
        report = amqtop.status(lab.config()).json
    assert report["subscriptions"] is None and "orders" not in by_name(report["queues"])
    assert "hides its consumers" in report["notes"]["subscriptions"]
    assert "hides 1 of its queues" in report["notes"]["queues"]


@pytest.mark.long
def test_counters_that_stand_still_are_unknown(amqtop, lab):
    with restarted_with(lab, "activemq.xml", "brokerName=", 'enableStatistics="false" brokerName='):
        report = amqtop.status(lab.config()).json
    assert by_name(report["queues"])["orders"]["depth"] is None
    assert "enableStatistics" in report["notes"]["queues"]


@pytest.mark.long
@pytest.mark.parametrize("limit", ["maxCollectionSize", "maxObjects"])
def test_a_list_that_the_agent_cut_says_so(amqtop, lab, limit):
    lab.a.broker.load.queues(60)
    with restarted_with(lab, "jetty.xml", "<props>", f'<props><prop key="{limit}">50</prop>'):
        assert "left out part of the queues" in amqtop.status(lab.config()).json["notes"]["queues"]


@pytest.mark.long
def test_denied_jvm_figures_cost_nothing_else(amqtop, lab):
    deny = "<deny><mbean><name>java.lang:*</name><attribute>*</attribute></mbean></deny>"
    with restarted_with(lab, "jolokia-access.xml", "</restrict>", deny + "</restrict>"):
        status = amqtop.status(lab.config())
    assert status.code == 0 and by_name(status.json["queues"])["orders"]["depth"] == 17
