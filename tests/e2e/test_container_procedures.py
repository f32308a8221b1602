"""`rebuild-index` and `repair` for a broker in a container, which has the store as a volume."""

import shutil

import pytest

from lab import Lab, Options
from lab.config import config_text
from lab.container import Container
from lab.repair_checks import REPAIR, batch_of, drain, overwrite, repair
from lab.split_brain import Ledger
from lab.workspace import write_file
from test_single import REBUILD

pytestmark = pytest.mark.long

CHECKED = Options(kahadb_attributes={"checkForCorruptJournalFiles": "true",
                                     "journalDiskSyncStrategy": "always"})


def config_of(lab, container, **keys):
    text = config_text({lab.a: container.keys | keys}, {"allow": "all"})
    return write_file(lab.dir / f"{'-'.join(['single', *keys])}.ini", text, 0o600)


def start(amqtop, container, config):
    container.run("release")
    container.run("start")
    amqtop.status_when(config, lambda status: status.json["verdict"] == "single"
                       and status.json["queues"] is not None, timeout=120)


def index_of(lab):
    return (lab.store / "db.data").stat().st_ino


def rebuild(amqtop, lab, config, *options):
    before = index_of(lab)
    done = amqtop.act(config, *REBUILD, *options, timeout=300)
    assert (done.code, done.json.get("verified")) == (0, True), done
    assert index_of(lab) != before


def on_host(lab, container):
    """The keys that the refusals ask for."""
    return {"shell_command": None, "ssh": "local", "tunnel_command": None, "down_test": None,
            "base": container.base, "store": lab.store}


def config_on_host(lab, container):
    return config_of(lab, container, **on_host(lab, container))


def copy_installation(lab, container):
    """As `docker cp` does, this leaves the files to root."""
    shutil.copytree(lab.a.broker.dir, container.base, symlinks=True, dirs_exist_ok=True)


def check_refused(outcome, *texts):
    assert outcome.code == 2 and not outcome.json["steps"], outcome
    assert all(text in outcome.json["error"] for text in texts), outcome


def test_a_container_that_ends_with_its_broker_is_worked_on_from_its_host(amqtop):
    with Lab(CHECKED, start=False) as lab:
        container, broker, ledger = Container(lab.a, image=True), lab.a.broker, Ledger()
        inside, outside = config_of(lab, container), config_on_host(lab, container)
        start(amqtop, container, inside)
        sent = ledger.send(broker, count=200)
        ledger.consume(broker, count=20)
        for command in REBUILD, REPAIR:
            check_refused(amqtop.act(inside, *command, "--override", "container"),
                          "process 1", "`ssh = local`")
        assert container.is_running and not container.is_held
        rebuild(amqtop, lab, outside)

        container.run("stop")
        path, batch = batch_of(lab.store, sent[100])
        overwrite(path, batch.offset, b"\xff" * 40)
        for command in REBUILD, REPAIR:
            check_refused(amqtop.act(inside, *command), "is down", "`ssh = local`")
        check_refused(amqtop.act(outside, *REPAIR), "copy a container's installation")
        copy_installation(lab, container)
        repair(amqtop, outside)
        assert amqtop.status(inside).json["reason"] == "mq-a is active"
        assert [label for label, _ in drain(broker)] == sent[20:100] + sent[101:]


def test_a_pair_of_containers_is_worked_on_from_their_host(amqtop):
    with Lab(CHECKED, start=False) as lab:
        a, b = (Container(host, image=True) for host in lab.hosts)
        start(amqtop, a, config_of(lab, a))
        b.run("release")
        b.run("start")
        inside = lab.config(a.keys, b.keys, allow="all")
        amqtop.status_when(inside, "healthy", timeout=120)
        sent = Ledger().send(lab.a.broker, count=50)
        check_refused(amqtop.act(inside, *REBUILD), "process 1")
        outside = lab.config(a.keys | on_host(lab, a), b.keys | on_host(lab, b), allow="all")
        rebuild(amqtop, lab, outside)
        repair(amqtop, outside, "--override", "undamaged")
        started = amqtop.act(inside, "start", "mq-b", "--confirm", "mq-b")
        assert started.code == 0, started
        assert amqtop.status_when(inside, "healthy").roles["mq-a"] == "active"
        assert [label for label, _ in drain(lab.a.broker)] == sent


def test_a_rebuild_that_loses_its_container_is_finished_from_the_host(amqtop):
    """Process 1 is a script that ends with the broker, and the operator overrides the guard."""
    with Lab(CHECKED, start=False) as lab:
        container = Container(lab.a, image=True,
                              init='trap \'kill $!; wait\' TERM; "$0" console & wait')
        broker, inside = lab.a.broker, config_of(lab, container)
        start(amqtop, container, inside)
        sent, before = Ledger().send(broker, count=50), index_of(lab)
        check_refused(amqtop.act(inside, *REBUILD), "If `stop` ends it", "`ssh = local`")
        failed = amqtop.act(inside, *REBUILD, "--override", "container")
        assert failed.json["outcome"] == "failed" and not container.is_running, failed
        assert index_of(lab) == before
        copy_installation(lab, container)
        rebuild(amqtop, lab, config_on_host(lab, container))
        assert not container.is_held
        assert [label for label, _ in drain(broker)] == sent


def test_a_container_that_outlives_its_broker_is_worked_on_from_inside(amqtop):
    with Lab(CHECKED, start=False) as lab:
        container = Container(lab.a, image=True, init='"$0" start; while :; do sleep 1; done')
        broker, ledger = lab.a.broker, Ledger()
        script = f"{container.keys['shell_command']} {container.base}/bin/activemq"
        config = config_of(lab, container, stop=f"{script} stop", start=f"{script} start")
        start(amqtop, container, config)
        sent = ledger.send(broker, count=200)
        ledger.consume(broker, count=20)
        check_refused(amqtop.act(config, *REBUILD), "--override container")
        rebuild(amqtop, lab, config, "--override", "container")
        repair(amqtop, config, "--override", "container", "--override", "undamaged")
        assert [label for label, _ in drain(broker)] == sent[20:]
