"""The console and `status` on a healthy pair whose producers are blocked."""

import re
import threading

import pytest

from lab import PASSWORD, Lab, Options, wait_until

RATE = 5  # messages a second on the queue `steady`, sent in one burst
TIGHT = """<policyEntry queue="tight" memoryLimit="64kb">
    <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>"""
GREEN, RED = "48;5;114m", "48;5;160m"


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(policy_entries=TIGHT)) as lab:
        load, done = lab.a.broker.load, threading.Event()
        blocked, steady = load.client(), load.client()
        for _ in range(12):
            blocked.send("tight", "x" * 10_000, wait=False)
        load.offline_durable("prices", "billing", "nightly", pending=55)

        def produce():
            while not done.wait(1):
                for _ in range(RATE):
                    steady.send("steady", "x", wait=False)

        producer = threading.Thread(target=produce)
        producer.start()
        yield lab
        done.set()
        producer.join()


def test_status_counts_critical_findings_and_exits_by_the_verdict(amqtop, lab):
    def first_line(config):
        result = amqtop.run("status", "--config", config)
        return result.returncode, result.stdout.splitlines()[0]

    wait_until(lambda: first_line(lab.config()) == (0, "lab  HEALTHY, 1 critical finding"))
    muted = lab.config(mute="producers-blocked until 2099-01-01: known")
    assert first_line(muted) == (0, "lab  HEALTHY")
    assert "critical" not in first_line(lab.config(jolokia="none"))[1]


def test_a_critical_finding_leads_from_the_banner_to_its_event(screen, lab):
    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY, 1 critical finding", "CRITICAL The memory limit", "wait")
    banner = screen.capture(colour=True).splitlines()[0]
    assert RED in banner and GREEN not in banner
    screen.press("7")
    screen.wait_for("CRITICAL +producers-blocked +The memory limit", "wait")
    screen.press("8")
    screen.wait_for("memory-limit +Usage Manager Memory", "queue://tight")
    screen.press("q")
    assert screen.exit_code() == 0
    screen.start("replay", "--config", lab.config())
    screen.wait_for("REPLAY", "HEALTHY, 1 critical finding")


@pytest.mark.long
def test_refreshing_leaves_a_rate_steady(screen, lab):
    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY")
    screen.type("2/steady\n")
    row = r"steady +queue +([\d,]+) .*?([\d.]+)/s"
    depths = set()

    def refresh():
        screen.press("r")
        depth, rate = screen.wait_for(row).groups()
        assert RATE / 2 < float(rate) < RATE * 1.6, screen.capture()
        depths.add(depth)
        return len(depths) > 3

    wait_until(refresh, "a few seconds of refreshing")


def test_a_queue_and_a_durable_have_a_history(screen, lab):
    screen.resize(160, 45)
    screen.start("--config", lab.config(trend_window="2s"))
    screen.wait_for("HEALTHY", r"mq-a in +\d.*mq-a out", "/s┤", "┴-1m.*latest", "Backlog")
    screen.type("4\n")
    screen.wait_for("History")
    screen.show_sibling("History")
    screen.wait_for(r"\[1h\]", "pending +55", "60┤", r"┴\d\d:\d\d", "online +0")
    screen.type("2/steady\n\n")
    screen.wait_for("steady.*─╮")
    screen.show_sibling("History")
    screen.wait_for(r"\[1h\]", r"depth +\d", r"in +[3-7]\.\d/s")
    screen.type("]]]")
    screen.wait_for(r"\[7d\]", r"┴\d\d-\d\d")


def test_the_mouse_chooses_tabs_rows_and_columns(screen, lab):
    screen.resize(300, 24)
    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY", "tight")
    screen.click("Findings")
    screen.wait_for("─ Findings ─")
    screen.click("Queues")
    screen.wait_for("─ Queues ─", "▼DEPTH")
    screen.click("NAME")
    screen.wait_for("NAME▲", "prices", "steady", "tight")
    screen.click("tight ")
    screen.wait_for("3 of 3")
    screen.mouse(64, 250, 5)
    screen.wait_for("1 of 3 ─")
    screen.click("steady ", x=280, times=2)
    screen.wait_for("History", "Queues › steady")


def test_r_asks_again_for_a_refused_jolokia_login(screen, lab):
    screen.start("--config", lab.config(password="not-the-one"))
    screen.wait_for("Login")
    screen.press("Escape")
    screen.wait_for("Not known")
    screen.press("r")
    screen.wait_for("Login")
    screen.type(PASSWORD + "\n")
    assert re.search("steady +queue", screen.wait_until(lambda text: "steady " in text))
