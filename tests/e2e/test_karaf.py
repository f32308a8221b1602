"""A pair inside Apache Karaf, with an mKahaDB store, taken through a drill."""

import json

import pytest

from lab.karaf import KarafLab

DEPTHS = {"orders.eu": 20, "billing": 7}


@pytest.mark.long
def test_a_karaf_pair_is_watched_and_failed_over(amqtop):
    with KarafLab() as lab:
        for name, depth in DEPTHS.items():
            lab.a.broker.load.send(name, depth)
        config, base = lab.config(allow="failover"), lab.b.broker.base
        status = amqtop.status_when(config, "healthy")
        assert status.roles == {"mq-a": "active", "mq-b": "standby"}
        assert [status.json["brokers"][1][key] for key in ("store", "log", "start")] == [
            str(lab.store), f"{base}/data/log/karaf.log", f"{base}/bin/start"]
        assert {queue["name"]: queue["depth"] for queue in status.json["queues"]} == DEPTHS
        assert {"filtered", "catch-all"} <= {store["kind"] for store in status.json["stores"]}
        assert amqtop.status(lab.config(jolokia="none")).json["verdict"] == "healthy"

        review = amqtop.review(config).json
        assert [f for f in review["findings"] if f["severity"] == "critical"] == []
        assert [check for check in review["checks"] if check["blind"]] == []
        checks = json.loads(amqtop.run("--config", config, "doctor", "--json").stdout)["checks"]
        assert [c for c in checks if c["works"] is False and c["id"] != "kernel-log"] == []

        drill = amqtop.act(config, "failover", "--confirm", "lab", timeout=400)
        assert drill.code == 0 and drill.json["verified"], drill
        assert (lab.a.broker.state, lab.b.broker.state) == ("standby", "active")
        depths = lab.b.broker.jolokia.depths()
        assert {name: depth for name, depth in depths.items() if depth} == DEPTHS
        findings = {finding["id"] for finding in amqtop.review(config).json["findings"]}
        assert not findings & {"unclean-takeover", "failover-untested", "was-split-brain"}

        lab.kill()
        status = amqtop.status(config)
        assert status.roles == {"mq-a": "down", "mq-b": "down"}
        assert status.json["brokers"][1]["log"] == f"{base}/data/log/karaf.log"
