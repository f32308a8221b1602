"""The metrics' limits, the alert rules, and the dashboard on a real Prometheus."""

import json
import re
import subprocess
import urllib.parse
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from fake import FakePair
from lab import Lab, wait_until
from lab.amqtop import ROOT
from lab.ports import LOOPBACK, reserve_port
from lab.watcher import Watcher

PROGRAMS = ROOT / "build/prometheus/usr/bin"
RULES = ROOT / "docs/alerts.yml"
FINDINGS = re.findall(r"(?m)^\| `([a-z-]+)` \|", (ROOT / "docs/reference/findings.md").read_text())


def check_alerts(tmp_path, series, expected):
    """`series` has a value for every 30 s. `expected` has the alerts that fire at each time."""
    path = tmp_path / "rules.yml"
    settings = {"rule_files": [str(RULES)], "evaluation_interval": "30s"}
    path.write_text(json.dumps(settings | {"tests": [{
        "interval": "30s",
        "input_series": [{"series": f"amqtop_{name}", "values": values}
                         for name, values in series.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname, pair, id, severity) (ALERTS{alertstate="firing"})',
            "eval_time": time,
            "exp_samples": [{"labels": f"{{{labels}}}", "value": 1} for labels in alerts],
        } for time, alerts in expected.items()]}]}))
    result = subprocess.run([PROGRAMS / "promtool", "test", "rules", path], capture_output=True,
                            text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def alert(name, severity, pair="p", finding=None):
    return f'alertname="{name}",severity="{severity}",pair="{pair}"' + (
        f',id="{finding}"' if finding else "")


ALIVE = {'look_timestamp_seconds{pair="p"}': "0+30x60", 'blind_checks{pair="p"}': "0x60"}


@pytest.mark.parametrize("severity", ["info", "warning", "critical"])
def test_the_rules_cover_every_finding(tmp_path, severity):
    """The other three findings restate the verdict, which the next test covers."""
    ids = sorted(set(FINDINGS) - {"split-brain", "no-active", "no-standby"})
    assert len(ids) > 40
    series = {f'finding{{pair="p",id="{id}",subject="s",severity="{severity}"}}': "1x20 stale"
              for id in ids}
    alerts = [alert(f"ActiveMQ{severity.title()}Finding", severity, finding=id)
              for id in ids if severity != "info"]
    check_alerts(tmp_path, ALIVE | series, {"0s": [], "6m": alerts, "11m": []})


def test_the_rules_page_for_an_outage_and_not_for_a_failover(tmp_path):
    no_active = 'finding{pair="p",id="no-active",subject="p",severity="critical"}'
    outage = alert("ActiveMQNoActiveBroker", "critical", finding="no-active")
    check_alerts(tmp_path, ALIVE | {
        no_active: "1 1 stale _ 1x20 stale",
        'verdict{pair="p",verdict="healthy"}': "0 0 1 1 0x30",
        'verdict{pair="p",verdict="split-brain"}': "0x25 1 0x8",
        'store_contested{pair="p"}': "0x25 1x9",
    }, {"30s": [], "2m": [], "3m": [outage], "8m": [outage, alert("ActiveMQNotHealthy", "warning")],
        "13m": [alert("ActiveMQBothActive", "critical"), alert("ActiveMQNotHealthy", "warning")],
        "14m": [alert("ActiveMQStoreContested", "critical"),
                alert("ActiveMQNotHealthy", "warning")]})


def test_a_mute_holds_for_the_verdict_too(tmp_path):
    """The mute ends after 10 minutes. A pair without a review must not pass for muted."""
    series = ALIVE | {'findings{pair="p",id="no-standby",severity="warning"}': "_x20 1x20"}
    for pair in "p", "no-review":
        series |= {f'verdict{{pair="{pair}",verdict="healthy"}}': "0x60",
                   f'verdict{{pair="{pair}",verdict="no-standby"}}': "1x60"}
    unreviewed = alert("ActiveMQNotHealthy", "warning", "no-review")
    check_alerts(tmp_path, series, {
        "9m": [unreviewed], "16m": [unreviewed, alert("ActiveMQNotHealthy", "warning")]})


def test_the_rules_notice_a_single_broker_that_is_out_of_sight(tmp_path):
    check_alerts(tmp_path, ALIVE | {'verdict{pair="p",verdict="single"}': "1x19 0x20"},
                 {"9m": [], "16m": [alert("ActiveMQNotHealthy", "warning")]})


def test_the_rules_notice_what_amqtop_no_longer_sees(tmp_path):
    check_alerts(tmp_path, ALIVE | {
        'look_timestamp_seconds{pair="stopped"}': "0+30x4 stale",
        'look_timestamp_seconds{pair="old-file"}': "0x60", 'blind_checks{pair="old-file"}': "0x60",
        'look_timestamp_seconds{pair="no-review"}': "0+30x60",
        'blind_checks{pair="p"}': "3x60", 'list_left_out{pair="p",list="queues"}': "9x60",
    }, {"4m": [], "20m": [
        alert("AmqtopSilent", "warning", "stopped"), alert("AmqtopSilent", "warning", "old-file"),
        alert("AmqtopNotChecking", "warning", "no-review"),
        alert("AmqtopBlind", "warning"), alert("AmqtopSeriesLeftOut", "info")]})


def test_the_series_are_bounded_and_the_worst_are_kept(amqtop, tmp_path):
    with FakePair(tmp_path) as pair:
        for number in range(1, 1201):
            pair.a.send(f"q{number}", number + 1)
        pair.a.send("ActiveMQ.DLQ", 1)
        text = amqtop.run("status", "--config", pair.config(), "--prometheus").stdout
    queues = re.findall(r'(?m)^amqtop_queue_messages.*queue="(.*?)"', text)
    assert sorted(queues) == sorted(["ActiveMQ.DLQ", *(f"q{n}" for n in range(202, 1201))])
    assert 'amqtop_list_left_out{pair="lab",list="queues"} 201\n' in text
    assert text.count("\namqtop_finding{") == 500
    assert 'id="no-consumers",subject="q1200",severity="warning"} 1\n' in text
    assert re.search(r'list_left_out\{pair="lab",list="findings"\} 70\d\n', text)


@contextmanager
def prometheus(directory, target):
    """Gives a function that calls the HTTP API."""
    port, token = reserve_port()
    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "amqtop", "static_configs": [{"targets": [target]}]}]}))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, **parameters):
        url = f"http://{LOOPBACK}:{port}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with opener.open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def is_ready():
        with suppress(OSError):
            return call("query", query="up")["result"]

    with token, subprocess.Popen(
            [PROGRAMS / "prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
             f"--web.listen-address={LOOPBACK}:{port}", "--log.level=warn"],
            cwd=directory) as server:
        try:
            wait_until(is_ready, "the first scrape")
            yield call
        finally:
            server.kill()


