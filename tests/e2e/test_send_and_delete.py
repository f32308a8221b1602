"""`send`, `edit` and `delete`, on one pair."""

import json
import shlex

import pytest

from lab import Relay, wait_until
from lab.jms import ORIGINAL_ID, Jms
from message_actions import (COMMIT, DLQ, config_through, emptied, ids_in, numbers, outcome_of,
                             saved, saved_numbers, setting, started)
from screen import Screen
from undo import undo

# A DestinationInfo that wants a reply.
REMOVE_QUEUE = rb"\x08....\x01\x01\x78"


@pytest.fixture
def broker(lab):
    return emptied(lab.active.broker, DLQ)


def editor(amqtop, script):
    """An editor that notes its file and the directory's mode, and leaves a swap file."""
    path = amqtop.home / "my editor"
    path.write_text(f'#!/bin/sh\nstat -c "%a %n" "${{2%/*}}" >"$HOME/seen"\n'
                    f'touch "$2.swp"\n{script}\n')
    path.chmod(0o700)
    return {"EDITOR": f"{shlex.quote(str(path))} --wait"}


def test_a_sent_message_has_its_types_and_the_log_has_no_secret(amqtop, broker, act):
    properties = ["token=s3cret-a=b", "n:int=-5", "ok:boolean=true", "rate:double=1.5",
                  "JMSCorrelationID=s3cret-c", "JMSPriority=7", "JMSReplyTo=topic://answers"]
    done = act("send", "inbox", "--body", "s3cret é 😀", *(f"--property={p}" for p in properties))
    assert done.code == 0 and done.json["destinations"][0]["verified"], done
    [message] = Jms(broker).browse("inbox")
    assert message["id"] == done.json["message_id"]
    assert [message[key] for key in ("kind", "body", "persistent", "priority")] == [
        "text", "s3cret é 😀", True, 7]
    assert (message["correlation_id"], message["reply_to"]) == ("s3cret-c", "topic://answers")
    assert message["properties"] == {"token": "String:s3cret-a=b", "n": "Integer:-5",
                                     "ok": "Boolean:true", "rate": "Double:1.5"}
    files = [path for path in amqtop.state_home.rglob("*") if path.is_file()]
    assert "audit.jsonl" in [path.name for path in files]
    assert not [path for path in files if b"s3cret" in path.read_bytes()]
    assert "s3cret" not in json.dumps(done.json)


@pytest.mark.long
def test_files_as_they_are_saved(amqtop, lab, broker, act):
    path = amqtop.home / "body"
    for content, options, kind, arrives in [
            (b"\xef\xbb\xbfcaf\xc3\xa9\r\n", [], "text", "café\r\n".encode()),
            (b"", [], "text", b""), (b"\x89PNG\0\xff", [], "bytes", b"\x89PNG\0\xff"),
            (b"\xef\xbb\xbfx", ["--bytes"], "bytes", b"\xef\xbb\xbfx")]:
        path.write_bytes(content)
        done = act("send", "files", "--file", path, *options)
        assert (done.code, done.json["kind"]) == (0, kind), done
        assert broker.load.consume("files", 1)[0].body == arrives
    for content, said in [("é".encode("utf-16"), "UTF-16"), (b"a\ncaf\xe9", "line 2"),
                          (bytes(64 * 2**20 + 1), "64 MiB")]:
        path.write_bytes(content)
        refused = act("send", "files", "--file", path)
        assert (refused.code, said in refused.json["error"]) == (2, True), refused
    assert "Is a directory" in act("send", "files", "--file", amqtop.home).json["error"]

    piped = amqtop.run("--config", lab.config(allow="send"), "send", "files", "--file", "-",
                       "--confirm", "files", stdin="message 1")
    assert piped.returncode == 0, piped
    done = act("send", "files", "--body", "message 2")
    assert [each.code for each in undo(amqtop, done, "files")] == [0]
    assert numbers(broker, "files") == [1]


@pytest.mark.long
def test_a_send_with_no_reply_names_its_id(amqtop, lab, broker):
    with Relay(broker.ports.openwire) as relay:
        relay.lose_reply_to(COMMIT)
        done = amqtop.act(config_through(lab, relay), "send", "unsure", "--body", "x", "--confirm",
                          "unsure")
    assert done.code == 4 and done.json["message_id"] in done.json["error"], done
    assert ids_in(broker, "unsure")[0] == done.json["message_id"]


