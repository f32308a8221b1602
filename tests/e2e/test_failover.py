"""`failover`, and with it what every procedure does when it is interrupted."""

import random
import signal

import pytest

from lab import Lab, Options, wait_until
from lab.interrupt import interrupt
from lab.supervisor import Supervisor
from screen import Screen

FAILOVER = ("failover", "--confirm", "lab")
DEPTHS = {"Q.1": 20, "orders": 7}
STORES = {"kahadb": Options(), "mkahadb": Options(filters=["queue Q.>", "everything else"])}


def fill(lab):
    for name, depth in DEPTHS.items():
        lab.a.broker.load.send(name, depth)
    lab.a.broker.load.offline_durable("prices", "billing", "all", pending=3)


def assert_swapped_with_nothing_lost(lab, old):
    assert (old.broker.state, lab.other(old).broker.state) == ("standby", "active")
    jolokia = lab.active.broker.jolokia
    assert {name: depth for name, depth in jolokia.depths().items() if depth} == DEPTHS
    assert jolokia.durables()["billing", "all"]["PendingQueueSize"] == 3
    assert not list(lab.store.glob(".amqtop/*"))


class TestOnOnePair:
    @pytest.fixture(scope="class")
    def lab(self):
        with Lab(STORES["mkahadb"]) as lab:
            fill(lab)
            yield lab

    @pytest.mark.compat
    def test_the_drill_is_timed_and_checked(self, amqtop, lab):
        with Supervisor(lab.a) as supervisor:
            drill = amqtop.act(lab.config(a=supervisor.keys, allow="failover"), *FAILOVER)
        assert drill.code == 0, drill
        assert (drill.json["from"], drill.json["to"]) == ("mq-a", "mq-b")
        assert drill.json["takeover_seconds"] > 0
        assert drill.json["verified"] and drill.json["canary"]
        assert (drill.json["clients"]["before"], drill.json["clients"]["came_back"]) == (0, True)
        assert_swapped_with_nothing_lost(lab, lab.a)

    def test_a_colleague_sees_an_interrupted_drill_and_resumes_it(self, amqtop, colleague, lab):
        config, old = lab.config(allow="all"), lab.active
        step = random.Random(5).randrange(3, 8)
        interrupt(amqtop, config, *FAILOVER, step=step)
        status = colleague.status_when(config, lambda s: not s.json["procedures"][0]["running"])
        mark, = status.json["procedures"]
        assert (mark["command"], mark["rollback"]) == ("failover", "failover --rollback")
        assert mark["step"] in (step - 1, step, step + 1) and "@" in mark["by"]
        text = colleague.run("--config", config, "status").stdout
        assert "`amqtop failover` resumes it" in text

        refused = colleague.act(config, "start", old.name, "--confirm", old.name)
        assert (refused.code, refused.json["guard"]) == (2, "procedure"), refused
        assert "amqtop failover --rollback" in refused.json["error"]
        resumed = colleague.act(config, *FAILOVER)
        assert (resumed.code, resumed.json["verified"]) == (0, True), resumed
        assert_swapped_with_nothing_lost(lab, old)

    @pytest.mark.long
    def test_a_drill_that_runs_is_left_alone_and_a_silent_one_is_taken_over(self, amqtop, colleague,
                                                                            lab):
        gate = lab.dir / "gate"
        config = lab.config(allow="all", hold=f"until test -e {gate}; do sleep 0.1; done")
        old = lab.active

        def meanwhile(first):
            assert colleague.status(config).json["procedures"][0]["running"]
            refused = colleague.act(config, *FAILOVER, "--override", "procedure")
            assert (refused.code, "runs failover" in refused.json["error"]) == (2, True), refused
            first.send_signal(signal.SIGSTOP)
            gate.touch()
            assert colleague.act(config, *FAILOVER).code == 0
            first.send_signal(signal.SIGCONT)

        assert interrupt(amqtop, config, *FAILOVER, step="Hold", by=meanwhile) in (1, 4)
        assert (old.broker.state, lab.other(old).broker.state) == ("standby", "active")
        assert colleague.act(config, "start", old.name, "--confirm", old.name).code == 0
        assert_swapped_with_nothing_lost(lab, old)

    @pytest.mark.long
    @pytest.mark.parametrize("option", ["rollback", "override"])
    @pytest.mark.destructive
    def test_resuming_or_undoing_an_interrupted_drill(self, amqtop, colleague, lab, option):
        config, old = lab.config(allow="all"), lab.active
        assert amqtop.act(config, *FAILOVER, "--rollback").code == 2
        interrupt(amqtop, config, *FAILOVER, step="takeover")
        command = ((*FAILOVER, "--rollback") if option == "rollback" else
                   ("start", old.name, "--confirm", old.name, "--override", "procedure"))
        ended = colleague.act(config, *command)
        assert ended.code == 0, ended
        lab.other(old).broker.wait_for("active")
        assert_swapped_with_nothing_lost(lab, old)

    @pytest.mark.long
    def test_lost_messages_fail_the_drill(self, amqtop, lab):
        old = lab.active
        old.broker.load.send("orders", 2, headers={"persistent": "false"})
        drill = amqtop.act(lab.config(allow="all"), *FAILOVER)
        assert (drill.code, "orders has lost messages" in drill.json["error"]) == (1, True), drill
        assert_swapped_with_nothing_lost(lab, old)


