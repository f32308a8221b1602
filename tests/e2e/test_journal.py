"""`amqtop journal` and its view, on one pair whose store a single dead letter pins."""

import json
import os
import random
import shutil
import stat

import pytest

from lab import CATCH_ALL, Lab, Options, split_brain, wait_until
from lab.repair_checks import overwrite
from screen import Screen

SMALL = {"journalMaxFileLength": "128kb", "cleanupInterval": "36000000",
         "enableAckCompaction": "false"}
BODY = "a-body-that-no-cache-holds " * 40
DLQ = "queue://ActiveMQ.DLQ"


def clean_up(broker):
    for _ in range(3):
        broker.jolokia.clean_up()


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(kahadb_attributes=SMALL)) as lab:
        broker = lab.a.broker
        load = broker.load
        load.dead_letters("orders")
        load.offline_durable("news", "old", "news", pending=5)
        for _ in range(8):  # so that each file has acks for the one before
            load.send("busy", 80, body=BODY)
            load.consume("busy", 80)
        load.send("passing", 300, body=BODY)
        broker.jolokia.execute(broker.jolokia.broker, "destroyDurableSubscriber", "old", "news")
        load.send("passing", 300, body=BODY)
        broker.jolokia.execute(broker.jolokia.broker, "removeQueue", "passing")
        load.send("orders", 60)
        for _ in range(2):
            load.send("busy", 120, body=BODY)
            load.send("orders", 5, body=BODY)
        load.consume("busy", 240)
        load.offline_durable("prices", "billing", "prices", pending=7)
        clean_up(broker)
        yield lab


@pytest.fixture
def copy(lab, tmp_path):
    lab.a.broker.freeze()
    try:
        return shutil.copytree(lab.store, tmp_path / "a copy",
                               ignore=shutil.ignore_patterns("lock"))
    finally:
        lab.a.broker.thaw()


def scan(amqtop, *arguments, code=0):
    result = amqtop.run("journal", "--json", *arguments)
    assert result.returncode == code, result.stdout[:3000] + result.stderr
    return json.loads(result.stdout)["stores"][0]


def named(store):
    return {row["name"]: row for row in store["destinations"]}


def files_of(store, name):
    return [file["id"] for file in store["files"] for holder in file["holders"]
            if (holder["kind"], holder["name"]) == ("message", name)]


@pytest.mark.threads
def test_the_pair_and_its_directory_give_one_answer(amqtop, lab):
    remote, local = scan(amqtop, "--config", lab.config()), scan(amqtop, "--dir", lab.store)
    assert remote["destinations"] == local["destinations"]
    assert remote["files"][:-1] == local["files"][:-1]
    assert (remote["directory"], remote["damage"], len(remote["openings"])) == (".", [], 1)
    assert {name: row["pending"] for name, row in named(remote).items() if row["pending"]} == {
        DLQ: 1, "queue://orders": 70, "topic://prices": 7, "billing:prices": 7}
    assert named(remote)[DLQ]["oldest"] and named(remote)[DLQ]["frees_files"] > 1
    assert {(holder["name"], holder["cause"]) for file in remote["files"][:5]
            for holder in file["holders"] if holder["kind"] == "ack"} == {(DLQ, 1)}

    text = amqtop.run("--config", lab.config(), "journal", ".").stdout
    assert f"1 message of {DLQ}" in text and f"acks for db-1: {DLQ}" in text


def test_a_removed_subscription_would_come_back(amqtop, copy):
    store = scan(amqtop, "--dir", copy)
    assert "old:news" not in named(store)
    assert {"name": "old:news", "now": None, "rebuilt": 5} in store["rebuild"]["changes"]
    (copy / "db.data").unlink()
    store = scan(amqtop, "--dir", copy)
    assert named(store)["old:news"]["pending"] == 5 and store["index_problem"]


def test_a_missing_file_is_named(amqtop, copy):
    store = scan(amqtop, "--dir", copy)
    for missing in files_of(store, "queue://orders")[1], 1, store["files"][-1]["id"]:
        (copy / f"db-{missing}.log").unlink()
        damage = scan(amqtop, "--dir", copy, code=2)["damage"]
        assert ("missing", missing) in [(flaw["kind"], flaw["file"]) for flaw in damage]


