"""The broker is the oracle: after seeded random traffic, `journal` must agree with what it does."""

import json
import os
import random
import subprocess

import pytest

from lab import CATCH_ALL, Lab, Options, wait_until
from lab.brokerxml import TEMPLATES
from lab.java import CHEAP_JVM, JAVA, jar
from lab.jms import JARS

# The clean-up runs only when it is told to, so that a scan can forecast it.
ON_DEMAND = {"journalMaxFileLength": "64kb", "cleanupInterval": "36000000",
             "enableAckCompaction": "false"}
COMPACTING = {**ON_DEMAND, "enableAckCompaction": "true", "compactAcksAfterNoGC": "1",
              "compactAcksIgnoresStoreGrowth": "true"}
# With this a message is written again before its first delivery.
UPDATES = '<policyEntry queue="Q.2" persistJMSRedelivered="true"/>'
QUIET_CLEAN_UPS = 4


class Oracle:
    def __init__(self, amqtop, lab):
        self.amqtop, self.lab, self.broker = amqtop, lab, lab.a.broker
        self.freed = 0
        self.kinds = set()

    def work(self, seed, steps):
        subprocess.run([JAVA, *CHEAP_JVM, "-Dfile.encoding=UTF-8", "-cp",
                        ":".join(str(jar(name)) for name in JARS), TEMPLATES / "Workload.java",
                        f"tcp://127.0.0.1:{self.broker.ports.openwire}", str(seed), str(steps)],
                       check=True, timeout=300)

    def scan(self):
        result = self.amqtop.run("journal", "--json", "--dir", self.lab.store)
        stores = json.loads(result.stdout)["stores"]
        assert result.returncode == 0, [store["damage"] for store in stores]
        stores = [store for store in stores if store["directory"] != "txStore"]
        self.kinds |= {holder["kind"] for store in stores for file in store["files"]
                       for holder in file["holders"]}
        return stores

    def truth(self):
        jolokia = self.broker.jolokia
        return {**{f"queue://{name}": depth for name, depth in jolokia.depths().items()},
                **{f"{client}:{name}": row["PendingQueueSize"]
                   for (client, name), row in jolokia.durables().items()}}

    def agreed_scan(self):
        """The broker may still be expiring messages, or writing acks."""
        last = {}

        def agrees():
            stores = self.scan()
            last.update(journal=held(pending(stores)), broker=held(self.truth()))
            return stores if last["journal"] == last["broker"] else None

        try:
            return wait_until(agrees, timeout=20, interval=0.5)
        except TimeoutError:
            assert last["journal"] == last["broker"]
            raise

    def files(self):
        return {(os.path.relpath(path.parent, self.lab.store), int(path.stem[3:]))
                for path in self.lab.store.rglob("db-*.log")}

    def clean_up(self):
        quiet = 0
        while quiet < QUIET_CLEAN_UPS:
            before = self.files()
            self.broker.jolokia.clean_up()
            quiet = quiet + 1 if self.files() == before else 0

    def deleted_of(self, stores):
        self.clean_up()
        return older_files(stores) - self.files()

    def check_clean_up(self):
        stores = self.agreed_scan()
        forecast = older_files(stores, lambda file: not file["holders"])
        deleted = self.deleted_of(stores)
        # A message that has expired since the scan may have freed a file too.
        unchanged = held(self.truth()) == held(pending(stores))
        assert deleted == forecast if unchanged else deleted >= forecast

    def check_emptying(self, choose):
        stores = self.agreed_scan()
        victim = choose([row for store in stores for row in store["destinations"]
                         if row["kind"] != "topic" and row["holds_files"]])
        jolokia = self.broker.jolokia
        if victim["kind"] == "queue":
            jolokia.purge(victim["name"].removeprefix("queue://"))
        else:
            jolokia.execute(jolokia.broker, "destroyDurableSubscriber", *victim["name"].split(":"))
        deleted = self.deleted_of(stores)
        newest = {(store["directory"], file["id"]) for store in stores
                  for file in store["files"][-2:-1]} - self.files()
        assert victim["frees_files"] - len(deleted) in range(len(newest) + 1), victim
        self.freed += len(deleted)

    def check_rebuild(self):
        self.broker.stop()
        stores = self.scan()
        expected = pending(stores)
        for store in stores:
            assert store["rebuild"]["complete"] and not store["rebuild"]["problem"]
            for change in store["rebuild"]["changes"]:
                assert change["now"] == expected.get(change["name"])
                expected[change["name"]] = change["rebuilt"]
        self.lab.remove_indexes()
        self.broker.start()
        assert held(self.truth()) == held(expected)

    def restart(self, kill):
        self.broker.kill() if kill else self.broker.stop()
        self.broker.start()


def pending(stores):
    return {row["name"]: row["pending"] for store in stores for row in store["destinations"]
            if row["kind"] != "topic"}


def held(counts):
    """An empty queue may be in the store or not; a subscription must be."""
    return {name: count for name, count in counts.items()
            if count or (count == 0 and not name.startswith("queue://"))}


def older_files(stores, condition=lambda file: True):
    return {(store["directory"], file["id"]) for store in stores for file in store["files"][:-2]
            if condition(file)}


def most_freeing(rows):
    return max(rows, key=lambda row: (row["frees_files"], row["holds_files"]))


def oracle_on(attributes, **options):
    return Lab(Options(kahadb_attributes=attributes, policy_entries=UPDATES, **options),
               start=False)


def forecast_rounds(oracle, seed, rounds, steps):
    dice = random.Random(seed)
    oracle.broker.start()
    for number in range(rounds):
        if number:
            oracle.restart(kill=dice.random() < 0.5)
        oracle.work(dice.getrandbits(48), steps)
        oracle.check_clean_up()
        oracle.check_emptying(most_freeing)
        oracle.check_emptying(dice.choice)
    assert oracle.freed


@pytest.mark.long
def test_counts_and_forecasts(amqtop):
    with oracle_on(ON_DEMAND) as lab:
        oracle = Oracle(amqtop, lab)
        forecast_rounds(oracle, seed=1, rounds=2, steps=50)
        assert oracle.kinds >= {"message", "subscription", "ack", "metadata", "current"}


@pytest.mark.long
@pytest.mark.parametrize("seed, filters", [
    (2, ()), (4, ("queue Q.>", "topic prices", CATCH_ALL))])
def test_more_seeds_and_a_rebuild(amqtop, seed, filters):
    with oracle_on(ON_DEMAND, filters=filters) as lab:
        oracle = Oracle(amqtop, lab)
        forecast_rounds(oracle, seed, rounds=2, steps=60)
        oracle.check_rebuild()


@pytest.mark.long
def test_ack_compaction(amqtop):
    with oracle_on(COMPACTING) as lab:
        oracle = Oracle(amqtop, lab)
        oracle.broker.start()
        compacted = 0
        for seed in (5, 6):
            oracle.work(seed, 50)
            oracle.clean_up()
            stores = oracle.agreed_scan()
            compacted += sum(bool(file["compacted_from"]) for file in stores[0]["files"])
            oracle.restart(kill=seed % 2)
            oracle.agreed_scan()
        assert compacted
        oracle.check_rebuild()