@pytest.mark.long
def test_the_old_active_comes_back_if_the_standby_does_not_take_over(amqtop):
    with Lab(b=Options(acquire_interval_ms=600_000)) as lab:
        config = lab.config(allow="all")
        lab.a.broker.load.send("orders", 5)
        assert amqtop.run("--config", config, *FAILOVER, "--timeout", "soon").returncode == 3
        drill = amqtop.act(config, *FAILOVER, "--timeout", "1")
        assert (drill.code, "mq-b did not take over" in drill.json["error"]) == (1, True), drill
        lab.a.broker.wait_for("active")
        assert lab.a.broker.jolokia.depths()["orders"] == 5
        assert not list(lab.store.glob(".amqtop/*"))
        lab.b.broker.kill()
        assert amqtop.act(config, *FAILOVER).json["guard"] == "ready"


@pytest.mark.long
@pytest.mark.parametrize("kind", STORES)
@pytest.mark.destructive
def test_from_the_console_and_interrupted_at_every_step(amqtop, kind):
    with Lab(STORES[kind]) as lab:
        config = lab.config(allow="all")
        fill(lab)
        with Screen(amqtop) as screen:
            screen.start("--config", config)
            screen.wait_for("HEALTHY")
            screen.choose("failover")
            screen.answer("lab")
            wait_until(lambda: lab.b.broker.state == "active" and lab.a.broker.state == "standby",
                       timeout=180)
            assert screen.outcome() == "done", screen.capture()
        assert_swapped_with_nothing_lost(lab, lab.a)
        if kind == "mkahadb":
            return

        # Each run carries on from the last, and is killed one step later.
        steps = amqtop.act(config, *FAILOVER, "--dry-run").json["steps"]
        for step in steps[:-1]:
            interrupt(amqtop, config, *FAILOVER, step=step["title"])
        resumed = amqtop.act(config, *FAILOVER)
        assert resumed.code == 0, resumed
        assert_swapped_with_nothing_lost(lab, lab.b)


@pytest.mark.long
def test_a_queue_that_counts_messages_and_gives_none_is_not_verified(amqtop):
    stuck = Options(policy_entries='<policyEntry queue="orders" maxPageSize="0" '
                                   'expireMessagesPeriod="0"/>')
    with Lab(b=stuck) as lab:
        lab.a.broker.load.send("orders", 7)
        drill = amqtop.act(lab.config(allow="all"), *FAILOVER)
        assert lab.b.broker.jolokia.depths()["orders"] == 7
        assert drill.code and not drill.json["verified"], drill
        assert "a browse of it returned no message" in str(drill.json), drill
