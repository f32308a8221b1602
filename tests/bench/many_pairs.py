"""What `status --all` costs for many pairs, beside one."""

import resource
import socket
import tempfile
import time
from pathlib import Path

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
        print(f"  {len(others)} of {count} were not {verdict}, such as: {others[0]}")
    return took, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(binary: Path) -> None:
    with Lab() as lab, tempfile.TemporaryDirectory() as folder, socket.socket() as mute:
        amqtop = Amqtop(Path(folder))
        amqtop.binary = binary
        mute.bind(("127.0.0.1", 0))
        mute.listen(4 * PAIRS)
        silent = lab.config(ssh=f"127.0.0.1:{mute.getsockname()[1]}")
        (one, _), (many, _) = (cost(amqtop, silent, count, "unknown") for count in (1, PAIRS))
        print(f"  never answering: 1 pair {one:.1f} s, {PAIRS} pairs {many:.1f} s; "
              f"ratio {many / one:.2f}, aim 2")
        cost(amqtop, lab.config(), 1, "healthy")
        (_, one), (took, many) = (cost(amqtop, lab.config(), n, "healthy") for n in (1, PAIRS))
        print(f"  answering: 1 pair {one * 1000:.0f} ms of CPU, {PAIRS} pairs "
              f"{many / PAIRS * 1000:.0f} ms each, in {took:.1f} s; "
              f"ratio {many / PAIRS / one:.2f}, aim 1")
