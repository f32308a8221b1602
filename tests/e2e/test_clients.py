"""The clients of a broker: the command, the view, and the findings that name them."""

import json
import re
import threading
from contextlib import ExitStack, contextmanager

import pytest
from screen import Screen

from lab import Lab, Options, wait_until
from lab.amqtop import advised_commands
from lab.demo import STUCK_CLIENT, STUCK_HOST, STUCK_QUEUE, stuck_consumer
from lab.jms_clients import jms_clients
from lab.jolokia_proxy import jolokia_proxy

CLIENT_CHECKS = {"consumer-stuck", "consumer-hoarding", "reconnect-loop", "connections-near-limit",
                 "bridge-down"}
# The default cursor would spool a flood to the temporary store, and block nobody.
TIGHT = ('<policyEntry queue="tight.>" memoryLimit="64kb">'
         '<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy></policyEntry>')


@pytest.fixture(scope="module")
def lab():
    options = Options(policy_entries=TIGHT, broker_attributes={"populateUserNameInMBeans": "true"})
    with Lab(options) as lab:
        yield lab


@pytest.fixture
def broker(lab):
    yield lab.a.broker
    jolokia = lab.a.broker.jolokia

    def is_empty():
        """A blocked producer's connection outlives it, and its last sends make the queue anew."""
        connections = jolokia.read(jolokia.broker, "CurrentConnectionsCount")
        for queue in jolokia.depths():
            jolokia.execute(jolokia.broker, "removeQueue", queue)
        return connections == 0

    wait_until(is_empty, "the clients to be gone")


@pytest.fixture
def connect(broker):
    """Gives STOMP clients that are closed after the test."""
    with ExitStack() as clients:
        def start(client_id, destination=None, source=None, **subscription):
            client = clients.enter_context(broker.load.client(client_id, source))
            if destination:
                client.subscribe(destination, **subscription)
            return client

        yield start


@contextmanager
def repeating(step, pause):
    done = threading.Event()

    def repeat():
        while not done.wait(pause):
            step()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def acking(client, pause):
    return repeating(lambda: client.has_message() and client.ack(client.receive()), pause)


def by_client(rows):
    return {row["client_id"]: row for row in rows}


def found(amqtop, config, ids=CLIENT_CHECKS):
    return {(each["id"], each["subject"]): each for each in amqtop.review(config).json["findings"]
            if each["id"] in ids and each["change"] != "gone"}


def review_until(amqtop, config, *wanted, ids=CLIENT_CHECKS):
    seen = {}

    def has_all():
        seen.clear()
        seen.update(found(amqtop, config, ids))
        return seen.keys() >= set(wanted)

    try:
        wait_until(has_all, timeout=90)
    except TimeoutError:
        pytest.fail(f"no review had {wanted}; the last: {seen}")
    return seen


def test_openwire_and_stomp_clients_are_listed_and_judged(amqtop, lab, broker, connect):
    for queue in "hung", "open", "browsed", "paused":
        broker.load.send(queue, 150)
    broker.load.send("lazy", 70)
    broker.load.send("busy", 5000)
    odd = connect("odd: id='*'", "paused", "127.0.0.9", prefetch=7)
    for _ in range(7):
        odd.receive()
    broker.jolokia.execute(broker.jolokia.queue("paused"), "pause")
    connect("shop").send("topic://news", "hello")
    config = lab.config(stuck_after="1s", allow="all")
    with jms_clients(broker) as start, acking(connect("worker", "busy", prefetch=5), 0.02):
        for client in (("hung", "billing", "hung"), ("uncommitted", "ledger", "open"),
                       ("browser", "viewer", "browsed"), ("lazy", "mailer", "lazy"),
                       ("flood", "flooder", "tight.a")):
            start(*client)
        findings = review_until(amqtop, config, ("consumer-stuck", "hung"),
                                ("consumer-stuck", "open"), ("consumer-stuck", "lazy"),
                                ("producers-blocked", "tight.a"),
                                ids={*CLIENT_CHECKS, "producers-blocked"})
        code, listed = amqtop.act(config, "clients")
        text = amqtop.run("--config", config, "clients").stdout
        blocked = found(amqtop, config, {"producers-blocked"})["producers-blocked", "tight.a"]

    assert code == 0
    connections, consumers = by_client(listed["connections"]), by_client(listed["consumers"])
    assert len(connections) == len(listed["connections"]) == 8
    assert consumers.keys() == connections.keys() - {"shop", "flooder"}
    assert consumers["billing"].items() >= {
        "address": connections["billing"]["address"], "user": "alice", "protocol": "openwire",
        "destination": "hung", "prefetch": 100, "unacked": 100, "selector": "region IS NULL",
        "rate": 0}.items()
    assert consumers["odd: id='*'"].items() >= {
        "host": "127.0.0.9", "protocol": "stomp", "unacked": 7, "selector": None}.items()
    assert consumers["worker"]["rate"] > 0
    assert connections["ledger"]["transactions"] == 1
    assert {(each["client_id"], each["destination"], each["blocked"])
            for each in listed["producers"]} == {("shop", "news", False),
                                                 ("flooder", "tight.a", True)}
    assert re.search(r"flooder +127.0.0.1 +producer +tight.a .* blocked", text), text
    assert "blocked now: client flooder on 127.0.0.1" in blocked["evidence"]

    assert {key[1] for key, each in findings.items() if each["severity"] != "info"} == {
        "hung", "open", "tight.a"}
    stuck = findings["consumer-stuck", "hung"]
    assert stuck["summary"].startswith("Client billing on 127.0.0.1 holds 100 messages of queue")
    assert advised_commands(stuck)[0][:2] == ["disconnect", "billing"]


