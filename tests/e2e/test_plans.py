"""What an operator reads first at 80x24: the menu, each plan, each confirmation and each report."""

import re

import pytest
from lab import Lab
from lab.application import Application, Xid
from lab.repair_checks import drain
from lab.split_brain import QUEUE, quiet_split_brain
from screen import Screen

FIRST_SCREEN = ("│ effect  [A-Za-z]", "│ outage  (None|About \\d|Length unknown)", "│ risk    \\w")
INTERNALS = r"REGEX|BrokerInTime|org\.apache|#3a|#210|/tmp/|/proc/"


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


def test_retried_messages_leave_the_list_and_the_selection(amqtop, lab):
    lab.a.broker.load.dead_letters("invoices", 3)
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        go_to(screen, "3", "ActiveMQ.DLQ")
        screen.press("Enter")
        screen.wait_for("ORIGIN", "invoices")
        screen.press("Enter")
        screen.wait_for("# +ID", "│ +3  ID:")
        screen.press("Space", "Space", "a")
        screen.wait_for("The 2 selected rows in ActiveMQ.DLQ", "> retry 2 messages", "repair")
        print(screen.capture())
        screen.press("Enter")
        first_screen(screen, "Type ActiveMQ.DLQ to retry 2 ")
        screen.answer("ActiveMQ.DLQ")
        report(screen)
        screen.press("Escape")
        shown = screen.wait_until(lambda shown: re.search(r"│.*\d  ID:", shown))
        assert re.findall(r"message (\d)", shown)[:1] == ["3"] and "message 2" not in shown
        assert "selected" not in shown and "●" not in shown


@pytest.mark.long
def test_every_plan_opens_with_its_effect_outage_and_risk(amqtop, lab):
    """This leaves the pair down, so it is the last test that uses it."""
    broker, config = lab.a.broker, lab.config(allow="all, discard-store, remove-backups")
    broker.load.send("orders", 5)
    broker.load.send("halted")
    broker.jolokia.execute(broker.jolokia.queue("halted"), "pause")
    broker.load.dead_letters("payments")
    broker.load.offline_durable("prices", "billing", "prices", 3)
    broker.load.client("worker").subscribe("idle")
    with Application() as application, application.connect(broker, xa=True) as manager:
        manager.work(Xid(7, b"left"), sends=[("xa.out", 1)])
    assert amqtop.act(config, "export", "orders", "--output", "saved.jsonl").code == 0
    seen = set()

    def walk(title, typed=""):
        screen.choose(title)
        if typed:
            screen.wait_for("options ─╮")
            screen.type(f"{typed}\n")
        if title == "contain":
            screen.wait_for("Which broker survives")
            screen.press("Enter")
        first_screen(screen, r"(?m:^ (Type \S+|Press Enter) to \w)|Esc close")
        seen.add(title.split()[0])
        screen.press("Escape")
        screen.wait_for_no("│ effect")

    with Screen(amqtop) as screen:
        screen.start("--config", config, env={"EDITOR": "sed -i s/^/x/"})
        screen.wait_for("HEALTHY")
        go_to(screen, "2", "orders")
        for action, typed in (("export", "new.jsonl"), ("move", "held"), ("copy", "held"),
                              ("send", "hello")):
            walk(f"{action} orders", typed)
        for action in "purge", "delete", "pause":
            walk(f"{action} orders")
        go_to(screen, "2", "halted")
        walk("resume halted")
        go_to(screen, "3", "ActiveMQ.DLQ")
        walk("retry ActiveMQ.DLQ")
        screen.press("Enter")
        screen.wait_for("ORIGIN", "queue://")
        screen.press("Enter")
        screen.wait_for("# +ID", "│ +1  ID:")
        walk("edit this message")
        go_to(screen, "4", "billing")
        walk("unsubscribe billing:prices")
        go_to(screen, "9", "worker")
        screen.press("a")
        title = screen.wait_for(r"> (disconnect(?: \S+)+)")[1]
        screen.press("Escape")
        screen.wait_for_no("─ Actions ─")
        walk(title)
        screen.press("s", "Tab")
        screen.wait_for(r"XID:\[7")
        walk("resolve --rollback")
        screen.press("8")
        walk("restore", "\x15saved.jsonl")
        for title in "canary", "stop mq-a", "start mq-b", "failover", "rebuild-index", "repair":
            walk(title)
        walk("remove-backups")
        lab.delete_lock()
        screen.wait_for("SPLIT-BRAIN")
        walk("contain")
        lab.kill()
        screen.wait_for("NO-ACTIVE")
        walk("discard-store")
    assert seen == {action["name"] for action in amqtop.act(config, "doctor").json["actions"]}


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
