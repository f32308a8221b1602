"""How soon the console shows the truth, how fast it answers keys, and how much memory it takes."""

import statistics
import tempfile
import time
from pathlib import Path

from lab import Lab, Options, wait_until
from lab.amqtop import Amqtop

from .terminal import Terminal

QUEUES = 5000
STARTS = 11
KEY_ROUNDS = 200
SPLITS = 5


def report(what: str, measured: float, aim: float, unit: str) -> None:
    print(f"  {what:<52}{measured:7.1f} {unit}   aim {aim:4.0f}   ratio {measured / aim:.2f}",
          flush=True)


def measure_start(lab: Lab, command: list[str | Path], env: dict[str, str]) -> None:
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
    print(f"  the verdict takes {statistics.median(verdicts) / statistics.median(logins):.2f} "
          "times one `ssh HOST true`")


def measure_many_queues(lab: Lab, command: list[str | Path], env: dict[str, str]) -> None:
    first = lab.a.broker.load.queues(QUEUES)[0]
    with Terminal(command, env) as terminal:
        terminal.await_text(first)
        terminal.time_key("2", "DEPTH")
        terminal.discard(30)
        report(f"peak memory in 30 s at {QUEUES:,} queues", terminal.peak_megabytes(), 40, "MB")
        for host in lab.hosts:
            host.sshd.freeze()
        terminal.await_text("UNKNOWN")
        times = [terminal.time_key(key, shows) for _ in range(KEY_ROUNDS)
                 for key, shows in (("1", "Backlog"), ("2", "DEPTH"))]
        report("view keys, both hosts frozen, 99th percentile",
               statistics.quantiles(times, n=100)[-1] * 1000, 16, "ms")
        for host in lab.hosts:
            host.sshd.thaw()


def measure_split_brain(lab: Lab, command: list[str | Path], env: dict[str, str]) -> None:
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
        with Lab(Options(heap_mb=1024)) as lab:
            measure_many_queues(lab, [binary, "--config", lab.config()], env)
