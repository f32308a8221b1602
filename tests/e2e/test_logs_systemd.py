"""Brokers' logs on hosts under real systemd: Debian's package, and the journal."""

import json

import pytest

from lab import Options, wait_until
from lab.provision import BASE
from lab.systemd import TIMEOUT, UNIT, SystemdLab

pytestmark = [pytest.mark.long, pytest.mark.systemd]

TO_CONSOLE = """log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%5p | %m%n
"""
TO_FILE = TO_CONSOLE.replace("Console", "File").replace("=%5p", "=%d | %5p") + (
    "log4j.appender.out.file=${activemq.base}/data/activemq.log\n")
CONSOLE_UNIT = f"""[Service]
User=activemq
ExecStart={BASE}/bin/activemq console
LogRateLimitIntervalSec=3s
LogRateLimitBurst=100
"""
SLOW_JOURNALCTL = '#!/bin/sh\n/usr/bin/journalctl "$@" | head -n 30\nexec sleep 60\n'


@pytest.fixture(scope="module")
def lab():
    with SystemdLab() as lab:
        yield lab


def doctor_on_log(amqtop, config, log="log"):
    checks = json.loads(amqtop.run("--config", config, "doctor", "--json").stdout)["checks"]
    return next(item for item in checks if (item["id"], item["broker"]) == (log, "mq-a"))


def damage_check(amqtop, config):
    return next(c for c in amqtop.review(config).json["checks"] if c["id"] == "store-damaged")


def test_debians_package_logs_once_the_advice_is_followed(amqtop, lab):
    lab.install("package")
    lab.a.start()
    lab.a.await_serving()
    config, settings = lab.config(jolokia="none"), "/etc/activemq/instances-enabled/main"
    item = doctor_on_log(amqtop, config)
    assert "does not exist" in item["detail"] and "sudo" not in item["mend"]
    assert f"{settings}/log4j.properties" in item["mend"]
    assert damage_check(amqtop, config)["outcome"] == "not-checked"

    lab.a.run(f"cat >{settings}/log4j.properties <<'END'\n{TO_FILE}END")
    lab.a.start()
    lab.a.await_serving()
    assert doctor_on_log(amqtop, config)["works"]


def test_a_console_that_goes_to_the_journal(amqtop, lab):
    lab.install("unit", Options(
        broker_xml='<plugins><loggingBrokerPlugin logProducerEvents="true"/></plugins>'))
    for host in lab.hosts:
        host.write(f"/etc/systemd/system/{UNIT}", CONSOLE_UNIT)
        host.write(f"{BASE}/conf/log4j.properties", TO_CONSOLE)
        host.run(f"rm -f {BASE}/data/activemq.log; systemctl daemon-reload")
        host.start()
        lab.a.await_serving()
    config = lab.config(jolokia="none")
    fix = "usermod -aG systemd-journal activemq"
    assert fix in doctor_on_log(amqtop, config)["mend"]
    for host in lab.hosts:
        host.run(fix)
    status = amqtop.status_when(config, "healthy", TIMEOUT)
    assert [broker["log"] for broker in status.json["brokers"]] == [f"journald:{UNIT}"] * 2
    wait_until(lambda: damage_check(amqtop, config)["outcome"] == "passed", timeout=TIMEOUT)

    lab.a.write("/usr/local/bin/journalctl", SLOW_JOURNALCTL, 0o755)
    lab.a.write("/usr/local/bin/dmesg", "#!/bin/sh\nexit 1\n", 0o755)
    check = damage_check(amqtop, config)
    assert check["outcome"] == "not-checked" and "did not reach the end" in check["reason"]
    assert "did not reach the end" in doctor_on_log(amqtop, config)["detail"]
    assert "did not reach the end" in doctor_on_log(amqtop, config, "kernel-log")["detail"]
    lab.a.run("rm /usr/local/bin/journalctl")

    def flood():
        lab.a.load.send("orders", 1500)
        return "Suppressed" in lab.a.run(f"journalctl -u {UNIT}")

    wait_until(flood, "journald to drop lines", TIMEOUT)
    assert "Suppressed" in doctor_on_log(amqtop, config)["detail"]
    assert damage_check(amqtop, config)["outcome"] == "not-checked"
