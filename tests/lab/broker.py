"""One broker process, driven through its bin/activemq."""

import re
from contextlib import suppress
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Literal

from .accounts import service_account
from .brokerxml import Ports, Site
from .errors import LabError
from .install import write_env, write_xml
from .jolokia import Jolokia
from .subreaper import Subreaper
from .load import Load
from .options import Options
from .waiting import wait_until
from .workspace import Workspace

State = Literal["down", "starting", "standby", "active", "stopping"]

MILESTONES: list[tuple[re.Pattern[str], State]] = [
    (re.compile(r"Apache ActiveMQ .* started$"), "active"),
    (re.compile(r"is shutting down$"), "stopping"),
    (re.compile(r"kahadb/lock is locked by another|Lease held by"
                r"|Attempting to acquire the exclusive lock"), "standby"),
    (re.compile(r"Using Persistence Adapter|Recovering from the journal|KahaDB is version"
                r"|becoming master|Becoming the master| is starting$"), "starting"),
]


class Broker:
    """`base` is the installation as its host sees it, `dir` the same directory as tests see it."""

    def __init__(self, workspace: Workspace, subreaper: Subreaper, site: Site, options: Options,
                 directory: Path, base: Path, instance: str = "activemq") -> None:
        self.name = site.name
        self.site = site
        self.ports = site.ports
        self.dir = directory
        self.base = base
        self.xml = directory / f"conf/{instance}.xml"
        self.log = directory / "data/activemq.log"
        self.jolokia = Jolokia(self.ports.jolokia, self.name)
        self.load = Load(self.ports.stomp, workspace.cleanup)
        self._workspace = workspace
        self._subreaper = subreaper
        self._instance = instance
        self.configure(options)

    def configure(self, options: Options) -> None:
        """Rewrite the XML and bin/env, for the next start."""
        self.options = options
        write_xml(self.xml, self.site, options)
        write_env(self.dir, options, self.site.java)

    @property
    def pid(self) -> int | None:
        """The JVM's pid as its host sees it, whoever ran bin/activemq; None when down."""
        try:
            pid = int((self.dir / f"data/{self._instance}.pid").read_text())
        except (FileNotFoundError, ValueError):
            return None
        return pid if self._subreaper.state(pid) else None

    @property
    def output(self) -> str:
        """What the latest JVM has printed, which includes its log lines."""
        path = self.dir / f"data/{self._instance}.out"
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def state(self) -> State:
        """By the broker's own account; a recovery counts as starting."""
        if self.pid is None:
            return "down"
        for line in reversed(self.output.splitlines()):
            for pattern, state in MILESTONES:
                if pattern.search(line):
                    return state
        return "starting"

    def launch(self) -> None:
        """Start the JVM without waiting for it."""
        if self._instance == "activemq":
            self._script("start", *([] if self.options.validate_xml
                                    else ["xbean:activemq.xml?validate=false"]))
        else:
            self._script("start", f"xbean:file:{self.base}/conf/{self.xml.name}")

    def start(self, expect: State | None = None) -> None:
        """Start, and wait for `expect`, or else until the broker serves or waits."""
        self.launch()
        if expect:
            self.wait_for(expect)
        else:
            self.wait_for("active", "standby")

    def stop(self) -> None:
        self._script("stop")

    def kill(self) -> None:
        self._subreaper.kill(self._running_pid())

    def freeze(self) -> None:
        """SIGSTOP: the lock stays held and the ports open, and nothing answers."""
        self._subreaper.freeze(self._running_pid())

    def thaw(self) -> None:
        self._subreaper.thaw(self._running_pid())

    def wait_for(self, *states: State) -> None:
        """Wait for one of the states, and for Jolokia if it is to be up in that state."""
        def reached() -> bool:
            state = self.state
            if state == "down" and "down" not in states:
                raise LabError(f"{self.name} is down:\n{self._last_lines()}")
            serves = state == "active" and self.options.jolokia != "absent"
            return state in states and (not serves or self._jolokia_answers())

        try:
            wait_until(reached, f"{self.name} to be {' or '.join(states)}", timeout=120)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self._last_lines()}") from None

    def wait_for_output(self, text: str) -> None:
        def printed() -> bool:
            if self.pid is None and text not in self.output:
                raise LabError(f"{self.name} is down:\n{self._last_lines()}")
            return text in self.output

        wait_until(printed, f"{self.name} to log {text!r}", timeout=120)

    def twin(self, own_ports: bool, use_lock: bool) -> "Broker":
        """A second process from this installation, not yet started."""
        site = replace(self.site, jetty_xml="second-jetty.xml")
        if own_ports:
            site = replace(site, ports=Ports.reserve(self._workspace))
        return Broker(self._workspace, self._subreaper, site,
                      replace(self.options, use_lock=use_lock), self.dir, self.base, "second")

    def _jolokia_answers(self) -> bool:
        """Jetty opens its port well before it has loaded Jolokia. A refusal is an answer too."""
        try:
            with suppress(LabError):
                self.jolokia.post({"type": "version"}, timeout=5)
        except (OSError, HTTPException):
            return False
        return True

    def _last_lines(self) -> str:
        lines = [line[:400] for line in self.output.splitlines() if not line.startswith("\t")]
        return "\n".join(lines[-15:])

    def _running_pid(self) -> int:
        if (pid := self.pid) is None:
            raise LabError(f"{self.name} is not running")
        return pid

    def _script(self, *arguments: str) -> None:
        stem = self.base / "data" / self._instance
        own_files = {"ACTIVEMQ_PIDFILE": f"{stem}.pid", "ACTIVEMQ_OUT": f"{stem}.out"}
        self._subreaper.run([self.base / "bin/activemq", *arguments], service_account(),
                            None if self._instance == "activemq" else own_files)
