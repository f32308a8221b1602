"""A real, unprivileged OpenSSH server on a loopback port."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .accounts import Account, service_account
from .errors import LabError
from .subreaper import Subreaper
from .keys import Key
from .ports import LOOPBACK, is_listening
from .waiting import wait_until
from .workspace import Workspace, make_dir, write_file

UNPACKED = Path(__file__).resolve().parents[2] / "build/sshd"


class Sshd:
    """On its own: `with Sshd() as sshd`. A lab passes its workspace and the host's subreaper.

    `config` lines come first in sshd_config, so they override the defaults. Without
    `authorized_keys` it makes `key` and accepts that.
    """

    def __init__(self, name: str = "sshd", *, config: Sequence[str] = (),
                 host_key_types: Sequence[str] = ("ed25519",),
                 authorized_keys: Sequence[Key | str] | None = None, key: Key | None = None,
                 password: str | None = None, account: Account | None = None,
                 workspace: Workspace | None = None, subreaper: Subreaper | None = None) -> None:
        self.name = name
        self._owns_workspace = workspace is None
        self._workspace = workspace or Workspace()
        self._subreaper = subreaper or Subreaper(self._workspace)
        self._account = account or service_account()
        self.user = self._account.name
        self.port = self._workspace.port()
        self.pid: int | None = None
        self.dir = make_dir(self._workspace.dir / name / "ssh")
        self.home = make_dir(self.dir / "home")
        self.log = self.dir / "sshd.log"
        self.key = key or Key.generate(self.dir / "id_ed25519")
        server = make_dir(self.dir / "etc")
        self.host_keys = {kind: Key.generate(server / f"ssh_host_{kind}_key", kind)
                          for kind in host_key_types}
        self.known_hosts = write_file(self.dir / "known_hosts", self.known_hosts_lines())
        self.authorize([self.key] if authorized_keys is None else authorized_keys)
        self._write_config(config, password)
        self._write_passwd(password)
        self._copy_program()
        self._account.take(server)
        self._account.take(self.home)

    def __enter__(self) -> "Sshd":
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def destination(self) -> str:
        """The value of amqtop's `ssh` key."""
        return f"{self.user}@{LOOPBACK}:{self.port}"

    def known_hosts_lines(self, port: int | None = None) -> str:
        """The host keys under this port, or under that of a relay in front of it."""
        return "".join(f"[{LOOPBACK}]:{port or self.port} {key.public}\n"
                       for key in self.host_keys.values())

    def client_config(self) -> str:
        """An ssh_config block that makes `name` an alias of this server."""
        return (f"Host {self.name}\n  HostName {LOOPBACK}\n  Port {self.port}\n"
                f"  User {self.user}\n  IdentityFile {self.key.path}\n  IdentitiesOnly yes\n"
                f"  UserKnownHostsFile {self.known_hosts}\n")

    def authorize(self, keys: Sequence[Key | str]) -> None:
        """Replace authorized_keys. A string is a whole line, options included."""
        lines = (key.public if isinstance(key, Key) else key for key in keys)
        write_file(self.dir / "authorized_keys", "".join(f"{line}\n" for line in lines))

    def run(self, command: str, timeout: float = 30) -> "subprocess.CompletedProcess[str]":
        """Run a shell command through the system's ssh, logging in with `key`."""
        config = write_file(self.dir / "ssh_config", self.client_config())
        return subprocess.run(
            ["ssh", "-F", str(config), "-o", "BatchMode=yes", "-o", "IdentityAgent=none",
             self.name, command],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout, check=False)

    def start(self) -> None:
        env = {"LD_PRELOAD": "libnss_wrapper.so", "LD_LIBRARY_PATH": str(self.dir / "lib"),
               "NSS_WRAPPER_PASSWD": str(self.dir / "etc/passwd"),
               "NSS_WRAPPER_GROUP": "/etc/group"}
        argv = [self.dir / "sshd", "-De", "-f", self.dir / "etc/sshd_config"]
        self.pid = self._subreaper.spawn(list(map(str, argv)), self.log, self._account, env)
        wait_until(self._is_ready, f"the sshd of {self.name}", interval=0.01)

    def stop(self) -> None:
        """End the server and its sessions: connections drop, and new ones are refused."""
        if self.pid:
            self._subreaper.kill(self.pid, tree=True)
            self.pid = None

    @contextmanager
    def configured(self, *lines: str) -> Iterator[None]:
        """Run with these lines first in sshd_config. The restarts end what was started by SSH."""
        path = self.dir / "etc/sshd_config"
        original = path.read_text()
        try:
            self._restart_with(path, "\n".join([*lines, original]))
            yield
        finally:
            self._restart_with(path, original)

    def _restart_with(self, path: Path, text: str) -> None:
        self.stop()
        path.write_text(text)
        self.start()

    def freeze(self) -> None:
        """Stop the server and its sessions: connections open, and nothing answers."""
        assert self.pid
        self._subreaper.freeze(self.pid, tree=True)

    def thaw(self) -> None:
        assert self.pid
        self._subreaper.thaw(self.pid, tree=True)

    def close(self) -> None:
        if self._owns_workspace:
            self._workspace.close()
        else:
            self.stop()

    def _is_ready(self) -> bool:
        if not (self.pid and self._subreaper.state(self.pid)):
            raise LabError(f"sshd did not start: {self.log.read_text()}")
        return is_listening(self.port)

    def _write_config(self, extra: Sequence[str], password: str | None) -> None:
        defaults = [
            f"ListenAddress {LOOPBACK}:{self.port}",
            *(f"HostKey {key.path}" for key in self.host_keys.values()),
            f"AuthorizedKeysFile {self.dir}/authorized_keys",
            f"PasswordAuthentication {'yes' if password else 'no'}",
            "KbdInteractiveAuthentication no", "UsePAM no", "StrictModes no", "PidFile none",
            "PermitUserRC no", "LogLevel VERBOSE"]
        # A Match block runs to the end of the file, so it has to follow the defaults.
        split = next((i for i, line in enumerate(extra) if line.lower().startswith("match ")),
                     len(extra))
        lines = [*extra[:split], *defaults, *extra[split:]]
        write_file(self.dir / "etc/sshd_config", "\n".join(lines) + "\n")

    def _write_passwd(self, password: str | None) -> None:
        """sshd reads this through nss_wrapper, so a login never sees the real home directory."""
        hashed = "x"
        if password:
            hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"],
                                             input=password, text=True).strip()
        ids = f"{self._account.uid}:{self._account.gid}"
        write_file(self.dir / "etc/passwd", f"{self.user}:{hashed}:{ids}::{self.home}:/bin/sh\n")

    def _copy_program(self) -> None:
        """A copy, because the account may be unable to reach the checkout."""
        programs = [Path("/usr/sbin/sshd"), UNPACKED / "usr/sbin/sshd"]
        program = next(filter(Path.exists, programs), None)
        if not program:
            raise LabError("there is no sshd: run tests/setup.sh test")
        write_file(self.dir / "sshd", program.read_bytes(), 0o755)
        for library in UNPACKED.glob("**/lib*.so.*"):
            write_file(self.dir / "lib" / library.name, library.read_bytes())
