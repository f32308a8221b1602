"""A lab and a Java client, which serve one history after another."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from lab import Lab, Unavailable
from lab.accounts import service_account
from lab.brokerxml import Ports, activemq_xml
from lab.warm import warm_up
from lab.workspace import make_dir, write_file

from .driver import Driver
from .generator import History
from .ledger import Ledger
from .settings import Settings
from .steps import Event, request

# The history says when an embedded broker writes its index, cleans up and compacts. That makes a
# seed repeatable, and lets the files of a running broker be copied as a crash would leave them.
ON_DEMAND = {"checkpointInterval": "3600000", "cleanupInterval": "3600000",
             "enableAckCompaction": "false", "compactAcksAfterNoGC": "1",
             "compactAcksIgnoresStoreGrowth": "true"}


class Worker:
    """`warm` spends two starts on making the later ones cheaper.

    `storage` holds the store, and `scratch` all other files of the present history.
    """

    def __init__(self, warm: bool) -> None:
        with ExitStack() as stack:
            # amqtop looks at every process of a host at each poll, which is cheap among few.
            try:
                self.lab = stack.enter_context(Lab(start=False, isolated=True))
            except Unavailable:
                self.lab = stack.enter_context(Lab(start=False))
            self.storage = self.lab.store.parent
            self.scratch = self.lab.dir / "history"
            self.config = self.lab.config(allow="all")
            self.driver = Driver(self.lab.dir / "driver", self.lab.a.broker.dir)
            stack.callback(self.driver.close)
            for host in self.lab.hosts if warm else ():
                warm_up(host.broker)
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    def reset(self, settings: Settings) -> None:
        """Leave both brokers down and configured, with no trace of an earlier history."""
        self.lab.kill()
        for directory in (self.storage, self.scratch, *self._data_directories()):
            shutil.rmtree(directory, ignore_errors=True)
            service_account().take(make_dir(directory))
        self.driver.log.write_bytes(b"")
        for host in self.lab.hosts:
            env = host.broker.dir / "bin/env"
            java_options = env.read_text()
            host.broker.configure(settings.options(self.storage))
            env.write_text(java_options)

    def play(self, history: History, ledger: Ledger) -> int:
        """Make the history's store in `storage`. Returns how many compaction files it got."""
        settings, compactions = history.settings, 0
        port = self._start(settings, self.storage, settings.old_version)
        for number, step in enumerate(history.steps, 1):
            if not isinstance(step, Event):
                ledger.enter(step, self.driver.call(**request(step, port)))
                if settings.scheduler:
                    self.driver.call("await-jobs")
            elif step.kind in ("restart", "crash"):
                self._stop(crash=step.kind == "crash")
                if number < len(history.steps):
                    port = self._start(settings, self.storage)
            else:
                reply = self.driver.call(step.kind, port=port, ending="xa-commit")
                compactions += reply.get("compacted", 0)
        service_account().take(self.storage)
        return compactions

    @contextmanager
    def untouched_copy(self, settings: Settings) -> Iterator[int]:
        """Serve a copy of the store, and give its port. A second copy stays as it is."""
        copy([self.storage], self.scratch / "store-before")
        copy([self.storage], self.scratch / "store-drained")
        yield self._start(settings, self.scratch / "store-drained")
        self.driver.call("stop")

    def keep(self, directory: Path) -> None:
        """Copy all that could explain a failure."""
        shutil.rmtree(directory, ignore_errors=True)
        copy([self.scratch], make_dir(directory.parent) / directory.name)
        copy([self.storage], directory / "store-after")
        copy([self.driver.log, self.lab.a.broker.xml], directory)
        for host, data in zip(self.lab.hosts, self._data_directories()):
            copy([data], directory / host.name)

    def _data_directories(self) -> list[Path]:
        return [host.broker.dir / "data" for host in self.lab.hosts]

    def _start(self, settings: Settings, storage: Path, version: int | None = None) -> int:
        # One client plays all the steps, so nobody would free a producer that is blocked.
        options = replace(settings, flow_control=False).options(storage)
        options = replace(
            options, jolokia="absent", jmx=False,
            kahadb_attributes={**options.kahadb_attributes, **ON_DEMAND},
            broker_attributes={**options.broker_attributes, "useShutdownHook": "false",
                               "storeOpenWireVersion": str(version) if version else None})
        site = replace(self.lab.a.broker.site, storage=str(storage), ports=Ports(0, 0, 0))
        xml = write_file(self.scratch / "embedded.xml", activemq_xml(site, options))
        return int(self.driver.call("start", xml=xml)["port"])

    def _stop(self, crash: bool) -> None:
        """A crash leaves the files as they were before the broker began to stop."""
        image = self.scratch / "store-at-crash"
        if crash:
            copy([self.storage], image)
        self.driver.call("stop")
        if crash:
            shutil.rmtree(self.storage)
            image.rename(self.storage)


def copy(sources: Sequence[Path], target: Path) -> None:
    """cp keeps holes, which are most of the scheduler's journal."""
    subprocess.run(["cp", "-a", *sources, target], check=True)
