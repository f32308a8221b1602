"""What newer brokers do differently: Jolokia's policies, a rate limit, and log4j2's rotation."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest

from lab import PASSWORD, USER, Lab, LabError, Options, Relay, wait_until
from lab.jolokia import PATH
from lab.ports import LOOPBACK
from lab.release import RELEASE
from screen import Screen

pytestmark = pytest.mark.compat

RATE_LIMIT = '<constructor-arg value="100"/>'


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(policy="post-only"), b=Options(policy="read-only")) as lab:
        lab.a.broker.load.dead_letters("invoices", 2)
        lab.a.broker.load.offline_durable("prices", "billing", "all", pending=7)
        yield lab


def serving(lab, host):
    """Make `host` the active one, with the other waiting."""
    if lab.active is not host:
        lab.failover()
        lab.other(host).broker.start("standby")
    return host.broker


def read_by_get(broker):
    """Not `version`, which Jolokia 2.6 answers whatever the method."""
    login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    with closing(HTTPConnection(LOOPBACK, broker.ports.jolokia, timeout=60)) as connection:
        connection.request("GET", f"{PATH}/read/java.lang:type=Runtime/Uptime", headers={
            "Authorization": f"Basic {login}", "Origin": f"http://{LOOPBACK}"})
        return connection.getresponse().read().decode()


def assert_the_lists_are_whole(amqtop, config, depths):
    status = amqtop.status(config)
    assert (status.code, set(status.json["notes"].values())) == (0, {None}), status
    assert {queue["name"]: queue["depth"] for queue in status.json["queues"]} == depths
    return status.json


def test_post_only_hides_just_the_heap(amqtop, lab):
    broker, config = serving(lab, lab.a), lab.config()
    assert broker.jolokia.read(broker.jolokia.broker, "BrokerVersion") == RELEASE.version
    assert "method get is not allowed" in read_by_get(broker).lower()
    report = assert_the_lists_are_whole(amqtop, config, broker.jolokia.depths())
    assert [row["pending"] for row in report["subscriptions"]] == [7]
    review = amqtop.review(config).json
    assert [check for check in review["checks"] if "olokia" in (check["reason"] or "")] == []
    with Screen(amqtop, 160, 50) as screen:
        screen.start("--config", config)
        screen.wait_for("HEALTHY", r"memory .*\d+%", r"heap +[^\d]*\?")
        screen.press("3")
        screen.wait_for(r"ActiveMQ.DLQ +2 .* \d+[sm]")
        screen.press("Enter")
        screen.wait_for("queue://invoices +2 ")


def test_post_only_does_not_really_deny_a_purge(amqtop, lab):
    broker = serving(lab, lab.a)
    broker.load.send("orders", 5)
    done = amqtop.act(lab.config(allow="all, no-backup"), "purge", "orders", "--no-backup",
                      "--confirm", "orders")
    assert (done.code, broker.jolokia.depths()["orders"]) == (0, 0), done


def test_a_control_character_does_not_cut_a_name(amqtop, lab):
    """Jolokia 2.6 escapes it wrongly, and the name's first part may be another queue's."""
    broker, name = serving(lab, lab.a), "cut\x1b\x0bhere"
    broker.load.send("cut", 1)
    broker.load.send(name, 2)
    assert_the_lists_are_whole(amqtop, lab.config(), broker.jolokia.depths())
    done = amqtop.act(lab.config(allow="all, no-backup"), "purge", name, "--no-backup",
                      "--confirm", name)
    depths = broker.jolokia.depths()
    assert (done.code, depths["cut"], depths[name]) == (0, 1, 0), done


@pytest.mark.long
def test_read_only_still_shows_the_pair_and_its_messages(amqtop, lab):
    broker, config = serving(lab, lab.b), lab.config()
    with pytest.raises(LabError, match="not allowed|forbidden"):
        broker.jolokia.browse("ActiveMQ.DLQ")
    assert_the_lists_are_whole(amqtop, config, broker.jolokia.depths())
    with Screen(amqtop, 160, 50) as screen:
        screen.start("--config", config)
        screen.wait_for("HEALTHY")
        screen.press("3")
        screen.wait_for("ActiveMQ.DLQ +2 ")
        screen.press("Enter")
        screen.wait_for("From (a browse|the journals)", "queue://invoices +2 ")


@pytest.mark.parametrize("words, confirm", [
    (["purge", "ActiveMQ.DLQ", "--no-backup"], "ActiveMQ.DLQ"),
    (["unsubscribe", "billing", "all"], "all")], ids=["purge", "unsubscribe"])
def test_read_only_refuses_and_nothing_changes(amqtop, lab, words, confirm):
    jolokia = serving(lab, lab.b).jolokia
    before = jolokia.depths(), jolokia.durables()
    refused = amqtop.act(lab.config(allow="all, no-backup"), *words, "--confirm", confirm)
    assert refused.code == 2 and "jolokia-access.xml" in refused.json["error"], refused
    assert (jolokia.depths(), jolokia.durables()) == before


@contextmanager
def rate_limited(broker, relay, request):
    """Holds that request back until others have used up Jetty's allowance."""
    def flood():
        assert relay.tripped.wait(60)
        with pytest.raises(LabError, match="HTTP 429"):
            for _ in range(1000):
                broker.jolokia.post({"type": "version"})
        relay.thaw()

    relay.freeze_at(request)
    with ThreadPoolExecutor() as pool:
        flooding = pool.submit(flood)
        yield
        flooding.result()


