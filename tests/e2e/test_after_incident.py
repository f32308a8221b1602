"""`amqtop timeline`, what a bundle has of the actions, and a failover's clients."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from lab import Lab
from lab.amqtop import ROOT
from lab.application import Application, Connection

QUEUE = "a|b <i _x_"


def rows(markdown, section):
    table = markdown.partition(f"## {section}\n")[2].partition("\n## ")[0]
    lines = [line for line in table.splitlines() if line.startswith("| ")][1:]
    return [[re.sub(r"\\(.)", r"\1", cell.strip()) for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
            for line in lines]


@pytest.mark.long
def test_a_failover_from_the_report_to_the_post_mortem(amqtop, colleague):
    with Lab() as lab:
        config = lab.config(allow="all")
        sent = amqtop.act(config, "send", QUEUE, "--body", "Hush-body", "--property",
                          "card=Hush-property", "--confirm", QUEUE)
        assert sent.code == 0, sent
        assert amqtop.act(config, "purge", QUEUE, "--confirm", QUEUE).code == 0
        lab.a.broker.load.client("one-url", "127.0.0.21").subscribe("orders")
        drill = amqtop.act(config, "failover", "--confirm", "lab", "--client-timeout", "0")
        assert drill.code == 0, drill
        assert drill.json["clients"] == {
            "came_back": False, "before": 1, "back": 0, "queues_without_consumers": ["orders"],
            "missing": [{"client_id": "one-url", "host": "127.0.0.21", "protocol": "stomp"}]}
        assert "1 of 1 client did not come back" in drill.said("report")

        events = amqtop.act(config, "timeline").json["events"]
        assert [event["at"] for event in events] == sorted(event["at"] for event in events)
        takeover, = (event for event in events if event["kind"] == "takeover")
        assert takeover["broker"] == "mq-b"
        bundle = amqtop.home / "incident.amqtop"
        assert amqtop.run("--config", config, "bundle", "--output", bundle).returncode == 0

    assert b"Hush" not in bundle.read_bytes()
    with closing(sqlite3.connect(bundle)) as db:
        [(audit,)] = db.execute("SELECT body FROM texts WHERE name = 'audit.jsonl'")
    assert [json.loads(line)["action"] for line in audit.splitlines()[::2]] == [
        "send", "purge", "failover"]

    def timeline(*options):
        result = colleague.run("timeline", bundle, *options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    at = takeover["at"]
    bundled = json.loads(timeline("--json"))["events"]
    assert takeover in bundled
    assert json.loads(timeline("--json", "--since", at, "--until", at))["events"] == [
        event for event in bundled if event["at"] == at]
    assert re.search(r"(?s)mq-a +started.*mq-a +stopping.*mq-b +takeover", timeline())

    draft = timeline("--markdown")
    assert [(row[0], row[4]) for row in rows(draft, "Which broker was active")] == [
        ("mq-a", "stopped cleanly"), ("none", ""), ("mq-b", "")]
    done = rows(draft, "What was done")
    assert [(row[3].split()[0], row[4].split(":")[0]) for row in done] == [
        ("send", "done"), ("purge", "done"), ("failover", "done")]
    assert all("@" in row[2] for row in done) and QUEUE in done[1][3] and " <i" not in draft
    assert "removed 1 message on purpose" in draft and "non-persistent" in draft


@pytest.mark.long
def test_clients_that_name_both_brokers_come_back(amqtop):
    with Lab() as lab, Application() as application:
        urls = ",".join(f"tcp://127.0.0.1:{host.broker.ports.openwire}" for host in lab.hosts)
        lab.a.broker.load.send("orders", 2)
        for number, client_id in enumerate(("billing", None)):
            connection = Connection(application, number)
            application.call("connect", connection, uri=f"failover:({urls})", client_id=client_id,
                             xa=False)
        Connection(application, 0).hold("orders", 1)
        drill = amqtop.act(lab.config(allow="all"), "failover", "--confirm", "lab")
        assert (drill.code, drill.json["clients"]["back"]) == (0, 2), drill
        assert "All 2 clients came back" in drill.said("report")
        queue = lab.b.broker.jolokia.queue("orders")
        assert lab.b.broker.jolokia.read(queue, ["ConsumerCount"]) == {"ConsumerCount": 1}

        blind = amqtop.act(lab.config(allow="all", jolokia="none"), "failover", "--confirm", "lab")
        assert blind.json["clients"]["came_back"] is None and "not checked" in blind.said("report")


def test_a_bundle_of_release_0_2_0(amqtop):
    bundle = ROOT / "tests/unit/formats/0.2.0/prod.amqtop"
    with closing(sqlite3.connect(f"file:{bundle}?immutable=1", uri=True)) as db:
        stored = [text for text, in db.execute("SELECT text FROM events ORDER BY at, id")]
    events = json.loads(amqtop.run("timeline", bundle, "--json").stdout)["events"]
    assert stored and [event["text"] for event in events] == stored
    draft = amqtop.run("timeline", bundle, "--markdown").stdout
    assert rows(draft, "Which broker was active") and "There is no audit log" in draft


def test_a_split_brain_that_was_stored_twice_and_without_its_end(amqtop):
    bundle = shutil.copy(ROOT / "tests/unit/formats/0.2.0/prod.amqtop", amqtop.home)
    with closing(sqlite3.connect(bundle)) as db, db:
        db.execute("DELETE FROM events")
        db.executemany("INSERT INTO events (at, kind, source, text, took)"
                       " VALUES (?, 'both-active', 'amqtop', 'both', ?)",
                       [(100_000, 29_000), (129_500, None), (500_000, None), (900_000, None)])
    events = json.loads(amqtop.run("timeline", bundle, "--json").stdout)["events"]
    assert [event["duration_ms"] for event in events] == [29_500, 0, None]  # it is split now


def test_times_as_people_type_them(amqtop):
    bundle = ROOT / "tests/unit/formats/0.2.0/prod.amqtop"

    def run(*options):
        return amqtop.run("timeline", bundle, "--json", *options, env={"TZ": "CET-1"})

    def period(since, until):
        shown = json.loads(run("--since", since, "--until", until).stdout)
        return shown["since"][5:], shown["until"][5:]

    assert period("2020-03-02", "2020-03-02") == ("03-01T23:00:00Z", "03-02T22:59:59Z")
    assert period("2020-03-02 23:50", "00:10") == ("03-02T22:50:00Z", "03-02T23:10:59Z")
    assert period("23:50", "2020-03-03 00:10") == ("03-02T22:50:00Z", "03-02T23:10:59Z")
    assert period(" 2020-03-02 03:15:07,123", "2020-03-02T09:00:00.5+05:30") == (
        "03-02T02:15:07Z", "03-02T03:30:00Z")
    shown = json.loads(run("--since", "2h").stdout)
    assert (datetime.fromisoformat(shown["until"]) - datetime.fromisoformat(shown["since"])
            == timedelta(hours=2))
    for options in (["--since", "2020-02-30"], ["--since", "20-03-02"], ["--until", "noon"],
                    ["--since", "2"], ["--since", "1h", "--until", "2h"], ["--markdown"]):
        refused = run(*options)
        assert (refused.returncode, refused.stdout) == (3, "") and options[0] in refused.stderr