def test_the_stuck_clients_host_is_one_key_away(amqtop, lab, broker, connect, screen):
    connect("healthy", "other").send("topic://news", "hello")
    with stuck_consumer(lab):
        screen.start("--config", lab.config(stuck_after="1s", allow="disconnect"))
        screen.wait_for("9Clients", STUCK_QUEUE)
        screen.press("9")
        screen.wait_for("CLIENT .*STATE", f"{STUCK_CLIENT} +{STUCK_HOST} .* stuck", "healthy")
        screen.press("1")
        screen.wait_for(f"WARNING Client {STUCK_CLIENT} on {STUCK_HOST}")
        screen.press("Enter")
        screen.show_sibling("Clients")
        shown = screen.wait_for("1 anonymous producer last sent elsewhere",
                                f"{STUCK_CLIENT} +{STUCK_HOST}").string
        assert "healthy" not in shown
        screen.press("7", "a")
        screen.wait_for(f"> disconnect {STUCK_CLIENT}")


def test_a_connection_that_closes_as_it_is_read_fails_nothing(amqtop, lab, broker, connect):
    faults = [{"status": 400, "error_type": "java.lang.IllegalArgumentException",
               "error": "java.lang.IllegalArgumentException : No matching attributes [ClientId]"}]

    def fail_once(body):
        requests = json.loads(body)
        return json.dumps([
            faults.pop() if faults and "connectionViewType" in request.get("mbean", "") else reply
            for request, reply in zip(requests, broker.jolokia.post(requests))]).encode()

    connect("stays")
    with jolokia_proxy(fail_once) as url:
        code, listed = amqtop.act(lab.config(a={"jolokia": url}), "clients")
    assert (code, faults) == (0, []) and "stays" in by_client(listed["connections"])


def test_refusals_name_the_client(amqtop, lab, broker, connect):
    config = lab.config(allow="all")
    connect("billing", "topic://prices", "127.0.0.7", durable_name="prices")
    refused = amqtop.act(config, "unsubscribe", "billing", "prices", "--dry-run")
    assert "client billing on 127.0.0.7" in refused.json["error"], refused

    broker.load.send("orders.eu", 3, headers={"region": "EU"})
    connect("picker", "orders.*", "127.0.0.8")
    plan = amqtop.act(config, "purge", "orders.eu", "--selector", "region = 'EU'", "--dry-run")
    assert "client picker on 127.0.0.8" in plan.said("plan"), plan


@pytest.mark.long
def test_hoarding_is_told_from_groups_and_exclusive_consumers(amqtop, lab, broker, connect):
    with ExitStack() as working:
        for queue, headers in (("hoarded", {}), ("grouped", {"JMSXGroupID": "one"}),
                               ("exclusive", {})):
            slow = connect(f"slow-{queue}")
            slow.frame("SUBSCRIBE", {
                "id": "0", "destination": f"/queue/{queue}", "ack": "client-individual",
                "activemq.prefetchSize": "1000",
                "activemq.exclusive": str(queue == "exclusive").lower()})
            broker.load.send(queue, 450, headers=headers)
            wait_until(lambda: broker.jolokia.read(broker.jolokia.queue(queue),
                                                   "InFlightCount") == 450)
            working.enter_context(acking(slow, 0.3))
            connect(f"idle-{queue}", queue)
        findings = review_until(amqtop, lab.config(stuck_after="3s"),
                                ("consumer-hoarding", "hoarded"))
    assert list(findings) == [("consumer-hoarding", "hoarded")]
    assert "idle meanwhile: client idle-hoarded on 127.0.0.1" in findings[
        "consumer-hoarding", "hoarded"]["evidence"]