def test_the_cache_spares_only_what_is_unchanged(amqtop, copy):
    def cached_scan():
        store = scan(amqtop, "--dir", copy)
        return store if store["files_cached"] == len(store["files"]) else None

    first, again = scan(amqtop, "--dir", copy), wait_until(cached_scan)
    assert again["files"] == first["files"] and again["bytes_read"] < first["bytes_read"] / 2
    entries = list(amqtop.state_home.glob("amqtop/*/journals/*"))
    for entry in entries:
        assert stat.S_IMODE(entry.stat().st_mode) == 0o600 and b"a-body" not in entry.read_bytes()
    overwrite(max(entries, key=lambda entry: entry.stat().st_size), 200, b"junk")
    assert scan(amqtop, "--dir", copy)["files"] == first["files"]

    victim = copy / "db-1.log"
    before = victim.stat()
    overwrite(victim, 5000, b"junk")
    os.utime(victim, ns=(before.st_atime_ns, before.st_mtime_ns))
    [flaw] = scan(amqtop, "--dir", copy, code=2)["damage"]
    assert flaw["file"] == 1 and flaw["offset"] <= 5003 < flaw["offset"] + flaw["length"]


def test_an_index_that_is_altered_anywhere_is_survived(amqtop, copy):
    dice, index = random.Random(1), copy / "db.data"
    original = index.read_bytes()
    problems = 0
    for _ in range(25):
        index.write_bytes(original)
        for page in dice.sample(range(1, 40), 3):
            overwrite(index, page * 4096 + dice.randrange(60), dice.randbytes(1))
        result = amqtop.run("journal", "--json", "--dir", copy)
        store = json.loads(result.stdout)["stores"][0]
        problems += bool(store["index_problem"])
        assert result.returncode in (0, 2) and len(store["files"]) == len(list(copy.glob("db-*")))
    assert problems


def test_what_is_no_store_is_refused(amqtop, lab, copy, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, words in [
            (["--dir", tmp_path / "empty"], "has no db-N.log"),
            (["--dir", tmp_path / "absent"], "does not exist"),
            (["--dir", copy / "db-1.log"], "is not a directory"),
            (["--dir", copy, "other"], "there is no store other"),
            (["--dir", copy, "--rate", "fast"], "--rate"),
            (["--config", lab.config(ssh="none", jolokia_via="direct")], "over SSH")]:
        result = amqtop.run("journal", *arguments)
        assert result.returncode == 3 and words in result.stderr
    (tmp_path / "empty/db-1.log").write_text("This is no journal.\n" * 1000)
    assert scan(amqtop, "--dir", tmp_path / "empty", code=2)["damage"][0]["kind"] == "unreadable"


def test_a_scan_names_the_holder_in_later_findings(amqtop, lab):
    config = lab.config(pinned_files=2, index_note="1kb")
    scan(amqtop, "--config", config)
    findings = amqtop.review(config).json["findings"]
    evidence = {finding["id"]: " ".join(finding["evidence"]) for finding in findings}
    assert "queue://orders has the most in the index: 70 messages, by a scan" in \
        evidence["index-bloat"]
    assert f"pinned by {DLQ}: " in evidence["journals-pinned"]


@pytest.mark.threads
def test_the_console_scans_on_request(amqtop, lab):
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(journal_rate="1kb"))
        screen.wait_for("HEALTHY")
        screen.press("5")
        screen.wait_for("PINNED BY", "KahaDB .* not scanned")
        screen.press("Enter")
        screen.wait_for("Reading the journals; Esc cancels")
        screen.press("Escape")
        screen.wait_for("not scanned")
        screen.press("q")
        assert screen.exit_code() == 0

        screen.start("--config", lab.config(), env={"NO_COLOR": "1"})
        screen.wait_for("HEALTHY")
        screen.press("5")
        screen.wait_for("not scanned")
        screen.press("Enter")
        screen.wait_for(r"db-1 +Aa+.*B.*>", f"A={DLQ}", "the whole store", f"A +{DLQ} +1 ")
        screen.press("j", "Enter")
        screen.wait_for(f"db-1.log .* 1 message of {DLQ}", "acks for db-1")
        screen.press("Escape")
        screen.wait_for("the whole store")
        screen.press("Escape")
        screen.wait_for(r"PINNED BY", "KahaDB .* ActiveMQ.DLQ")


