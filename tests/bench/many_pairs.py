"""What `status --all` costs for many pairs, beside one."""

import resource
import socket
import tempfile
import time
from pathlib import Path

from bench.figures import note, report
from lab import Lab
from lab.amqtop import Amqtop
from lab.fleet import fleet_config

PAIRS = 50


def cost(amqtop: Amqtop, config: Path, count: int, verdict: str) -> tuple[float, float]:
    """The seconds that pass, and those of amqtop's and its children's CPU."""
    fleet = fleet_config(amqtop.home / "fleet.ini", {f"p{n}": config for n in range(count)})
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    pairs = amqtop.act(fleet, "status", "--all").json["pairs"]
    took, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if others := [pair["reason"] for pair in pairs if pair["verdict"] != verdict]:
        note(f"{len(others)} of {count} were not {verdict}, such as: {others[0]}")
    return took, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(binary: Path) -> None:
    with Lab() as lab, tempfile.TemporaryDirectory() as directory, socket.socket() as mute:
        amqtop = Amqtop(Path(directory))
        amqtop.binary = binary
        mute.bind(("127.0.0.1", 0))
        mute.listen(4 * PAIRS)
        silent = lab.config(ssh=f"127.0.0.1:{mute.getsockname()[1]}")
        (one, _), (many, _) = (cost(amqtop, silent, count, "unknown") for count in (1, PAIRS))
        report(f"{PAIRS} pairs that never answer: time, beside one", many / one, 2, "x")
        note(f"{many:.1f} s and {one:.1f} s")
        cost(amqtop, lab.config(), 1, "healthy")
        (_, one), (took, many) = (cost(amqtop, lab.config(), n, "healthy") for n in (1, PAIRS))
        report(f"{PAIRS} pairs that answer: CPU for each, beside one", many / PAIRS / one, 1, "x")
        note(f"{many / PAIRS * 1000:.0f} ms and {one * 1000:.0f} ms; {took:.1f} s for all")
