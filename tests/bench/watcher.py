"""What `amqtop watch` costs for one pair, and for many. Each has 500 queues."""

import tempfile
import time
from pathlib import Path

from lab import Lab
from lab.amqtop import Amqtop
from lab.fleet import fleet_config
from lab.usage import entries
from lab.watcher import Watcher

from .figures import note, own_cpu_seconds, peak_megabytes, report
from .many_pairs import PAIRS
from .overhead import QUEUES, SETTLE

WINDOW = 30


def measure(amqtop: Amqtop, config: Path, pairs: int) -> None:
    fleet = fleet_config(amqtop.home / "fleet.ini", {f"p{pairs}-{n}": config for n in range(pairs)})
    with Watcher(amqtop, fleet, "--all", "--listen", "0") as watcher:
        pid = watcher.process.pid
        for count in range(1, pairs + 1):  # one by one, since the hosts keep two cores busy
            watcher.wait_for_log("the first verdict is", count)
        time.sleep(SETTLE)
        before = own_cpu_seconds(pid)
        time.sleep(WINDOW)
        percent = (own_cpu_seconds(pid) - before) / WINDOW * 100
        report(f"the watcher of {pairs}, of a core for each pair", percent / pairs, 0.5, "%")
        listed = watcher.get("/metrics").count('="bulk.00000"')
        report(f"the watcher of {pairs}, peak memory", peak_megabytes(pid), 200, "MB")
        healthy = sum(pair["verdict"] == "healthy" for pair in watcher.status["pairs"])
        note(f"{entries(pid, 'task')} threads and {entries(pid, 'fd')} descriptors; "
             f"{healthy} of {pairs} healthy")
        assert listed >= pairs, "the queues of some pairs were not read"


def run(binary: Path) -> None:
    with Lab(isolated=True) as lab, tempfile.TemporaryDirectory() as home:
        lab.a.broker.load.queues(QUEUES)
        amqtop = Amqtop(Path(home))
        amqtop.binary = binary
        for pairs in 1, PAIRS:
            measure(amqtop, lab.config(), pairs)
