"""History, replay and bundles, on a real pair."""

import json
import os
import re
import sqlite3
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lab import PASSWORD, Lab, Options, Unavailable, wait_until
from screen import Screen

SECRETS = """<plugins><simpleAuthenticationPlugin anonymousAccessAllowed="true"><users>
  <authenticationUser username="app" password="hush-attribute" groups="users"/>
</users></simpleAuthenticationPlugin></plugins>
<!-- <property name="password" value="hush-property"/> tcp://app:hush-url@mq-c:61616 -->"""
SECRET_LINE = (" | ERROR | Failed to start Apache ActiveMQ (tcp://h:1?jms.password=hush-log"
               " | org.apache.activemq.broker.BrokerService | main\n")


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(broker_xml=SECRETS)) as lab:
        lab.a.broker.load.send("orders", 20)
        lab.a.broker.load.dead_letters("payments", 3)
        yield lab


def history(amqtop):
    path = amqtop.state_home / "amqtop/lab/history.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def problem(amqtop, lab, inside=()):
    """What a status says of its history, which must cost it nothing else."""
    status = subprocess.run([*inside, amqtop.binary, "--config", lab.config(), "status", "--json"],
                            env=amqtop.env, capture_output=True, timeout=60, check=True)
    return json.loads(status.stdout)["notes"]["history"]


@pytest.mark.threads
def test_runs_at_once_share_one_private_file(amqtop, lab):
    config = lab.config()
    with Screen(amqtop) as screen, ThreadPoolExecutor() as pool:
        screen.start("--config", config)
        runs = [pool.submit(amqtop.status, config) for _ in range(4)]
        problems = [run.result().json["notes"]["history"] for run in runs]
        screen.wait_for("HEALTHY")
        modes = {path.stat().st_mode & 0o77 for path in history(amqtop).parent.glob("history*")}
    assert problems == [None] * 4
    assert modes == {0}
    assert query(history(amqtop), "SELECT broker, state FROM events WHERE kind = 'role'") == [
        ("mq-a", "active"), ("mq-b", "standby")]
    assert query(history(amqtop), "SELECT count(*) FROM events WHERE kind = 'started'") == [(1,)]
    minutes = query(history(amqtop), "SELECT at / 60000 FROM records")
    assert len(minutes) == len(set(minutes)) > 0


@pytest.mark.parametrize("spared", [0, 4096], ids=["from the start", "after the first page"])
def test_a_damaged_file_is_kept_aside(amqtop, lab, spared):
    assert problem(amqtop, lab) is None
    path = history(amqtop)
    damaged = path.read_bytes()[:spared].ljust(path.stat().st_size, b"x")
    path.write_bytes(damaged)
    assert "history.db.damaged" in problem(amqtop, lab)
    assert path.with_name("history.db.damaged").read_bytes() == damaged
    assert problem(amqtop, lab) is None
    assert query(path, "SELECT count(*) > 0 FROM records") == [(1,)]


def test_a_locked_file_and_a_later_version_are_left_alone(amqtop, lab):
    assert problem(amqtop, lab) is None
    with closing(sqlite3.connect(history(amqtop))) as db:
        db.execute("BEGIN IMMEDIATE")
        assert "locked" in problem(amqtop, lab)
        db.rollback()
        db.execute("PRAGMA user_version = 2")
    before = history(amqtop).read_bytes()
    assert "a later release" in problem(amqtop, lab)
    assert history(amqtop).read_bytes() == before


def test_the_console_says_that_history_is_not_saved(amqtop, lab):
    (amqtop.home / "file").touch()
    with Screen(amqtop) as screen:
        screen.start("--config", lab.config(), env={"XDG_STATE_HOME": f"{amqtop.home}/file"})
        screen.wait_for("HEALTHY")
        screen.press("7")
        screen.wait_for("history is not being saved")
        screen.press("8")
        screen.wait_for("standby: mq-b waits")


@pytest.mark.parametrize("options, words", [("size=16k", "full|No space"), ("ro", "Read-only")])
def test_a_full_or_read_only_disk_costs_only_the_history(amqtop, lab, options, words):
    script = f'mount -t tmpfs -o {options} none "$XDG_STATE_HOME" && exec "$@"'
    inside = ["unshare", "-m" if os.getuid() == 0 else "-rm", "sh", "-c", script, "sh"]
    if subprocess.run([*inside, "true"], env=amqtop.env, check=False).returncode:
        raise Unavailable("cannot mount a tmpfs in a namespace")
    assert re.search(words, problem(amqtop, lab, inside))


