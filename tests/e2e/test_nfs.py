"""amqtop on the kernel's NFS, in emulated guests. `make test-nfs` runs these."""

import pytest

from lab import wait_until
from lab.guest import TIMEOUT
from lab.guest_image import EXPORT
from lab.nfs import STORE, NfsLab
from lab.recording import recording
from lab.repair_checks import drain
from lab.split_brain import QUEUE, Ledger


@pytest.fixture(scope="module")
def lab():
    with NfsLab() as lab:
        yield lab


def status_of(amqtop, lab, case=None, owner=None):
    """One run must do, however slow the hosts are. With `case`, their answers are recorded."""
    if not case:
        return act(amqtop, lab, "status")
    with recording(lab, case, owner):
        return act(amqtop, lab, "status")


def act(amqtop, lab, *arguments, user="activemq"):
    return amqtop.act(lab.config(user), *arguments, timeout=2 * TIMEOUT)


def succeed(amqtop, lab, *arguments, user="activemq"):
    outcome = act(amqtop, lab, *arguments, user=user)
    assert outcome.code == 0 and outcome.json.get("verified", True), outcome
    return outcome


def roles(status):
    return {broker["name"]: broker["role"] for broker in status.json["brokers"]}


def other(lab, host):
    return lab.b if host is lab.a else lab.a


def assert_healthy(amqtop, lab, active, case=None):
    status = status_of(amqtop, lab, case, active)
    assert (status.code, status.json["verdict"]) == (0, "healthy"), status
    assert status.json["lock"]["owners"] == [active.name], status


def healthy_pair(lab, options):
    """Gives the host that serves. A pair that the last test has left healthy is used again."""
    if lab.healthy and lab.healthy[0] == options:
        active = lab.healthy[1]
    else:
        lab.start(options)
        lab.b.launch()
        lab.b.await_waiting()
        active = lab.a
    lab.healthy = None
    return active


def assert_split(amqtop, lab, case, owner, cause):
    """`status` and the plan name the lock's owner, which the file server's own list confirms."""
    assert lab.lock_holders() == 1
    status = status_of(amqtop, lab, case, owner)
    assert (status.json["verdict"], status.json["contested"]) == ("split-brain", True), status
    assert "are both active on the same store" in status.json["reason"], status
    assert status.json["lock"]["owners"] == [owner.name], status
    plan = succeed(amqtop, lab, "contain", "--dry-run", "--kill")
    assert (plan.json["recommended"], plan.json["cause"]) == (owner.name, cause), plan


def contain(amqtop, lab, survivor, *options):
    outcome = succeed(amqtop, lab, "contain", "--confirm", other(lab, survivor).name, *options)
    assert outcome.json["survivor"] == survivor.name, outcome
    assert outcome.json["contested_marked"] and outcome.json["survivor_lockless"] is False, outcome
    return outcome


def repair_and_judge(amqtop, lab, survivor, ledger):
    """Both brokers had all their messages in memory, so none may be lost."""
    succeed(amqtop, lab, "repair", "--confirm", "lab")
    loser = other(lab, survivor).name
    succeed(amqtop, lab, "start", loser, "--confirm", loser)
    other(lab, survivor).await_waiting()
    assert_healthy(amqtop, lab, survivor)
    assert_delivers(survivor, ledger)


def assert_delivers(host, ledger):
    assert sorted(label for label, _ in drain(host)) == sorted(ledger.owed())


def take_turns(ledger, first, second):
    for host in (first, second, first, second):
        ledger.send(host, QUEUE, 5)


def assert_reads_what_the_server_has(amqtop, lab, outcome):
    """The first writer's host has a journal in its cache that the server no longer has."""
    kept = outcome.json["kept"][-1].replace(STORE, f"{EXPORT}/kahadb")
    labels = "grep -aho 'orders/mq-./[0-9]*' {}/db-*.log | sort"
    assert lab.server.run(labels.format(kept)) == lab.server.run(labels.format(f"{EXPORT}/kahadb"))


def test_a_paused_server_hangs_both_and_collects_no_processes(amqtop, lab):
    active = healthy_pair(lab, "vers=4.2")
    assert_healthy(amqtop, lab, active, "v4-healthy")
    lab.server.pause()
    status = status_of(amqtop, lab)
    assert (status.json["verdict"], set(roles(status).values())) == ("no-active", {"hung"}), status
    stuck = {host: host.stuck_probes() for host in lab.hosts}
    assert all(stuck.values())
    for case in (None, "v4-server-paused"):
        assert status_of(amqtop, lab, case, active).json["verdict"] == "no-active"
    for host in lab.hosts:
        wait_until(lambda: host.stuck_probes() == stuck[host], "no new process", interval=1)
    lab.server.resume()
    wait_until(lambda: not any(host.stuck_probes() for host in lab.hosts), "an answer", TIMEOUT, 1)
    assert_healthy(amqtop, lab, active)
    lab.healthy = "vers=4.2", active


