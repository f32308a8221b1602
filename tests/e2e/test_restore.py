"""`restore`, and through it the OpenWire client against ActiveMQ's own."""

import json
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import PER_DESTINATION, Lab, Options, Relay, wait_until
from lab.amqtop import Amqtop, Outcome
from lab.jms import ORIGINAL_ID, SAMPLE_COUNT, Jms, essence
from lab.message_file import Saved, numbered, write_file
from message_actions import at_the_prompt

COMMIT = rb"\A\x00\x00..\x07.*\x02\Z"
TIGHT = Options(policy_entries='<policyEntry queue=">" memoryLimit="1mb"/>', memory_limit_mb=16)


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    with Lab(TIGHT) as pair:
        yield pair


def restore(amqtop: Amqtop, lab: Lab, file: Path, *options: str, **keys: object) -> Outcome:
    return amqtop.act(lab.config(None, None, allow="all", **keys), "restore", file, "--confirm",
                      "lab", *options)


def depths(lab: Lab) -> dict[str, int]:
    return lab.active.broker.jolokia.depths()


def drain(lab: Lab, queue: str) -> list[str]:
    messages = lab.active.broker.load.consume(queue, depths(lab)[queue])
    return [message.body.decode() for message in messages]


def texts(messages: list[Saved]) -> list[str]:
    return [message.text for message in messages]


def assert_no_receipts(lab: Lab) -> None:
    assert not [name for name in depths(lab) if name.startswith("amqtop.")]


def restore_until_second_commit(amqtop: Amqtop, lab: Lab, file: Path, delivered: bool) -> Outcome:
    """The link breaks there, after or before the broker has the commit."""
    with Relay(lab.a.broker.ports.openwire) as relay, ThreadPoolExecutor() as pool:
        (relay.lose_reply_to if delivered else relay.freeze_at)(COMMIT, 2)
        run = pool.submit(restore, amqtop, lab, file, transport=f"tcp://127.0.0.1:{relay.port}")
        wait_until(lambda: relay.tripped.is_set() or run.done(), timeout=120)
        if not delivered:
            relay.cut()
        return run.result()


def test_every_kind_of_message_comes_back_as_java_sent_it(lab, amqtop):
    jms = Jms(lab.a.broker)
    jms.samples("kinds")
    before = jms.browse("kinds")
    purged = amqtop.act(lab.config(allow="all"), "purge", "kinds", "--confirm", "kinds")
    backup = Path(purged.json["backup"])

    lines = [json.loads(line) for line in backup.read_text().splitlines()[1:]]
    assert [line["id"] for line in lines] == [message["id"] for message in before]
    assert lines[0]["text"] == before[0]["body"]
    assert {"n": 1, "long": 1 - 2**63, "boolean": True, "string": 'é "注文"', "null": None,
            "double": 3.141592653589793}.items() <= lines[0]["properties"].items()

    done = restore(amqtop, lab, backup)
    assert (done.code, done.json["restored"]) == (0, SAMPLE_COUNT), done
    after = jms.consume("kinds", SAMPLE_COUNT)
    assert list(map(essence, after)) == list(map(essence, before))
    for old, new in zip(before, after):
        assert new["properties"][ORIGINAL_ID] == f"String:{old['id']}" != f"String:{new['id']}"


@pytest.mark.long
def test_each_goes_to_its_own_queue_and_only_once(lab, amqtop, tmp_path):
    first, second = numbered("one", 250, 1024), numbered("odd:name", 3)
    file = write_file(tmp_path / "f", first + second)
    lab.a.broker.load.send("odd_name")
    assert restore(amqtop, lab, file, "--dry-run").code == 0 and "one" not in depths(lab)

    done = restore(amqtop, lab, file)
    assert done.code == 0 and "queue://one: 0 before, 250 now" in done.said("report"), done
    repeat = restore(amqtop, lab, file)
    assert repeat.code == 2 and "--again" in repeat.json["error"], repeat
    assert restore(amqtop, lab, file, "--to", "queue://elsewhere").code == 0
    assert restore(amqtop, lab, file, "--again").code == 0

    assert drain(lab, "one") == texts(first) * 2
    assert drain(lab, "elsewhere") == texts(first + second)
    assert depths(lab)["odd_name"] == 1 and len(lab.a.broker.load.consume("odd:name", 6)) == 6
    assert_no_receipts(lab)


