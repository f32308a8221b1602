"""What consumers get after `rebuild-index`, beside what they get from an untouched copy."""

import shutil
from dataclasses import replace

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.interrupt import interrupt
from lab.jms import Jms

REBUILD = "rebuild-index", "--confirm", "lab"
# Files come and go only when a test asks for a clean-up.
MANUAL = {"journalMaxFileLength": "128kb", "cleanupInterval": "36000000",
          "compactAcksAfterNoGC": "1", "compactAcksIgnoresStoreGrowth": "true"}
NO_COMPACTION = {**MANUAL, "enableAckCompaction": "false"}
OF_THE_CONSUMER = "ack", "subscription"


def receive_all(client):
    """Up to a last message, so that no count from the broker has to be believed."""
    received = []
    while (message := client.receive()).body != b"the end":
        client.ack(message, wait=False)
        received.append((message.body, {key: value for key, value in message.headers.items()
                                        if key not in OF_THE_CONSUMER}))
    client.ack(message)
    client.close()
    return received


def drain(broker):
    """Every queue and durable subscription. A subscription is named after its topic."""
    load, queues, durables = broker.load, broker.jolokia.depths(), broker.jolokia.durables()
    for name in {*queues, *(f"topic://{topic}" for _, topic in durables)}:
        load.send(name, body="the end")
    return {**{name: receive_all(load.consumer(name, prefetch=100)) for name in queues},
            **{(client_id, topic): receive_all(load.durable(topic, client_id, topic))
               for client_id, topic in durables}}


def drain_untouched(lab, tmp_path):
    """Leaves both brokers stopped, and the store as it was."""
    lab.stop()
    shutil.copytree(lab.store, tmp_path / "untouched")
    owner = lab.store.stat()
    lab.a.broker.start("active")
    found = drain(lab.a.broker)
    lab.a.broker.stop()
    shutil.rmtree(lab.store)
    shutil.move(tmp_path / "untouched", lab.store)
    for path in lab.store, *lab.store.rglob("*"):
        shutil.chown(path, owner.st_uid, owner.st_gid)
    return found


def clean_up(broker):
    for _ in range(3):
        broker.jolokia.clean_up()


def fill_files(load, files=2):
    """With messages that are consumed at once, so that the files can go."""
    for _ in range(files):
        load.send("passing", 1, size=130_000)
        load.consume("passing", 1)


def delete_and_forget(broker):
    """The clean-up takes the records of these deletions, and leaves what they deleted."""
    load, jolokia = broker.load, broker.jolokia
    load.send("pin", 1)
    load.send("deleted", 4)
    load.consume("deleted", 4)
    for client_id in "gone", "again", "stays":
        load.offline_durable("news", client_id, "news")
    load.send("topic://news", 5)
    fill_files(load)
    jolokia.execute(jolokia.broker, "removeQueue", "deleted")
    for client_id in "gone", "again":
        jolokia.execute(jolokia.broker, "destroyDurableSubscriber", client_id, "news")
    fill_files(load)
    load.offline_durable("news", "again", "news", pending=2)
    clean_up(broker)


def append_to_a_compaction_file(amqtop, lab):
    broker, load = lab.a.broker, lab.a.broker.load
    load.send("acked", 30)
    load.offline_durable("prices", "early", "prices", pending=4)
    for _ in range(3):
        load.send("kept", 14, size=10_000)
        load.consume("acked", 5)

    def compacted():
        broker.jolokia.clean_up()
        files, = (store["files"] for store in amqtop.act(lab.config(), "journal").json["stores"]
                  if "queue://kept" in str(store["destinations"]))
        return any(file["id"] == files[-1]["compacted_from"] and "queue://kept" in
                   (holder["name"] for holder in file["holders"] if holder["kind"] == "message")
                   for file in files)

    wait_until(compacted, "the compaction of a file that stays")
    lab.stop()
    broker.start("active")
    load.consume("acked", 5)
    load.offline_durable("prices", "late", "prices", pending=3)
    with load.durable("prices", "early", "prices") as client:
        client.ack(client.receive())
    load.send("kept", 20, size=10_000, headers={"colour": "red"})  # these go on in a new file
    load.send("topic://prices", 2)


def rebuild(amqtop, lab, *options):
    done = amqtop.act(lab.config(allow="all"), *REBUILD, *options)
    assert (done.code, done.json.get("verified")) == (0, True), done.json["error"]
    return done


