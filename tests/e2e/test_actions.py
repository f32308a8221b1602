"""Actions on real brokers: the guards that read the store, `doctor`, and the console's wizard.

test_engine.py has the tests of the engine that need no broker.
"""


import pytest
from lab import Lab, wait_until
from screen import Screen


def active(lab):
    return lab.a.broker if lab.a.broker.state == "active" else lab.b.broker


def fill(lab, queue, count=5):
    active(lab).load.send(queue, count)
    wait_until(lambda: depth(lab, queue) == count)


def depth(lab, queue):
    return active(lab).jolokia.depths().get(queue)


def test_a_mark_made_after_the_plan_still_refuses(amqtop, lab):
    fill(lab, "late")
    mark = lab.store / ".amqtop/contested"
    with Screen(amqtop, 120, 60) as screen:
        screen.start("--config", lab.config(allow="purge"), "purge", "late")
        screen.wait_for("Type late to ")
        mark.parent.mkdir(mode=0o755, exist_ok=True)
        mark.touch(0o644)
        try:
            screen.type("late\n")
            screen.wait_for("Refused.*the store is contested")
            assert screen.exit_code() == 2
        finally:
            mark.unlink()
            mark.parent.rmdir()
    assert depth(lab, "late") == 5


def test_a_mark_that_cannot_be_read_refuses(amqtop, lab):
    fill(lab, "hidden")
    marks = lab.store / ".amqtop"
    marks.mkdir(mode=0)
    try:
        outcome = amqtop.act(lab.config(allow="purge"), "purge", "hidden", "--confirm", "hidden")
    finally:
        marks.rmdir()
    assert (outcome.code, outcome.json["guard"]) == (2, "contested"), outcome
    assert depth(lab, "hidden") == 5


def test_doctor_says_which_actions_could_run(amqtop, lab):
    config = lab.config(allow="purge, stop", jolokia="none", user=None, password=None)
    actions = {each["name"]: each for each in amqtop.act(config, "doctor").json["actions"]}
    assert actions["stop"]["can_run"], actions["stop"]
    assert actions["purge"]["allowed"] and "Jolokia" in actions["purge"]["why_not"]
    assert not actions["start"]["can_run"] and "`allow`" in actions["start"]["why_not"]


def choose_rows(screen, view, text):
    screen.press(view, "/")
    screen.type(f"{text}\n")
    screen.wait_for(f"│ .*{text}")


def test_console_says_why_an_action_is_off(amqtop, lab):
    fill(lab, "untouched")
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config())
        screen.wait_for("HEALTHY.*read-only")
        choose_rows(screen, "2", "untouched")
        screen.choose("purge untouched")
        screen.wait_for("Actions", "purge is not allowed on lab; add it to `allow`")


@pytest.mark.threads
def test_console_purges_marked_rows_and_takes_that_back(amqtop, lab):
    fill(lab, "marked.a"), fill(lab, "marked.b", 4), fill(lab, "marked.c", 3)
    depths = lambda: [depth(lab, f"marked.{name}") for name in "abc"]  # noqa: E731
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        screen.wait_for("HEALTHY.*actions on")
        choose_rows(screen, "2", "marked.")
        screen.press("Space", "Space")
        screen.choose("purge 2 queues")
        screen.answer("2")
        assert (screen.outcome(), depths()) == ("done", [0, 0, 3]), screen.capture()
        screen.press("8")
        screen.wait_for("action .*done: purge", "action .*begun: purge")
        screen.choose("restore")
        screen.wait_for(r"FILE .*\.jsonl")
        screen.press("Enter")
        screen.answer("lab")
        assert (screen.outcome(), depths()) == ("done", [5, 4, 3]), screen.capture()


def test_console_takes_options_and_a_wrong_confirmation_cancels(amqtop, lab):
    fill(lab, "counted")
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        choose_rows(screen, "2", "counted")
        screen.choose("purge counted")
        screen.wait_for("Type counted")
        screen.type("count\n")
        assert (screen.outcome(), depth(lab, "counted")) == ("refused", 5)
        screen.press("Tab")
        while "> --count" not in (shown := screen.wait_for(r"> --\S+")[0]):
            screen.press("Tab")
            screen.wait_for_no(shown)
        screen.type("two\n")
        screen.wait_for("options", "--count", "--count.*")
        screen.press("C-u", "2", "Enter")
        screen.answer("counted")
        assert (screen.outcome(), depth(lab, "counted")) == ("done", 3), screen.capture()


def test_console_retries_the_chosen_dead_letters(amqtop, lab):
    for origin, count in ("failed.x", 3), ("failed.y", 2):
        active(lab).load.dead_letters(origin, count)
    depths = lambda: [depth(lab, f"failed.{name}") for name in "xy"]  # noqa: E731
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        choose_rows(screen, "3", "ActiveMQ.DLQ")
        screen.press("Enter")
        screen.wait_for("failed.x", "failed.y")
        screen.press("j")
        screen.choose("retry this cause")
        screen.answer("ActiveMQ.DLQ")
        assert (screen.outcome(), depths()) == ("done", [0, 2]), screen.capture()
        screen.press("Escape")
        screen.wait_for("failed.x +3 ", "1 of 1")
        screen.press("Enter")
        screen.wait_for("ID:", "1 of 3 ─")
        screen.press("Space", "Space")
        screen.choose("retry 2 messages")
        screen.answer("ActiveMQ.DLQ")
        assert (screen.outcome(), depths()) == ("done", [2, 2]), screen.capture()


@pytest.mark.threads
def test_console_unsubscribes_and_runs_the_canary(amqtop, lab):
    active(lab).load.offline_durable("prices", "billing", "prices", 3)
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        choose_rows(screen, "4", "billing")
        screen.choose("unsubscribe billing:prices")
        screen.answer("prices")
        assert (screen.outcome(), len(active(lab).jolokia.durables())) == ("done", 0)
        screen.press("1")
        screen.choose("canary")
        screen.wait_for("Press Enter to send the test message")
        screen.press("Enter")
        assert screen.outcome() == "done", screen.capture()


@pytest.mark.long
def test_no_message_action_runs_without_exactly_one_active(amqtop):
    with Lab() as lab:
        lab.a.broker.load.send("split", 5)
        config, purge = lab.config(allow="all"), ["purge", "split", "--confirm", "split"]
        lab.a.broker.freeze()
        hung = amqtop.act(config, *purge)
        lab.a.broker.thaw()
        assert (hung.code, hung.json["guard"]) == (2, "verdict"), hung
        lab.delete_lock()
        split = amqtop.act(config, *purge, "--override", "contested", "--override", "unknown")
        assert split.code == 2 and "amqtop contain" in split.json["error"], split
        assert lab.a.broker.jolokia.depths()["split"] == 5
