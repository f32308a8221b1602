"""The list of pairs, --all, and the metrics for Prometheus."""

import json
import re
import resource
import socket
import subprocess
from collections.abc import Iterator

import pytest
from lab import Lab
from lab.amqtop import ROOT
from lab.fleet import fleet_config
from screen import Screen

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab() as pair:
        pair.a.broker.load.send("orders", 7)
        pair.a.broker.load.odd_names()
        pair.a.broker.load.offline_durable("prices", "billing", 'say "hi"\\', 2)
        yield pair


@pytest.fixture
def dark(lab):
    """The config of a pair whose hosts refuse every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield lab.config(ssh=f"127.0.0.1:{closed.getsockname()[1]}")


def promtool(*arguments, text=None):
    result = subprocess.run([PROMTOOL, *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.threads
def test_all_puts_the_worst_first_and_exits_by_it(amqtop, lab, dark, tmp_path):
    config = fleet_config(tmp_path / "all.ini", {"east": lab.config(), "west": dark})
    amqtop.status_when(lab.config(), "healthy")
    for command in "status", "review":
        outcome = amqtop.act(config, command, "--all")
        assert [(pair["pair"], pair["verdict"]) for pair in outcome.json["pairs"]] == [
            ("west", "unknown"), ("east", "healthy")]
        assert outcome.code == 3
    text = amqtop.run("--config", config, "status", "--all").stdout
    assert re.search(r"west +UNKNOWN +\? .*\n +east +HEALTHY", text), text
    assert "2 pairs: 1 unknown, 1 healthy" in text
    assert "several pairs" in amqtop.run("--config", config, "status").stderr
    assert amqtop.run("--config", config, "status", "--all", "--pair", "east").returncode == 3


def test_more_pairs_than_open_files_allow_take_turns(amqtop, dark, tmp_path):
    config = fleet_config(tmp_path / "all.ini", {f"p{number}": dark for number in range(12)})
    result = subprocess.run(
        [amqtop.binary, "--config", config, "status", "--all", "--json"], env=amqtop.env,
        capture_output=True, start_new_session=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    reasons = [pair["reason"] for pair in json.loads(result.stdout)["pairs"]]
    assert ["refused" in reason for reason in reasons] == [True] * 12, reasons


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_promtool_accepts_the_metrics(amqtop, lab, dark, tmp_path, locale):
    config = fleet_config(tmp_path / "all.ini", {"east": lab.config(), "west": dark})
    text = amqtop.run("--config", config, "status", "--all", "--prometheus",
                      env={"LANG": locale}).stdout
    promtool("check", "metrics", text=text)
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
    assert samples['amqtop_queue_messages{pair="east",broker="east-a",queue="orders",dlq="false"}'
                   ] == "7"
    assert samples['amqtop_verdict{pair="west",verdict="healthy"}'] == "0"
    assert samples['amqtop_list_known{pair="west",list="queues"}'] == "0"
    assert 'amqtop_store_contested{pair="west"}' not in samples
    depths = [name for name in samples if name.startswith("amqtop_queue_messages")]
    assert len(depths) == len(lab.a.broker.jolokia.depths()) and "\x1b" not in text
    page = (ROOT / "docs/monitoring.md").read_text()
    names = re.findall(r"TYPE amqtop_(\w+)", text)
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.long
@pytest.mark.threads
def test_console_lists_the_pairs_and_the_alert_fires(amqtop, lab, dark, tmp_path):
    with Lab() as other, Screen(amqtop) as screen:
        config = fleet_config(tmp_path / "all.ini",
                              {"east": lab.config(), "north": other.config(), "west": dark})
        screen.start("--config", config)
        screen.wait_for("3 pairs: 1 unknown, 2 healthy", "west +UNKNOWN", "HEALTHY", "HEALTHY")
        screen.type("/east\n\n2")
        screen.wait_for("east +HEALTHY +east-a is active", "orders +queue +7")
        other.delete_lock()
        screen.wait_for("Another pair is critical: north")
        screen.press("0", "Escape")
        screen.wait_for("1 split-brain", "north +SPLIT-BRAIN", "west", "east")
        screen.press("q")
        assert screen.exit_code() == 0

        result = amqtop.run("--config", config, "status", "--all", "--prometheus")
    assert result.returncode == 2
    series = [line.rsplit(" ", 1) for line in result.stdout.splitlines() if line[0] != "#"]
    (tmp_path / "rules.yml").write_text(json.dumps({
        "rule_files": [str(ROOT / "docs/alerts.yml")],
        "tests": [{
            "input_series": [{"series": name, "values": value} for name, value in series
                             if name.startswith(("amqtop_verdict", "amqtop_store_contested"))],
            "promql_expr_test": [{
                "expr": 'count by (pair, alertname) (ALERTS{severity="critical"})',
                "exp_samples": [{"labels": '{alertname="ActiveMQBothActive",pair="north"}',
                                 "value": 1}]}]}]}))
    promtool("test", "rules", tmp_path / "rules.yml")