@pytest.mark.long
@pytest.mark.compat
def test_an_old_version_a_compaction_file_and_forgotten_deletions(amqtop, tmp_path):
    options = Options(kahadb_attributes=MANUAL)
    with Lab(options, start=False) as lab:
        broker = lab.a.broker
        broker.configure(replace(options, broker_attributes={"storeOpenWireVersion": "6"}))
        broker.start("active")
        delete_and_forget(broker)
        append_to_a_compaction_file(amqtop, lab)
        broker.configure(options)
        expected = drain_untouched(lab, tmp_path)
        assert {name: len(messages) for name, messages in expected.items() if messages}.items() >= {
            "kept": 62, "acked": 10, ("again", "news"): 2}.items()

        done = rebuild(amqtop, lab)
        assert drain(lab.active.broker) == expected
        corrected = "\n".join(done.json["corrected"])
        for words in ("queue://kept would lose", "queue://acked would get back 5", "late:prices",
                      "queue://deleted was deleted", "gone:news was unsubscribed"):
            assert words in corrected
        assert done.json["read_back"][0]["message_id"], done
        store, = amqtop.act(lab.config(), "journal").json["stores"]
        assert (store["openwire_version"], store["damage"]) == (6, [])


@pytest.mark.long
def test_a_second_rebuild_under_mkahadb_gives_the_same(amqtop, tmp_path):
    with Lab(Options(filters=["queue Q.>", CATCH_ALL], kahadb_attributes=MANUAL),
             start=False) as lab:
        lab.a.broker.start("active")
        Jms(lab.a.broker).load("Q.orders", 5)
        delete_and_forget(lab.a.broker)
        append_to_a_compaction_file(amqtop, lab)
        expected = drain_untouched(lab, tmp_path)
        lab.start()
        assert len([store for store in rebuild(amqtop, lab).json["read_back"]
                    if store["message_id"]]) == 2
        rebuild(amqtop, lab)
        assert drain(lab.active.broker) == expected


REDELIVERED = '<policyEntry queue="orders" persistJMSRedelivered="true"/>'


def put_the_first_last_in_the_journal(broker):
    """A message's first record goes once the broker has stored it again as redelivered."""
    load = broker.load
    broker.start("active")
    load.send("orders", body="first")
    fill_files(load)
    load.send("orders", 3)
    with load.consumer("orders") as client:
        client.receive()
    fill_files(load)
    clean_up(broker)


@pytest.mark.long
def test_the_order_that_only_the_index_knows(amqtop, tmp_path):
    with Lab(Options(kahadb_attributes=NO_COMPACTION, policy_entries=REDELIVERED),
             start=False) as lab:
        put_the_first_last_in_the_journal(lab.a.broker)
        expected = drain_untouched(lab, tmp_path)
        assert expected["orders"][0][0] == b"first"
        done = rebuild(amqtop, lab)
        assert drain(lab.active.broker) == expected
        assert "too early" in done.json["corrected"][0]


