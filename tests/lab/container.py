"""A host's broker as process 1 of its own namespaces, with no sshd and no systemd."""

import subprocess
from pathlib import Path

from .accounts import is_root, service_account
from .errors import Unavailable
from .host import Host
from .isolation import unshare_command
from .waiting import wait_until
from .workspace import make_dir, write_file


class Container:
    """For a host of `Lab(start=False)`. The container ends with its broker, and with the lab.

    `keys` are for the broker's section of the config. `host.broker` has no pid or state here.
    With `image`, the installation is at a `base` that only the container sees. `init` is a shell
    script to be process 1 instead of the broker, whose bin/activemq it gets as $0.
    """

    def __init__(self, host: Host, image: bool = False, init: str = 'exec "$0" console') -> None:
        if not is_root():
            raise Unavailable("needs root, to enter a container")
        unshare_command()
        host.sshd.stop()
        template = Path(__file__).with_name("templates") / "container.sh"
        self._tool = write_file(host.dir / "container/container.sh", template.read_text(), 0o755)
        account = service_account()
        self.base = make_dir(host.dir / "container/activemq") if image else host.broker.base
        mount: list[str | Path] = ["sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"',
                                   host.broker.base, self.base]
        host.spawn([self._tool, "daemon", *(mount if image else []), "setpriv", "--clear-groups",
                    f"--reuid={account.uid}", f"--regid={account.gid}",
                    "sh", "-c", init, self.base / "bin/activemq"], privileged=True)
        enter = f"{self._tool} exec {account.uid} {account.gid}"
        self.keys = {"ssh": None, "ssh_key": None, "known_hosts": None, "base": None,
                     "shell_command": enter, "tunnel_command": f"{enter} socat - TCP:%h:%p",
                     "down_test": f"{self._tool} is-down",
                     **{verb: f"{self._tool} {verb}"
                        for verb in ("start", "stop", "hold", "release")}}

    def run(self, verb: str) -> None:
        subprocess.run([self._tool, verb], check=True)

    def kill(self) -> None:
        self.run("hold")
        self.run("kill")
        wait_until(lambda: not self.is_running, "the container to end")

    @property
    def is_running(self) -> bool:
        return self._tool.with_name("runtime.pid").exists()

    @property
    def is_held(self) -> bool:
        return not self._tool.with_name("restarts").exists()
