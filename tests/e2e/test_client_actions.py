"""`pause`, `resume`, `disconnect`, `resolve` and `transactions`."""

import json
import shlex

import pytest

from lab import PER_DESTINATION, Lab, Options, Relay, wait_until
from lab.application import Xid
from lab.jolokia_proxy import jolokia_proxy
from message_actions import actor, at_the_prompt, config_through, drain, saved, setting
from screen import Screen
from undo import undo

long = pytest.mark.long

# JBoss's format, with bytes that the broker writes in its own way.
JBOSS = Xid(131077, bytes(range(0xE0, 0x100)), b"\x00\x01" * 10)
# A TransactionInfo that wants a reply, and that has an XA transaction's id.
OUTCOME = rb"\x07....\x01\x01\x78.{20,200}\x01\x70"


@pytest.fixture
def act(amqtop, lab):
    return actor(amqtop, lab, "all, no-backup")


def bodies(broker, queue, count):
    """Takes `count` messages, which must be all that the queue has."""
    texts = [message.body.decode() for message in broker.load.consume(queue, count)]
    assert not broker.jolokia.browse(queue)
    return texts


def texts(path):
    return [message["text"] for message in saved(path)]


def prepared(application, broker):
    with application.connect(broker, xa=True) as connection:
        return connection.recover()


def listed(amqtop, config):
    done = amqtop.act(config, "transactions")
    assert done.code == 0, done
    return {each["xid"]: each for each in done.json["transactions"]}


def works(transaction):
    return {each["destination"]: (each["sends"], each["acks"])
            for each in transaction["destinations"]}


def addresses(broker):
    """The remote address of each client id."""
    jolokia = broker.jolokia
    reply = jolokia.post({"type": "read", "attribute": ["ClientId", "RemoteAddress"],
                          "mbean": f"{jolokia.broker},connectionViewType=remoteAddress,*"})
    return {row["ClientId"]: row["RemoteAddress"] for row in reply.get("value", {}).values()}


def test_a_paused_queue_delivers_nothing_until_it_is_resumed(act, broker):
    with broker.load.consumer("gate") as consumer, broker.load.consumer("open") as neighbour:
        done = act("pause", "gate")
        assert done.code == 0 and done.json["queues"] == [{"name": "gate", "paused": True}], done
        for words in ("prefetched", "Producers carry on", "failover"):
            assert words in done.said("plan")
        for queue in ("gate", "open"):
            broker.load.send(queue)
        assert neighbour.receive().body == b"message 1"
        assert setting(broker, "gate", ["Paused", "DispatchCount"]) == {
            "Paused": True, "DispatchCount": 0}
        assert act("resume", "gate").code == 0
        assert consumer.receive().body == b"message 1"


def test_disconnect_frees_the_messages_that_its_plan_names_and_no_others(act, broker, application):
    broker.load.send("stuck", 5)
    broker.load.send("stuck.other", 2)
    with (application.connect(broker, "app:1") as stuck,
          broker.load.client("app_1") as bystander):  # JMX gives both ids one name
        ids = stuck.hold("stuck", 3, transacted=True)
        bystander.subscribe("stuck.other")
        done = act("disconnect", "app:1")
        assert done.code == 0 and done.json["reconnected_from"] is None, done
        assert done.json["held"] == [{"destination": "queue://stuck", "subscription": None,
                                      "messages": 3, "redelivered": True, "ids": ids}]
        assert ids[0] in done.said("plan") and "1 open transaction" in done.said("plan")
        assert "app:1" not in addresses(broker)
        assert setting(broker, "stuck.other", "InFlightCount") == 2
        assert [(n, again) for n, _, again in drain(broker, "stuck")] == [
            (1, True), (2, True), (3, True), (4, False), (5, False)]

        done = act("disconnect", addresses(broker)["app_1"].removeprefix("tcp://"))
        assert done.code == 0 and done.json["redelivered"] == 2, done
        assert setting(broker, "stuck.other", "ConsumerCount") == 0


