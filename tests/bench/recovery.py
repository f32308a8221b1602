"""How close a recovery's percentage and ETA come to the truth, over one long replay."""

import json
import os
import re
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from lab import Lab, Options

MESSAGES = 350_000
OPTIONS = Options(kahadb_attributes={"journalMaxFileLength": "32mb"})
LINE = re.compile(r"^(\S+ \S+) \| INFO +\| (?:Recovering from the journal"
                  r"|@\S+ (\d+) entries recovered|Recovery replayed (\d+))", re.MULTILINE)


class Poll(NamedTuple):
    at: float
    percent: float
    eta: float | None


class Mark(NamedTuple):
    """By the broker's log, this many records had been replayed at this time."""
    at: float
    records: int


def marks_of(log: str) -> list[Mark]:
    def seconds(stamp: str) -> float:
        when = datetime.strptime(stamp, "%Y-%m-%d %H:%M:%S,%f")
        return when.replace(tzinfo=timezone.utc).timestamp()

    return [Mark(seconds(stamp), int(some or whole or 0))
            for stamp, some, whole in LINE.findall(log)]


def true_percent(marks: list[Mark], at: float) -> float:
    before, after = next(pair for pair in zip(marks, marks[1:]) if at <= pair[1].at)
    share = (at - before.at) / (after.at - before.at)
    return 100 * (before.records + share * (after.records - before.records)) / marks[-1].records


def watch(binary: Path, lab: Lab) -> list[Poll]:
    """One-shot runs, which have the least to go by."""
    command = [str(binary.resolve()), "--config", str(lab.config()), "status", "--json"]
    env = {**os.environ, "XDG_STATE_HOME": str(lab.dir / "state")}
    looks = []
    while lab.a.broker.state == "starting":
        began = time.time()
        output = subprocess.run(command, env=env, capture_output=True, check=False).stdout
        recovery = json.loads(output)["brokers"][0]["recovery"]
        if recovery and recovery["percent"] is not None:
            looks.append(Poll((began + time.time()) / 2, recovery["percent"],
                              recovery["eta_seconds"]))
        time.sleep(0.5)
    return looks


def report(marks: list[Mark], looks: list[Poll]) -> None:
    start, end = marks[0].at, marks[-1].at
    print(f"recovery: {marks[-1].records:,} records in {end - start:.1f} s")
    print("  second  percent   true    ETA   true")
    points, shares = [], []
    for look in (look for look in looks if start <= look.at <= end):
        truth, left = true_percent(marks, look.at), end - look.at
        points.append(abs(look.percent - truth))
        eta = float("inf") if look.eta is None else look.eta
        # The JSON has whole seconds, which alone is over 25% of the last few.
        if truth >= 25 and left >= 4:
            shares.append(100 * abs(eta - left) / left)
        print(f"  {look.at - start:6.1f} {look.percent:8.1f} {truth:6.1f} {eta:6.0f} {left:6.1f}")
    print(f"  percent: at worst {max(points):.1f} points off (aim: 10)")
    print(f"  ETA after the first quarter: at worst {max(shares):.0f}% off (aim: 25%)")


def run(binary: Path) -> None:
    with Lab(OPTIONS, start=False) as lab:
        broker = lab.a.broker
        broker.start()
        broker.load.send("backlog", MESSAGES, size=1000)
        lab.remove_indexes()
        broker.log.write_text("")
        broker.launch()
        looks = watch(binary, lab)
        report(marks_of(broker.log.read_text()), looks)
