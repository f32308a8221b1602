"""What every action shares: `allow`, the confirmation, guards, the audit log and the exit codes.

These tests run on a scripted Jolokia, mostly with `purge --no-backup`, which needs nothing else.
What amqtop did is judged by the fake brokers' own record of the changes that they were asked for.
"""

import json
import signal
import threading

import pytest

from fake import Change, FakePair, HangUp, JmxError
from lab import wait_until
from message_actions import at_the_prompt, outcome_of, started

ALLOW = "purge, no-backup"
PURGE = ["purge", "orders", "--no-backup"]
CONFIRMED = [*PURGE, "--confirm", "orders"]
PURGE_BOTH = ["purge", "orders", "two words", "--no-backup", "--confirm", "2"]
PURGED = [Change("purge", "orders")]


@pytest.fixture
def pair(tmp_path):
    with FakePair(tmp_path) as pair:
        pair.a.send("orders", 5)
        pair.a.send("two words", 3)
        yield pair


def audit_log(amqtop):
    path = amqtop.state_home / "amqtop/lab/audit.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def audited(amqtop):
    path = audit_log(amqtop)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def ending(amqtop, outcome):
    """The exit code and the outcome, which the audit log must have too."""
    intent, end = audited(amqtop)
    assert (intent["event"], end["outcome"]) == ("intent", outcome.json["outcome"]), outcome
    return outcome.code, outcome.json["outcome"]


def step_states(outcome):
    return [step["state"] for step in outcome.json["steps"]]


@pytest.mark.parametrize("allow, options, guard, fix", [
    (None, ["--confirm", "orders"], "allow", "`allow`"),
    ("no-backup", ["--dry-run"], "allow", "`allow`"),
    ("retry, no-backup", ["--confirm", "orders"], "allow", "`allow`"),
    (ALLOW, ["--confirm", "orders", "--read-only"], "allow", "--read-only"),
    ("all", ["--confirm", "orders"], "no-backup", "no-backup is not allowed"),
    (ALLOW, [], "confirmation", "--confirm orders"),
    (ALLOW, ["--confirm", "Orders"], "confirmation", "--confirm orders"),
    (ALLOW, ["--confirm", ""], "confirmation", "--confirm orders"),
])
def test_a_refusal_changes_nothing(amqtop, pair, allow, options, guard, fix):
    outcome = amqtop.act(pair.config(allow), *PURGE, *options)
    assert (outcome.code, outcome.json["guard"]) == (2, guard), outcome
    assert fix in outcome.json["error"]
    assert pair.changes == [] and audited(amqtop) == []


def test_bad_usage_reaches_no_broker(amqtop, pair):
    for options in (["--selector", ""], ["--selector", " "], ["--count", "0"], ["--count", "-1"],
                    ["--older-than", "7"], ["--no-backup", "--count", "1"],
                    ["--no-backup", "--rotate"], ["--finish-rotation", "--count", "1"],
                    ["--no-backup", "--selector", "a = 1"], ["--no-backup", "--older-than", "1h"],
                    ["--no-backup", "--override", "verdict"]):
        result = amqtop.run("--config", pair.config(ALLOW), "purge", "orders", "--confirm",
                            "orders", *options)
        assert result.returncode == 3, (options, result)
    assert pair.a.request_count == pair.b.request_count == 0


def test_a_dry_run_shows_the_plan_and_stops(amqtop, pair):
    result = amqtop.run("--config", pair.config(ALLOW), *CONFIRMED, "--dry-run")
    assert result.returncode == 0, result
    assert "Plan: purge orders" in result.stdout and "nothing was changed" in result.stdout
    assert pair.changes == [] and audited(amqtop) == []


@pytest.mark.parametrize("typed", ["", "order", "\x03", "\x04"],
                         ids=["enter", "typo", "ctrl-c", "ctrl-d"])