def test_replay_steps_through_the_ordinary_views(amqtop, lab):
    config = lab.config(trend_window="1s")
    assert "no history yet" in amqtop.run("--config", config, "replay", "--json").stderr
    amqtop.status_when(config, "healthy")
    lab.b.broker.stop()
    amqtop.status_when(config, "no-standby")
    lab.b.broker.start()
    amqtop.status_when(config, "healthy")
    lab.a.broker.load.send("late", 7)

    def records():
        amqtop.status(config)
        found = json.loads(amqtop.run("--config", config, "replay", "--json").stdout)["records"]
        return not found[-1]["change"] and found

    listed = wait_until(records)
    assert [r["verdict"] for r in listed if r["change"]][:2] == ["healthy", "no-standby"]
    with Screen(amqtop) as screen:
        screen.start("--config", config, "replay")
        screen.wait_for(f"REPLAY, NOT LIVE .* {len(listed)} of {len(listed)}", "HEALTHY", "late")
        screen.type("8")
        screen.wait_for("down, was standby")
        screen.type("(")
        screen.wait_for("snapshot 1 of")
        screen.wait_for_no("down, was standby")
        screen.type("1}")
        screen.wait_for("a change", "NO-STANDBY", "mq-b +DOWN")
        screen.type("[3\n")
        screen.wait_for("HEALTHY", "ActiveMQ.DLQ", "A replay cannot browse")
        screen.type("q")
        assert screen.exit_code() == 0
        screen.start("--config", config, "replay", "--at", "2001-01-01 03:15")
        screen.wait_for("snapshot 1 of")
    assert "is not a time" in amqtop.run("--config", config, "replay", "--at", "noon").stderr


@pytest.mark.threads
def test_a_bundle_has_no_secret_and_opens_elsewhere(amqtop, lab, tmp_path):
    log = lab.a.broker.log
    lines = log.read_text().splitlines(keepends=True)
    with log.open("r+") as file:
        file.write("".join([lines[0][:23] + SECRET_LINE, *lines]))
    config = lab.config(stop="stop-it -p hush-command")
    amqtop.status(config)
    path = tmp_path / "file:incident?.amqtop"
    made = amqtop.run("--config", config, "bundle", "--output", path, "--json")
    assert (made.returncode, json.loads(made.stdout)["missing"]) == (0, [])
    assert path.stat().st_mode & 0o777 == 0o600

    saved = path.read_bytes()
    records = [zlib.decompress(body) for body, in query(path, "SELECT body FROM records")]
    assert len(records) >= 2
    assert not re.search(b"hush|" + PASSWORD.encode(), b"".join([saved, *records]))
    assert query(path, "SELECT count(*) FROM events WHERE text LIKE '%password=***'") == [(1,)]
    again = amqtop.run("--config", config, "bundle", "--output", path)
    assert (again.returncode, path.read_bytes()) == (3, saved)

    nowhere = {name: str(tmp_path / "empty")
               for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")}
    for name, part in [("mq-b/activemq.xml", 'username="app" password="***"'),
                       ("mq-a/log", "started"), ("mq-a/store", "db-1.log"),
                       ("settings", "password = ***")]:
        assert part in amqtop.run("replay", path, "--show", name, env=nowhere).stdout
    assert "there are mq-a/activemq.xml" in amqtop.run("replay", path, "--show", "x").stderr
    with Screen(amqtop) as screen:
        screen.start("replay", path, env=nowhere)
        screen.wait_for("REPLAY", "lab +HEALTHY", "orders")
        screen.type("7")
        screen.wait_for("dlq-not-empty")
    assert list(tmp_path.iterdir()) == [path]


def test_a_bundle_says_what_is_missing(amqtop, lab):
    made = amqtop.run("--config", lab.config(b={"ssh": "none"}), "bundle")
    assert made.returncode == 1
    assert "missing mq-b/log: it needs SSH" in made.stdout and "mq-a/" not in made.stdout
    [path] = amqtop.home.glob("lab-*.amqtop")
    assert "mq-b/store" in amqtop.run("replay", path, "--show", "missing").stdout


def test_replay_refuses_what_is_no_bundle(amqtop, lab, tmp_path):
    amqtop.run("--config", lab.config(), "bundle", "--output", tmp_path / "good")
    good = (tmp_path / "good").read_bytes()
    (tmp_path / "cut").write_bytes(good[:8192])
    (tmp_path / "nipped").write_bytes(good[:-100])
    (tmp_path / "text").write_text("hello, \n" * 64)
    query(tmp_path / "foreign", "CREATE TABLE records (at)")
    with (tmp_path / "huge").open("w") as huge:
        huge.truncate(1 << 32)
    for name, words in [("cut", "damaged"), ("text", "not amqtop's"), ("foreign", "not amqtop's"),
                        ("nipped", "cut short"), ("huge", "over 200 MB"),
                        ("absent", "No such file"), (".", "not a file")]:
        result = amqtop.run("replay", tmp_path / name, "--json")
        assert result.returncode == 3 and words in result.stderr

    with closing(sqlite3.connect(tmp_path / "good")) as db, db:
        db.execute("UPDATE records SET body = substr(body, 1, 99)")
    with Screen(amqtop) as screen:
        screen.start("replay", tmp_path / "good")
        screen.wait_for("REPLAY", "UNKNOWN", "this snapshot is damaged")


@pytest.mark.long
def test_a_bundle_is_saved_while_the_mount_hangs(amqtop):
    with Lab(storage="mounted") as lab:
        lab.a.mount.freeze()
        try:
            made = amqtop.run("--config", lab.config(), "bundle", "--json")
        finally:
            lab.a.mount.thaw()
    result = json.loads(made.stdout)
    assert made.returncode == 1
    assert {"mq-a/log", "mq-b/activemq.xml"} <= set(result["texts"])
    assert any(re.match("mq-a/store: .* no answer", line) for line in result["missing"])