def test_what_is_refused_sends_nothing(lab, amqtop, tmp_path):
    good = write_file(tmp_path / "good", numbered("refused", 300))
    edited, cut = tmp_path / "edited", tmp_path / "cut"
    edited.write_text(good.read_text().replace("message 299", "message 992"))
    cut.write_text("".join(good.read_text().splitlines(keepends=True)[:-1]))
    listed = write_file(tmp_path / "list", numbered("refused", 1) + numbered("a,b", 1))
    temporary = write_file(tmp_path / "temporary", [Saved("temp-queue://ID:x:1", "reply")])
    before = depths(lab)
    for file, options, cause in [(edited, [], "line 300 of"), (cut, [], "line 301 of"),
                                 (listed, [], "comma"), (temporary, [], "temporary"),
                                 (good, ["--to", "w.*"], "wildcards"),
                                 (tmp_path / "missing", [], "No such file")]:
        refusal = restore(amqtop, lab, file, *options)
        assert refusal.code == 2 and cause in refusal.json["error"], refusal
    assert depths(lab) == before


def test_expired_messages_wait_in_the_file_until_revived(lab, amqtop, tmp_path):
    file = write_file(tmp_path / "f", [Saved("queue://aged", "old", 5000),
                                       Saved("queue://aged", "fresh", 2**50)])
    skipped = restore(amqtop, lab, file)
    assert (skipped.code, skipped.json["restored"], skipped.json["expired"]) == (0, 1, 1), skipped
    assert restore(amqtop, lab, file, "--expired", "revive").json["restored"] == 1
    assert restore(amqtop, lab, file, "--expired", "revive").code == 2
    fresh, old = lab.a.broker.load.consume("aged", 2)
    assert (fresh.headers["expires"], old.headers["expires"]) == (str(2**50), "0")
    assert old.headers["amqtopOriginalExpiration"] == "5000"
    assert depths(lab)["aged"] == 0 and "ActiveMQ.DLQ" not in depths(lab)


def test_what_a_purge_did_not_remove_is_not_doubled(lab, amqtop, tmp_path):
    broker = lab.a.broker
    broker.load.send("doubt", body="still there")
    [row] = broker.jolokia.browse("doubt")
    saved = [*numbered("doubt", 3), Saved("queue://doubt", "still there", id=row["JMSMessageID"])]
    file = write_file(tmp_path / "f", saved, [{"stayed_from": 1, "stayed_count": 1}],
                      settled=2, finished=False)
    with file.open("a") as stream:
        stream.write('{"crc": "half a li')
    done = restore(amqtop, lab, file)
    assert (done.code, done.json["never_removed"]) == (0, 2), done
    assert drain(lab, "doubt") == ["still there", "message 2", "message 3"]


def test_a_subscription_is_created_again_and_others_are_not_surprised(lab, amqtop, tmp_path):
    broker = lab.a.broker
    saved = {"client_id": "billing", "name": "prices", "topic": "prices", "selector": "n IS NULL"}
    file = write_file(tmp_path / "f", [Saved("topic://prices", "tick")] * 2, subscription=saved)
    done = restore(amqtop, lab, file)
    assert done.code == 0, done
    assert broker.jolokia.durables()["billing", "prices"]["PendingQueueSize"] == 2

    broker.load.offline_durable("prices", "audit", "all")
    refusal = restore(amqtop, lab, file, "--again")
    assert refusal.code == 2 and "--publish" in refusal.json["error"], refusal
    other = write_file(tmp_path / "g", [], subscription={**saved, "selector": None})
    assert restore(amqtop, lab, other).code == 2
    assert restore(amqtop, lab, file, "--again", "--publish").code == 0
    assert sorted(row["PendingQueueSize"] for row in broker.jolokia.durables().values()) == [2, 4]


