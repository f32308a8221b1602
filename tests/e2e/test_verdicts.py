"""`healthy` needs proof: of an active broker that can store, and of a standby that waits."""

import itertools
import re
import shutil

import pytest

from lab import Lab, Options
from lab.clock import Clock
from lab.relay import Relay
from lab.waiting import wait_until
from test_roles import HEALTHY, evidence, outcome

long = pytest.mark.long


def finding(status, wanted, subject=None):
    found = [it for it in status.json["findings"]
             if it["id"] == wanted and subject in (None, it["subject"])]
    assert found, f"no {wanted} in {[it['id'] for it in status.json['findings']]}"
    return found[0]


def ids(status):
    return {it["id"] for it in status.json["findings"]}


def advice(status):
    return "\n".join(it["advice"] for it in status.json["findings"])


def edit_xml(broker, old, new):
    text = broker.xml.read_text()
    assert old in text
    broker.xml.write_text(text.replace(old, new))


def log_only_warnings(broker):
    """In activemq.log. The console, by which the lab follows the broker, stays at INFO."""
    for path in broker.dir.glob("conf/log4j*.properties"):
        path.write_text(re.sub(r"(threshold(\.level)?)=INFO", r"\1=WARN", path.read_text()))


@pytest.mark.long
def test_a_lost_log_line_and_then_a_deleted_lock(amqtop):
    with Lab() as lab:
        config = lab.config(allow="start,stop", b={"log": lab.b.broker.log})
        assert outcome(amqtop.status(config)) == HEALTHY
        lab.b.broker.log.write_text("")
        status = amqtop.status(config)
        assert outcome(status) == HEALTHY
        assert "waiting" in evidence(status, "mq-b", "lock")

        lab.b.broker.stop()
        assert "`amqtop start mq-b " in finding(amqtop.review(config), "no-standby")["advice"]
        lock = lab.store / "lock"
        content = lock.read_bytes()
        lock.unlink()
        for put_back in (False, True):
            if put_back:
                lock.write_bytes(content)
                shutil.chown(lock, lab.store.stat().st_uid)
            review = amqtop.review(config)
            assert review.code == 2
            assert finding(review, "lock-deleted", "mq-a")["severity"] == "critical"
            assert "must not be started" in review.json["reason"]
            assert "amqtop start mq-b" not in advice(review)
            refused = amqtop.act(config, "start", "mq-b", "--dry-run")
            assert refused.code != 0 and "no lock keeps" in str(refused.json), refused


@long
def test_the_advice_for_a_deleted_lock_ends_in_a_healthy_pair(amqtop):
    with Lab() as lab:
        config = lab.config(allow="start,stop")
        lab.a.broker.load.send("orders", 5)
        assert outcome(amqtop.status(config)) == HEALTHY
        lab.b.broker.stop()
        (lab.store / "lock").unlink()
        assert "`amqtop stop mq-a " in finding(amqtop.review(config), "lock-deleted")["advice"]
        for verb, name in (("stop", "mq-a"), ("start", "mq-a"), ("start", "mq-b")):
            done = amqtop.act(config, verb, name, "--confirm", name)
            assert done.code == 0, done
        assert outcome(amqtop.status(config)) == HEALTHY
        assert lab.a.broker.jolokia.depths()["orders"] == 5


@long
@pytest.mark.parametrize("restricted", [False, True])
def test_a_store_that_is_unmounted_under_the_active(amqtop, restricted):
    with Lab(storage="mounted", isolated=True, restricted_ssh=restricted) as lab:
        assert outcome(amqtop.status(lab.config())) == HEALTHY
        lab.a.unmount_store()
        review = amqtop.review(lab.config())
        assert outcome(review) == (2, "no-active", "hung", "standby")
        assert f"mq-a has lost the mount of its store, {lab.a.store}" in review.json["reason"]
        assert review.json["brokers"][0]["store"] == str(lab.a.store)
        assert "again on mq-a" in finding(review, "store-unusable", "mq-a")["advice"]
        assert "lock-deleted" not in ids(review)

        lab.a.broker.kill()
        lab.b.broker.wait_for("active")
        review = amqtop.review(lab.config())
        assert review.json["brokers"][0]["store"] == str(lab.a.store)
        assert "Mount the store on mq-a" in finding(review, "no-standby")["advice"]
        assert "amqtop start" not in advice(review)


