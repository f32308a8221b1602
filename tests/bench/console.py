"""How soon the console shows the truth."""

import statistics
import tempfile
import time
from pathlib import Path

from lab import Lab, wait_until
from lab.amqtop import Amqtop

from .figures import Command, Env, note, report
from .terminal import Terminal

STARTS = 11
SPLITS = 5


def measure_start(lab: Lab, command: Command, env: Env) -> None:
    frames, verdicts, logins = [], [], []
    for _ in range(STARTS):
        with Terminal(command, env) as terminal:
            frames.append(terminal.await_text("Queues") - terminal.started)
            verdicts.append(terminal.await_text("HEALTHY") - terminal.started)
        began = time.monotonic()
        lab.a.sshd.run("true")
        logins.append(time.monotonic() - began)
    report("first frame, median", statistics.median(frames) * 1000, 50, "ms")
    report("verdict, median", statistics.median(verdicts) * 1000, 500, "ms")
    note(f"the verdict takes {statistics.median(verdicts) / statistics.median(logins):.2f} "
         "times one `ssh HOST true`")


def measure_split_brain(lab: Lab, command: Command, env: Env) -> None:
    """From the instant at which the second broker writes its time into the new lock file."""
    delays = []
    lock = lab.store / "lock"
    for round_number in range(SPLITS):
        with Terminal(command, env) as terminal:
            terminal.await_text("HEALTHY")
            terminal.discard(round_number / SPLITS)  # meet the poll at each phase
            lock.unlink()
            terminal.await_text("SPLIT-BRAIN")
            shown = time.time()
            taken = wait_until(lock.read_bytes)
            delays.append(shown - int.from_bytes(taken, "big") / 1000)
        lab.kill()
        lab.remove_indexes()
        lab.start()
    report(f"split-brain on screen, worst of {SPLITS}", max(delays) * 1000, 2000, "ms")


def run(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        env = Amqtop(Path(home)).env
        with Lab() as lab:
            measure_start(lab, [binary, "--config", lab.config()], env)
            measure_split_brain(lab, [binary, "--config", lab.config()], env)
