"""`restore` and `export` where the broker copies, changes, delays or bridges what is sent."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from lab import Lab, Options
from lab.message_file import Saved, numbered, write_file
from message_actions import numbers
from undo import undo

long = pytest.mark.long

COMPOSITES = """\
<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
  <compositeQueue name="orders" forwardOnly="false">
    <forwardTo><queue physicalName="billing"/></forwardTo></compositeQueue>
  <compositeQueue name="passing">
    <forwardTo><queue physicalName="beyond"/></forwardTo></compositeQueue>
  <virtualTopic name="VirtualTopic.>" prefix="Consumer.*."/>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>"""
NO_SSH = {"ssh": "none", "jolokia_via": "direct"}
BLIND = ["--override", "unknown", "--override", "copies"]


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(broker_xml=COMPOSITES, scheduler=True,
                     broker_attributes={"populateJMSXUserID": "true"})) as lab:
        yield lab


def restore(amqtop, lab, file, *options, **keys):
    config = lab.config(a=keys, b=keys, allow="all")
    return amqtop.act(config, "restore", file, "--confirm", "lab", *options)


def verdict(outcome):
    [destination] = outcome.json["destinations"]
    return outcome.code, destination["verified"], destination["witnesses"]


def test_a_send_that_is_copied_is_refused_and_the_undo_avoids_it(amqtop, lab):
    broker = lab.a.broker
    broker.load.send("orders", 20)
    broker.load.send("plain", 3)
    purged = amqtop.act(lab.config(allow="all"), "purge", "orders", "plain", "--confirm", "2")
    refusal = restore(amqtop, lab, purged.json["backup"])
    assert (refusal.code, refusal.json["guard"]) == (2, "copies"), refusal
    assert "queue://billing" in refusal.json["error"] and "--to" in refusal.json["error"]
    assert "JMSXUserID" in refusal.said("plan")

    assert [verdict(back) for back in undo(amqtop, purged)] == [
        (0, True, ["counters", "journal", "browse"])] * 2
    assert {"orders": 0, "billing": 20, "plain": 3}.items() <= broker.jolokia.depths().items()
    assert numbers(broker, "restored.orders") == list(range(1, 21))

    forced = restore(amqtop, lab, purged.json["backup"], "--from", "orders", "--override", "copies")
    assert forced.code == 0 and "also in: billing" in forced.said("report"), forced
    assert {"orders": 20, "billing": 40, "plain": 3}.items() <= broker.jolokia.depths().items()


@long
def test_another_choice_of_queues_repeats_nothing(amqtop, lab, tmp_path):
    messages = numbered("one", 2) + numbered("two", 2)
    parts, whole = (write_file(tmp_path / name, messages) for name in ("parts", "whole"))
    assert restore(amqtop, lab, parts, "--from", "one").code == 0
    assert restore(amqtop, lab, whole).code == 0
    for arguments in [parts], [parts, "--from", "one", "--from", "two"], [whole, "--from", "one"]:
        refusal = restore(amqtop, lab, *arguments)
        assert refusal.code == 2 and "--again" in refusal.json["error"], refusal
    assert restore(amqtop, lab, parts, "--from", "two").code == 0
    assert restore(amqtop, lab, whole, "--from", "one", "--again").code == 0
    assert {"one": 6, "two": 4}.items() <= lab.a.broker.jolokia.depths().items()


@long
def test_a_wildcard_consumer_of_a_virtual_topic_is_named(amqtop, lab, tmp_path):
    broker, queue = lab.a.broker, "Consumer.all.VirtualTopic.wide.>"
    broker.load.consumer(queue).close()
    broker.load.send("topic://VirtualTopic.wide.one")
    assert broker.jolokia.depths()[queue] == 1
    saved = {"client_id": "shop", "name": "wide", "topic": "VirtualTopic.wide.one",
             "selector": None}
    file = write_file(tmp_path / "f", [Saved("topic://VirtualTopic.wide.one", "tick")],
                      subscription=saved)
    refusal = restore(amqtop, lab, file)
    assert refusal.code == 2 and queue in refusal.said("plan"), refusal


def test_what_is_forwarded_instead_of_kept_is_not_verified(amqtop, lab, tmp_path):
    file = write_file(tmp_path / "f", numbered("passing", 5))
    sent = restore(amqtop, lab, file, "--override", "copies")
    assert verdict(sent) == (1, False, []) and "beyond" in sent.json["error"], sent


@long
@pytest.mark.parametrize("ssh", [True, False])
def test_another_producer_cannot_stand_in_for_what_never_arrived(amqtop, lab, ssh):
    """The scheduler takes these messages, so the queue never has them; its counts still rise."""
    broker, queue = lab.a.broker, f"masked.{ssh}"
    broker.load.send(queue, 1)
    file = write_file(amqtop.home / "f", [Saved(f"queue://{queue}", "late", delay_ms=3_600_000)])
    with ThreadPoolExecutor() as pool, broker.load.client() as client:
        running = pool.submit(restore, amqtop, lab, file, *([] if ssh else BLIND),
                              **({} if ssh else NO_SSH))
        while not wait([running], timeout=0.01).done:
            client.send(queue, "other")
    sent = running.result()
    assert sent.code in ((1,) if ssh else (1, 4)) and not verdict(sent)[1], sent


@long
def test_live_clients_and_no_ssh_do_not_spoil_a_good_restore(amqtop, lab, tmp_path):
    broker = lab.a.broker
    consumer = broker.load.consumer("busy", prefetch=100)
    file = write_file(tmp_path / "f", numbered("busy", 500))
    with ThreadPoolExecutor() as pool, broker.load.client() as client:
        running = pool.submit(restore, amqtop, lab, file)
        while not wait([running], timeout=0.02).done:
            client.send("busy", "other")
            while consumer.has_message():
                consumer.ack(consumer.receive(), wait=False)
    assert verdict(running.result())[:2] == (0, True), running.result()
    blind = restore(amqtop, lab, write_file(tmp_path / "g", numbered("quiet", 5)), *BLIND, **NO_SSH)
    assert verdict(blind) == (0, True, ["counters"]), blind


@long
def test_publishing_names_the_queues_of_a_virtual_topic(amqtop, lab, tmp_path):
    lab.a.broker.load.consumer("Consumer.A.VirtualTopic.v").close()
    file = write_file(tmp_path / "f", [Saved("topic://VirtualTopic.v", "tick")],
                      subscription={"client_id": "c", "name": "n", "topic": "VirtualTopic.v"})
    refusal = restore(amqtop, lab, file)
    assert refusal.code == 2, refusal
    assert "queue://Consumer.A.VirtualTopic.v" in refusal.said("plan")
    assert restore(amqtop, lab, file, "--publish").code == 0
    assert lab.a.broker.jolokia.depths()["Consumer.A.VirtualTopic.v"] == 1


@long
def test_what_a_plugin_expires_at_once_is_not_verified(amqtop, tmp_path):
    plugin = '<plugins><timeStampingBrokerPlugin zeroExpirationOverride="2000"/></plugins>'
    with Lab(Options(broker_xml=plugin)) as lab:
        sent = restore(amqtop, lab, write_file(tmp_path / "f", numbered("brief", 20)))
        assert "JMSExpiration" in sent.said("plan"), sent
        assert verdict(sent)[:2] == (1, False) and "expire at once" in sent.json["error"], sent


@long
def test_small_memory_limits_and_browses_that_mark_messages(amqtop, tmp_path):
    policies = ('<policyEntry queue="small.>" memoryLimit="512kb"/>'
                '<policyEntry queue="marked" persistJMSRedelivered="true"/>')
    with Lab(Options(policy_entries=policies)) as lab:
        broker = lab.a.broker
        broker.load.send("small.full", 256, size=2000)
        for queue in "small.full", "small.new":
            sent = restore(amqtop, lab, write_file(tmp_path / queue, numbered(queue, 400, 1500)))
            assert (sent.code, sent.json["restored"]) == (0, 400), sent

        assert restore(amqtop, lab, write_file(tmp_path / "f", numbered("marked", 3))).code == 0
        exported = amqtop.act(lab.config(), "export", "marked", "--output", "marked.jsonl")
        assert (exported.code, exported.json["method"]) == (0, "journals"), exported


@long
def test_another_brokers_backlog_stays_where_it_is(amqtop):
    with Lab(Options(policy_entries='<policyEntry queue=">"/>',
                     broker_attributes={"brokerName": "near"})) as near:
        bridge = ('<networkConnectors><networkConnector duplex="true" uri="static:(tcp://'
                  f'127.0.0.1:{near.a.broker.ports.openwire})"/></networkConnectors>')
        with Lab(Options(broker_xml=bridge), start=False) as far:
            far.a.broker.start()
            here, there = near.a.broker, far.a.broker
            here.jolokia.broker = here.jolokia.broker.replace("mq-a", "near")
            there.load.send("probe", 1)
            assert here.load.consume("probe", 1)
            there.load.send("orders", 300)
            here.load.send("orders", 500)
            here.load.send("orders", 5, headers={"persistent": "false"})
            here.load.offline_durable("news", "reader", "news", pending=3)

            config = near.config(allow="all")
            exported = amqtop.act(config, "export", "orders", "--output", "f")
            assert (exported.code, exported.json["exported"]) == (0, 505), exported
            assert restore(amqtop, near, "f").code == 0
            removed = amqtop.act(config, "unsubscribe", "reader", "news", "--confirm", "news")
            assert [back.code for back in [removed, *undo(amqtop, removed)]] == [0, 0], removed
            left = there.jolokia.read(there.jolokia.queue("orders"), ["QueueSize", "DispatchCount"])
            assert left == {"QueueSize": 300, "DispatchCount": 0}
            assert here.jolokia.depths()["orders"] == 1010