def test_the_console_edits_a_dead_letter(amqtop, lab, broker):
    broker.load.dead_letters("prices", 2, body='{"price": "ten"}')
    original = ids_in(broker, DLQ)[0]
    script = ('printf "EDITING "; read -r price; sed -i "s/.ten./$price/" "$2"; echo >>"$2"; '
              'stty raw')
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(allow="edit"), env=editor(amqtop, script))
        screen.wait_for("HEALTHY")
        screen.press("3")
        screen.wait_for("OLDEST", DLQ)
        screen.press("Enter")
        screen.wait_for("ORIGIN", "prices")
        screen.press("Enter")
        screen.wait_for("price.: .ten")
        screen.press("g")
        screen.choose("edit this message")
        screen.wait_for("EDITING")
        screen.type("10\n")
        screen.wait_for("Sends the edited message to prices")
        screen.answer(DLQ)
        assert screen.outcome() == "done", screen.capture()
        screen.press("C-c")
        assert (screen.exit_code(), screen.restored) == (0, True)
    [message] = broker.load.consume("prices", 1)
    assert message.body == b'{"price": 10}'
    assert message.headers[ORIGINAL_ID].replace("\\c", ":") == original
    assert setting(broker, DLQ, "QueueSize") == 1
    [backup] = amqtop.state_home.rglob("edit-*")
    assert [(each["id"], each["text"]) for each in saved(backup)] == [
        (original, '{"price": "ten"}')]
    assert (amqtop.home / "seen").read_text().startswith(f"700 {amqtop.state_home}")


@pytest.mark.long
@pytest.mark.parametrize("script, said", [
    ('echo >>"$2"', "unchanged"), ('echo new >"$2"; exit 1', "status 1"), (': >"$2"', "empty"),
    ('echo new >"$2"; kill -INT 0', "signal|status"), (r'printf "\351" >"$2"', "UTF-8")])
def test_an_unchanged_or_failed_edit_does_nothing(amqtop, lab, broker, screen, script, said):
    broker.load.dead_letters("untouched")
    screen.start("--config", lab.config(allow="edit"), "edit", DLQ, "--id", ids_in(broker, DLQ)[0],
                 env=editor(amqtop, script))
    screen.wait_for(said)
    assert (screen.exit_code(), screen.restored) == (2, True)
    assert [broker.jolokia.depths()[queue] for queue in (DLQ, "untouched")] == [1, 0]
    assert not list(amqtop.state_home.rglob("edit-*"))


@pytest.mark.long
def test_ctrl_z_in_the_editor_suspends_amqtop_too(amqtop, lab, broker, screen):
    broker.load.dead_letters("suspended")
    screen.start("--config", lab.config(allow="edit"), "edit", DLQ, "--id", ids_in(broker, DLQ)[0],
                 env=editor(amqtop, 'printf "EDITING "; read -r text; echo "$text" >"$2"'))
    screen.wait_for("EDITING")
    screen.press("C-z")
    screen.wait_for("Stopped")
    screen.type("fg\nmessage 7\n")
    screen.wait_for("Type ActiveMQ.DLQ")
    screen.type(f"{DLQ}\n")
    assert screen.exit_code() == 0
    assert numbers(broker, "suspended") == [7]


@pytest.mark.long
def test_an_edit_keeps_the_rest_of_a_compressed_message(amqtop, broker, act):
    java = Jms(broker)
    java.samples("kinds")
    before = java.browse("kinds")
    for kind, body in ("text", "new"), ("bytes", "bytes:6e6577"):
        old = next(each for each in before if each["kind"] == kind and each["compressed"])
        done = act("edit", "kinds", "--id", old["id"], "--body", "new", "--to", f"new.{kind}",
                   "--property", "n:int=0")
        assert done.code == 0, done
        [new] = java.browse(f"new.{kind}")
        properties = {**old["properties"], "n": "Integer:0", ORIGINAL_ID: f"String:{old['id']}"}
        assert new == {**old, "id": done.json["message_id"], "body": body, "compressed": False,
                       "properties": properties}
    other = next(each["id"] for each in before if each["kind"] == "map")
    assert "only text and bytes" in act("edit", "kinds", "--id", other, "--body", "").json["error"]
    assert act("edit", "kinds", "--id", "ID:gone:1", "--body", "x").code == 2


