"""A scan of the journals, against the broker's replay and a plain `ssh cat` of the same store."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lab import Lab, Options
from lab.jms import Jms

from .figures import Cost, cost_of, note, report, typical

MESSAGES = 350_000
ALLOWED_MB = 32 + MESSAGES * 100 / 1e6
RUNS = 5
OPTIONS = Options(kahadb_attributes={"journalMaxFileLength": "32mb"})
REPLAYED = re.compile(r"Recovery replayed \d+ operations from the journal in ([\d.]+) seconds")


def scan(binary: Path, place: Sequence[str | Path], messages: int) -> tuple[Cost, Cost]:
    """With an empty cache, and then with a full one."""
    command: list[str | Path] = [binary, "journal", "--json", *place]
    first, second = [], []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as state:
            output, env = Path(state, "output"), {**os.environ, "XDG_STATE_HOME": state}
            first.append(cost_of(command, env, output))
            second.append(cost_of(command, env, output))
            [store] = json.loads(output.read_text())["stores"]
            assert sum(row["pending"] for row in store["destinations"]) == messages
    return typical(first), typical(second)


def ssh_cat(lab: Lab) -> Cost:
    command: list[str | Path] = ["ssh", "-F", lab.ssh_config, "mq-a",
                                 f"cat {shlex.quote(str(lab.store))}/db-*.log"]
    return typical([cost_of(command, os.environ, Path(os.devnull)) for _ in range(RUNS)])


def replay(lab: Lab) -> float:
    broker = lab.a.broker
    lab.remove_indexes()
    broker.log.write_text("")
    broker.start()
    return float(REPLAYED.findall(broker.log.read_text())[-1])


def fill(lab: Lab, messages: int) -> None:
    lab.a.broker.start()
    Jms(lab.a.broker).load("backlog", messages, 1000)
    lab.a.broker.stop()


def run(binary: Path) -> None:
    tenth = MESSAGES // 10
    with Lab(OPTIONS, start=False) as lab:
        fill(lab, tenth)
        small, _ = scan(binary, ["--dir", lab.store], tenth)
        fill(lab, MESSAGES - tenth)
        local, cached = scan(binary, ["--dir", lab.store], MESSAGES)
        broker = replay(lab)
    note(f"{MESSAGES:,} messages of 1 KB; medians of {RUNS}")
    note(f"{local.seconds:.2f} s, {broker / local.seconds:.0f} times faster than the broker's "
         f"{broker:.1f} s (aim: 30); again, {cached.seconds:.2f} s")
    report("peak memory", local.peak_mb, ALLOWED_MB, "MB")
    report("time for ten times the messages", local.seconds / small.seconds, 10, "x")


def measure_ssh(binary: Path, lab: Lab, messages: int) -> None:
    cat = ssh_cat(lab)
    note(f"{messages:,} messages; medians of {RUNS}")
    note(f"ssh cat: {cat.seconds:.2f} s, {cat.cpu_seconds:.2f} s of CPU")
    for client in "libssh2", "openssh":
        config = lab.config(ssh_client="openssh") if client == "openssh" else lab.config()
        first, again = scan(binary, ["--config", config], messages)
        report(f"with {client}, over ssh cat's time", first.seconds / cat.seconds, 1.25, "x")
        note(f"{first.seconds:.2f} s, {first.cpu_seconds:.2f} s of CPU; "
             f"again, {again.seconds:.2f} s")
        report(f"with {client}, peak memory", first.peak_mb, ALLOWED_MB, "MB")


def run_ssh(binary: Path) -> None:
    with Lab(OPTIONS, start=False) as lab:
        fill(lab, MESSAGES)
        measure_ssh(binary, lab, MESSAGES)
