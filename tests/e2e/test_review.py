"""`amqtop review` and the Findings view, from one day to the next."""

import re
from datetime import date, timedelta

import pytest
from screen import Screen

from lab import Lab, Options
from lab.amqtop import ROOT

QUEUE = "in*voices [x](y) <b>"


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(keep_alive_ms=200)) as pair:
        pair.a.broker.load.send(QUEUE, 150)
        yield pair


def config_for(lab, **keys):
    # The machine's own disk is not under test.
    return lab.config(disk_warning=0, disk_critical=0, **keys)


def changes(report, key="findings"):
    return {f["subject"]: f["change"] for f in report[key] if f["id"] == "no-consumers"}


def test_findings_are_new_then_worse_then_gone(amqtop, lab):
    config = config_for(lab)
    code, report = amqtop.review(config)
    assert (code, changes(report), report["last_review"]) == (1, {QUEUE: None}, None)
    assert all(f["evidence"] and f["cause"] and f["advice"] for f in report["findings"])
    assert all((c["outcome"] != "not-checked") or c["reason"] for c in report["checks"])

    lab.a.broker.load.send("orders", 120)
    assert changes(amqtop.status(config).json) == {QUEUE: "same", "orders": "new"}
    assert changes(amqtop.review(config)[1]) == {QUEUE: "same", "orders": "new"}
    lab.a.broker.load.send("orders", 80)
    assert changes(amqtop.review(config)[1]) == {QUEUE: "same", "orders": "worse"}

    lab.a.broker.load.consume("orders", 200)
    code, blind = amqtop.review(config, "-o", "jolokia=none")
    assert (code, changes(blind, "gone")) == (3, {})
    assert set(changes(blind, "unchecked")) == {QUEUE, "orders"}
    assert changes(amqtop.review(config)[1], "gone") == {"orders": "gone"}
    assert changes(amqtop.review(config)[1], "gone") == {}


def test_a_blind_run_never_exits_0(amqtop, lab):
    quiet = {"backlog_over": 1000}
    assert amqtop.review(config_for(lab, **quiet))[0] == 0
    for blindfold in ({"jolokia": "none"}, {"ssh": "none"}, {"password": "wrong"},
                      {"b": {"known_hosts": "/dev/null"}}, {"log": "/nonexistent"}):
        code, report = amqtop.review(config_for(lab, **quiet, **blindfold))
        assert code == 3, blindfold
        assert any(check["blind"] and check["reason"] for check in report["checks"])


def test_a_mute_needs_a_reason_and_ends(amqtop, lab):
    def muted(days):
        until = date.today() + timedelta(days=days)
        return config_for(lab, mute=f"no-consumers {QUEUE} until {until}: nightly job #7")

    code, report = amqtop.review(muted(2))
    assert code == 0
    assert report["findings"][-1]["muted"]["reason"] == "nightly job #7"
    assert amqtop.review(muted(-2))[0] == 1

    config = config_for(lab, mute="no-consumer until 2999-01-01: typo")
    result = amqtop.run("--config", config, "review")
    assert result.returncode == 3
    assert f"{config}:" in result.stderr and 'no finding is called "no-consumer"' in result.stderr


def test_quiet_prints_only_news(amqtop, lab):
    def printed(*options, **keys):
        return amqtop.run("--config", config_for(lab, **keys), "review", "--quiet", *options).stdout

    load = lab.a.broker.load
    load.send("creeping", 200)
    assert "creeping" in printed()
    load.send("creeping", 15)
    assert printed() == ""
    assert "could not check" in printed(jolokia="none")
    assert "could not check" in printed(jolokia="none")
    assert printed("--json") == ""
    load.send("creeping", 15)  # under a tenth more than in the last run, but not than was printed
    news, _, old = printed().partition("As before")
    assert "creeping" in news and QUEUE not in news and QUEUE in old
    assert printed(mute="no-consumers creeping until 2999-01-01: known") == ""
    assert "creeping" in printed().partition("As before")[0]
    load.consume("creeping", 230)
    assert printed() == ""


def test_text_and_markdown(amqtop, lab):
    text = amqtop.run("--config", config_for(lab), "review")
    assert text.returncode == 1
    for part in ("Review of lab", "WARNING no-consumers", QUEUE, "next step", "mq-a back to 20"):
        assert part in text.stdout

    markdown = amqtop.run("--config", config_for(lab), "review", "--markdown").stdout
    assert markdown.startswith("# Review of lab") and "\n## WARNING no-consumers\n" in markdown
    assert r"in\*voices \[x\](y) \<b\>" in markdown and "<b>" not in markdown


def test_findings_in_the_console(amqtop, lab):
    with Screen(amqtop) as screen:
        screen.start("--config", config_for(lab))
        screen.wait_for("HEALTHY")
        screen.press("7")
        screen.wait_for("1 warning", r"WARNING +no-consumers +Queue in\*voices")
        screen.press("Enter")
        screen.wait_for("evidence", "likely cause", "next step")
        screen.press("Escape", "v", "G")
        screen.wait_for("passed")


def test_the_manual_explains_every_finding(amqtop, lab):
    manual = (ROOT / "docs/reference/findings.md").read_text().partition("## Messages")[2]
    checks = {check["id"] for check in amqtop.review(config_for(lab))[1]["checks"]}
    assert checks == set(re.findall(r"(?m)^\| `([a-z-]+)` \|", manual))