@pytest.mark.long
def test_no_rollback_once_the_acks_of_a_correction_are_compacted(amqtop):
    """The old index would replay those acks without the adds that follow them."""
    options = Options(kahadb_attributes=NO_COMPACTION, policy_entries=REDELIVERED)
    with Lab(options, start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        put_the_first_last_in_the_journal(broker)
        broker.stop()
        broker.configure(replace(options, kahadb_attributes=MANUAL))
        interrupt(amqtop, config, *REBUILD, step="Compare with the record")
        correction = min(int(path.stem[3:]) for path in lab.store.rglob("corrections-*/db-*.log"))

        def compacted():
            clean_up(broker)
            store, = amqtop.act(config, "journal").json["stores"]
            return correction in (file["compacted_from"] for file in store["files"])

        wait_until(compacted, "the compaction")
        refused = amqtop.act(config, *REBUILD, "--rollback")
        assert refused.code == 2 and "no longer fits" in refused.json["error"], refused
        assert len(drain(broker)["orders"]) == 4


@pytest.mark.long
def test_an_index_of_the_wrong_version_is_named_and_fixed(amqtop):
    # The broker's own search for expired messages would read one, and stop it.
    options = Options(policy_entries='<policyEntry queue=">" expireMessagesPeriod="0"/>')
    with Lab(replace(options, broker_attributes={"storeOpenWireVersion": "6"})) as lab:
        lab.a.broker.load.send("orders", 100)
        lab.stop()
        for host in lab.hosts:
            host.broker.configure(options)
        lab.remove_indexes()
        lab.start()
        config = lab.config(allow="all")
        scanned = wait_until(lambda: (scan := amqtop.act(config, "journal")).code and scan)
        assert "cannot read 100 pending records" in scanned.json["stores"][0]["version_problem"]
        assert amqtop.act(config, "failover", "--confirm", "lab").json["guard"] == "journal"
        drill = amqtop.act(config, "failover", "--confirm", "lab", "--override", "journal")
        assert (drill.code, drill.json["verified"]) == (1, False), drill
        rebuild(amqtop, lab)
        assert len(drain(lab.active.broker)["orders"]) == 100


@pytest.mark.long
def test_a_loss_in_the_replay_is_not_verified_and_is_rolled_back(amqtop):
    """The broker is given other journals than amqtop checked, and clients come back at once."""
    with Lab(Options(kahadb_attributes=NO_COMPACTION)) as lab:
        broker, load, config = lab.a.broker, lab.a.broker.load, lab.config(allow="all")
        delete_and_forget(broker)
        fill_files(load)
        load.send("orders", 5, size=100_000)
        fill_files(load)
        load.send("invoices", 3)
        journal = next(path for path in sorted(lab.store.glob("db-*.log"))
                       if b"orders" in path.read_bytes())
        assert interrupt(amqtop, config, *REBUILD, step="Release",
                         by=lambda _: journal.unlink()) == 1
        assert broker.jolokia.depths()["orders"] < 5
        load.send("orders", 2, body="since")
        load.consume("invoices", 1)

        undone = amqtop.act(config, *REBUILD, "--rollback")
        assert undone.code == 0, undone
        lab.active.broker.wait_for("active")
        found = drain(lab.active.broker)
        assert [body.strip() for body, _ in found["orders"]] == [
            *(b"message %d" % number for number in range(1, 6)), b"since", b"since"]
        assert len(found["invoices"]) == 2 and "deleted" not in found


@pytest.mark.long
def test_a_rollback_names_the_store_for_which_it_is_too_late(amqtop):
    with Lab(Options(filters=["queue passing", CATCH_ALL], kahadb_attributes=NO_COMPACTION),
             start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        broker.load.send("orders", 3)
        fill_files(broker.load)
        interrupt(amqtop, config, *REBUILD, step="Compare with the record")
        broker.wait_for("active")
        fill_files(broker.load, 4)
        clean_up(broker)
        undone = amqtop.act(config, *REBUILD, "--rollback")
        assert undone.code == 0 and "passing" in undone.said("plan"), undone
        assert "the new one stays, not verified, in 1 store" in undone.said("report"), undone
        assert "result: The rebuild is only partly undone" in undone.said("report"), undone
        assert len(drain(lab.active.broker)["orders"]) == 3


@pytest.mark.long
def test_an_index_that_is_distrusted(amqtop):
    with Lab(Options(kahadb_attributes=NO_COMPACTION)) as lab:
        delete_and_forget(lab.a.broker)
        done = rebuild(amqtop, lab, "--distrust-index")
        assert "gone:news" in "\n".join(done.json["replay"]["brings_back"])
        assert len(drain(lab.a.broker)["gone", "news"]) == 7


@pytest.mark.long
def test_an_index_on_each_hosts_own_disk(amqtop):
    with Lab(start=False) as lab:
        indexes = [lab.store.with_name(f"index of {host.name}") for host in lab.hosts]
        for host, index in zip(lab.hosts, indexes):
            host.broker.configure(Options(kahadb_attributes={"indexDirectory": str(index)}))
        lab.start()
        lab.a.broker.load.send("orders", 20)
        lab.failover()
        lab.b.broker.load.send("orders", 5)
        lab.stop()
        config = lab.config(allow="all, discard-store")
        old = [(index / "db.data").read_bytes() for index in indexes]

        lab.b.sshd.stop()
        refused = amqtop.act(config, *REBUILD, "--fenced", "mq-b")
        assert refused.json["guard"] == "other-index", refused
        lab.b.sshd.start()
        interrupt(amqtop, config, *REBUILD, step="Prepare the replay")
        assert not any((index / "db.data").exists() for index in indexes)
        assert amqtop.act(config, *REBUILD, "--rollback").code == 0
        assert [(index / "db.data").read_bytes() for index in indexes] == old

        rebuild(amqtop, lab)
        lab.b.broker.start("standby")
        assert lab.failover().broker.jolokia.depths()["orders"] == 25
        lab.stop()
        assert amqtop.act(config, "discard-store", "--confirm", "lab").code == 0
        assert not any((index / "db.data").exists() for index in indexes)
        lab.start()
        lab.a.broker.load.send("fresh", 3)
        assert lab.failover().broker.jolokia.depths() == {"fresh": 3}


@pytest.mark.long
def test_a_start_by_hand_before_the_corrections_is_rolled_back(amqtop):
    """The broker makes journal files with the numbers that the corrections have."""
    with Lab(Options(kahadb_attributes={**NO_COMPACTION, "cleanupOnStop": "false"}),
             start=False) as lab:
        broker, config = lab.a.broker, lab.config(allow="all")
        broker.start("active")
        delete_and_forget(broker)
        interrupt(amqtop, config, *REBUILD, step="Prepare the replay")
        broker.start("active")
        assert "deleted" in broker.jolokia.depths()
        broker.load.send("since", 7, size=70_000)

        undone = amqtop.act(config, *REBUILD, "--rollback")
        assert undone.code == 0, undone
        broker.wait_for("active")
        found = drain(broker)
        assert len(found["since"]) == 7 and "deleted" not in found
