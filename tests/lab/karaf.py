"""A pair of brokers inside Apache Karaf, as Fuse sites run them.

Each is ActiveMQ's OSGi bundle, started from etc/org.apache.activemq.server-default.cfg, with
Karaf's own scripts and log. `python3 -m lab.karaf` runs a pair until it is signalled.
"""

import fcntl
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from .accounts import service_account
from .broker import Broker
from .brokerxml import activemq_xml, render
from .errors import LabError, Unavailable
from .java import CHEAP_JVM, JAVA
from .jolokia import PASSWORD, USER
from .options import CATCH_ALL, Attributes, Options
from .pair import Lab
from .release import FETCHED
from .waiting import wait_until
from .workspace import make_dir, write_file

FETCH = Path(__file__).resolve().parents[1] / "compat/fetch.sh"
MKAHADB = Options(filters=("queue orders.>", CATCH_ALL), jolokia="agent")
TIMEOUT = 180  # seconds; Karaf resolves its features at the first start


def fetch() -> Path:
    if not shutil.which("mvn"):
        raise Unavailable("Karaf is fetched with Maven: run tests/setup.sh compat")
    with FETCH.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run([FETCH, "karaf"], capture_output=True, text=True, check=False)
    if done.returncode:
        raise LabError(f"cannot fetch Karaf: {done.stdout}{done.stderr}"[:2000])
    return FETCHED / "karaf"


class KarafBroker(Broker):
    """Takes the place of `plain`, with its name, ports and store."""

    def __init__(self, plain: Broker, home: Path) -> None:
        directory = plain.dir.with_name("karaf")
        shutil.copytree(home, directory)
        self._management = plain._workspace.port(), plain._workspace.port()
        super().__init__(plain._workspace, plain._subreaper, plain.site, plain.options, directory,
                         directory)
        self.xml = directory / "etc/activemq.xml"
        self.log = directory / "data/log/karaf.log"

    def configure(self, options: Options) -> None:
        self.options = options
        etc = self.dir / "etc"
        attributes: Attributes = {"brokerName": "${broker-name}", "dataDirectory": "${karaf.data}",
                                  "start": "false", **options.broker_attributes}
        xml = activemq_xml(replace(self.site, storage="${data}"),
                           replace(options, jolokia="absent", broker_attributes=attributes))
        # The bundle fills in the placeholders, and closes the context.
        write_file(etc / "activemq.xml", re.sub(
            r"(?s) *<bean class=.*?</bean>\n| *<shutdownHooks>.*?</shutdownHooks>\n", "", xml))
        write_file(etc / "org.apache.activemq.server-default.cfg",
                   f"broker-name = {self.name}\ndata = {self.site.storage}\n"
                   "config = ${karaf.etc}/activemq.xml\n")
        bundles = "\n".join(f"        <bundle>{path.as_uri()}</bundle>"
                            for path in sorted((self.dir / "bundles").iterdir()))
        write_file(etc / "activemq-features.xml", render("karaf-features.xml", bundles=bundles))
        write_file(etc / "org.apache.karaf.features.cfg", render("karaf-features.cfg"))
        write_file(etc / "org.ops4j.pax.url.mvn.cfg",
                   "org.ops4j.pax.url.mvn.offline = true\norg.ops4j.pax.url.mvn.repositories =\n"
                   "org.ops4j.pax.url.mvn.localRepository = ${karaf.data}/repository\n"
                   "org.ops4j.pax.url.mvn.defaultRepositories = "
                   "${karaf.home.uri}system@id=system@snapshots\n")
        management = etc / "org.apache.karaf.management.cfg"
        ports = iter(self._management)
        write_file(management, re.sub(r"(?m)^(rmi\w+Port =).*", lambda m: f"{m[1]} {next(ports)}",
                                      management.read_text()))
        write_file(self.dir / "bin/setenv", render(
            "karaf-setenv", java_home=JAVA.resolve().parents[1], heap=options.heap_mb,
            flags=" ".join(CHEAP_JVM), base=self.base, port=self.ports.jolokia, user=USER,
            password=PASSWORD))
        make_dir(self.dir / "data/tmp")
        service_account().take(self.dir)

    @property
    def pid(self) -> int | None:
        try:
            pid = int((self.dir / "karaf.pid").read_text())
        except (FileNotFoundError, ValueError):
            return None
        return pid if self._subreaper.state(pid) else None

    @property
    def output(self) -> str:
        """What the latest JVM has logged. Its console goes nowhere."""
        if not self.log.exists():
            return ""
        since = time.strftime("%FT%T", time.gmtime((self.dir / "karaf.pid").stat().st_mtime))
        text = self.log.read_text(errors="replace")
        stamps = re.finditer(r"(?m)^20\S{17}", text)
        first = next((stamp for stamp in stamps if stamp[0] >= since), None)
        return text[first.start():] if first else ""

    def launch(self) -> None:
        self._subreaper.run([self.base / "bin/start"], service_account())
        wait_until(lambda: self.pid, f"the JVM of {self.name}", TIMEOUT)

    def stop(self) -> None:
        """bin/stop only asks, through Karaf's shutdown port."""
        self._subreaper.run([self.base / "bin/stop"], service_account())
        wait_until(lambda: not self.pid, f"{self.name} to exit", TIMEOUT)


class KarafLab(Lab):
    def __init__(self, options: Options = MKAHADB, *, start: bool = True) -> None:
        self._home = fetch()
        super().__init__(options, start=start)

    def _build(self) -> None:
        super()._build()
        for host in self.hosts:
            host.broker = KarafBroker(host.broker, self._home)


def main() -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with KarafLab() as lab:
        print(lab.config(allow="all"), flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    try:
        main()
    except (LabError, TimeoutError) as error:
        sys.exit(f"karaf: {error}")