def test_resolve_waits_for_the_manager_to_go_and_saves_what_it_destroys(
        act, amqtop, lab, broker, application):
    broker.load.send("xa.in", 3)
    other = Xid(7, b"other")
    with application.connect(broker, "manager", xa=True) as manager:
        logged = manager.work(JBOSS, sends=[("xa.out", 2)], takes=[("xa.in", 2)])
        manager.work(other, sends=[("xa.other", 1)])
        found = listed(amqtop, lab.config())
        assert set(found) == {str(JBOSS), str(other)}
        assert found[str(JBOSS)]["broker_xid"] == logged and found[str(JBOSS)]["age_ms"] >= 0
        assert works(found[str(JBOSS)]) == {"queue://xa.in": (0, 2), "queue://xa.out": (2, 0)}
        refused = act("resolve", str(JBOSS), "--commit")
        assert (refused.code, refused.json["guard"]) == (2, "transaction-manager"), refused
        assert "client manager on 127.0.0.1" in refused.json["error"]

    wait_until(lambda: "manager" not in addresses(broker))
    done = act("resolve", logged, "--commit")
    assert done.code == 0 and done.json["verified"], done
    assert texts(done.json["backup"]) == ["message 1", "message 2"]
    assert prepared(application, broker) == [str(other)]
    assert bodies(broker, "xa.out", 2) == ["sent 1", "sent 2"]
    assert bodies(broker, "xa.in", 1) == ["message 3"]

    done = act("resolve", str(other), "--rollback")
    assert done.code == 0 and texts(done.json["backup"]) == ["sent 1"], done
    assert not prepared(application, broker) and not bodies(broker, "xa.other", 0)


@long
def test_each_action_needs_its_word_and_is_audited(act, amqtop, broker):
    broker.load.send("audited")
    for words in (["pause", "audited"], ["resume", "audited"], ["disconnect", "nobody"],
                  ["resolve", str(JBOSS), "--commit"]):
        refused = act(*words, allow="purge")
        assert refused.code == 2 and f"{words[0]} is not allowed" in refused.json["error"]
    assert act("pause", "audited", allow="pause").code == 0
    assert act("resume", "audited", allow="resume").code == 0
    log, = amqtop.state_home.rglob("audit.jsonl")
    assert [json.loads(line)["action"] for line in log.read_text().splitlines()] == [
        "pause", "pause", "resume", "resume"]


@long
def test_pause_leaves_the_queue_that_has_the_mbean_of_the_named_one(act, broker):
    visible, hidden = broker.load.name_collision()
    assert act("pause", hidden).json["guard"] == "real-name"
    assert setting(broker, visible, "Paused") is False
    broker.jolokia.execute(broker.jolokia.broker, "removeQueue", hidden)


@long
def test_a_refusal_on_a_paused_queue_advises_a_resume_that_runs(act, amqtop, broker):
    broker.load.dead_letters("paused.origin")
    assert act("pause", "ActiveMQ.DLQ").code == 0
    error = act("retry", "ActiveMQ.DLQ").json["error"]
    words = shlex.split(error.split("`")[1])
    assert amqtop.run(*words[1:], "--confirm", "ActiveMQ.DLQ").returncode == 0, error
    assert act("retry", "ActiveMQ.DLQ").code == 0


@long
def test_a_client_that_is_back_at_once_is_no_failure(act, broker, application):
    with application.connect(broker, "returns", failover=True) as connection:
        connection.hold("returns", 0)
        before = addresses(broker)["returns"]
        done = act("disconnect", "returns")
        assert done.code == 0, done
        assert before != wait_until(lambda: addresses(broker).get("returns"))
        assert done.json["reconnected_from"] == addresses(broker)["returns"]


@long
def test_a_connection_that_took_the_id_since_the_plan_is_left_alone(amqtop, lab, broker):
    first = broker.load.client("taken")
    with at_the_prompt(amqtop, lab.config(allow="all"), "disconnect", "taken") as answer:
        first.close()
        wait_until(lambda: "taken" not in addresses(broker))
        with broker.load.client("taken") as second:
            assert answer("taken") == 2
            second.send("taken", "still connected")


