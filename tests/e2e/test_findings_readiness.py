"""The findings on capacity, failover and settings, each raised and cleared on the lab."""

import fcntl
import json
import os
import time
from dataclasses import replace

import pytest

from lab import Lab
from lab.options import CATCH_ALL, Options
from lab.release import RELEASE
from lab.waiting import wait_until

KEPT = Options(keep_alive_ms=250)
# The machine that runs the tests need not have a well-kept disk.
ANY_DISK = {"disk_warning": 0, "disk_critical": 0}


class Review:
    def __init__(self, amqtop, config):
        result = amqtop.run("--config", config, "review", "--json")
        self.code, self.text = result.returncode, result.stdout
        report = json.loads(result.stdout)
        self.findings = report["findings"]
        self.checks = {check["id"]: check for check in report["checks"]}

    def raised(self, check):
        return {each["subject"]: each["severity"] for each in self.findings if each["id"] == check}

    def evidence(self, check):
        return "\n".join(line for each in self.findings if each["id"] == check
                         for line in each["evidence"])

    def assert_passed(self, *checks):
        assert [self.checks[each] for each in checks
                if self.checks[each]["outcome"] != "passed"] == []


def configure(lab, a, b=None):
    lab.a.broker.configure(a)
    lab.b.broker.configure(b or a)


