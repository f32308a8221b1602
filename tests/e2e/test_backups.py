"""`backups`, `remove-backups` and the finding `backups-large`. The filesystem is the judge."""

import fcntl
import json
import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from lab import Lab
from lab.accounts import service_account
from lab.interrupt import interrupt
from lab.message_file import write_file
from message_actions import numbers

OLD = "20200102T030405Z"
LONG_AGO = time.time() - 400 * 86400
REMOVE = ("remove-backups", "--confirm", "lab")
ALLOW = "all, remove-backups"


@pytest.fixture
def lab(lab):
    yield lab
    shutil.rmtree(lab.store / ".amqtop", ignore_errors=True)


def age(*paths):
    """Make the trees old, and the broker's user's."""
    for top in paths:
        subprocess.run(["chown", "-hR", service_account().name, top], check=True)
        subprocess.run(["find", top, "-exec", "touch", "-h", "-d", f"@{LONG_AGO}", "{}", "+"],
                       check=True)


def plant(directory, name, *files):
    """A directory as an action leaves it, with any other files."""
    for each in ("db-1.log", "db.data", "child/db-2.log", *files):
        (directory / name / each).parent.mkdir(parents=True, exist_ok=True)
        (directory / name / each).write_bytes(b"x" * 10_000)
    return directory / name


def tree(*tops):
    return {Path(parent, name) for top in tops for parent, directories, files in os.walk(top)
            for name in directories + files}


def listed(amqtop, config):
    outcome = amqtop.act(config, "backups")
    assert (outcome.code, outcome.json["missing"]) == (0, []), outcome
    return {backup["name"]: backup for backup in outcome.json["backups"]}


def purge(amqtop, lab, config, queue):
    lab.active.broker.load.send(queue, 5)
    done = amqtop.act(config, "purge", queue, "--confirm", queue)
    assert done.code == 0, done
    return Path(done.json["backup"])


def test_only_old_backups_go_and_nothing_else(amqtop, lab):
    config = lab.config(allow=ALLOW, backups_over=0)
    recent = purge(amqtop, lab, config, "orders")
    here, there = recent.parent, lab.store / ".amqtop/backups"
    outside = plant(lab.dir, "outside")

    old_file = Path(shutil.copy(recent, here / f"purge-orders-{OLD}-1.jsonl"))
    old_store = plant(there, f"rebuild-index-{OLD}-1", ".moved", "displaced/db.data.1")
    os.link(lab.store / "db-1.log", old_store / "db-7.log")
    half_removed = plant(there, f"repair-{OLD}-2.removing")
    doomed = tree(old_store, half_removed) | {old_file, old_store, half_removed}

    strangers = [plant(there, name) for name in (
        "mine", f"repair-{OLD}-3.keep", f"repair-{OLD}", f"copy-of-repair-{OLD}-4",
        f"repair-{OLD}-5\nrepair-{OLD}-6", f"contain-{OLD}-7", f"repair-x-{OLD}-8")]
    (there / f"repair-{OLD}-9").symlink_to(outside)
    (there / f"repair-{OLD}-10").write_text("a file")
    (here / f"purge-link-{OLD}-11.jsonl").symlink_to(recent)
    (here / f"purge-directory-{OLD}-12.jsonl").mkdir()
    os.mkfifo(here / f"purge-pipe-{OLD}-13.jsonl")
    shutil.copy(recent, here / f"purge-orders-{OLD}-14.jsonl.keep")
    shutil.copy(recent, here / f"delete-renamed-{OLD}-15.jsonl")
    kept = [plant(there, f"repair-{OLD}-20", "notes.txt"), plant(there, f"repair-{OLD}-21", "lock"),
            plant(there, f"repair-{OLD}-22"), plant(there, f"repair-{OLD}-23"),
            plant(there, f"repair-{OLD}-24"), here / f"purge-text-{OLD}-25.jsonl",
            plant(there, f"repair-{OLD}-26", "db-1-copy.log"),
            plant(there, f"repair-{OLD}-27", "db-1.log.2020-copy")]
    (kept[2] / "old").symlink_to(outside)
    (kept[3] / "db-3.log").symlink_to(outside / "db-1.log")
    (lab.store / ".amqtop/in-use").symlink_to(kept[4] / "db-1.log")
    kept[5].write_text("my notes\n")
    age(lab.store / ".amqtop", outside)
    for path in here.glob(f"*{OLD}*"):
        os.utime(path, (LONG_AGO, LONG_AGO), follow_symlinks=False)
    written_lately = plant(there, f"rebuild-index-{OLD}-30")

    backups = listed(amqtop, config)
    assert set(backups) == {path.name for path in (recent, old_file, old_store, half_removed,
                                                   written_lately, *kept)}
    assert {name for name in backups if backups[name]["kept_because"]} == {p.name for p in kept}
    linked = (lab.store / "db-1.log").stat().st_blocks * 512
    on_disk = sum(path.lstat().st_blocks * 512 for path in {old_store, *tree(old_store)})
    assert (backups[old_store.name]["bytes"], backups[old_store.name]["own_bytes"]) == (
        on_disk, on_disk - linked)
    findings = [f for f in amqtop.review(config)[1]["findings"] if f["id"] == "backups-large"]
    assert len(findings) == 2 and "local" in {finding["subject"] for finding in findings}

    before = tree(lab.store, here, outside)
    assert amqtop.act(lab.config(allow="all"), *REMOVE).json["guard"] == "allow"
    config = lab.config(allow=ALLOW)
    done = amqtop.act(config, *REMOVE)
    assert done.code == 0, done
    assert before - tree(lab.store, here, outside) == doomed
    assert all(path.exists() for path in strangers)
    entry = json.loads((here / "audit.jsonl").read_text().splitlines()[-1])
    assert set(entry["removed_backups"]) == {str(old_file), str(old_store), str(half_removed)}

    [undo] = backups[recent.name]["undo"]
    assert amqtop.run(*shlex.split(undo)[1:], "--confirm", "lab").returncode == 0
    assert numbers(lab.active.broker, "orders") == [1, 2, 3, 4, 5]


