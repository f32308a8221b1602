"""One long-lived JVM that is the JMS client, and that runs brokers inside itself.

Starting a JVM costs more than all the rest of a history, so only the brokers that amqtop has to
see are processes of their own.
"""

import json
import select
import subprocess
from pathlib import Path
from typing import Any

from lab import LabError
from lab.java import CHEAP_JVM, JAVA
from lab.release import RELEASE
from lab.workspace import make_dir, write_file

SOURCE = Path(__file__).with_name("Driver.java")
TIMEOUT = 300

Reply = dict[str, Any]


class Driver:
    """It takes its jars and its log settings from the `installation` of a lab broker."""

    def __init__(self, directory: Path, installation: Path) -> None:
        package = "javax.jms" if RELEASE.version.startswith("5.") else "jakarta.jms"
        source = write_file(directory / SOURCE.name,
                            SOURCE.read_text().replace("javax.jms", package))
        self.log = directory / "driver.log"
        conf = installation / "conf"
        # In a file, since amqtop looks for an installation's path in command lines.
        arguments = write_file(directory / "arguments", "\n".join([
            "-cp", ":".join(map(str, [conf, *sorted(installation.glob("lib/*.jar"))])),
            str(source), str(conf), str(make_dir(directory / "data"))]))
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [JAVA, *CHEAP_JVM, "-Xms128m", "-Xmx512m", f"@{arguments}"], cwd=directory,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, encoding="utf-8",
                env={"LANG": "C.UTF-8"})

    def call(self, op: str, **arguments: object) -> Reply:
        assert self._process.stdin and self._process.stdout
        request = json.dumps({"op": op, **arguments}, default=str)
        print(request, file=self._process.stdin, flush=True)
        if not select.select([self._process.stdout], [], [], TIMEOUT)[0]:
            raise TimeoutError(f"the Java client did not answer {request[:300]}")
        if not (line := self._process.stdout.readline()):
            raise LabError(f"the Java client has ended:\n{self.log.read_text()[-3000:]}")
        reply: Reply = json.loads(line)
        if "error" in reply:
            raise LabError(f"{reply['error']}, in answer to {request[:300]}")
        return reply

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
