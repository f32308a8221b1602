"""How soon `amqtop watch` reports a split-brain."""

import tempfile
import time
from pathlib import Path

from lab import Lab, wait_until
from lab.amqtop import Amqtop
from lab.watcher import Watcher, Webhook

from .figures import report

SPLITS = 5
POLL_SECONDS = 1.4


def measure(binary: Path, home: Path, phase: float) -> float:
    """From the instant at which the second broker writes its time into the new lock file."""
    amqtop = Amqtop(home)
    amqtop.binary = binary
    with Lab() as lab, Webhook() as webhook, Watcher(amqtop, lab.config(notify_url=webhook.url)):
        lock = lab.store / "lock"
        time.sleep((1 + phase) * POLL_SECONDS)
        lock.unlink()
        notice = webhook.wait_for("verdict", verdict="split-brain")
        arrived, = (at for at, each in webhook.arrivals if each == notice)
        return arrived - int.from_bytes(wait_until(lock.read_bytes), "big") / 1000


def run(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as homes:
        delays = [measure(binary, Path(homes, str(number)), number / SPLITS)
                  for number in range(SPLITS)]
    report(f"split-brain at a webhook, worst of {SPLITS}", max(delays) * 1000, 2000, "ms")
