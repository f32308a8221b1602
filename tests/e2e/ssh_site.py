"""An operator's SSH set-up, for tests of the links that need no broker."""

import json
import os
import pty
import select
import ssl
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from lab import Key, Sshd, wait_until
from lab.amqtop import Amqtop

LOOKED = "process: none found"  # only a script that ran on the host can tell
SECRET = "pä$$ 'w\"ord"


def append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)


def trouble_in(status: Any) -> str:
    """What broker `a` says of its SSH link: nothing, if it works."""
    broker = status["brokers"][0]
    lines = [line for line in broker["evidence"] if line.startswith("ssh: ")]
    assert lines or any(line.startswith(LOOKED) for line in broker["evidence"]), broker
    return "\n".join(lines)


class Site:
    """Two brokers, `a` and `b`, that are reached as the ssh alias `mq`."""

    def __init__(self, amqtop: Amqtop, directory: Path, stack: ExitStack) -> None:
        self.amqtop, self.dir, self.stack = amqtop, directory, stack
        self.temp = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.public = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # sshd can read it
        self.public.chmod(0o755)
        self.env = {"TMPDIR": str(self.temp)}
        self.key = Key.generate(directory / "id")
        self.known_hosts = directory / "known_hosts"
        self.known_hosts.touch()
        self.ssh_config = directory / "ssh_config"
        self.ssh_config.touch()

    def sshd(self, **options: Any) -> Sshd:
        options.setdefault("authorized_keys", [self.key])
        server = self.stack.enter_context(Sshd(**options))
        append(self.known_hosts, server.known_hosts_lines())
        return server

    def alias(self, name: str, server: Sshd, *lines: str, key: Path | None = None) -> None:
        append(self.ssh_config, "\n  ".join([
            f"Host {name}", *lines, "HostName 127.0.0.1", f"Port {server.port}",
            f"User {server.user}", f"IdentityFile {key or self.key.path}",
            f"UserKnownHostsFile {self.known_hosts}", "GlobalKnownHostsFile /dev/null\n"]))

    def agent(self, *keys: Key) -> None:
        path = self.public / "agent"
        agent = self.stack.enter_context(
            subprocess.Popen(["ssh-agent", "-D", "-a", path], stdout=subprocess.DEVNULL))
        self.stack.callback(agent.terminate)
        wait_until(path.exists)
        self.env["SSH_AUTH_SOCK"] = str(path)
        subprocess.run(["ssh-add", "-q", *(key.path for key in keys)],
                       env={**os.environ, **self.env}, check=True)

    def overlook_leak_of_ecdsa_key_files(self) -> None:
        """libssh2 1.10 loses a number each time that it reads one."""
        (self.dir / "leaks").write_text("leak:libcrypto.so\n")
        self.env["LSAN_OPTIONS"] = f"suppressions={self.dir}/leaks:print_suppressions=0"

    def config(self, client: str | None = "libssh2", jolokia: str = "none", **keys: Any) -> Path:
        keys = {"ssh": "mq", "ssh_config": self.ssh_config, "ssh_client": client, **keys}
        lines = "".join(f"{key} = {value}\n" for key, value in keys.items() if value)
        path = self.dir / "config.ini"
        path.write_text("[pair p]\nbrokers = a, b\n" + "".join(
            f"[broker {name}]\nbase = /nonexistent/{name}\njolokia = {url}\n{lines}"
            for name, url in [("a", jolokia), ("b", "none")]))
        return path

    def status(self, client: str | None = "libssh2", **keys: Any) -> Any:
        return self.amqtop.status(self.config(client, **keys), env=self.env).json

    def trouble(self, client: str | None = "libssh2", **keys: Any) -> str:
        return trouble_in(self.status(client, **keys))

    def login(self, **keys: Any) -> str:
        """What `doctor` says of the link of broker `a`, when amqtop chooses the client."""
        doctor = self.amqtop.run("--config", self.config(None, **keys), "doctor", "--json",
                                 env=self.env)
        return str(json.loads(doctor.stdout)["checks"][0]["detail"])

    def processes(self) -> list[Path]:
        """All that amqtop has started, known by the environment that they inherit."""
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if b"XDG_STATE_HOME=%s\0" % bytes(self.amqtop.state_home) in environ.read_bytes():
                    found.append(environ.parent)
        return found

    def assert_nothing_is_left(self) -> None:
        wait_until(lambda: not self.processes() and not list(self.temp.iterdir()),
                   "every child and temporary folder to go", timeout=10)


class Terminal:
    """amqtop with a terminal to ask on. What it prints for `status` goes to a pipe."""

    ADOPT = "import os, sys; os.open(sys.argv[1], os.O_RDWR); os.execv(sys.argv[2], sys.argv[2:])"

    def __init__(self, site: Site, config: Path, console: bool = False) -> None:
        self.fd, side = pty.openpty()
        self.seen = ""
        self._matched = 0
        command = [str(site.amqtop.binary), "--config", str(config),
                   *(() if console else ("status", "--json"))]
        self.process = subprocess.Popen(
            [sys.executable, "-c", self.ADOPT, os.ttyname(side), *command], stdin=side,
            stdout=side if console else subprocess.PIPE, stderr=side, start_new_session=True,
            env={**site.amqtop.env, **site.env, "TERM": "xterm", "LINES": "40", "COLUMNS": "200"})
        for end in (self.fd, side):
            site.stack.callback(os.close, end)
        site.stack.enter_context(self.process)
        site.stack.callback(self.process.kill)

    def read(self) -> str:
        while select.select([self.fd], [], [], 0)[0]:
            self.seen += os.read(self.fd, 65536).decode(errors="replace")
        return self.seen

    def until(self, condition: Callable[[], Any], what: str) -> Any:
        return wait_until(lambda: self.read() is not None and condition(), what, timeout=30)

    def expect(self, text: str) -> None:
        self.until(lambda: text in self.seen[self._matched:], f"{text!r} on the terminal")
        self._matched = self.seen.index(text, self._matched) + len(text)

    def answer(self, prompt: str, text: str) -> None:
        self.expect(prompt)
        os.write(self.fd, text.encode() + b"\n")

    def trouble(self) -> str:
        output, _ = self.process.communicate(timeout=30)
        assert SECRET not in self.read()
        return trouble_in(json.loads(output))


class Teapot(BaseHTTPRequestHandler):
    """Any whole reply shows that the link works; status 418 is easy to find in the evidence."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(418)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def teapot(directory: Path | None = None, clients: Path | None = None) -> Iterator[int]:
    """With a directory it serves TLS, as `localhost`, and leaves its certificate there.

    It then admits only the client certificates in `clients`, if that is given.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Teapot) as server:
        if directory:
            subprocess.run(
                ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                 "-addext", "subjectAltName=DNS:localhost", "-keyout", directory / "tls.key",
                 "-out", directory / "ca.pem"], capture_output=True, check=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(directory / "ca.pem", directory / "tls.key")
            if clients:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(clients)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
