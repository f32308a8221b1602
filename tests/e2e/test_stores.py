"""The stores of an mKahaDB, and which one each destination lives in, against the broker's files."""

import pytest

from lab import Lab, Options
from lab.options import CATCH_ALL, PER_DESTINATION
from lab.release import RELEASE

LONG = "a.very.long.name." + "x" * 60 + ".end"


def store_holding(lab, marker):
    """The directory whose journal has the marker in it."""
    (found,) = {path.parent.name for path in lab.store.glob("*/db-*.log")
                if marker.encode() in path.read_bytes()}
    return found


def send_markers(lab, names):
    for number, name in enumerate(names):
        lab.a.broker.load.send(name, body=f"marker-{number}-")
    return {name: store_holding(lab, f"marker-{number}-") for number, name in enumerate(names)}


def test_filters(amqtop):
    filters = ["queue Q.>", "queue Q.special", "queue Q.eu.*", "queue *.audit", "queue A,B",
               "queue 注文.>", "topic prices", CATCH_ALL]
    with Lab(Options(filters=filters, scheduler=True)) as lab:
        truth = send_markers(lab, ["Q", "Q.1", "Q.special", "Q.eu.x", "Q.eu.x.y", "Q.audit",
                                   "x.audit", "A", "B", "注文.1", "prices", "Qx"])
        lab.a.broker.load.send("Q.1", 1500, size=1000)

        status = amqtop.status(lab.config())
        assert {queue["name"]: queue["store"] for queue in status.json["queues"]} == truth
        stores = {store["label"]: store for store in status.json["stores"]}
        assert set(stores) == {*filters, "txStore", "scheduler"}
        assert stores["queue Q.>"]["directory"] == "queue#3a#2f#2fQ.#3e"
        assert stores["queue Q.>"]["filter"] == "queue://Q.>"
        assert stores["txStore"]["index_bytes"] is None

        journals = list((lab.store / "queue#3a#2f#2fQ.#3e").glob("db-*.log"))
        assert stores["queue Q.>"]["journal_files"] == len(journals) > 1
        written = sum(len(path.read_bytes()[:-5].rstrip(b"\0")) for path in journals)
        assert abs(stores["queue Q.>"]["used_bytes"] - written) < 50_000
        assert stores["queue A,B"]["used_bytes"] < 50_000 < next(
            (lab.store / "A#2cB").glob("db-*.log")).stat().st_size

        # With Jolokia alone there are only the directories' names to go by.
        status = amqtop.status(lab.config(ssh="none"))
        found = {queue["name"]: queue["store"] for queue in status.json["queues"]}
        assert found == truth


def test_a_store_for_each_destination(amqtop):
    with Lab(Options(filters=["queue Q.>", PER_DESTINATION])) as lab:
        truth = send_markers(lab, ["Q.1", "orders", "odd $(name) 📦#3e", LONG])
        status = amqtop.status(lab.config())
        assert {queue["name"]: queue["store"] for queue in status.json["queues"]} == truth
        labels = {store["directory"]: store["label"] for store in status.json["stores"]}
        assert labels[truth[LONG]] == f"queue {LONG}"
        assert labels[truth["odd $(name) 📦#3e"]] == "queue odd $(name) 📦#3e"

        # The finding is true: 5.17 cannot open such a store a second time, and later ones can.
        critical = {f["subject"] for f in status.json["findings"] if f["id"] == "ambiguous-filters"}
        lab.a.broker.kill()
        if RELEASE.version == "5.17.2":
            assert critical == {"mq-a:perDestination", "mq-b:perDestination"}
            lab.b.broker.wait_for("down")
        else:
            assert critical == set()
            lab.b.broker.wait_for("active")
            lab.b.broker.kill()
        labels = {s["directory"]: s["label"] for s in amqtop.status(lab.config()).json["stores"]}
        assert labels[truth["orders"]] == "queue orders"
        assert labels[truth[LONG]].endswith("xxx.end (name cut)")


@pytest.mark.long
def test_journals_preallocated_with_zeros(amqtop):
    with Lab(Options(kahadb_attributes={"preallocationStrategy": "zeros"})) as lab:
        lab.a.broker.load.send("orders", 100, size=1000)
        (store,) = amqtop.status(lab.config()).json["stores"]
        assert (store["directory"], store["filter"], store["journal_files"]) == (".", None, 1)
        assert 100_000 < store["used_bytes"] < 300_000
