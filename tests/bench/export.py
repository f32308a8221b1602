"""`export` of a long queue, beside Debian's Java client writing the same to a file."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lab import Lab, LabError, Options
from lab.amqtop import Amqtop
from lab.jms import Jms

from .console import report

MESSAGES = 100_000
ROUNDS = 3
QUEUE = "long"
OPTIONS = Options(heap_mb=1024, kahadb_attributes={"journalMaxFileLength": "32mb"})


def export(binary: Path, lab: Lab, *options: str) -> tuple[float, float]:
    """Seconds from exec, and peak megabytes."""
    with tempfile.TemporaryDirectory() as home:
        began = time.monotonic()
        with subprocess.Popen([binary, "--config", lab.config(), "export", QUEUE, "--output",
                               f"{home}/export.jsonl", *options],
                              env=Amqtop(Path(home)).env, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise LabError("the export was incomplete")
        return time.monotonic() - began, usage.ru_maxrss / 1000


def browse_in_java(lab: Lab) -> float:
    with tempfile.NamedTemporaryFile() as file:
        began = time.monotonic()
        Jms(lab.a.broker, flags=()).run("browse", QUEUE, file.name)
        return time.monotonic() - began


def run(binary: Path, messages: int = MESSAGES) -> None:
    with Lab(OPTIONS) as lab:
        Jms(lab.a.broker).load(QUEUE, messages, 1024)
        browse_in_java(lab)  # so that every round finds the queue paged in
        rounds = [(*export(binary, lab), browse_in_java(lab)) for _ in range(ROUNDS)]
        ours, megabytes, java = zip(*rounds)
        from_journals, journal_megabytes = export(binary, lab, "--store", ".")
    aim = statistics.median(java) * 1000
    report(f"export by browsing, median of {ROUNDS}", statistics.median(ours) * 1000, aim, "ms")
    report("its peak memory", max(megabytes), 50, "MB")
    report("export from the journals, over SSH", from_journals * 1000, aim, "ms")
    report("its peak memory", journal_megabytes, 50, "MB")
