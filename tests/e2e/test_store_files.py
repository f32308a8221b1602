"""The script that keeps and moves a store's files, cut off at each of its commands."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab import Unavailable
from lab.amqtop import ROOT

# The script as the build embeds it.
SCRIPT = subprocess.run(
    ["awk", "-f", "probes/host/scripts/embed.awk", "actions/stores/store_backup.sh"],
    cwd=ROOT, check=True, capture_output=True, text=True).stdout
ODD = "it's $(touch pwned) `id` *\n-x \\ 注文"
INDEX = {"db.data": "old data", "db.redo": "old redo", "db.free": "old free", "tx-1 2.tmp": "spill"}
JOURNALS = {f"db-{number}.log": f"journal {number}" for number in (1, 2, 10)}
OTHERS = {"lock": "12345678", "db-1.log.orig": "somebody's copy"}
# Stands in for each command that changes a file, and kills the script just after the chosen one.
CUTTER = """#!/bin/sh
PATH=${PATH#*:}
"${0##*/}" "$@"
status=$?
echo >>"$CALLS"
[ "$(wc -l <"$CALLS")" != "$CUT_AFTER" ] || kill -9 $PPID
exit $status
"""


def contents(directory):
    return {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}


def identities(directory):
    return {path.name: (path.read_text(), path.stat().st_mode, path.stat().st_mtime_ns)
            for path in directory.iterdir() if path.is_file()}


class Store:
    def __init__(self, home, backups):
        self.home = home
        self.journals, self.index = home / ODD, home / "index"
        self.backup = backups / ODD / "backup"
        for directory, files in (self.journals, JOURNALS | OTHERS), (self.index, INDEX):
            directory.mkdir(0o750, parents=True)
            for name, text in files.items():
                (directory / name).write_text(text)
                (directory / name).chmod(0o640)
        (home / "bin").mkdir()
        for command in "cp", "ln", "mv", "rm":
            (home / "bin" / command).write_text(CUTTER)
            (home / "bin" / command).chmod(0o755)

    def run(self, job, kinds="journal index temp", cut_after=0):
        """Whether it ran to its end."""
        (self.home / "calls").unlink(missing_ok=True)
        env = {"PATH": f"{self.home}/bin:{os.environ['PATH']}", "CALLS": f"{self.home}/calls",
               "CUT_AFTER": str(cut_after)}
        result = subprocess.run(
            ["sh", "-c", SCRIPT, "sh", job, kinds, self.journals / "lock",
             self.journals, self.index, self.backup, "2"],
            env=env, cwd=self.home, capture_output=True, text=True, check=False)
        assert result.returncode in (0, -9), result.stderr
        return result.returncode == 0

    def state(self):
        return identities(self.journals), identities(self.index)


@pytest.fixture(params=["same disk", pytest.param("other disk", marks=pytest.mark.long)])
def stores(request, tmp_path):
    """Makes one new store after another."""
    far = request.param == "other disk"
    if far and os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        raise Unavailable("there is no second filesystem")
    backups = Path(tempfile.mkdtemp(dir="/dev/shm" if far else tmp_path))
    yield (Store(tmp_path / str(n), backups / str(n)) for n in itertools.count())
    shutil.rmtree(backups)


def test_keeping_links_only_finished_journals(stores):
    for cut, store in enumerate(stores, 1):
        before = store.state()
        whole = store.run("keep", cut_after=cut)
        assert store.run("keep") and store.state() == before
        assert contents(store.backup) == JOURNALS | INDEX
        assert store.backup.stat().st_mode == store.journals.stat().st_mode
        linked = [name for name in JOURNALS if (store.backup / name).stat().st_nlink > 1]
        assert linked == ["db-1.log"] * (store.backup.stat().st_dev == store.home.stat().st_dev)
        if whole:
            break


def test_a_move_that_was_cut_off_is_finished_or_undone(stores):
    for cut in itertools.count(1):
        finished, undone = next(stores), next(stores)
        before = undone.state()
        undone.run("aside", cut_after=cut)
        assert undone.run("back") and undone.state() == before

        whole = finished.run("aside", cut_after=cut)
        assert finished.run("aside")
        assert (contents(finished.journals), contents(finished.index)) == (OTHERS, {})
        assert contents(finished.backup) == JOURNALS | INDEX | {".moved": ""}
        if whole:
            break


def test_putting_back_keeps_what_came_in_the_meantime(stores):
    for cut, store in enumerate(stores, 1):
        before = store.state()
        store.run("aside", "index temp")
        (store.index / "db.data").write_text("new data")
        assert store.run("aside", "index temp") and contents(store.index) == {"db.data": "new data"}
        whole = store.run("back", "index temp", cut_after=cut)
        assert store.run("back", "index temp") and store.state() == before
        assert contents(store.backup / "displaced") == {"db.data": "new data"}
        if whole:
            break


def test_only_lost_journals_are_returned_and_only_old_spills_are_stale(stores):
    store = next(stores)
    store.run("keep", "journal")
    (store.journals / "db-1.log").unlink()
    (store.journals / "db-10.log").write_text("longer")
    store.run("return", "journal")
    assert contents(store.journals) == JOURNALS | OTHERS | {"db-10.log": "longer"}

    os.utime(store.index / "tx-1 2.tmp", (0, 0))
    (store.index / "tx-2.tmp").write_text("in use")
    store.run("stale", "temp")
    assert [path.name for path in store.index.glob("*.tmp")] == ["tx-2.tmp"]
