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

from .figures import Cost, cost_of, typical

MESSAGES = 350_000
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


def ssh_cat(lab: Lab) -> float:
    command: list[str | Path] = ["ssh", "-F", lab.ssh_config, "mq-a",
                                 f"cat {shlex.quote(str(lab.store))}/db-*.log"]
    return typical([cost_of(command, os.environ, Path(os.devnull)) for _ in range(RUNS)]).seconds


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


def measure(binary: Path, messages: int) -> None:
    tenth = messages // 10
    with Lab(OPTIONS, start=False) as lab:
        fill(lab, tenth)
        small, _ = scan(binary, ["--dir", lab.store], tenth)
        fill(lab, messages - tenth)
        local, cached = scan(binary, ["--dir", lab.store], messages)
        remote, remote_cached = scan(binary, ["--config", lab.config()], messages)
        system, _ = scan(binary, ["--config", lab.config(ssh_client="openssh")], messages)
        cat, broker = ssh_cat(lab), replay(lab)
    allowed = 32 + messages * 100 / 1e6
    print(f"  {messages:,} messages of 1 KB; medians of {RUNS}")
    print(f"  local: {local.seconds:.2f} s, {broker / local.seconds:.0f} times faster than the "
          f"broker's {broker:.1f} s (aim: 30); again, {cached.seconds:.2f} s")
    print(f"  over SSH: {remote.seconds:.2f} s, {remote.seconds / cat:.2f} times ssh cat's "
          f"{cat:.2f} s (aim: 1.25); again, {remote_cached.seconds:.2f} s")
    print(f"  with ssh_client = openssh: {system.seconds:.2f} s, {system.seconds / cat:.2f} times")
    print(f"  memory: {local.peak_mb:.0f} MB locally, {remote.peak_mb:.0f} MB over SSH "
          f"(aim: {allowed:.0f})")
    print(f"  ten times the messages take {local.seconds / small.seconds:.1f} times as long "
          "(aim: 10)")


def run(binary: Path) -> None:
    measure(binary, MESSAGES)
