"""`status` with many queues, beside `activemq dstat` and a bare `curl`."""

import json
import socket
import tempfile
from pathlib import Path

from lab import Lab, Options
from lab.amqtop import Amqtop
from lab.jolokia_proxy import jolokia_proxy
from lab.java import JAVA
from lab.jolokia import PASSWORD, USER
from lab.ports import LOOPBACK

from .many_queues import ManyQueues
from .figures import Command, Cost, Env, cost_of, note, report, typical
from .warm_jolokia import warm_jolokia

QUEUES = 5000
COPIES = 10
RUNS = 5


def open_jmx_port(lab: Lab) -> int:
    """For mq-a's next start, as the stock bin/env suggests."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port: int = probe.getsockname()[1]
    settings = {"port": port, "rmi.port": port, "host": LOOPBACK, "ssl": "false",
                "authenticate": "false"}
    flags = " ".join(f"-Dcom.sun.management.jmxremote.{k}={v}" for k, v in settings.items())
    with (lab.a.broker.dir / "bin/env").open("a") as env:
        env.write(f'ACTIVEMQ_OPTS="$ACTIVEMQ_OPTS {flags} -Djava.rmi.server.hostname={LOOPBACK}"\n')
    return port


def dstat(lab: Lab, port: int) -> Command:
    """What the stock bin/activemq runs. Unless the option comes first it is ignored, and the tool
    looks for any broker on the machine; so its default is replaced too."""
    home, url = lab.a.broker.dir, f"service:jmx:rmi:///jndi/rmi://{LOOPBACK}:{port}/jmxrmi"
    return [JAVA, "-Xms64M", "-Xmx1G", f"-Dactivemq.home={home}", f"-Dactivemq.base={home}",
            f"-Dactivemq.jmx.url={url}", "-jar", home / "bin/activemq.jar",
            "dstat", "--jmxurl", url, "queues"]


def curl(lab: Lab, request: object) -> Command:
    """Only the queues, and straight to the port, with no SSH."""
    return ["curl", "-sSf", "--noproxy", "*", "-u", f"{USER}:{PASSWORD}",
            "-H", f"Origin: http://{LOOPBACK}", "-H", "Content-Type: application/json",
            "-d", json.dumps(request), lab.a.broker.jolokia.url + "/"]


def side_by_side(commands: list[tuple[Command, int]], env: Env, output: Path) -> list[Cost]:
    """Each must name its number of queues. The first round only warms the broker and history."""
    def run(command: Command, queues: int) -> Cost:
        cost = cost_of(command, env, output)
        assert output.read_bytes().count(b"bulk.") >= queues, f"{command} left queues out"
        return cost

    rounds = [[run(*command) for command in commands] for _ in range(RUNS + 1)]
    return [typical(costs) for costs in zip(*rounds[1:])]


def status(binary: Path, config: Path) -> Command:
    return [binary, "--config", config, "status", "--json"]


def measure_real(binary: Path, lab: Lab, jmx_port: int, home: Path) -> None:
    env, output = Amqtop(home).env, home / "output"
    with jolokia_proxy(spy := ManyQueues(lab.a.broker.jolokia, 1)) as url:
        cost_of(status(binary, lab.config(a={"jolokia": url})), Amqtop(home / "spy").env, output)
    commands = [status(binary, lab.config()), dstat(lab, jmx_port), curl(lab, spy.queues_request)]
    ours, java, bare = side_by_side([(command, QUEUES) for command in commands], env, output)
    note(f"{QUEUES:,} queues: status {ours.seconds:.2f} s ({ours.cpu_seconds:.2f} s of CPU), "
         f"dstat {java.seconds:.2f} s, curl {bare.seconds:.2f} s; medians of {RUNS}")
    report("time, over dstat's", ours.seconds / java.seconds, 0.1, "")
    report("time, over curl's", ours.seconds / bare.seconds, 1.5, "")
    report("peak memory", ours.peak_mb, 40, "MB")
    warm_jolokia(binary, lab, QUEUES)
    ours, bare = side_by_side([(command, QUEUES) for command in commands[::2]], env, output)
    note(f"from a warm JVM: status {ours.seconds:.2f} s, curl {bare.seconds:.2f} s")
    report("time, over curl's, from a warm JVM", ours.seconds / bare.seconds, 1.5, "")


def measure_no_queues(binary: Path, lab: Lab, home: Path) -> None:
    [cost] = side_by_side([(status(binary, lab.config()), 0)], Amqtop(home).env, home / "output")
    note(f"no queues: status {cost.seconds:.2f} s ({cost.cpu_seconds:.2f} s of CPU)")


def cost_of_copies(binary: Path, lab: Lab, copies: int, home: Path) -> Cost:
    with jolokia_proxy(ManyQueues(lab.a.broker.jolokia, copies)) as url:
        command = status(binary, lab.config(a={"jolokia": url}))
        return side_by_side([(command, QUEUES * copies)], Amqtop(home).env, home / "output")[0]


def measure_growth(binary: Path, lab: Lab, home: Path) -> None:
    few, many = (cost_of_copies(binary, lab, n, home / str(n)) for n in (1, COPIES))
    for count, cost in ((QUEUES, few), (QUEUES * COPIES, many)):
        note(f"{count:,} scripted queues: {cost.seconds:.2f} s, {cost.cpu_seconds:.2f} s of CPU, "
             f"{cost.peak_mb:.0f} MB")
    for what, small, large in zip(("time", "memory", "CPU"), few, many):
        report(f"{what} for {COPIES} times the queues", large / small, COPIES, "")


def run(binary: Path) -> None:
    with (Lab(Options(heap_mb=1024), start=False, isolated=True) as lab,
          tempfile.TemporaryDirectory() as home):
        jmx_port = open_jmx_port(lab)
        lab.start()
        measure_no_queues(binary, lab, Path(home, "empty"))
        lab.a.broker.load.queues(QUEUES)
        measure_real(binary, lab, jmx_port, Path(home))
        measure_growth(binary, lab, Path(home))
