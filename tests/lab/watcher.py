"""Runs `amqtop watch`, and receives its notices."""

import json
import re
import shlex
import signal
import subprocess
import threading
import time
import urllib.request
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import mkstemp
from typing import Any

from .amqtop import Amqtop
from .ports import LOOPBACK
from .waiting import wait_until

SECRET = "T0000/B0000/hunter2hunter2"


class Receiver:
    """`notices` are those that it has accepted, in order."""

    @property
    def notices(self) -> list[Any]:
        raise NotImplementedError

    def of(self, event: str, **wanted: object) -> list[Any]:
        """Keywords select by the keys of the notice, or for "finding" by those of its finding."""
        return [notice for notice in self.notices if notice["event"] == event
                and wanted.items() <= (notice["finding"] if event == "finding" else notice).items()]

    def wait_for(self, event: str, count: int = 1, **wanted: object) -> Any:
        try:
            return wait_until(lambda: self.of(event, **wanted)[count - 1:], timeout=120)[0]
        except TimeoutError:
            texts = "\n".join(notice["text"] for notice in self.notices)
            raise AssertionError(f"no {event} notice with {wanted}, among:\n{texts}") from None


class NoticeFile(Receiver):
    """`command` is for `notify_command`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.command = f"cat >>{shlex.quote(str(path))}"
        path.touch()

    @property
    def notices(self) -> list[Any]:
        return [json.loads(line) for line in self._path.read_text().split("\n")[:-1]]


class Webhook(Receiver):
    """A context manager. A test may set `status`; with None a request gets no answer."""

    def __init__(self) -> None:
        self.status: int | None = 200
        self.attempts = 0
        self.arrivals: list[tuple[float, Any]] = []  # by time.time()
        self._closing = threading.Event()
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                fits = self.path.endswith(SECRET) and "json" in self.headers["Content-Type"]
                status = webhook.status if fits else 400
                webhook.attempts += 1
                if status is None:
                    webhook._closing.wait()
                    return
                if status == 200:
                    webhook.arrivals.append((time.time(), notice))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}/services/{SECRET}"

    def __enter__(self) -> "Webhook":
        threading.Thread(target=self._server.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def notices(self) -> list[Any]:
        return [notice for _, notice in self.arrivals]


class Watcher:
    """A context manager, which begins at the first verdict, and ends with SIGTERM and exit 0."""

    def __init__(self, amqtop: Amqtop, config: Path, *arguments: str | Path,
                 env: Mapping[str, str] | None = None) -> None:
        descriptor, self._log = mkstemp(dir=amqtop.home)
        with open(descriptor) as log:
            self.process = subprocess.Popen(
                [amqtop.binary, "watch", "--config", config, *arguments], cwd=amqtop.home,
                env={**amqtop.env, **(env or {})}, stdin=subprocess.DEVNULL, stderr=log,
                start_new_session=True)

    def __enter__(self) -> "Watcher":
        try:
            self.wait_for_log("the first verdict is")
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            print(self.log)
            self.kill()
        elif self.process.returncode is None:
            self.process.terminate()
            if self.process.wait(60):
                raise AssertionError(f"exit {self.process.returncode}:\n{self.log}")

    @property
    def log(self) -> str:
        return Path(self._log).read_text()

    def wait_for_log(self, pattern: str, count: int = 1) -> str:
        def found() -> list[str]:
            if self.process.poll() is not None:
                raise AssertionError(f"amqtop watch has exited:\n{self.log}")
            return re.findall(pattern, self.log)[count - 1:]

        return wait_until(found, f"{pattern!r} in the log", timeout=120)[0]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def reload(self) -> None:
        outcome = "reloaded the|old configuration stays"
        before = len(re.findall(outcome, self.log))
        self.process.send_signal(signal.SIGHUP)
        self.wait_for_log(outcome, before + 1)

    @property
    def url(self) -> str:
        """It needs `--listen 0`."""
        return self.wait_for_log(r"/status at (\S+)")

    def get(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=60) as reply:
            return str(reply.read().decode())

    @property
    def status(self) -> Any:
        return json.loads(self.get("/status"))
