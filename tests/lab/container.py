"""A host's broker as process 1 of its own namespaces, with no sshd and no systemd."""

import subprocess
from pathlib import Path

from .accounts import is_root, service_account
from .errors import Unavailable
from .host import Host
from .isolation import unshare_command
from .waiting import wait_until
from .workspace import write_file


class Container:
    """For a host of `Lab(start=False)`. The container ends with its broker, and with the lab.

    `keys` are for the broker's section of the config. `host.broker` has no pid or state here.
    """

    def __init__(self, host: Host) -> None:
        if not is_root():
            raise Unavailable("needs root, to enter a container")
        unshare_command()
        host.sshd.stop()
        template = Path(__file__).with_name("templates") / "container.sh"
        self._tool = write_file(host.dir / "container/container.sh", template.read_text(), 0o755)
        account = service_account()
        host.spawn([self._tool, "daemon", str(account.uid), str(account.gid), host.broker.base],
                   privileged=True)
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