class TestFiles:
    """What the installation alone shows, so no broker runs."""

    @pytest.fixture(scope="class")
    def lab(self):
        with Lab(isolated=True, start=False) as lab:
            yield lab

    def test_locks(self, amqtop, lab):
        configure(lab, Options(), Options(use_lock=False))
        review = Review(amqtop, lab.config())
        assert review.raised("keepalive-off") == {"mq-a": "warning"}
        assert review.raised("lock-disabled") == {"mq-b": "critical"}
        assert (review.code, review.raised("no-active")) == (2, {"lab": "critical"})

        configure(lab, Options(keep_alive_ms=251), KEPT)
        review = Review(amqtop, lab.config())
        assert review.raised("keepalive-too-slow") == {"mq-a": "info"}
        review.assert_passed("keepalive-off", "lock-disabled")

    def test_leases(self, amqtop, lab):
        lease = Options(locker="lease")
        configure(lab, replace(lease, kahadb_attributes={"lockKeepAlivePeriod": None}),
                  replace(lease, keep_alive_ms=5000))
        xml = lab.b.broker.xml
        xml.write_text(xml.read_text().replace('leaseHolderId="mq-b"', 'leaseHolderId="mq-a"'))
        assert Review(amqtop, lab.config()).raised("lease-misconfigured") == {
            "mq-a": "critical", "mq-b": "critical", "lab": "critical"}
        configure(lab, lease)
        Review(amqtop, lab.config()).assert_passed("lease-misconfigured", "config-differs")

    def test_each_store_of_mkahadb(self, amqtop, lab):
        careless = {"checksumJournalFiles": "false", "ignoreMissingJournalfiles": "true"}
        careful = Options(filters=["queue A.>", "queue A.b.*", "topic A.*", CATCH_ALL],
                          kahadb_attributes={"checkForCorruptJournalFiles": "true"})
        configure(lab, Options(filters=["queue A.*", "queue A.>"], kahadb_attributes=careless),
                  replace(careful, broker_attributes={"deleteAllMessagesOnStartup": "true"}))
        review = Review(amqtop, lab.config())
        stores = {"mq-a:queue A.*": "warning", "mq-a:queue A.>": "warning"}
        assert review.raised("checksums-off") == stores
        assert review.raised("recovery-flags-left-on") == stores | {"mq-b:broker": "critical"}
        assert review.raised("ambiguous-filters") == {"mq-a": "warning"}
        configure(lab, careful)
        Review(amqtop, lab.config()).assert_passed(
            "checksums-off", "recovery-flags-left-on", "ambiguous-filters")

    def test_dead_letters(self, amqtop, lab):
        configure(lab, KEPT)
        review = Review(amqtop, lab.config())
        assert review.raised("shared-dlq") == review.raised("dlq-never-expires") == {"lab": "info"}
        configure(lab, Options(policy_entries="""<policyEntry queue=">"><deadLetterStrategy>
            <individualDeadLetterStrategy expiration="86400000"/>
            </deadLetterStrategy></policyEntry>"""))
        Review(amqtop, lab.config()).assert_passed("shared-dlq", "dlq-never-expires")

    def test_configs_are_compared_without_showing_a_secret(self, amqtop, lab):
        def users(password):
            return f"""<plugins><simpleAuthenticationPlugin><users>
                <authenticationUser username="app" password="{password}" groups="users"/>
                </users></simpleAuthenticationPlugin></plugins>"""

        configure(lab, Options(broker_xml=users("73914406")),
                  Options(broker_xml=users("swordfish"), store_limit_mb=100,
                          broker_attributes={"advisorySupport": "false"}))
        review = Review(amqtop, lab.config())
        assert review.raised("config-differs") == {"lab": "warning"}
        assert review.evidence("config-differs").splitlines()[:-2] == [
            "authenticationUser[username=app] password: has a different value on each broker",
            "broker advisorySupport: absent on mq-a, false on mq-b",
            "storeUsage limit: 2048mb on mq-a, 100mb on mq-b"]
        assert "73914406" not in review.text and "swordfish" not in review.text

        configure(lab, Options(broker_xml=users("x")),
                  Options(broker_xml="<!-- added by hand -->\n\n\t" + users("x")))
        Review(amqtop, lab.config()).assert_passed("config-differs")

    def test_versions(self, amqtop, lab):
        def install(host, version):
            for jar in host.broker.dir.glob("lib/activemq-broker*.jar"):
                jar.unlink()
            (host.broker.dir / f"lib/activemq-broker-{version}.jar").touch()

        assert Review(amqtop, lab.config()).raised("old-version") == (
            {RELEASE.version: "info"} if RELEASE.version == "5.17.2" else {})
        install(lab.a, "5.17.2")
        install(lab.b, "5.11.0.redhat-630187")
        review = Review(amqtop, lab.config())
        assert review.raised("version-differs") == {"lab": "warning"}
        assert review.raised("old-version") == {"5.17.2": "info", "5.11.0.redhat-630187": "warning"}
        for host in lab.hosts:
            install(host, "6.3.1")
        Review(amqtop, lab.config()).assert_passed("version-differs", "old-version")

    def test_time_to_stop(self, amqtop, lab):
        configure(lab, KEPT)
        unit = f"[Service]\nExecStart={lab.a.broker.base}/bin/activemq console\n"
        path = lab.a.place("/etc/systemd/system/mq.service", unit + "TimeoutStopSec=10s\n")
        debians = lab.b.place("/etc/default/activemq", "DIETIME=2\n")  # not read by its script
        with (lab.b.broker.dir / "bin/env").open("a") as env:
            env.write('ACTIVEMQ_KILL_MAXSECONDS=5\nif [ -z "$ACTIVEMQ_KILL_MAXSECONDS" ]; then\n'
                      "    ACTIVEMQ_KILL_MAXSECONDS=30\nfi\n")
        review = Review(amqtop, lab.config())
        assert review.raised("stop-timeout-short") == {"mq-a": "warning", "mq-b": "warning"}
        assert "TimeoutStopSec is 10s in mq.service" in review.evidence("stop-timeout-short")
        assert "ACTIVEMQ_KILL_MAXSECONDS is 5s" in review.evidence("stop-timeout-short")
        debians.write_text("")
        path.write_text(unit + "TimeoutStopSec=2min 30s\n")
        configure(lab, KEPT)
        Review(amqtop, lab.config()).assert_passed("stop-timeout-short")

    def test_debians_time_to_stop(self, amqtop, lab):
        lab.b.place("/etc/activemq/instances-enabled/main/activemq.xml",
                    lab.b.broker.xml.read_text())
        lab.b.place("/etc/init.d/activemq", "#!/bin/sh\nDIETIME=2\n")
        config = lab.config(b={"base": "/var/lib/activemq/main"})
        assert "DIETIME is 2s in /etc/init.d/activemq" in Review(amqtop, config).evidence(
            "stop-timeout-short")
        lab.b.place("/etc/default/activemq", "DIETIME=60\n")
        assert "mq-b" not in Review(amqtop, config).raised("stop-timeout-short")

    def test_disk_and_temporary_files(self, amqtop, lab):
        configure(lab, KEPT)
        old, in_use = lab.store / "tx-7-1.tmp", lab.store / "tx-8-2.tmp"
        old.write_text("pages")
        in_use.touch()
        os.utime(old, (time.time() - 86400,) * 2)
        review = Review(amqtop, lab.config(disk_warning=100, disk_critical=0))
        assert list(review.raised("disk-low").values()) == ["warning"]
        assert review.raised("stale-temp-files") == {"lab": "info"}
        assert review.evidence("stale-temp-files").startswith(f"{old}: ")
        assert in_use.name not in review.text
        review = Review(amqtop, lab.config(disk_warning=100, disk_critical=100))
        assert list(review.raised("disk-low").values()) == ["critical"]
        old.unlink()
        Review(amqtop, lab.config(**ANY_DISK)).assert_passed("disk-low", "stale-temp-files")