@pytest.mark.long
def test_an_edit_that_is_killed_leaves_the_original(amqtop, lab, broker, act):
    broker.load.dead_letters("once")
    words = "--id", ids_in(broker, DLQ)[0], "--body", "message 2"
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(COMMIT)
        with started(amqtop, config_through(lab, relay), "edit", DLQ, *words, "--confirm", DLQ):
            wait_until(relay.tripped.is_set, timeout=120)
        relay.cut()
    wait_until(lambda: setting(broker, DLQ, "ConsumerCount") == 0)
    assert [broker.jolokia.depths()[queue] for queue in (DLQ, "once")] == [1, 0]
    assert act("edit", DLQ, *words).code == 0
    assert numbers(broker, "once") == [2]


def test_delete_waits_for_the_clients_and_can_be_undone(amqtop, broker, act):
    broker.load.send("old", 5)
    with broker.load.client("reader-1") as reader, broker.load.client("writer-1") as writer:
        reader.subscribe("old", prefetch=1)
        writer.send("old", "message 6")
        refused = act("delete", "old")
    assert (refused.code, refused.json["guard"]) == (2, "clients"), refused
    for client in "reader-1", "writer-1":
        assert f"client {client} on 127.0.0.1" in refused.json["error"]
    wait_until(lambda: setting(broker, "old", "ConsumerCount") == 0)

    done = act("delete", "old")
    assert (done.code, done.json["deleted"], done.json["removed"]) == (0, True, 6), done
    assert "old" not in broker.jolokia.depths()
    assert [each.code for each in undo(amqtop, done)] == [0]
    assert numbers(broker, "old") == [1, 2, 3, 4, 5, 6]


@pytest.mark.long
def test_delete_takes_only_the_queues_named(amqtop, lab, broker, act):
    for queue in "w.empty", "w.paused", "w.other", "w.*":
        broker.load.send(queue, 2)
    broker.jolokia.purge("w.empty")
    broker.jolokia.execute(broker.jolokia.queue("w.paused"), "pause()")
    _, hidden = broker.load.name_collision()
    assert act("delete", "w.*").json["guard"] == "plain-name"
    assert act("delete", hidden).json["guard"] == "real-name"
    done = amqtop.act(lab.config(allow="delete"), "delete", "w.empty", "w.paused", "--confirm", "2")
    assert (done.code, saved_numbers(done.json["backup"])) == (0, [1, 2]), done
    assert {name: depth for name, depth in broker.jolokia.depths().items()
            if name.startswith("w.")} == {"w.other": 2, "w.*": 2}


@pytest.mark.long
def test_delete_waits_for_an_open_transaction(broker, act):
    with broker.load.client() as client:
        client.frame("BEGIN", {"transaction": "t"})
        client.send("pending", "message 1", {"transaction": "t"})
        client.send("elsewhere", "message 1")
        assert act("delete", "pending").json["guard"] == "uncommitted"
        client.frame("COMMIT", {"transaction": "t"})
    assert numbers(broker, "pending") == [1]


@pytest.mark.long
@pytest.mark.parametrize("moment, how", [
    (COMMIT, "plain"), (REMOVE_QUEUE, "plain"), (REMOVE_QUEUE, "volatile"),
    (REMOVE_QUEUE, "paused")], ids=["saving", "removal", "non-persistent", "not-dispatched"])
def test_a_message_that_arrives_during_a_delete_is_kept(amqtop, lab, broker, moment, how):
    queue = f"late.{how}.{moment[3]}"
    broker.load.send(queue, 2)
    with Relay(broker.ports.openwire) as relay:
        relay.freeze_at(moment)
        with started(amqtop, config_through(lab, relay), "delete", queue, "--confirm",
                     queue) as process:
            wait_until(relay.tripped.is_set, timeout=120)
            if how == "paused":
                broker.jolokia.execute(broker.jolokia.queue(queue), "pause()")
            broker.load.send(queue, body="message 3",
                             headers={"persistent": str(how != "volatile").lower()})
            relay.thaw()
            done = outcome_of(process)
    assert (done.code, done.json["deleted"]) == (1, moment == REMOVE_QUEUE), done
    stayed = [] if done.json["deleted"] else numbers(broker, queue)
    assert saved_numbers(done.json["backup"]) + stayed == [1, 2, 3]
