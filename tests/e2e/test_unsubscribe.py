"""`unsubscribe`, and the `restore` that it prints."""

import itertools
import json
import threading
from contextlib import contextmanager

import pytest

from lab import PER_DESTINATION, Lab, Options, wait_until
from lab.jolokia_proxy import jolokia_proxy
from message_actions import at_the_prompt, numbers, saved, started
from undo import undo

long = pytest.mark.long


@pytest.fixture
def unsubscribe(amqtop, lab):
    def run(client, name, *options, **keys):
        config = lab.config(**{"allow": "all, no-backup", **keys})
        return amqtop.act(config, "unsubscribe", client, name, "--confirm", name, *options)
    return run


def saved_numbers(done):
    return [int(each["text"].split()[1]) for each in saved(done.json["backup"])]


def pending(broker, client, name):
    return broker.jolokia.durables()[client, name]["PendingQueueSize"]


def temporaries(broker):
    return [key for key in broker.jolokia.durables() if key[0] == "amqtop"]


def publish(broker, topic, first, count, size=0):
    """Message N has the property `odd`."""
    with broker.load.client() as client:
        for n in range(first, first + count):
            client.send(f"topic://{topic}", f"message {n}".ljust(size), {"odd": str(n % 2)},
                        wait=n == first + count - 1)


@contextmanager
def around_the_removal(broker, client, before=None, after=None, denied=None):
    """Config keys for a Jolokia that calls these as that client's subscription is destroyed."""
    def reply_to(body):
        request = json.loads(body)
        if denied and denied in body:
            refusal = {"status": 403, "error": "not allowed"}
            return json.dumps([refusal] if isinstance(request, list) else refusal).encode()
        removal = b"destroyDurableSubscriber" in body and f'"{client}"'.encode() in body
        if removal and before:
            before()
        reply = broker.jolokia.post(request)
        if removal and after:
            after()
        return json.dumps(reply).encode()

    with jolokia_proxy(reply_to) as url:
        yield {"jolokia": url}


def test_a_live_publisher_loses_nothing_and_the_undo_harms_nobody(amqtop, lab, broker, unsubscribe):
    broker.load.offline_durable("live", "billing", "live")
    broker.load.offline_durable("live", "audit", "live")
    stop, accepted, owed = threading.Event(), [0], []

    def publisher():
        with broker.load.client() as client:
            for n in itertools.takewhile(lambda _: not stop.wait(0.01), itertools.count(1)):
                client.send("topic://live", f"message {n}")
                accepted[0] = n

    def let_more_come():
        more = accepted[0] + 5
        wait_until(lambda: accepted[0] >= more)
        owed.append(accepted[0])

    thread = threading.Thread(target=publisher)
    thread.start()
    try:
        with around_the_removal(broker, "billing", before=let_more_come) as keys:
            done = unsubscribe("billing", "live", a=keys)
            stop.set()
            thread.join()
            assert (done.code, done.json["subscriptions"][0]["unsaved"]) == (0, 0), done
            kept = saved_numbers(done)
            assert kept == list(range(1, len(kept) + 1)) and owed[0] <= len(kept) < accepted[0]
            assert not temporaries(broker)
            [back] = undo(amqtop, done)
    finally:
        stop.set()
    assert back.code == 0, back
    assert pending(broker, "billing", "live") == 0
    assert pending(broker, "audit", "live") == accepted[0]
    assert numbers(broker, "restored.billing.live") == kept

    again = ["restore", done.json["backup"], "--confirm", "lab"]
    refusal = amqtop.act(lab.config(allow="all"), *again)
    assert refusal.code == 2 and "subscription audit:live" in refusal.said("plan"), refusal
    published = amqtop.act(lab.config(allow="all"), *again, "--publish")
    assert published.json["destinations"][0]["witnesses"] == ["counters", "backlog", "journal"]
    assert pending(broker, "billing", "live") == len(kept)
    for client in "billing", "audit":
        broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", client, "live")