@long
def test_a_standby_that_logs_nothing_is_proved_by_its_thread(amqtop, colleague):
    with Lab(Options(acquire_interval_ms=10000), start=False) as lab:
        log_only_warnings(lab.b.broker)
        lab.start()
        config = lab.config(allow="failover", b={"log": lab.b.broker.log})
        status = amqtop.status_when(config, lambda it: it.roles["mq-b"] != "starting", timeout=90)
        assert outcome(status) == HEALTHY
        assert "wakes to try again" in evidence(status, "mq-b", "lock")
        assert "locked by another" not in lab.b.broker.log.read_text()
        assert outcome(colleague.status(config)) == HEALTHY
        plan = amqtop.act(config, "failover", "--dry-run")
        assert plan.code == 0, plan
        assert lab.failover() is lab.b


@long
def test_no_proof_is_unknown_and_a_clock_that_jumps_takes_none_away(amqtop, colleague):
    with Lab(b=Options(acquire_interval_ms=3_600_000)) as lab:
        config = lab.config(allow="canary", b={"log": lab.b.broker.log})
        assert outcome(amqtop.status(config)) == HEALTHY
        clock = Clock(lab.dir / "host-clock")
        settings = " ".join(f"{name}={value}" for name, value in clock.env.items())
        with lab.b.sshd.configured(f"SetEnv {settings}"):
            clock.set(8 * 3600)
            assert outcome(amqtop.status(config)) == HEALTHY
            status = colleague.status_when(config, lambda it: it.roles["mq-b"] != "starting", 90)
            assert outcome(status) == (3, "unknown", "active", "standby")
            assert "next try for the lock, within 1h" in status.json["reason"]
            assert "no-standby" not in ids(status)
            canary = colleague.act(config, "canary", "--dry-run")
            assert canary.code == 0, canary

            lab.b.broker.stop()
            lab.b.broker.configure(Options())
            lab.b.broker.start("standby")
            status = colleague.status_when(config, lambda it: it.roles["mq-b"] != "starting", 90)
            assert outcome(status) == HEALTHY


def assert_names_the_database(lab, status):
    assert outcome(status)[:3] == (2, "no-active", "hung")
    assert re.search(rf"mq-a .* its database .*{lab.database.port}", status.json["reason"])
    assert "Check the database" in finding(status, "store-unusable", "mq-a")["advice"]


@long
def test_a_database_that_freezes_and_then_dies(amqtop):
    with Lab(Options(locker="jdbc")) as lab:
        config = lab.config()
        assert outcome(amqtop.status(config)) == HEALTHY
        lab.b.broker.stop()  # or it would take the lapsed lease at the thaw
        lab.database.freeze()
        assert_names_the_database(lab, amqtop.status_when(config, "no-active"))
        lab.database.thaw()
        amqtop.status_when(config, "no-standby")
        lab.a.broker.load.send("orders")

        lab.b.broker.start("standby")
        assert outcome(amqtop.status(config)) == HEALTHY
        lab.database.kill()
        lab.a.broker.wait_for_output("failed to update lease")
        assert_names_the_database(lab, amqtop.status(config))


@long
def test_a_broker_that_closes_its_ports_until_its_database_is_back(amqtop):
    handler = "<ioExceptionHandler><leaseLockerIOExceptionHandler/></ioExceptionHandler>"
    with Lab(Options(locker="jdbc", broker_xml=handler), start=False) as lab:
        with Relay(lab.database.port) as relay:
            edit_xml(lab.a.broker, f'"{lab.database.port}"', f'"{relay.port}"')
            lab.a.broker.start("active")
            relay.close()
            lab.a.broker.wait_for_output("Successfully stopped transports")
            for config in (lab.config(), lab.config(jolokia="none"), lab.config(log="/none")):
                status = amqtop.status(config)
                assert outcome(status) == (2, "no-active", "hung", "down")
                assert "closed its ports, and waits for its database" in status.json["reason"]
                assert "needs no restart" in finding(status, "store-unusable")["advice"]
            relay.open()
            lab.a.broker.wait_for_output("Successfully restarted transports")
            amqtop.status_when(lab.config(), "no-standby")