@long
def test_the_plan_names_what_goes_with_the_connection(act, broker, application):
    with application.connect(broker) as neighbour, application.connect(broker, "asks") as asker:
        kept, name = neighbour.temporary_queue(5), asker.temporary_queue(2)
        refused = act("disconnect", "asks")
        assert (refused.code, refused.json["guard"]) == (2, "temporary-queues"), refused
        assert name in refused.said("plan") and kept not in refused.said("plan")
        done = act("disconnect", "asks", "--override", "temporary-queues")
        assert done.code == 0 and done.json["temporary_messages"] == 2, done
    with broker.load.client("listens") as listener:
        listener.subscribe("topic://news", prefetch=2)
        listener.subscribe("topic://kept", durable_name="kept")
        broker.load.send("topic://news", 5)
        broker.load.send("topic://kept", 3)
        done = act("disconnect", "listens")
        assert {each["destination"]: (each["messages"], each["redelivered"])
                for each in done.json["held"]} == {
            "topic://news": (5, False), "topic://kept": (3, True)}, done
        assert broker.jolokia.durables()["listens", "kept"]["PendingQueueSize"] == 3


@long
def test_ids_are_named_only_where_they_are_known(act, broker):
    broker.load.send("shared", 4)
    with broker.load.client("one") as one, broker.load.client("two") as two:
        for client in (one, two):
            client.subscribe("shared", prefetch=1)
            client.receive()
        held, = act("disconnect", "one", "--dry-run").json["held"]
        assert (held["messages"], held["ids"]) == (1, None)


@long
def test_the_plan_warns_of_the_redelivery_that_dead_letters(act, broker, application):
    broker.load.send("worn")
    for attempt in range(1, 8):
        with application.connect(broker, "worn") as consumer:
            consumer.hold("worn", 1)
            done = act("disconnect", "worn")
            assert done.code == 0 and ("unread" in done.said("plan")) == (attempt == 7), done
    with application.connect(broker) as consumer:
        broker.load.send("worn")
        consumer.hold("worn", 1, transacted=True)
        wait_until(lambda: broker.jolokia.depths().get("ActiveMQ.DLQ") == 1)
    broker.jolokia.purge("ActiveMQ.DLQ")


@long
def test_an_open_transaction_is_neither_listed_nor_resolved(act, amqtop, lab, broker, application):
    xid = Xid(7, b"open")
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, sends=[("xa.open", 1)], prepare=False)
        assert not listed(amqtop, lab.config())
        refused = act("resolve", str(xid), "--rollback", "--override", "transaction-manager")
        assert refused.code == 2 and "not prepared" in refused.json["error"], refused
    assert "0 prepared transactions" in act("resolve", str(xid), "--rollback").json["error"]
    for options in ([], ["--commit", "--rollback"]):
        assert amqtop.run("resolve", str(xid), *options, "--config", lab.config()).returncode == 3


@long
def test_two_ids_that_the_broker_writes_alike_are_told_apart(act, broker, application):
    one, other = Xid(7, b"\x01\x23"), Xid(7, b"\x12\x03")
    with application.connect(broker, xa=True) as manager:
        logged, = {manager.work(one, sends=[("alike.1", 1)]),
                   manager.work(other, sends=[("alike.2", 1)])}
    assert "several ids" in act("resolve", logged, "--commit").json["error"]
    for xid, queue, untouched in ((one, "alike.1", 1), (other, "alike.2", 0)):
        done = act("resolve", str(xid), "--commit")
        assert done.code == 0 and bodies(broker, queue, 1), done
        assert len(prepared(application, broker)) == untouched


@long
def test_without_the_journals_nothing_is_destroyed_unasked(act, amqtop, lab, broker, application):
    xid, keys = Xid(7, b"no ssh"), {"ssh": "none"}
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, sends=[("xa.blind", 2)])
    found = listed(amqtop, lab.config(**keys))[str(xid)]
    assert (found["prepared"], works(found)) == (None, {"queue://xa.blind": (2, 0)})
    options = ["--rollback", "--override", "unknown"]
    assert act("resolve", str(xid), *options, **keys).json["guard"] == "unsaved"
    done = act("resolve", str(xid), *options, "--no-backup", **keys)
    assert done.code == 0 and not prepared(application, broker), done