def test_a_well_kept_pair_and_the_loss_of_its_standby(amqtop):
    with Lab(KEPT) as lab:
        config = lab.config(**ANY_DISK)
        review = Review(amqtop, config)
        assert [each for each in review.findings if each["severity"] != "info"] == []
        assert review.code == 0, [each for each in review.checks.values() if each["blind"]]
        review.assert_passed(
            "no-active", "no-standby", "stale-lock", "store-unresponsive", "memory-limit-tight",
            "keepalive-too-slow", "config-differs", "version-differs", "clock-skew")

        blind = Review(amqtop, lab.config(b={"ssh": "none"}, **ANY_DISK))
        assert (blind.code, blind.checks["no-standby"]["outcome"]) == (3, "not-checked")

        lab.b.broker.stop()
        lab.a.broker.xml.touch()
        review = Review(amqtop, config)
        assert (review.code, review.raised("no-standby")) == (1, {"lab": "warning"})
        assert "mq-a started before its activemq.xml" in review.checks["keepalive-off"]["reason"]


@pytest.mark.long
def test_a_lock_that_another_process_holds_and_a_heap_beyond_the_memory(amqtop):
    memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    with Lab(KEPT, b=replace(KEPT, heap_mb=memory_mb), start=False) as lab:
        config = lab.config()
        with (lab.store / "lock").open("w") as lock:
            (lab.store / "lock").chmod(0o666)
            fcntl.lockf(lock, fcntl.LOCK_EX)
            for host in lab.hosts:
                host.broker.start("standby")
            wait_until(lambda: Review(amqtop, config).raised("stale-lock"), interval=0.5)
            review = Review(amqtop, config)
        assert review.raised("stale-lock") == review.raised("no-active") == {"lab": "critical"}
        assert f"holds it: pid {os.getpid()}" in review.evidence("stale-lock")
        assert review.raised("memory-limit-tight") == {"mq-b": "warning"}
        amqtop.status_when(config, "healthy")
        Review(amqtop, config).assert_passed("stale-lock", "no-active")


@pytest.mark.long
def test_a_hung_mount(amqtop):
    with Lab(storage="mounted") as lab:
        lab.a.mount.freeze()
        review = Review(amqtop, lab.config())
        doctor = amqtop.run("--config", lab.config(), "doctor")
        lab.a.mount.thaw()
        assert review.raised("store-unresponsive") == {"mq-a": "critical", "mq-b": "critical"}
        assert review.checks["disk-low"]["outcome"] == "not-checked"
        assert doctor.returncode == 2 and "kahadb does not answer" in doctor.stdout
        wait_until(lambda: Review(amqtop, lab.config()).checks["store-unresponsive"]["outcome"]
                   == "passed", "the store to answer again", interval=0.5)
