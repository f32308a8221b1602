"""What an open console costs at 500 queues: here, on the broker hosts, and in messages."""

import os
import signal
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from lab import Lab
from lab.amqtop import Amqtop
from lab.jms import Jms

from .figures import cpu_seconds, note, own_cpu_seconds, report
from .terminal import Terminal
from .warm_jolokia import warm_jolokia

QUEUES = 500
BYSTANDERS = 150  # other processes on each host, since every poll goes through them all
WARM_UP = 10
WINDOW = 30  # the period of the broker's own search for expired messages
FLOWS = 2  # enough to keep two cores busy
TURN = 4.9  # holds one reading of the lists
TURNS = 9


def cpu_so_far(lab: Lab, terminal: Terminal) -> dict[str, float]:
    seconds = {"console": own_cpu_seconds(terminal.pid)}
    for host in lab.hosts:
        assert host.sshd.pid and host.broker.pid
        stats = host.run("cat /proc/[0-9]*/stat 2>/dev/null; :")
        seconds[f"{host.name} sshd"] = cpu_seconds(stats, host.sshd.pid)
        seconds[f"{host.name} jvm"] = cpu_seconds(stats, host.broker.pid)
    return seconds


def percents_of_a_core(lab: Lab, terminal: Terminal) -> dict[str, float]:
    before = cpu_so_far(lab, terminal)
    terminal.discard(WINDOW)
    after = cpu_so_far(lab, terminal)
    return {name: (after[name] - before[name]) / WINDOW * 100 for name in after}


def measure_cpu(lab: Lab, terminal: Terminal) -> None:
    watched = percents_of_a_core(lab, terminal)
    os.kill(terminal.pid, signal.SIGSTOP)
    alone = percents_of_a_core(lab, terminal)
    os.kill(terminal.pid, signal.SIGCONT)
    report("the console, of a core", watched["console"], 1, "%")
    for host, role in zip(lab.hosts, ("active", "standby")):
        shells, jvm = (watched[name] - alone[name]
                       for name in (f"{host.name} sshd", f"{host.name} jvm"))
        report(f"the {role} host, of a core", shells + jvm, 1.5, "%")
        note(f"sshd and its shells {shells:.2f}%, the JVM {jvm:.2f}%")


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
    with open_console(binary) as (lab, terminal):
        measure_cpu(lab, terminal)


def run_throughput(binary: Path) -> None:
    with open_console(binary) as (lab, terminal):
        measure_throughput(lab, terminal)