def test_the_default_is_to_cancel(amqtop, pair, typed):
    with at_the_prompt(amqtop, pair.config(ALLOW), *PURGE) as answer:
        assert answer(typed) == 2
    assert pair.changes == []


def test_the_typed_confirmation_runs_the_action(amqtop, pair):
    with at_the_prompt(amqtop, pair.config(ALLOW), *PURGE) as answer:
        assert pair.changes == []
        assert answer("orders") == 0
    assert pair.changes == PURGED


@pytest.mark.threads
def test_the_audit_log_has_the_intent_before_the_change_and_the_outcome_after(amqtop, pair):
    audit_log(amqtop).write_text('{"version": 1, "event": "int')  # as a full disk leaves it
    logged = []

    def purge(queue):
        logged.append(len(audit_log(amqtop).read_text().splitlines()))
        pair.a.purge(queue)

    pair.a.on_purge = purge
    outcome = amqtop.act(pair.config(ALLOW), *PURGE_BOTH)
    assert (outcome.code, outcome.json["removed"], logged) == (0, 8, [2, 2]), outcome
    assert pair.a.changes == [*PURGED, Change("purge", "two words")] and pair.b.changes == []
    intent, end = map(json.loads, audit_log(amqtop).read_text().splitlines()[1:])
    assert (intent["event"], intent["command"]) == ("intent",
                                                    "purge orders 'two words' --no-backup")
    assert (end["id"], end["outcome"], end["removed"]) == (intent["id"], "done", 8)


@pytest.mark.parametrize("damage", [lambda path: path.symlink_to("/dev/full"),
                                    lambda path: path.mkdir()], ids=["full", "unopenable"])
def test_nothing_is_done_without_the_audit_log(amqtop, pair, damage):
    damage(audit_log(amqtop))
    outcome = amqtop.act(pair.config(ALLOW), *CONFIRMED)
    assert outcome.code == 2 and "audit log" in outcome.json["error"], outcome
    assert pair.changes == []


def test_an_unreachable_standby_needs_an_override_which_is_audited(amqtop, pair):
    pair.b.reachable = False
    refused = amqtop.act(pair.config(ALLOW), *CONFIRMED)
    assert (refused.code, refused.json["guard"], pair.changes) == (2, "unknown", []), refused
    assert "--override unknown" in refused.json["error"]

    done = amqtop.act(pair.config(ALLOW), *CONFIRMED, "--override", "unknown")
    assert (ending(amqtop, done), pair.changes) == ((0, "done"), PURGED), done
    assert [entry["overrides"] for entry in audited(amqtop)] == [["unknown"]] * 2


@pytest.mark.parametrize("event, cause", [
    (lambda pair: pair.failover(), "failover since the plan"),
    (lambda pair: setattr(pair.a, "starts", 2), "restart since the plan"),
    (lambda pair: setattr(pair.b, "active", True), "split-brain"),
    (lambda pair: pair.a.send("orders", 200), "has grown"),
    (lambda pair: pair.a.queues.pop("orders"), "no queue named orders"),
], ids=["failover", "restart", "split-brain", "grown", "deleted"])
def test_the_guards_are_checked_again_after_the_confirmation(amqtop, pair, screen, event, cause):
    screen.resize(200, 60)
    screen.start("--config", pair.config(ALLOW), *PURGE)
    screen.wait_for("Type orders")
    event(pair)
    screen.type("orders\n")
    screen.wait_for(f"Refused.*{cause}")
    assert screen.exit_code() == 2
    assert pair.changes == [] and audited(amqtop) == []


@pytest.mark.parametrize("action", [
    CONFIRMED, ["purge", "orders", "--confirm", "orders"],
    ["retry", "orders", "--confirm", "orders"], ["restore", "saved.jsonl", "--confirm", "lab"],
    ["unsubscribe", "billing", "prices", "--confirm", "prices"]], ids=" ".join)
