"""What the benchmarks measure with, and how they print it."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from os import sysconf
from pathlib import Path
from statistics import median
from typing import NamedTuple

Command = Sequence[str | Path]
Env = Mapping[str, str]


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_seconds: float


def report(what: str, measured: float, aim: float, unit: str) -> None:
    """A ratio over 1 misses the aim."""
    print(f"  {what:<54}{measured:8.2f} {unit:<2}  aim {aim:<5g} ratio {measured / aim:.2f}",
          flush=True)


def note(text: str) -> None:
    print(f"    {text}", flush=True)


def cost_of(command: Command, env: Env, output: Path) -> Cost:
    """GNU time forks from a small process; a child of Python would inherit its peak."""
    began = time.monotonic()
    with output.open("wb") as file:
        result = subprocess.run(["/usr/bin/time", "-f", "%M %U %S", *command], stdout=file,
                                check=True, stderr=subprocess.PIPE, env=env)
    kibibytes, user, system = map(float, result.stderr.split()[-3:])
    return Cost(time.monotonic() - began, kibibytes * 1024 / 1e6, user + system)


def typical(costs: Sequence[Cost]) -> Cost:
    """The median times, and the highest peak."""
    return Cost(median(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs),
                median(cost.cpu_seconds for cost in costs))


def cpu_seconds(stats: str, pid: int) -> float:
    """Of a process and all its descendants, ended or not. `stats` has lines of /proc/PID/stat."""
    fields = {int(line.split()[0]): line.rpartition(")")[2].split() for line in stats.splitlines()}

    def ticks(parent: int) -> int:
        children = (child for child, its in fields.items() if int(its[1]) == parent)
        return sum(map(int, fields[parent][11:15])) + sum(map(ticks, children))

    return ticks(pid) / sysconf("SC_CLK_TCK")


def own_cpu_seconds(pid: int) -> float:
    return cpu_seconds(Path(f"/proc/{pid}/stat").read_text(), pid)


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