@pytest.mark.parametrize("temporary", [True, pytest.param(False, marks=long)])
def test_a_clean_up_just_after_the_removal(lab, broker, unsubscribe, temporary):
    """Three files fill after the last save, and are free to go before amqtop hears the reply."""
    name = f"racing.{temporary}"
    broker.load.offline_durable(name, "racer", name)
    publish(broker, name, 1, 20)

    def fill_files():
        publish(broker, name, 21, 300, size=10_000)

    def clean_up():
        broker.load.send("filler", 200, size=10_000)
        broker.jolokia.purge("filler")
        for _ in range(3):
            broker.jolokia.clean_up()

    denied = None if temporary else b"createDurableSubscriber"
    with around_the_removal(broker, "racer", fill_files, clean_up, denied) as keys:
        done = unsubscribe("racer", name, a=keys)
    if temporary:
        assert (done.code, saved_numbers(done)) == (0, list(range(1, 321))), done
    else:
        assert (done.code, done.json["subscriptions"][0]["unsaved"]) == (1, None), done
        assert "deleted a journal file" in done.json["error"] and done.json["saved"] < 320
    assert not temporaries(broker)


@long
def test_the_tail_has_what_the_subscription_had_and_no_more(broker, unsubscribe):
    with broker.load.client("picky") as client:
        client.frame("SUBSCRIBE", {"id": "0", "destination": "/topic/picky",
                                   "selector": "odd = '1'", "activemq.subscriptionName": "odd"})
    publish(broker, "picky", 1, 4)
    sender = broker.load.client()
    for name, n in ("committed", 9), ("aborted", 11), ("late", 13):
        sender.frame("BEGIN", {"transaction": name})
        sender.send("topic://picky", f"message {n}", {"odd": "1", "transaction": name})

    def before():
        publish(broker, "picky", 5, 4)
        sender.frame("COMMIT", {"transaction": "committed"})
        sender.frame("ABORT", {"transaction": "aborted"})

    def after():
        sender.frame("COMMIT", {"transaction": "late"})
        publish(broker, "picky", 15, 1)

    with around_the_removal(broker, "picky", before, after, b"createDurableSubscriber") as keys:
        done = unsubscribe("picky", "odd", a=keys)
    assert (done.code, saved_numbers(done)) == (0, [1, 3, 5, 7, 9]), done


@long
def test_if_the_tail_cannot_be_read_the_broker_still_has_it(amqtop, lab, broker, unsubscribe):
    broker.load.offline_durable("cut", "cut", "cut")
    publish(broker, "cut", 1, 3)
    with around_the_removal(broker, "cut", lambda: publish(broker, "cut", 4, 2),
                            lab.a.sshd.stop) as keys:
        done = unsubscribe("cut", "cut", a={**keys, "jolokia_via": "direct"})
    lab.a.sshd.start()
    assert done.code == 1 and saved_numbers(done) == [1, 2, 3], done
    [(client, name)] = temporaries(broker)
    assert f"unsubscribe {client} {name}" in done.said("report")
    rest = unsubscribe(client, name)
    assert (rest.code, saved_numbers(rest), temporaries(broker)) == (0, [4, 5], []), rest


def test_after_kill_9_the_temporary_subscription_has_the_rest(amqtop, lab, broker, unsubscribe):
    broker.load.offline_durable("killed", "killed", "killed")
    publish(broker, "killed", 1, 3)
    with around_the_removal(broker, "killed", lambda: publish(broker, "killed", 4, 2),
                            lambda: process.kill()) as keys:
        with started(amqtop, lab.config(allow="all", a=keys), "unsubscribe", "killed", "killed",
                     "--confirm", "killed") as process:
            assert process.wait(120) < 0
    backup, = amqtop.state_home.rglob("unsubscribe-killed*.jsonl")
    assert [int(each["text"].split()[1]) for each in saved(backup)] == [1, 2, 3]
    rest = unsubscribe(*temporaries(broker)[0])
    assert (rest.code, saved_numbers(rest), temporaries(broker)) == (0, [4, 5], []), rest


def test_a_policy_that_denies_only_the_removal_is_left_with_nothing(broker, unsubscribe):
    broker.load.offline_durable("kept", "kept", "kept", pending=2)
    with around_the_removal(broker, "kept", denied=b"destroyDurableSubscriber") as keys:
        denied = unsubscribe("kept", "kept", a=keys)
    assert (denied.code, denied.json["backup"], temporaries(broker)) == (2, None, []), denied
    broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", "kept", "kept")


