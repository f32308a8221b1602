"""The newest messages of a very deep queue, and searches of it, beside a scan of its journals."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from lab import Lab, Options
from lab.jms import Jms

from .figures import Cost, cost_of, note, report, typical

MESSAGES = int(os.environ.get("BROWSE_MESSAGES", 1_000_000))
RUNS = 3
# The broker's own check for expired messages would page some in during the measurement.
OPTIONS = Options(heap_mb=1024, kahadb_attributes={"journalMaxFileLength": "32mb"},
                  policy_entries='<policyEntry queue="deep" expireMessagesPeriod="0" '
                                 'useCache="false"/>')


def memory_used(lab: Lab) -> int:
    jolokia = lab.a.broker.jolokia
    return int(jolokia.read(jolokia.queue("deep"), "MemoryUsageByteCount"))


def measure(binary: Path, lab: Lab) -> None:
    config, output = lab.config(), lab.dir / "output"
    costs: dict[str, list[Cost]] = {}
    memory = [memory_used(lab)]

    def amqtop(name: str, state: str, *arguments: str) -> Any:
        costs.setdefault(name, []).append(cost_of(
            [binary, "--config", config, "--json", *arguments],
            {**os.environ, "XDG_STATE_HOME": state}, output))
        memory.append(memory_used(lab))
        return json.loads(output.read_text())

    last = f"message {MESSAGES}"
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as state:
            amqtop("scan", state, "journal")
            newest = amqtop("tail", state, "browse", "deep", "--tail", "100")["messages"]
            numbers = [each["properties"]["n"] for each in newest]
            assert numbers == [*range(MESSAGES - 99, MESSAGES + 1)]
            [found] = amqtop("grep", state, "browse", "deep", "--grep", last)["messages"]
            [traced] = amqtop("find", state, "find", last)["messages"]
            assert found["id"] == traced["id"] == newest[-1]["id"]
    scan, tail, grep, find = (typical(costs[name]) for name in ("scan", "tail", "grep", "find"))
    note(f"{MESSAGES:,} messages; medians of {RUNS}; load average {os.getloadavg()[0]:.1f}")
    for name, each in costs.items():
        cost = typical(each)
        note(f"{name}: {cost.seconds:.2f} s, {cost.cpu_seconds:.2f} s of CPU, "
             f"{cost.peak_mb:.0f} MB")
    report("the newest 100, once the store was scanned", tail.seconds, 2, "s")
    for name, cost in ("browse --grep", grep), ("find", find):
        report(f"{name}, relative to the first scan", cost.seconds / scan.seconds, 2, "x")
        report(f"{name}, peak memory", cost.peak_mb, 100, "MB")
    note(f"the queue's memory in the broker: {memory[0]} bytes before, and at most "
         f"{max(memory[1:])} after a command (aim: no more)")


def run(binary: Path) -> None:
    with Lab(OPTIONS, start=False) as lab:
        lab.a.broker.start()
        Jms(lab.a.broker, flags=()).load("deep", MESSAGES)
        measure(binary, lab)