def test_a_file_that_is_edited_after_the_plan_sends_nothing(lab, amqtop, tmp_path):
    file = write_file(tmp_path / "f", numbered("edited.late", 350))
    with at_the_prompt(amqtop, lab.config(allow="all"), "restore", str(file)) as answer:
        file.write_text(file.read_text().replace("message 350", "message 999"))
        assert answer("lab") == 2
    assert "edited.late" not in depths(lab)


@pytest.mark.parametrize("delivered", [True, False])
def test_a_lost_reply_is_settled_by_the_next_run(lab, amqtop, tmp_path, delivered):
    saved = numbered(f"lost.{delivered}", 350)
    file = write_file(tmp_path / "f", saved)
    lost = restore_until_second_commit(amqtop, lab, file, delivered)
    assert lost.code == 4 and "again to resume" in lost.json["error"], lost
    done = restore(amqtop, lab, file)
    before = done.json["restored_before"]  # the queue's memory sizes the second transaction
    assert (done.code, done.json["restored"]) == (0, 350 - before), done
    assert 100 < before <= 200 if delivered else before == 100, done
    assert drain(lab, f"lost.{delivered}") == texts(saved)
    # Nothing has read the first run's messages back, so `remove-backups` must still warn.
    [progress] = amqtop.state_home.rglob("restore-*.json")
    assert json.loads(progress.read_text())["unverified"]
    assert_no_receipts(lab)


@pytest.mark.long
@pytest.mark.destructive
def test_signals_neither_lose_nor_double(lab, amqtop, tmp_path):
    count = 20_000
    file = write_file(tmp_path / "f", numbered("killed", count, 200))
    command = [amqtop.binary, "--config", lab.config(allow="all"), "restore", file,
               "--confirm", "lab"]
    for ending in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        before = depths(lab).get("killed", 0)
        with subprocess.Popen(command, env=amqtop.env, stdout=subprocess.DEVNULL) as process:
            wait_until(lambda: depths(lab).get("killed", 0) > before, timeout=120)
            process.send_signal(ending)
        if ending == signal.SIGTERM:
            assert process.returncode == 1
            assert_no_receipts(lab)
    assert restore(amqtop, lab, file).code == 0
    assert depths(lab)["killed"] == count
    bodies = [message["body"] for message in Jms(lab.a.broker).consume("killed", count)]
    assert bodies == texts(numbered("killed", count, 200))
    assert_no_receipts(lab)


@pytest.mark.long
@pytest.mark.parametrize("filters", [(), (PER_DESTINATION,)])
def test_a_lost_reply_is_settled_after_a_crash_and_a_failover(amqtop, tmp_path, filters):
    saved = numbered("Q.1", 350)
    file = write_file(tmp_path / "f", saved)
    with Lab(Options(filters=filters)) as pair:
        assert restore_until_second_commit(amqtop, pair, file, delivered=True).code == 4
        pair.failover(kill=True)
        amqtop.status_when(pair.config(), "no-standby")
        done = restore(amqtop, pair, file)
        assert (done.code, done.json["restored"]) == (0, 150), done
        assert_no_receipts(pair)
        assert drain(pair, "Q.1") == texts(saved)


@pytest.mark.long
def test_it_goes_on_where_no_store_takes_receipts(amqtop, tmp_path):
    saved = numbered("Q.1", 150)
    with Lab(Options(filters=["queue Q.>"])) as pair:
        done = restore(amqtop, pair, write_file(tmp_path / "f", saved))
        assert done.code == 0 and "Without receipts" in json.dumps(done.json), done
        assert drain(pair, "Q.1") == texts(saved)