@long
def test_the_undo_runs_while_the_client_is_connected(amqtop, broker, unsubscribe):
    broker.load.offline_durable("old", "shop", "old", pending=3)
    with broker.load.client("shop") as client:
        [back] = undo(amqtop, unsubscribe("shop", "old"))
        assert (back.code, numbers(broker, "restored.shop.old")) == (0, [1, 2, 3]), back
        broker.load.send("topic://old", body="since the undo")
        # A subscription that differed from the old one would be replaced here, and emptied.
        client.subscribe("topic://old", durable_name="old")
        client.ack(client.receive())
    wait_until(lambda: not broker.jolokia.durables()["shop", "old"]["Active"])
    broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", "shop", "old")


@pytest.mark.compat
def test_saves_every_pending_message_and_frees_their_files(amqtop, lab, broker, unsubscribe):
    broker.load.offline_durable("prices", "billing", "prices")
    broker.load.send("topic://prices", 1500, size=2000)
    done = unsubscribe("billing", "prices")
    assert (done.code, done.json["saved"]) == (0, 1500), done
    assert done.json["subscriptions"][0]["unsaved"] == 0, done
    assert saved_numbers(done) == list(range(1, 1501))
    assert ("billing", "prices") not in broker.jolokia.durables()
    assert done.json["journal"][0]["freed_files"] >= 2, done

    back = amqtop.act(lab.config(allow="all"), "restore", done.json["backup"], "--confirm", "lab")
    assert (back.code, pending(broker, "billing", "prices")) == (0, 1500), back


def test_refuses_what_is_online_or_cannot_be_saved(amqtop, lab, broker, unsubscribe):
    with broker.load.durable("stock", "shop", "stock"):
        assert unsubscribe("shop", "stock").json["guard"] == "offline"
    wait_until(lambda: not broker.jolokia.durables()["shop", "stock"]["Active"])
    with at_the_prompt(amqtop, lab.config(allow="all"), "unsubscribe", "shop", "stock") as answer:
        broker.load.send("topic://stock", 100)
        assert answer("stock") == 2
    with at_the_prompt(amqtop, lab.config(allow="all"), "unsubscribe", "shop", "stock") as answer:
        broker.load.send("topic://stock", 1, headers={"persistent": "false"})
        assert answer("stock") == 2

    keys = {"ssh": "none", "jolokia_via": "direct"}
    blind = unsubscribe("shop", "stock", "--override", "unknown", a=keys, b=keys)
    assert blind.code == 2 and "--no-backup" in blind.json["error"], blind
    assert unsubscribe("shop", "stock", "--no-backup", allow="unsubscribe").code == 2
    assert pending(broker, "shop", "stock") == 101 and not temporaries(broker)

    done = unsubscribe("shop", "stock", "--no-backup", "--override", "unknown", a=keys, b=keys)
    assert (done.code, done.json["subscriptions"][0]["topic"]) == (0, "stock"), done
    assert done.json["subscriptions"][0]["unsaved"] == 101, done
    assert saved(done.json["backup"]) == []
    assert [back.code for back in undo(amqtop, done)] == [0]
    assert pending(broker, "shop", "stock") == 0


@long
def test_a_wildcard_over_several_stores_that_counts_nothing(amqtop):
    options = Options(filters=[PER_DESTINATION],
                      broker_attributes={"keepDurableSubsActive": "false"})
    with Lab(options) as lab:
        broker = lab.a.broker
        for topic in "w.a", "w.b":
            publish(broker, topic, 0, 1)
        broker.load.offline_durable("w.*", "wide", "wide")
        publish(broker, "w.a", 1, 3)
        publish(broker, "w.b", 4, 3)
        with around_the_removal(broker, "wide", lambda: publish(broker, "w.b", 7, 2)) as keys:
            done = amqtop.act(lab.config(a=keys, allow="all"), "unsubscribe", "wide", "wide",
                              "--confirm", "wide")
        assert (done.code, sorted(saved_numbers(done))) == (0, list(range(1, 9))), done
        assert not temporaries(broker)