@pytest.mark.long
class TestWhatMustStay:
    @pytest.mark.parametrize("marker, stays", [
        ("procedure.rebuild-index", {"rebuild-index"}),
        ("procedure.discard-store", {"discard-store"}),
        ("procedure.repair", {"repair", "contain", "contained"}),
        ("procedure.failover", set()),
        ("procedure.invented-later", {"rebuild-index", "discard-store", "repair", "contain",
                                      "contained"}),
        ("contested", {"repair", "contain", "contained"}),
        ("record.contested-containments", {"repair", "contain", "contained"}),
        (f"unverified.{OLD}-1", {"rebuild-index", "repair", "contain", "contained",
                                 "rotate-q-0badcafe"}),
        ("rotation.0badcafe", {"rotate-q-0badcafe"})])
    def test_a_marker_keeps_what_its_work_needs(self, amqtop, lab, marker, stays):
        config = lab.config(allow=ALLOW)
        file = purge(amqtop, lab, config, "marked")
        paths = {action: plant(lab.store / ".amqtop/backups", f"{action}-{OLD}-1{end}")
                 for action, end in (("rebuild-index", ""), ("discard-store", ""), ("repair", ""),
                                     ("contain", "-before"))}
        (lab.store / ".amqtop/contained").mkdir()
        paths["contained"] = lab.store / f".amqtop/contained/contained-{OLD}-1-loser.jsonl"
        paths["rotate-q-0badcafe"] = file.with_name(f"rotate-q-0badcafe-{OLD}-1.jsonl")
        shutil.copy(file, paths["contained"])
        shutil.copy(file, paths["rotate-q-0badcafe"])
        (lab.store / ".amqtop" / marker).touch()  # even an empty one counts
        age(lab.store / ".amqtop")
        done = amqtop.act(config, *REMOVE, "--older-than", "0s")
        assert done.code == 0 and paths["discard-store"].exists(), done
        amqtop.act(config, *REMOVE, "--only", paths["discard-store"])
        assert {action for action, path in paths.items() if path.exists()} == stays

    def test_naming_a_backup_overrides_nothing(self, amqtop, lab):
        config, there = lab.config(allow=ALLOW), lab.store / ".amqtop/backups"
        needed, free = plant(there, f"repair-{OLD}-1"), plant(there, f"rebuild-index-{OLD}-1")
        (lab.store / ".amqtop/contested").touch()
        age(lab.store / ".amqtop")
        before = tree(lab.store)
        refused = amqtop.act(config, *REMOVE, "--only", needed.name, "--only", free.name)
        assert (refused.code, refused.json["guard"]) == (2, "needed"), refused
        for name in "", ".", "..", "*", str(lab.store), f"{free.name}/db-1.log", f"{free}/../../..":
            assert amqtop.act(config, *REMOVE, "--only", name).code == 2, name
        for options in (["--override", "needed"], ["--older-than", ""], ["--older-than", "-1d"],
                        ["--older-than", "30"], ["--only", free.name, "--older-than", "1d"]):
            assert amqtop.run("--config", config, *REMOVE, *options).returncode == 3, options
        assert amqtop.act(config, *REMOVE, "--dry-run").json["selected"] == [str(free)]
        assert amqtop.act(config, "remove-backups", "--confirm", "wrong").code == 2
        assert before <= tree(lab.store)
        assert amqtop.act(config, *REMOVE, "--only", free.name).code == 0 and not free.exists()

    @pytest.mark.parametrize("link", [".amqtop", ".amqtop/backups"])
    def test_a_link_in_the_store_is_not_followed(self, amqtop, lab, tmp_path, link):
        target = lab.dir / tmp_path.name
        backup = plant(target / "backups" if link == ".amqtop" else target, f"repair-{OLD}-1")
        (lab.store / link).parent.mkdir(exist_ok=True)
        (lab.store / link).symlink_to(target)
        age(target, lab.store / ".amqtop")
        config = lab.config(allow=ALLOW)
        try:
            assert "symbolic link" in listed(amqtop, config)[backup.name]["kept_because"]
            assert amqtop.act(config, *REMOVE).json["removed_backups"] == []
        finally:
            (lab.store / link).unlink()
        assert len(tree(backup)) == 4

    def test_files_in_use_on_this_machine(self, amqtop, lab):
        config = lab.config(allow=ALLOW)
        restored, written = (purge(amqtop, lab, config, queue) for queue in ("one", "two"))
        assert amqtop.act(config, "restore", restored, "--confirm", "lab").code == 0
        progress, = restored.parent.glob("restore-*.json")
        progress.write_text(json.dumps({**json.loads(progress.read_text()), "finished": False}))
        export = restored.with_name(f"purge-one-{OLD}-1.jsonl")
        assert amqtop.act(config, "export", "one", "--output", export).code == 0
        unfinished = write_file(restored.with_name(f"purge-busy-{OLD}-1.jsonl"), [],
                                made_by="purge", finished=False)
        with unfinished.open() as writer:
            fcntl.flock(writer, fcntl.LOCK_EX)
            done = amqtop.act(config, *REMOVE, "--older-than", "0s")
        assert done.json["removed_backups"] == [str(written)], done

    def test_without_the_store_only_purged_messages_go(self, amqtop, lab):
        file = purge(amqtop, lab, lab.config(allow=ALLOW), "blind")
        memory = Path(shutil.copy(file, file.with_name(f"contained-{OLD}-1-loser.jsonl")))
        config = lab.config(allow=ALLOW, ssh="none")
        blind = amqtop.act(config, "backups")
        assert blind.code == 1 and len(blind.json["missing"]) == 2, blind
        assert amqtop.act(config, *REMOVE, "--older-than", "0s").code == 0
        assert memory.exists() and not file.exists()

    @pytest.mark.parametrize("change", ["marker", "file", "link"])
    def test_what_changes_at_the_prompt_is_seen(self, amqtop, lab, screen, change):
        backup = plant(lab.store / ".amqtop/backups", f"rebuild-index-{OLD}-1")
        age(lab.store / ".amqtop")
        screen.start("--config", lab.config(allow=ALLOW), "remove-backups")
        screen.wait_for("Type lab to remove 1 backup")
        if change == "marker":
            (lab.store / ".amqtop/procedure.rebuild-index").touch()
        elif change == "file":
            (backup / "db-9.log").touch()
        else:
            backup.symlink_to(backup.rename(backup.with_name("moved")))
        screen.press("lab", "Enter")
        screen.wait_for("Refused, and nothing was changed: rebuild-index")
        assert (backup / "db-1.log").exists()