@pytest.mark.long
def test_a_loop_is_told_from_short_lived_connections(amqtop, lab, broker, screen):
    def visit(client_id):
        with broker.load.client(client_id, "127.0.0.5") as client:
            client.subscribe("loop")
            threading.Event().wait(0.1)

    config = lab.config()
    with repeating(lambda: visit(None), 0.1), repeating(lambda: visit("flapper"), 0.2):
        findings = review_until(amqtop, config, ("reconnect-loop", "flapper"))
        screen.start("--config", config)
        screen.wait_for("WARNING Client flapper on 127.0.0.5 reconnects")
    assert list(findings) == [("reconnect-loop", "flapper")]


@pytest.mark.long
def test_a_thousand_clients_fill_a_connector(amqtop, lab, broker):
    config = lab.config()
    with broker.load.crowd(790, "crowded"):
        assert not found(amqtop, config, {"connections-near-limit"})
        with broker.load.crowd(210, "more"):
            finding = found(amqtop, config)["connections-near-limit", "stomp"]
            listed = amqtop.act(config, "clients").json
    assert finding["severity"] == "critical"
    assert finding["evidence"][0].startswith("1,000 from 127.0.0.1")
    assert len(listed["connections"]) == len(listed["consumers"]) == 1000
    assert all(each["address"] for each in listed["consumers"])


@pytest.mark.long
def test_clients_are_read_only_while_they_are_needed(amqtop, lab, broker, connect):
    polls = []

    def spy(body):
        for request in json.loads(body):
            mbean = request.get("mbean", "")
            if mbean.endswith("destinationType=Queue,destinationName=*"):
                polls.append([])
            elif {"PrefetchSize", "ActiveTransactionCount"} & set(request.get("attribute", ())):
                polls[-1].append(mbean.partition("type=Broker,")[2])
        return json.dumps(broker.jolokia.post(json.loads(body))).encode()

    def await_poll(fits):
        before = len(polls)
        wait_until(lambda: any(map(fits, polls[before:-1])), f"such a poll in {polls}", timeout=90)

    connect("idle", "calm")
    with jolokia_proxy(spy) as url, Screen(amqtop) as screen:
        screen.start("--config", lab.config(a={"jolokia": url}))
        await_poll(lambda asked: not asked)
        screen.press("9")
        await_poll(lambda asked: "endpoint=Consumer,*" in asked)
        screen.press("2")
        await_poll(lambda asked: not asked)
        broker.load.send("held", 5)
        connect("holder", "held")
        await_poll(lambda asked: any("held" in each for each in asked)
                   and "endpoint=Consumer,*" not in asked and "calm" not in str(asked))
        screen.press("7")
        screen.wait_for("consumer-stuck .*Client holder")  # with the default stuck_after


@pytest.mark.long
def test_a_bridge_goes_down(amqtop):
    with Lab(start=False) as lab:
        here, there = lab.a.broker, lab.third_host().broker
        here.configure(Options(broker_xml=(
            '<networkConnectors><networkConnector name="to-c" '
            f'uri="static:(tcp://127.0.0.1:{there.ports.openwire})"/></networkConnectors>')))
        for each in there, here:
            each.launch()
        for each in there, here:
            each.wait_for("active")
        config = lab.config()
        bridges = wait_until(lambda: [each for each in amqtop.act(config, "clients").json["bridges"]
                                      if each["up"]])
        assert [(each["connector"], each["peer"]) for each in bridges] == [("to-c", "mq-c")]
        assert not found(amqtop, config)
        there.stop()
        review_until(amqtop, config, ("bridge-down", "to-c"))
        assert re.search("bridge +to-c .* down", amqtop.run("--config", config, "clients").stdout)


def test_without_jolokia_the_clients_are_unknown(amqtop, lab):
    code, listed = amqtop.act(lab.config(a={"jolokia": "none"}, b={"jolokia": "none"}), "clients")
    assert (code, listed["connections"], listed["consumers"]) == (3, None, None)
    assert listed["note"]