@pytest.mark.long
def test_mkahadb_and_two_writers(amqtop):
    with Lab(Options(filters=["queue Q.>", CATCH_ALL])) as lab:
        lab.a.broker.load.send("other", 3)
        ledger = split_brain.Ledger()
        ledger.send(lab.a.broker, "Q.1", 20)
        result = amqtop.run("--config", lab.config(), "journal", "--json")
        stores = {store["directory"]: store for store in json.loads(result.stdout)["stores"]}
        assert set(stores) == {"#210", "queue#3a#2f#2fQ.#3e", "txStore"}
        assert named(stores["#210"])["queue://other"]["pending"] == 3
        for place in ["--config", lab.config()], ["--dir", lab.store]:
            assert named(scan(amqtop, *place, "queue://Q.>"))["queue://Q.1"]["pending"] == 20
            assert scan(amqtop, *place, "everything else")["directory"] == "#210"

        split_brain.split(lab)
        split_brain.take_turns(lab, ledger, "Q.1", each=20)
        ledger.send(lab.a.broker, "Q.1", 50)
        store = scan(amqtop, "--config", lab.config(), "queue://Q.>", code=2)
        assert store["two_writers"] and store["rebuild"]["problem"]


@pytest.mark.long
def test_preallocation_is_no_damage_and_batches_without_a_checksum_are_counted(amqtop):
    """One mKahaDB, with a store for each way to preallocate, and one without checksums."""
    ways = [f'preallocationStrategy="{strategy}" preallocationScope="{scope}"'
            for strategy in ("sparse_file", "os_kernel_copy", "zeros", "chunked_zeros")
            for scope in ("entire_journal", "entire_journal_async", "none")]
    ways.append('checksumJournalFiles="false"')
    options = Options(filters=[*(f"queue q{n}" for n in range(len(ways))), CATCH_ALL],
                      kahadb_attributes={"journalMaxFileLength": "3mb", "WAY": ""})
    with Lab(options, start=False) as pair:
        broker = pair.a.broker
        xml = broker.xml.read_text()
        for way in [*ways, ""]:
            xml = xml.replace('WAY=""', way, 1)
        broker.xml.write_text(xml)
        broker.start("active")
        for number in range(len(ways)):  # a file with half of its chunks unused, and a new one
            broker.load.send(f"q{number}", 2, size=1_600_000)
        scanned = amqtop.act(pair.config(), "journal")
        stores = {store["destinations"][0]["name"]: store for store in scanned.json["stores"]
                  if store["destinations"]}
        assert scanned.code == 0 and len(stores) == len(ways), scanned
        assert [way for number, way in enumerate(ways) for key in ("remarks", "two_writers")
                if stores[f"queue://q{number}"][key]] == []
        for number, way in enumerate(ways):
            store = stores[f"queue://q{number}"]
            assert (store["destinations"][0]["pending"], store["openwire_version"]) == (2, 11)
            assert store["batches"] >= 2
            assert store["unchecked_batches"] == store["batches"] * ("checksum" in way)
        printed = amqtop.run("--config", pair.config(), "journal")
        assert " ".join(printed.stdout.split()).count("batches have no checksum") == 1


@pytest.mark.long
def test_a_scan_does_not_read_again_what_the_search_for_a_second_writer_has_read(amqtop, tmp_path):
    with Lab(Options(kahadb_attributes=SMALL), start=False) as lab:
        lab.a.broker.start()  # mq-b has no log, so only the journals can rule out a second writer
        lab.a.broker.load.send("orders", 400, body=BODY)
        lab.a.broker.stop()
        config, log = lab.config(), tmp_path / "debug.log"
        store = scan(amqtop, "--config", config, "--debug-log", log)
        assert named(store)["queue://orders"]["pending"] == 400
        events = json.loads(amqtop.run("--config", config, "timeline", "--json").stdout)["events"]
        assert "journals-checked" in [event["kind"] for event in events]
        assert log.read_text().count("/db-1.log 0 ") == 1
