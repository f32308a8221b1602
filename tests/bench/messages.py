"""Export and purge of a long queue, beside the Java client doing the same."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lab import Lab, Options
from lab.jms import Jms

MESSAGES = 100_000
SIZE = 1024
ROUNDS = 3
MEMORY_AIM_MB = 50
# Room for a browse of the whole queue, and journals as in production.
OPTIONS = Options(heap_mb=1536, kahadb_attributes={"journalMaxFileLength": "32mb"})
PEAK = re.compile(r"VmHWM:\s*(\d+)")


def run_amqtop(binary: Path, lab: Lab, *arguments: str | Path) -> float:
    """Gives its peak memory in MB. A child's rusage would include Python's own."""
    direct = {"transport_via": "direct"}  # as the Java client connects
    config = lab.config(a=direct, allow="purge")
    command: list[str | Path] = [binary, "--config", config, *arguments]
    peak = 0
    with subprocess.Popen(command, env={**os.environ, "XDG_STATE_HOME": str(lab.dir / "state")},
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            time.sleep(0.02)
            with suppress(OSError):
                found = PEAK.search(Path(f"/proc/{process.pid}/status").read_text())
                peak = int(found[1]) if found else peak
    if process.returncode:
        raise RuntimeError(f"amqtop {arguments[0]} exited {process.returncode}")
    return peak / 1024


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def report(what: str, ours: list[float], theirs: list[float], peaks: list[float]) -> None:
    amqtop, java = statistics.median(ours), statistics.median(theirs)
    print(f"  {what:<8}{amqtop:6.1f} s   Java client {java:6.1f} s   ratio {amqtop / java:.2f}   "
          f"peak {max(peaks):4.0f} MB   aim {MEMORY_AIM_MB}", flush=True)


def measure(binary: Path, lab: Lab, messages: int, rounds: int) -> None:
    """Each side has a queue of its own, since a browse leaves a queue paged in."""
    java = Jms(lab.a.broker, flags=())
    file = lab.dir / "messages.jsonl"
    times: dict[str, list[float]] = {}
    peaks: dict[str, list[float]] = {"export": [], "purge": []}

    def ours(action: str, *arguments: str | Path) -> None:
        peaks[action].append(run_amqtop(binary, lab, action, "ours", *arguments))

    sides: dict[str, dict[str, Callable[[], object]]] = {
        "ours": {"export": lambda: ours("export", "--output", file),
                 "purge": lambda: ours("purge", "--confirm", "ours")},
        "java": {"export": lambda: java.run("browse", "java", file),
                 "purge": lambda: java.run("consume", "java", file, messages)}}
    for _ in range(rounds):
        for side, jobs in sides.items():
            java.load(side, messages, SIZE)
            for action, work in jobs.items():
                times.setdefault(f"{side} {action}", []).append(seconds_of(work))
                file.unlink(missing_ok=True)
    for action, peak in peaks.items():
        report(action, times[f"ours {action}"], times[f"java {action}"], peak)


def run(binary: Path) -> None:
    with Lab(OPTIONS) as lab:
        measure(binary, lab, MESSAGES, ROUNDS)