@long
def test_the_default_database_locker_with_a_url_that_is_not_spelled_out(amqtop):
    with Lab(Options(locker="jdbc-row"), start=False) as lab:
        config = lab.config()
        for host in lab.hosts:
            edit_xml(host.broker, '"serverName" value="127.0.0.1"',
                     '"serverName" value="#{\'127.0.0.1\'}"')
        lab.a.broker.start("active")
        lab.b.broker.start("standby")
        status = amqtop.status(config)
        assert outcome(status) == HEALTHY
        assert f"127.0.0.1:{lab.database.port}" in evidence(status, "mq-b", "store")

        lab.database.freeze()
        assert_names_the_database(lab, amqtop.status_when(config, "no-active"))
        lab.database.thaw()
        amqtop.status_when(config, "healthy")

        lab.b.broker.kill()
        edit_xml(lab.b.broker, "#{'127.0.0.1'}", "#{'127.0.0.2'}")
        with Relay(lab.database.port, alias="127.0.0.2") as relay:
            lab.b.broker.start("standby")
            wait_until(lambda: relay.connected)
            status = amqtop.status(config)
            assert outcome(status) == (3, "unknown", "active", "standby")
            assert "mq-b is not known to use the same database" in status.json["reason"]
        lab.b.broker.wait_for_output("Failed to acquire lock")
        status = amqtop.status(config)
        assert outcome(status) == (1, "no-standby", "active", "standby")
        assert "mq-b has no connection to its database" in status.json["reason"]


@long
def test_a_store_directory_that_the_brokers_may_not_create(amqtop):
    with Lab(start=False) as lab:
        lab.store.rmdir()
        lab.store.parent.chmod(0o555)
        for host in lab.hosts:
            host.broker.start("standby")
        review = amqtop.review(lab.config())
        assert outcome(review)[:2] == (2, "no-active")
        assert f"mq-a cannot create its store, {lab.store}" in review.json["reason"]
        assert "waits for the lock" not in review.json["reason"]
        assert re.search(rf"may not do so in {lab.store.parent} \(\S+ 555\)",
                         finding(review, "store-unusable", "mq-b")["cause"])

        lab.store.parent.chmod(0o755)
        amqtop.status_when(lab.config(), "healthy", timeout=90)


@long
def test_settings_that_keep_a_broker_from_waiting(amqtop):
    with Lab(Options(broker_attributes={"startAsync": "true"}), b=Options(fail_if_locked=True),
             start=False) as lab:
        lab.a.broker.start("active")
        review = amqtop.review(lab.config())
        assert "remove startAsync" in finding(review, "start-async", "mq-a")["advice"]
        assert "remove failIfLocked" in finding(review, "fail-if-locked", "mq-b")["advice"]
        assert "amqtop start" not in advice(review)

        lab.b.broker.launch()
        lab.b.broker.wait_for("down")
        status = amqtop.status(lab.config())
        assert status.json["brokers"][1]["diagnosis"]["cause"] == "fail-if-locked"
        assert "failIfLocked" in status.json["reason"]

        # The start command goes by the JVM's clock, so its ten minutes can pass at once.
        clock = Clock(lab.dir / "broker-clock")
        clock.set(-660)
        lab.b.broker.configure(lab.a.broker.options)
        lab.b.broker.log.write_text("")
        with (lab.b.broker.dir / "bin/env").open("a") as env:
            # With that fix on, libfaketime adds the offset to each timed wait of the JVM.
            settings = {**clock.env, "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
            env.writelines(f"export {name}={value}\n" for name, value in settings.items())
        lab.b.broker.start("standby")
        steps = itertools.count(0, 660)  # since it begins to count only once Spring has loaded
        wait_until(lambda: clock.set(next(steps)) or not lab.b.broker.pid, "mq-b to give up",
                   timeout=120, interval=0.5)
        status = amqtop.status(lab.config())
        assert status.json["brokers"][1]["diagnosis"]["cause"] == "start-async"
        assert "ended by startAsync" in status.json["reason"]
