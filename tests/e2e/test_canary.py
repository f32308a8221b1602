"""`canary`, and through it the ways to a broker's transport port."""

from collections.abc import Iterator

import pytest

from lab import CATCH_ALL, PER_DESTINATION, Lab, Options, Relay
from lab.amqtop import Amqtop, Outcome

USER, PASSWORD = "app", "s3cret-word"
QUEUE = "amqtop.canary"


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab(Options(broker_login=(USER, PASSWORD), openwire_scheme="nio")) as pair:
        yield pair


def canary(amqtop: Amqtop, lab: Lab, **keys: object) -> Outcome:
    keys = {"allow": "canary", "broker_user": USER, "broker_password": PASSWORD, **keys}
    outcome = amqtop.act(lab.config(None, None, **keys), "canary")
    assert PASSWORD not in repr(outcome)
    return outcome


def destinations(lab: Lab) -> list[str]:
    jolokia = lab.active.broker.jolokia
    return [name for name in jolokia.search(f"{jolokia.broker},destinationName=*,*")
            if "canary" in name or "DLQ" in name]


@pytest.mark.parametrize("keys", [{}, {"jolokia": "none"}, {"transport_via": "direct"},
                                  {"ssh_client": "openssh", "canary_queue": "my.canary"}])
def test_it_proves_the_store_and_leaves_nothing(lab, amqtop, keys):
    done = canary(amqtop, lab, **keys)
    assert done.code == 0, done
    proof = done.json["canary"]
    assert (proof["broker"], proof["store"], proof["queue_removed"]) == ("mq-a", ".", True)
    assert proof["queue"] == keys.get("canary_queue", QUEUE) and proof["latency_ms"] >= 0
    assert destinations(lab) == []


@pytest.mark.long
def test_it_leaves_other_messages_alone(lab, amqtop):
    load = lab.a.broker.load
    load.send(QUEUE, 2)
    done = canary(amqtop, lab)
    assert done.code == 0 and not done.json["canary"]["queue_removed"], done
    assert lab.a.broker.jolokia.depths()[QUEUE] == 2
    assert [message.headers.get("redelivered") for message in load.consume(QUEUE, 2)] == [None] * 2
    assert canary(amqtop, lab).code == 0 and destinations(lab) == []


def test_a_refused_login_is_tried_once(lab, amqtop):
    before = lab.a.broker.output.count("Failed to add Connection")
    refusal = canary(amqtop, lab, broker_password="wrong-word")
    assert refusal.code == 2 and "refused the login of app" in refusal.json["error"], refusal
    assert "wrong-word" not in repr(refusal)
    assert lab.a.broker.output.count("Failed to add Connection") == before + 1


def test_a_port_that_is_not_openwire_is_named(lab, amqtop):
    for port in (lab.a.broker.ports.jolokia, lab.b.broker.ports.openwire):
        refusal = canary(amqtop, lab, transport=f"tcp://127.0.0.1:{port}")
        assert refusal.code == 2 and str(port) in refusal.json["error"], refusal


@pytest.mark.long
def test_an_open_port_is_no_proof(lab, amqtop):
    with Relay(lab.a.broker.ports.openwire) as relay:
        relay.freeze()
        silent = canary(amqtop, lab, transport=f"tcp://127.0.0.1:{relay.port}")
    assert silent.code == 2 and "no broker answers" in silent.json["error"], silent


@pytest.mark.long
def test_a_full_store_fails_it(amqtop):
    with Lab(Options(store_limit_mb=2, openwire_options="&wireFormat.maxInactivityDuration=3000"
                     "&wireFormat.maxInactivityDurationInitalDelay=1000")) as pair:
        pair.a.broker.load.send("filler", size=3_000_000)
        failed = canary(amqtop, pair)
        assert failed.code == 1 and "took no message" in failed.json["error"], failed
        assert QUEUE not in pair.a.broker.jolokia.depths()
        assert "inactive for too" not in pair.a.broker.output


@pytest.mark.long
def test_tls_is_verified(amqtop):
    with Lab(Options(openwire_scheme="ssl")) as pair:
        own, other = (host.broker.dir / "conf/broker.pem" for host in pair.hosts)
        for via in ("ssh", "direct"):
            done = canary(amqtop, pair, ca_file=own, transport_via=via)
            assert done.code == 0 and done.json["canary"]["address"].startswith("ssl://"), done
        misnamed = f"ssl://localhost:{pair.a.broker.ports.openwire}"
        for keys, cause in [({}, "not trusted"), ({"ca_file": other}, "not trusted"),
                            ({"ca_file": own, "transport": misnamed}, "is not for localhost")]:
            refusal = canary(amqtop, pair, **keys)
            assert refusal.code == 2 and cause in refusal.json["error"], refusal


@pytest.mark.long
@pytest.mark.parametrize("rest, store", [(CATCH_ALL, "#210"),
                                         (PER_DESTINATION, f"queue#3a#2f#2f{QUEUE}")])
def test_it_names_its_store_of_several_and_harms_none(amqtop, rest, store):
    with Lab(Options(filters=["queue Q.>", rest])) as pair:
        directories = {path.name for path in pair.store.iterdir()}
        for keys in ({}, {"jolokia": "none"}):
            done = canary(amqtop, pair, **keys)
            assert done.code == 0 and done.json["canary"]["store"] == store, done
            assert {path.name for path in pair.store.iterdir()} == directories - {store}
        pair.a.broker.load.send("afterwards", 3)
        assert pair.failover(kill=True).broker.jolokia.depths() == {"afterwards": 3}


@pytest.mark.long
def test_it_reaches_no_other_queue(amqtop):
    composite = f"""<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
        <compositeQueue name="{QUEUE}" forwardOnly="false">
            <forwardTo><queue physicalName="audit"/></forwardTo>
        </compositeQueue></virtualDestinations></virtualDestinationInterceptor>
        </destinationInterceptors>"""
    with Lab(Options(broker_xml=composite)) as pair:
        config = pair.config(allow="all")
        refused = amqtop.act(config, "canary")
        assert refused.json["guard"] == "copies" and "queue://audit" in refused.json["error"]
        assert amqtop.act(config, "-o", "canary_queue=mine", "canary").code == 0
        drill = amqtop.act(config, "failover", "--confirm", "lab")
        assert drill.code == 0 and "No canary is sent" in drill.said("plan"), drill
        assert not pair.b.broker.jolokia.depths().get("audit")
