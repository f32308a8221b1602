"""Debian's Java client, which speaks OpenWire as applications do."""

import hashlib
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .amqtop import ROOT
from .broker import Broker
from .brokerxml import TEMPLATES
from .errors import LabError
from .java import CHEAP_JVM, JAVA, jar
from .ports import LOOPBACK

SOURCE = TEMPLATES / "JmsTool.java"
JARS = """activemq-client geronimo-jms_1.1_spec geronimo-j2ee-management-1.1-spec hawtbuf slf4j-api
    slf4j-nop jackson-annotations jackson-core jackson-databind""".split()

SAMPLE_COUNT = 22
ORIGINAL_ID = "amqtopOriginalId"

Dump = dict[str, Any]


class Jms:
    """A destination is a queue's name or `topic://NAME`. Each call runs one JVM to its end."""

    def __init__(self, broker: Broker, flags: Sequence[str] = tuple(CHEAP_JVM)) -> None:
        self._uri = f"tcp://{LOOPBACK}:{broker.ports.openwire}"
        self._flags = flags

    def samples(self, name: str) -> None:
        """Send SAMPLE_COUNT: each kind of body, plain and compressed, with each kind of header."""
        self.run("samples", name)

    def load(self, name: str, count: int, size: int = 0) -> None:
        """Quickly send "message N" padded to `size`, with N as the int property `n`."""
        self.run("load", name, count, size)

    def reject(self, name: str, count: int, cause: str) -> None:
        """Dead-letter all `count` messages of a queue, as a listener that throws `cause` does."""
        self.run("reject", name, count, cause)

    def prepare(self, name: str) -> None:
        """Send one message in an XA transaction, prepare that, and leave it with no outcome."""
        _run([JAVA, *self._flags, "-cp", _class_path(), TEMPLATES / "Prepare.java", self._uri,
              name])

    def browse(self, name: str) -> list[Dump]:
        return self._dump("browse", name)

    def consume(self, name: str, count: int) -> list[Dump]:
        return self._dump("consume", name, count)

    def run(self, command: str, name: str, *arguments: object) -> None:
        """For a benchmark: `browse NAME FILE` exports, and `consume NAME FILE COUNT` purges."""
        _run([*java_command(SOURCE, self._flags), self._uri, command, name, *arguments])

    def _dump(self, command: str, name: str, *arguments: object) -> list[Dump]:
        with tempfile.NamedTemporaryFile() as file:
            self.run(command, name, file.name, *arguments)
            return [json.loads(line) for line in file]


def essence(message: Dump) -> Dump:
    """All that has to survive being saved and sent again."""
    properties = {name: value for name, value in message["properties"].items()
                  if not name.startswith("amqtop")}
    return {**message, "id": None, "properties": properties}


def java_command(source: Path, flags: Sequence[str] = tuple(CHEAP_JVM)) -> list[str]:
    """Runs a program that uses ActiveMQ's client, and that is compiled only once."""
    return [str(JAVA), *flags, "-cp", f"{_compiled(source)}:{_class_path()}", source.stem]


def _class_path() -> str:
    return ":".join(str(jar(name)) for name in JARS)


def _compiled(source: Path) -> Path:
    """The directory of classes, which appears in one step, since tests run side by side."""
    directory = ROOT / "build/java" / hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory.parent) as scratch:
            _run([JAVA, *CHEAP_JVM, "-m", "jdk.compiler/com.sun.tools.javac.Main", "-encoding",
                  "UTF-8", "-cp", _class_path(), "-d", f"{scratch}/classes", source])
            try:
                os.rename(f"{scratch}/classes", directory)
            except OSError:
                if not directory.exists():
                    raise
    return directory


def _run(words: Sequence[object]) -> None:
    result = subprocess.run([str(word) for word in words], capture_output=True, text=True,
                            env={"LANG": "C.UTF-8"}, timeout=900, check=False)
    if result.returncode:
        raise LabError(f"the Java client failed:\n{result.stderr}")
