"""What a console and a watcher cost at 500 queues: here, on the broker hosts, and in messages."""

import os
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lab import Lab
from lab.amqtop import Amqtop
from lab.jms import Jms
from lab.watcher import Watcher

from .figures import cpu_seconds, note, own_cpu_seconds, report
from .terminal import Terminal
from .warm_jolokia import warm_jolokia

QUEUES = 500
BYSTANDERS = 150  # other processes on each host, since every poll goes through them all
WARM_UP = 10
SETTLE = 60  # until the oldest messages of idle queues are no longer looked up
CHANGING = 10  # queues
WINDOW = 30  # the period of the broker's own search for expired messages
FLOWS = 2  # enough to keep two cores busy
TURN = 4.9  # holds one reading of the lists
TURNS = 9


def cpu_so_far(lab: Lab, pid: int) -> dict[str, float]:
    seconds = {"amqtop": own_cpu_seconds(pid)}
    for host in lab.hosts:
        assert host.sshd.pid and host.broker.pid
        stats = host.run("cat /proc/[0-9]*/stat 2>/dev/null; :")
        seconds[f"{host.name} sshd"] = cpu_seconds(stats, host.sshd.pid)
        seconds[f"{host.name} jvm"] = cpu_seconds(stats, host.broker.pid)
    return seconds


def percents_of_a_core(lab: Lab, pid: int, wait: Callable[[float], None]) -> dict[str, float]:
    before = cpu_so_far(lab, pid)
    wait(WINDOW)
    after = cpu_so_far(lab, pid)
    return {name: (after[name] - before[name]) / WINDOW * 100 for name in after}


def report_hosts(lab: Lab, what: str, watched: dict[str, float], alone: dict[str, float]) -> None:
    for host, role in zip(lab.hosts, ("active", "standby")):
        shells, jvm = (watched[name] - alone[name]
                       for name in (f"{host.name} sshd", f"{host.name} jvm"))
        report(f"the {role} host under {what}, of a core", shells + jvm, 1.5, "%")
        note(f"sshd and its shells {shells:.2f}%, the JVM {jvm:.2f}%")


def measure_watcher(lab: Lab, amqtop: Amqtop, alone: dict[str, float]) -> None:
    with Watcher(amqtop, lab.config(), "--listen", "0") as watcher:
        time.sleep(SETTLE)
        idle = percents_of_a_core(lab, watcher.process.pid, time.sleep)
        report_hosts(lab, "the watcher", idle, alone)
        lab.a.broker.load.queues(CHANGING)
        time.sleep(WINDOW / 2)  # until the watcher has listed the queues again
        changed = percents_of_a_core(lab, watcher.process.pid, time.sleep)
        note(f"with {CHANGING} queues changed, the active host's sshd and shells "
             f"{changed[f'{lab.a.name} sshd']:.2f}%")
        note(f"the watcher itself {idle['amqtop']:.2f}%, and then {changed['amqtop']:.2f}%")


def messages_per_second(lab: Lab, terminal: Terminal, watched: bool) -> float:
    def count() -> tuple[int, float]:
        jolokia = lab.a.broker.jolokia
        return jolokia.read(jolokia.broker, "TotalDequeueCount"), time.monotonic()

    first, began = count()
    os.kill(terminal.pid, signal.SIGCONT if watched else signal.SIGSTOP)
    terminal.discard(TURN)
    last, ended = count()
    return (last - first) / (ended - began)


def measure_throughput(lab: Lab, terminal: Terminal) -> None:
    """Each watched turn is held against the two around it, which cancels a drift."""
    java = Jms(lab.a.broker)
    seconds = round(WARM_UP + (2 * TURNS + 1) * TURN) + 2
    java.load("flow.0", 1)  # compiles the client
    with ThreadPoolExecutor() as pool:
        flows = [pool.submit(java.run, "flow", f"flow.{n}", seconds) for n in range(FLOWS)]
        terminal.discard(WARM_UP)
        rates = [messages_per_second(lab, terminal, turn % 2 == 1) for turn in range(2 * TURNS + 1)]
        os.kill(terminal.pid, signal.SIGCONT)
    for flow in flows:
        flow.result()
    losses = [100 - 200 * rates[i] / (rates[i - 1] + rates[i + 1]) for i in range(1, 2 * TURNS, 2)]
    report("throughput lost", statistics.mean(losses), 2, "%")
    note(f"standard error {statistics.stdev(losses) / TURNS ** 0.5:.1f} points, "
         f"of {statistics.mean(rates[::2]):,.0f} messages a second")


@contextmanager
def open_console(binary: Path) -> Iterator[tuple[Lab, Terminal]]:
    with Lab(isolated=True) as lab, tempfile.TemporaryDirectory() as home:
        lab.a.broker.load.queues(QUEUES)
        warm_jolokia(binary, lab, QUEUES)
        for host in lab.hosts:
            host.spawn(["sh", "-c", f"for _ in $(seq {BYSTANDERS}); do sleep 1d & done; wait"])
        with Terminal([binary, "--config", lab.config()], Amqtop(Path(home)).env) as terminal:
            terminal.await_text("bulk.")
            terminal.time_key("2", "DEPTH")
            terminal.discard(WARM_UP)
            yield lab, terminal


def run(binary: Path) -> None:
    with open_console(binary) as (lab, terminal), tempfile.TemporaryDirectory() as home:
        terminal.discard(SETTLE - WARM_UP)
        watched = percents_of_a_core(lab, terminal.pid, terminal.discard)
        report("the console, of a core", watched["amqtop"], 1, "%")
        os.kill(terminal.pid, signal.SIGSTOP)
        try:
            alone = percents_of_a_core(lab, terminal.pid, terminal.discard)
            report_hosts(lab, "the console", watched, alone)
            amqtop = Amqtop(Path(home))
            amqtop.binary = binary
            measure_watcher(lab, amqtop, alone)
        finally:
            os.kill(terminal.pid, signal.SIGCONT)


def run_throughput(binary: Path) -> None:
    with open_console(binary) as (lab, terminal):
        measure_throughput(lab, terminal)
