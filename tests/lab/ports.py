"""Loopback ports that stay ours while the server on them is down."""

import random
import socket
from pathlib import Path

from .errors import LabError

LOOPBACK = "127.0.0.1"


def reserve_port() -> tuple[int, socket.socket]:
    """Return a free port, and a token that keeps other labs off it until closed.

    The port lies outside the ephemeral range, so no outgoing connection can take it. The token
    is an abstract socket: it leaves no file behind, and dies with this process.
    """
    low, high = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    candidates = [*range(10000, low), *range(max(high + 1, 10000), 65536)]
    # Not the global generator: tests that seed it would all try the same ports.
    for port in random.SystemRandom().sample(candidates, min(500, len(candidates))):
        token = socket.socket(socket.AF_UNIX)
        try:
            token.bind(f"\0amqtop-lab-port-{port}")
            with socket.socket() as trial:
                trial.bind((LOOPBACK, port))
        except OSError:
            token.close()
        else:
            return port, token
    raise LabError(f"no free port outside the ephemeral range {low}-{high}")


def is_listening(port: int) -> bool:
    """Ask the kernel, since a trial connection would show in the server's log and counters."""
    for table in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")):
        rows = table.read_text().splitlines()[1:] if table.exists() else []
        for fields in map(str.split, rows):
            if fields[3] == "0A" and fields[1].endswith(f":{port:04X}"):
                return True
    return False