def test_a_split_brain_refuses_every_message_action(amqtop, pair, action):
    pair.b.active = True
    outcome = amqtop.act(pair.config("all, no-backup"), *action, "--override", "contested",
                         "--override", "unknown")
    assert (outcome.code, outcome.json["guard"]) == (2, "verdict"), outcome
    assert "amqtop contain" in outcome.json["error"] and pair.changes == []


@pytest.mark.parametrize("denied, expected, states", [
    ("orders", (2, "refused"), ["failed", "not-run"]),
    ("two words", (1, "failed"), ["done", "failed"])])
def test_a_403_is_final_and_a_refusal_only_if_nothing_has_changed(amqtop, pair, denied, expected,
                                                                  states):
    def purge(queue):
        if queue == denied:
            raise JmxError(403, "Operation purge forbidden")
        pair.a.purge(queue)

    pair.a.on_purge = purge
    outcome = amqtop.act(pair.config(ALLOW), *PURGE_BOTH)
    assert (ending(amqtop, outcome), step_states(outcome)) == (expected, states), outcome
    assert "jolokia-access.xml" in outcome.json["error"]
    assert pair.changes.count(Change("purge", denied)) == 1 and pair.changes[-1].queue == denied


def test_a_lost_reply_is_unknown_and_nothing_is_sent_again(amqtop, pair):
    def purge(queue):
        pair.a.purge(queue)
        raise HangUp

    pair.a.on_purge = purge
    outcome = amqtop.act(pair.config(ALLOW), *PURGE_BOTH)
    assert (ending(amqtop, outcome), pair.changes) == ((4, "unknown"), PURGED), outcome
    assert (outcome.json["removed"], outcome.json["queues"][0]["after"]) == (None, 0)


@pytest.mark.parametrize("attribute, value", [("reachable", False), ("starts", 2)])
def test_a_change_that_cannot_be_read_back_is_unknown(amqtop, pair, attribute, value):
    def purge(queue):
        pair.a.purge(queue)
        setattr(pair.a, attribute, value)

    pair.a.on_purge = purge
    outcome = amqtop.act(pair.config(ALLOW), *CONFIRMED)
    assert (ending(amqtop, outcome), pair.changes) == ((4, "unknown"), PURGED), outcome
    assert "could not be read back" in outcome.json["error"]


def test_a_change_that_had_no_effect_fails(amqtop, pair):
    pair.a.on_purge = lambda queue: None
    outcome = amqtop.act(pair.config(ALLOW), *PURGE_BOTH)
    assert (ending(amqtop, outcome), pair.changes) == ((1, "failed"), PURGED), outcome
    assert "left 5 messages" in outcome.json["error"] and outcome.json["removed"] == 0


def test_sigint_waits_for_the_reply_to_a_change_and_starts_no_other(amqtop, pair):
    may_reply = threading.Event()
    pair.a.on_purge = lambda queue: may_reply.wait(30) and pair.a.purge(queue)
    with started(amqtop, pair.config(ALLOW), *PURGE_BOTH) as process:
        wait_until(lambda: pair.changes)
        process.send_signal(signal.SIGINT)
        # amqtop polls on while it waits, which shows that it has had time to act on the signal.
        polls = pair.b.request_count
        wait_until(lambda: pair.b.request_count >= polls + 2)
        assert process.poll() is None
        may_reply.set()
        outcome = outcome_of(process)
    # The interrupt cuts the first purge's read-back short too, unless that is answered at once.
    assert (ending(amqtop, outcome), step_states(outcome)) in [
        ((4, "unknown"), ["failed", "not-run"]), ((1, "failed"), ["done", "not-run"])], outcome
    assert pair.changes == PURGED
    assert [queue["after"] for queue in outcome.json["queues"]] == [0, 3]


def test_a_read_only_action_exits_3_if_it_cannot_begin(amqtop, pair):
    outcome = amqtop.act(pair.config(), "export", "missing", "--output", "missing.jsonl")
    assert (outcome.code, outcome.json["outcome"]) == (3, "refused"), outcome
    assert pair.changes == [] and audited(amqtop) == []