@pytest.mark.long
def test_every_query_of_the_dashboard_has_data(amqtop, tmp_path):
    dashboard = json.loads((ROOT / "docs/grafana-dashboard.json").read_text())
    queries = [target["expr"].replace("$pair", "lab").replace("$__rate_interval", "1m")
               for panel in dashboard["panels"] for target in panel["targets"]]
    with Lab() as lab:
        load, jolokia = lab.a.broker.load, lab.a.broker.jolokia
        load.send("orders", 7)
        load.dead_letters("invoices", 2)
        load.offline_durable("prices", "billing", "all", 3)
        load.odd_names()
        load.consumer("orders", prefetch=4)
        with Watcher(amqtop, lab.config(), "--listen", "0") as watcher, \
                prometheus(tmp_path, watcher.url.removeprefix("http://")) as call:
            def values(query):
                return [float(each["value"][1]) for each in call("query", query=query)["result"]]

            with suppress(TimeoutError):
                wait_until(lambda: all(map(values, queries)), interval=1)
            assert [query for query in queries if not values(query)] == []
            metric, label = re.findall(r"\w+", dashboard["templating"]["list"][1]["query"])[1:]
            assert call(f"label/{label}/values", **{"match[]": metric}) == ["lab"]

            assert values('amqtop_queue_in_flight_messages{queue="orders"}') == [4]
            assert values('amqtop_client_unacked_messages{destination="orders"}') == [4]
            assert values('count(amqtop_queue_messages)') == [len(jolokia.depths())]
            age, = wait_until(
                lambda: values('amqtop_queue_oldest_message_age_seconds{queue="orders"}'))
            assert 0 < age < 600
            wait_until(lambda: values('ALERTS{id="dlq-not-empty",subject="ActiveMQ.DLQ"}'))
            assert {rule["health"] for rule in call("rules")["groups"][0]["rules"]} == {"ok"}
            text = watcher.get("/metrics")
            for name in re.findall(r"amqtop_\w+", RULES.read_text()):
                assert f"\n{name}{{" in text
            subprocess.run([PROGRAMS / "promtool", "check", "metrics"], input=text, text=True,
                           check=True)
