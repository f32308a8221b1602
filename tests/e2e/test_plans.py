"""What an operator reads first at 80x24: the menu, each plan, each confirmation and each report."""

import re
from collections.abc import Iterator

import pytest
from lab import Lab
from lab.repair_checks import drain
from lab.split_brain import QUEUE, quiet_split_brain
from screen import Screen

FIRST_SCREEN = ("│ effect  [A-Za-z]", "│ outage  (None|About \\d|Length unknown)", "│ risk    \\w")
INTERNALS = r"REGEX|CONFIRMATION|org\.apache|#3a|#210|/tmp/|/proc/"


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab() as pair:
        yield pair


def first_screen(screen: Screen, prompt: str) -> str:
    """Check the plan that is on the screen, and give its summary and its prompt as one line."""
    screen.wait_for(*FIRST_SCREEN, prompt)
    shown = screen.capture()
    print(shown)
    summary = shown[shown.index("│ effect"):].split("│ Details")[0]
    assert not re.search(INTERNALS, summary) and "…" not in summary and "go ahead" not in shown
    return words(summary + shown[shown.rindex("╯"):])


def words(shown: str) -> str:
    return " ".join(shown.replace("│", " ").split())


def report(screen: Screen) -> str:
    assert screen.outcome() == "done", screen.capture()
    screen.wait_for("│ Done", "│ result  ", "│ next    ")
    print(screen.capture())
    return words(screen.capture())


def go_to(screen: Screen, view: str, row: str) -> None:
    screen.press(view, "/")
    screen.type(f"{row}\n")
    screen.wait_for(f"│ .*{row}")


def test_a_removed_durable_no_longer_pins_the_journals(amqtop, lab):
    load = lab.a.broker.load
    load.offline_durable("audit", "auditor", "all")
    for _ in range(3):
        load.send("topic://audit", 2)
        load.send("passing", 11, size=100_000)
        load.consume("passing", 11)
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        screen.wait_for("HEALTHY", "passing|auditor")
        go_to(screen, "5", "KahaDB")
        screen.press("Enter")
        screen.wait_for("whole store", "auditor:all")
        screen.press("j", "a")
        screen.wait_for("The subscription auditor:all", "> unsubscribe auditor:all", "The pair lab")
        print(screen.capture())
        screen.press("Enter")
        first_screen(screen, "Type all to remove the subscription auditor:all")
        screen.answer("all")
        assert "Removed the subscription auditor:all, and saved 6 messages" in report(screen)
        screen.press("Escape")
        assert "auditor:all" not in screen.wait_until(lambda shown: "whole store" in shown)
        screen.press("Escape")
        assert "auditor" not in screen.wait_until(lambda shown: "PINNED BY" in shown)


@pytest.mark.long
@pytest.mark.destructive
def test_one_key_leads_from_contain_to_repair_to_a_healthy_pair(amqtop):
    with Lab() as lab, Screen(amqtop) as screen:
        ledger = quiet_split_brain(lab, backlog=100, turns=1, each=50)
        screen.start("--config", lab.config(allow="all"))
        screen.wait_for("SPLIT-BRAIN", "Press C")
        screen.press("C")
        screen.wait_for("recommended", "mq-a +pid", "mq-b +pid", "Which broker survives")
        print(screen.capture())
        screen.press("Enter")
        plan = first_screen(screen, "Type mq-b to stop mq-b and keep mq-a;")
        assert "mq-a will serve without a lock" in plan
        screen.answer("mq-b")
        assert "Press C" not in screen.wait_until(lambda shown: "running ─╮" in shown)
        print(screen.capture())
        assert "Only mq-a is active, without a lock, and mq-b is stopped" in report(screen)

        screen.press("n")
        plan = first_screen(screen, "Type lab to stop mq-a and restart it on a new store;")
        assert re.search(r"outage About \d+s: no broker serves until mq-a has started", plan)
        screen.answer("lab")
        assert "run repair" not in screen.wait_until(lambda shown: "running ─╮" in shown)
        recovered = re.search(r"with (\d+) recovered from mq-b", report(screen))

        screen.press("1")
        screen.wait_for("why +was stopped by amqtop")
        print(screen.capture())
        screen.press("a")
        screen.wait_for("> start mq-b")
        print(screen.capture())
        screen.press("Enter")
        first_screen(screen, "Type mq-b to start mq-b;")
        screen.answer("mq-b")
        assert "the pair is healthy next Nothing is left to do" in report(screen)
        screen.press("Escape")
        delivered = {name for name, _ in drain(lab.a.broker)}
        of_loser = {name for name in ledger.sent[QUEUE] if "/mq-b/" in name}
        assert recovered and int(recovered[1]) == len(delivered & of_loser) > 0
        screen.choose("failover")
        first_screen(screen, "Type lab")
        screen.answer("lab")
        report(screen)
        screen.press("8")
        screen.resize(160, 45)
        screen.wait_for("done: failover")
        print(screen.capture())