@pytest.mark.long
def test_a_real_procedure_keeps_its_backup_and_a_colleague_keeps_off_backup_dir(amqtop, colleague):
    with Lab() as lab:
        lab.a.broker.load.send("orders", 30)
        elsewhere = lab.dir / "elsewhere"
        other_pairs = plant(elsewhere, f"rebuild-index-{OLD}-1")
        age(elsewhere)
        config = lab.config(allow=ALLOW, backup_dir=str(elsewhere))
        rebuild = ("rebuild-index", "--confirm", "lab")
        interrupt(amqtop, config, *rebuild, step="Start mq-a")
        own, = set(elsewhere.iterdir()) - {other_pairs}
        assert listed(amqtop, config)[own.name]["undo"][0].endswith("rebuild-index --rollback")
        assert amqtop.act(config, *REMOVE, "--older-than", "0s").json["removed_backups"] == []
        amqtop.status_when(config, lambda status: not status.json["procedures"][0]["running"])
        assert amqtop.act(config, *rebuild).code == 0

        # The second run has the first one's plan in its audit log, which names both.
        for _ in range(2):
            done = colleague.act(config, *REMOVE, "--older-than", "0s")
            assert done.json["removed_backups"] == [] and "another pair's" in done.said("plan")
        done = amqtop.act(lab.config(allow=ALLOW), *REMOVE, "--older-than", "0s")
        assert done.json["removed_backups"] == [str(own)], done
        assert list(elsewhere.iterdir()) == [other_pairs]
        assert numbers(lab.active.broker, "orders") == list(range(1, 31))
