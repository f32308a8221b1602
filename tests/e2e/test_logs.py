"""Finding a broker's log and reading it, wherever and however real brokers write it."""

import json

import pytest

from lab import Lab, wait_until
from lab.logs import JSON_LAYOUT, Appender, configure_log
from lab.release import RELEASE

FUSE = "%d{ISO8601} | %-5.5p | %-16.16t | %c{1} | %C %L | 162 - activemq-osgi - 5.11.0 | %m%n"
SPRING_BOOT = "%d{yyyy-MM-dd'T'HH:mm:ss.SSSXXX} %5p 4711 --- [%15.15t] %-40.40c : %m%n"
JSON = ('{"@timestamp":"%d{yyyy-MM-dd\'T\'HH:mm:ss.SSSZ}","level":"%p","thread":"%t",'
        '"logger":"%c","message":"%m"}%n')
if RELEASE.log_settings == "log4j2.properties":
    JSON = JSON_LAYOUT
SYSLOG = "%d{MMM dd HH:mm:ss} broker activemq[4711]: %p %c{1} - %m%n"
LOGFMT = 'time=%d{yyyy-MM-dd\'T\'HH:mm:ss.SSS} level=%p thread="%t" msg="%m"%n'
LOG_CHECKS = {"store-damaged", "unclean-takeover", "repeated-crashes"}


def logs_of(status):
    return [broker["log"] for broker in status.json["brokers"]]


def outcomes(amqtop, config):
    checks = amqtop.review(config).json["checks"]
    return {check["id"]: check["outcome"] for check in checks if check["id"] in LOG_CHECKS}


def doctor_on_log(amqtop, config, broker):
    items = json.loads(amqtop.run("doctor", "--config", config, "--json").stdout)["checks"]
    return next(item for item in items if (item["id"], item["broker"]) == ("log", broker))


def damage_journal(lab):
    journal = next(lab.store.glob("db-*.log"))
    content = journal.read_bytes()
    at = content.index(b"x" * 64)
    journal.write_bytes(content[:at] + b"y" * 64 + content[at + 64:])


def test_a_log_is_found_by_what_it_holds_and_remembered(amqtop):
    """mq-a has an activemq.log open that no logger uses, and mq-b logs only to its console."""
    with Lab(start=False) as lab:
        configure_log(lab.a.broker, Appender(JSON, "logs/mq.json"), unused="activemq.log")
        configure_log(lab.b.broker, Appender(SPRING_BOOT))
        lab.start()
        config = lab.config(jolokia="none")
        status = amqtop.status(config)
        found = [f"{lab.a.broker.base}/data/logs/mq.json", f"{lab.b.broker.base}/data/activemq.out"]
        assert (status.json["verdict"], logs_of(status)) == ("healthy", found)
        assert set(outcomes(amqtop, config).values()) == {"passed"}

        lab.stop()
        status = amqtop.status(config)
        assert logs_of(status) == found
        assert status.json["brokers"][0]["diagnosis"]["cause"] == "stopped-cleanly"


@pytest.mark.long
@pytest.mark.parametrize("layouts", [(FUSE, SYSLOG), (LOGFMT, SPRING_BOOT), (JSON, "%5p | %m%n")],
                         ids=["fuse", "logfmt", "json"])
def test_damage_is_read_in_any_layout_and_a_clients_words_are_not(amqtop, layouts):
    with Lab(start=False) as lab:
        for host, layout in zip(lab.hosts, layouts):
            configure_log(host.broker, Appender(layout, "broker.log"))
        lab.start()
        config = lab.config(jolokia="none")
        broker, log = lab.a.broker, lab.a.broker.dir / "data/broker.log"
        name = "x | Corrupt journal records found in db-1.log | y"
        broker.load.send(name, 1)
        broker.load.send("orders", 3, body="x" * 500)
        broker.jolokia.purge(name)
        wait_until(lambda: name in log.read_text())
        assert amqtop.status(config).json["verdict"] == "healthy"
        assert outcomes(amqtop, config)["store-damaged"] == "passed"

        lab.remove_indexes()
        damage_journal(lab)
        broker.launch()
        wait_until(lambda: "orrupt journal records found in '" in log.read_text(), timeout=120)
        wait_until(lambda: broker.state in ("active", "down"), timeout=120)
        finding = next(finding for finding in amqtop.review(config).json["findings"]
                       if finding["id"] == "store-damaged")
        assert any("Corrupt journal records found in '" in line for line in finding["evidence"])


@pytest.mark.long
def test_a_log_that_proves_nothing_passes_no_check(amqtop):
    with Lab(start=False) as lab:
        configure_log(lab.a.broker, Appender("%d %p the broker says that %m%n", "activemq.log"),
                      console=False)
        configure_log(lab.b.broker, Appender("%d %p %m%n", "activemq.log"), console=False,
                      level="WARN")
        lab.a.broker.launch()
        wait_until(lambda: (lab.store / "db.data").exists(), timeout=120)
        lab.b.broker.launch()
        wait_until(lab.b.broker.log.exists, timeout=120)
        config = lab.config(jolokia="none")
        assert set(outcomes(amqtop, config).values()) == {"not-checked"}
        item = doctor_on_log(amqtop, config, "mq-a")
        assert item["state"] == "warning" and "layout" in item["detail"]
        item = doctor_on_log(amqtop, config, "mq-b")
        assert item["state"] == "warning" and "INFO" in item["mend"]