@long
def test_stores_that_hide_their_transactions_do_not_hide_a_prepared_one(
        act, amqtop, lab, broker, application):
    def without_transactions(body):
        return json.dumps(broker.jolokia.post(json.loads(body))).encode().replace(
            b'"Transactions"', b'"Hidden"')

    xid = Xid(7, b"hidden")
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, sends=[("xa.hidden", 1)])
    with jolokia_proxy(without_transactions) as url:
        keys = {"a": {"jolokia": url}}
        assert set(listed(amqtop, lab.config(**keys))) == {str(xid)}
        assert act("resolve", str(xid), "--rollback", **keys).json["saved"] == 1


@long
def test_the_journal_shows_the_outcome_whose_reply_was_lost(act, lab, broker, application):
    xid = Xid(7, b"lost reply")
    with application.connect(broker, xa=True) as manager:
        manager.work(xid, sends=[("xa.lost", 1)])
    with Relay(broker.ports.openwire) as relay:
        relay.lose_reply_to(OUTCOME)
        done = act("resolve", str(xid), "--rollback", config=config_through(lab, relay))
        assert relay.tripped.is_set()
    assert done.code == 0 and texts(done.json["backup"]) == ["sent 1"], done


@long
@pytest.mark.parametrize("recovered", [False, pytest.param(True, marks=pytest.mark.compat)])
def test_a_transaction_over_several_stores_and_its_undo(amqtop, application, recovered):
    with Lab(Options(filters=(PER_DESTINATION,))) as lab:
        act, broker = actor(amqtop, lab, "all, no-backup"), lab.active.broker
        broker.load.offline_durable("prices", "reader", "prices", pending=2)
        broker.load.send("in", 2)
        second = Xid(7, b"second")
        with application.connect(broker, "reader", xa=True) as manager:
            manager.work(JBOSS, sends=[("out", 2), ("topic://prices", 1)], takes=[("in", 1)])
            manager.work(second, sends=[("late", 1)], takes=[("topic://prices", 2, "prices")])
        if recovered:
            broker = lab.failover().broker
            broker.jolokia.depths()
        found = listed(amqtop, lab.config())
        assert {xid: each["recovered"] for xid, each in found.items()} == {
            str(JBOSS): recovered, str(second): recovered}

        rolled_back = act("resolve", str(JBOSS), "--rollback")
        assert rolled_back.code == 0 and rolled_back.json["saved"] == 3, rolled_back
        assert sorted(bodies(broker, "in", 2)) == ["message 1", "message 2"]
        assert not bodies(broker, "out", 0)
        committed = act("resolve", str(second), "--commit")
        assert committed.code == 0 and bodies(broker, "late", 1) == ["sent 1"], committed
        assert not prepared(application, broker)

        undone = undo(amqtop, rolled_back) + undo(amqtop, committed)
        assert [each.code for each in undone] == [0, 0, 0], undone
        assert bodies(broker, "out", 2) == ["sent 1", "sent 2"]
        assert bodies(broker, "restored.prices", 2) == ["message 1", "message 2"]
        with broker.load.durable("prices", "reader", "prices") as subscriber:
            assert subscriber.receive().body == b"sent 1"


@long
def test_the_console_lists_a_transaction_and_resolves_it(amqtop, lab, broker, application):
    with application.connect(broker, xa=True) as manager:
        manager.work(Xid(7, b"screen"), sends=[("xa.screen", 2)])
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="all"))
        screen.wait_for("HEALTHY")
        screen.press("s", "Tab")
        screen.wait_for(r"XID:\[7.* prepared .* 2 +0 +xa\.screen")
        print(screen.capture())
        screen.press("a")
        screen.wait_for("─ Actions ─")
        print(screen.capture())
        screen.type("resolve --commit")
        screen.wait_for(r"> resolve --commit XID")
        screen.press("Enter")
        screen.wait_for("Type lab to commit this transaction")
        print(screen.capture())
        screen.answer("lab")
        screen.wait_for("The transaction is committed")
        print(screen.capture())
    assert bodies(broker, "xa.screen", 2) == ["sent 1", "sent 2"]