def test_a_restarted_server_gives_the_lock_back(amqtop, lab):
    active, ledger = healthy_pair(lab, "vers=4.2"), Ledger()
    ledger.send(active, QUEUE, 5)
    lab.server.reset()
    lab.await_end_of_grace()
    ledger.send(active, QUEUE, 5)
    assert lab.lock_holders() == 1
    assert_healthy(amqtop, lab, active, "v4-server-restarted")
    assert_delivers(active, ledger)
    lab.healthy = "vers=4.2", active


def lose_lease(lab, ledger):
    first = healthy_pair(lab, "vers=4.2")
    second = other(lab, first)
    ledger.send(first, QUEUE, 20)
    lab.cut_off(first)
    second.await_serving()
    ledger.send(second, QUEUE, 10)
    return first, second


def test_a_lease_is_lost_and_the_link_restored(amqtop, lab):
    ledger = Ledger()
    first, second = lose_lease(lab, ledger)
    lab.reconnect(first)
    first.await_store()
    take_turns(ledger, first, second)
    assert_split(amqtop, lab, "v4-lease-lost", second, "lock-lost")
    contain(amqtop, lab, second)
    repair_and_judge(amqtop, lab, second, ledger)
    lab.healthy = "vers=4.2", second


def test_contain_finishes_while_the_loser_is_cut_off(amqtop, lab):
    ledger = Ledger()
    first, second = lose_lease(lab, ledger)
    # It now has a write that the kernel will not give up, so even SIGKILL cannot end it.
    first.load.client().send("stuck", "never confirmed", wait=False)
    assert_split(amqtop, lab, "v4-cut-off", second, "lock-lost")
    contain(amqtop, lab, second, "--kill")
    ledger.send(second, QUEUE, 5)
    lab.reconnect(first)
    first.await_store()
    repair_and_judge(amqtop, lab, second, ledger)
    lab.healthy = "vers=4.2", second


def test_rebuild_index_and_failover_through_sudo(amqtop, lab):
    active, ledger = healthy_pair(lab, "vers=4.2"), Ledger()
    ledger.send(active, QUEUE, 30)
    ledger.consume(active, count=10, timeout=TIMEOUT)
    succeed(amqtop, lab, "rebuild-index", "--confirm", "lab", user="ops")
    drill = succeed(amqtop, lab, "failover", "--confirm", "lab", user="ops")
    active = lab.a if drill.json["to"] == "mq-a" else lab.b
    assert_healthy(amqtop, lab, active)
    assert_delivers(active, ledger)
    lab.healthy = "vers=4.2", active


def test_v3_loses_its_lock_in_a_restart_that_it_misses(amqtop, lab):
    first, ledger = healthy_pair(lab, "vers=3"), Ledger()
    second = other(lab, first)
    ledger.send(first, QUEUE, 20)
    assert_healthy(amqtop, lab, first, "v3-healthy")
    lab.cut_off(first)
    lab.server.reset()
    second.await_serving()
    lab.reconnect(first)
    first.await_store()
    take_turns(ledger, first, second)
    assert_split(amqtop, lab, "v3-restart-missed", second, "lock-lost")
    contain(amqtop, lab, second)
    repair_and_judge(amqtop, lab, second, ledger)


@pytest.mark.parametrize("case, options, owner", [
    ("v3-nolock", ("vers=3", "vers=3,nolock"), 0),
    # Linux takes local_lock only on NFSv3. Here the broker with the faulty mount was there first.
    ("v3-local-lock", ("vers=3,local_lock=all", "vers=3"), 1),
])
def test_a_mount_that_does_not_lock(amqtop, lab, case, options, owner):
    ledger, survivor = Ledger(), lab.hosts[owner]
    loser = other(lab, survivor)
    lab.start(*options)
    ledger.send(lab.a, QUEUE, 20)
    lab.b.launch()
    lab.b.await_serving()
    take_turns(ledger, survivor, loser)
    assert_split(amqtop, lab, case, survivor, "local-locks")
    assert_reads_what_the_server_has(amqtop, lab, contain(amqtop, lab, survivor))
    loser.run("umount /mnt/store")
    loser.mount("vers=3")
    repair_and_judge(amqtop, lab, survivor, ledger)