def test_a_rate_limit_slows_amqtop_and_loses_nothing(amqtop):
    """A refused request counts too, so under a still lower limit the polls would leave no gap."""
    if RELEASE.jetty_xml != "jetty12.xml":
        pytest.skip(f"the Jetty of ActiveMQ {RELEASE.version} has no rate limit")
    with Lab(start=False) as lab, Relay(lab.a.broker.ports.jolokia) as relay:
        direct = {"jolokia": f"http://{LOOPBACK}:{relay.port}{PATH}", "jolokia_via": "direct"}
        broker, config = lab.a.broker, lab.config(a=direct, allow="all, no-backup")
        jetty = broker.dir / "conf/jetty.xml"
        jetty.write_text(jetty.read_text().replace(RATE_LIMIT, RATE_LIMIT.replace("100", "8")))
        lab.start()
        broker.load.send("orders", 5)
        with rate_limited(broker, relay, b"QueueSize"):
            assert_the_lists_are_whole(amqtop, config, {"orders": 5})
        with rate_limited(broker, relay, b"purge"):
            done = amqtop.act(config, "purge", "orders", "--no-backup", "--confirm", "orders")
        assert done.code == 0, done
        assert broker.output.count("queue://orders purge of 5 messages") == 1
        assert broker.output.count("queue://orders purge of") == 1


@pytest.mark.long
def test_a_takeover_is_found_in_logs_that_the_broker_rotated(amqtop):
    """log4j numbers the newest file .1, and log4j2 the oldest."""
    with Lab(start=False) as lab:
        settings = lab.b.broker.dir / "conf" / RELEASE.log_settings
        settings.write_text(settings.read_text().replace("1024KB", "2KB").replace("1MB", "2KB"))
        lab.start()
        lab.failover(kill=True)
        broker = lab.b.broker

        def rotated_away():
            broker.jolokia.execute(broker.jolokia.broker, "addQueue", "filler")
            broker.jolokia.purge("filler")
            return broker.log.with_suffix(".log.3").exists()

        wait_until(rotated_away, "three rotations")
        assert ") started" not in broker.log.read_text()
        review = amqtop.review(lab.config()).json
        assert [each["subject"] for each in review["findings"]
                if each["id"] == "unclean-takeover"] == ["lab"]
