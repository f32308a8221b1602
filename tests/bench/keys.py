"""How fast the console answers keys with 50,000 rows, and its memory."""

import statistics
import tempfile
from pathlib import Path

from lab import Lab, Options
from lab.amqtop import Amqtop
from lab.jolokia_proxy import jolokia_proxy

from .many_queues import ManyQueues
from .figures import Command, Env, note, peak_megabytes, report
from .status import COPIES, QUEUES
from .terminal import Terminal

ROWS = f"{QUEUES * COPIES:,}"
END = "quit"  # the last word on the screen
CURSOR_KEYS = [("j", "2 of"), ("G", f"{ROWS} of"), ("\x02", END), ("g", "1 of")]
VIEW_KEYS = [("1", END), ("7", END), ("8", END), ("2", f"of {ROWS}")]
SORT_KEYS = [(key, END) for key in ">>>>>>>>>>>I>I"]  # each column in turn
FILTER_KEYS = [(f"/\x15{text}\r", END) for text in ("b", "bulk.0", "bulk.04", "7", "none", "")]
PAUSE = 0.02  # between keys, so that they meet the polls
TREND_WINDOW = "10s"  # so that an earlier record is in memory too, as it is after ten minutes


def time_keys(terminal: Terminal, keys: list[tuple[str, str]],
              rounds: int) -> tuple[list[float], list[float]]:
    """The elapsed times, and the CPU times of the thread that draws, in milliseconds."""
    elapsed, cpu = [], []
    terminal.discard(PAUSE)
    for key, shows in keys * rounds:
        before = terminal.drawing_seconds()
        elapsed.append(terminal.time_key(key, shows) * 1000)
        terminal.discard(PAUSE)  # the kernel adds a thread's time when the thread sleeps
        cpu.append((terminal.drawing_seconds() - before) * 1000)
    return elapsed, cpu


def percentile_99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100)[-1]


def measure_moves(terminal: Terminal, when: str, rounds: int) -> None:
    for what, keys in (("view", VIEW_KEYS), ("cursor", CURSOR_KEYS)):
        if keys is CURSOR_KEYS:
            terminal.time_key("g", END)  # a sort or a filter may have moved the cursor
        times, cpu = time_keys(terminal, keys, rounds)
        report(f"{what} keys, {when}, 99th percentile of {len(times)}", percentile_99(times),
               8, "ms")
        note(f"median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms; CPU time "
             f"until the next key: median {statistics.median(cpu):.1f} ms, "
             f"99th percentile {percentile_99(cpu):.1f} ms")


def measure_keys(lab: Lab, command: Command, env: Env) -> None:
    with Terminal(command, env) as terminal:
        terminal.await_text("bulk.")
        measure_moves(terminal, f"{ROWS} rows", 125)
        report("peak memory, with a finding for each", peak_megabytes(terminal.pid), 100, "MB")
        for what, keys in (("sort", SORT_KEYS), ("filter", FILTER_KEYS)):
            times, _ = time_keys(terminal, keys, 2)
            report(f"a new {what}, slowest of {len(times)}", max(times), 100, "ms")
        for host in lab.hosts:
            host.sshd.freeze()
        terminal.await_text("UNKNOWN")
        measure_moves(terminal, "both hosts frozen", 50)
        for host in lab.hosts:
            host.sshd.thaw()
        report("peak memory, after all those keys", peak_megabytes(terminal.pid), 100, "MB")


def measure_memory(what: str, aim: int, command: Command, env: Env) -> None:
    with Terminal(command, env) as terminal:
        terminal.await_text("bulk.")
        terminal.time_key("2", "DEPTH")
        terminal.discard(20)
        report(f"peak memory in 20 s, {what}", peak_megabytes(terminal.pid), aim, "MB")


def run(binary: Path) -> None:
    with Lab(Options(heap_mb=1024)) as lab, tempfile.TemporaryDirectory() as home:
        lab.a.broker.load.queues(QUEUES)

        def console(**keys_of_a: str) -> Command:
            return [binary, "--config", lab.config(a=keys_of_a, trend_window=TREND_WINDOW)]

        measure_memory(f"{QUEUES:,} queues", 40, console(), Amqtop(Path(home, "real")).env)
        with jolokia_proxy(ManyQueues(lab.a.broker.jolokia, COPIES, backlog_every=100)) as url:
            measure_memory(f"{ROWS} queues, 1% with a finding", 100, console(jolokia=url),
                           Amqtop(Path(home, "idle")).env)
        with jolokia_proxy(ManyQueues(lab.a.broker.jolokia, COPIES)) as url:
            measure_keys(lab, console(jolokia=url), Amqtop(Path(home, "many")).env)
