"""A pair whose store is on the kernel's NFS, in three emulated guests: `nfs`, `mq-a` and `mq-b`."""

import shutil
from http.client import HTTPException
from pathlib import Path

from .brokerxml import Ports
from .errors import LabError, Unavailable
from .guest import TIMEOUT, Guest
from .guest_image import BROKER_NAME, EXPORT, make_image
from .jolokia import PASSWORD, USER, Jolokia
from .subreaper import Subreaper
from .keys import Key
from .load import Load
from .ports import LOOPBACK
from .provision import BASE, PORTS, STORAGE
from .waiting import wait_until
from .workspace import Workspace, make_dir, write_file

STORE = f"{STORAGE}/kahadb"
# With the usual minute between two tries, a client would be slow to notice that its server is back.
RETRY_SOON = "timeo=30"


class NfsHost(Guest):
    """A broker's host. `ports`, `load` and `jolokia` are as a Broker's, so a Ledger takes it."""

    def __init__(self, workspace: Workspace, subreaper: Subreaper, key: Key, name: str) -> None:
        self.ports = Ports.reserve(workspace)
        super().__init__(workspace, subreaper, key, name, ["nfs"], {
            PORTS.openwire: self.ports.openwire, PORTS.stomp: self.ports.stomp,
            PORTS.jolokia: self.ports.jolokia})
        self.load = Load(self.ports.stomp, workspace.cleanup)
        self.jolokia = Jolokia(self.ports.jolokia, BROKER_NAME)

    def mount(self, options: str) -> None:
        self.run(f"mount -t nfs -o {options},{RETRY_SOON} nfs:{EXPORT} {STORAGE}")

    def launch(self) -> None:
        self.run("cd /; setpriv --reuid activemq --regid activemq --init-groups --reset-env "
                 f"{BASE}/bin/activemq start")

    def await_log(self, pattern: str) -> None:
        """Wait until the running JVM has logged a line that matches."""
        self.run(f"until grep -qE '{pattern}' {BASE}/data/activemq.out; do "
                 f"kill -0 $(cat {BASE}/data/activemq.pid) || exit; sleep 2; done")

    def await_serving(self) -> None:
        def answers() -> bool:
            try:
                return self.jolokia.read(self.jolokia.broker, "Slave") is False
            except (OSError, HTTPException, LabError):
                return False

        self.await_log("Apache ActiveMQ .* started$")
        wait_until(answers, f"Jolokia on {self.name}", TIMEOUT, interval=1)

    def await_waiting(self) -> None:
        self.await_log("is locked by another server")

    def await_store(self) -> None:
        """Wait until the server answers, and takes new opens."""
        self.run(f"stat -f {STORE}; dd if={STORE}/lock iflag=direct of=/dev/null")

    def stuck_probes(self) -> list[str]:
        """The pids of the account's processes, other than the broker, that wait in the kernel."""
        rows = map(str.split, self.run("ps -u activemq -o pid=,stat=,comm=").splitlines())
        return [pid for pid, state, name in rows if state[0] == "D" and name != "java"]

    def clear(self) -> None:
        """End the account's processes, remove the broker's logs and unmount the store."""
        self.run("while pids=$(ps -u activemq -o pid=); do kill -KILL $pids; sleep 1; done\n"
                 f"rm -rf {BASE}/data/*; ! mountpoint -q {STORAGE} || umount {STORAGE}; dmesg -C")


class NfsLab:
    """`with NfsLab() as lab` boots the guests; `lab.start(...)` gives a new pair in them."""

    # For tests to note that they have left a healthy pair: its mount options, and who serves.
    healthy: tuple[str, NfsHost] | None = None

    def __enter__(self) -> "NfsLab":
        if not shutil.which("qemu-system-x86_64"):
            raise Unavailable("qemu is missing: run tests/setup.sh nfs")
        self._workspace = Workspace()
        try:
            self._boot()
        except BaseException:
            self._workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def start(self, a: str, b: str | None = None) -> None:
        """Mount an empty store with those options, and have mq-a serve. mq-b is not started."""
        self.clear()
        self.a.mount(a)
        self.b.mount(b or a)
        self.a.launch()
        self.a.await_serving()

    def clear(self) -> None:
        self.healthy = None
        self.server.resume()
        for host in self.hosts:
            self.reconnect(host)
        for host in reversed(self.hosts):
            host.clear()
        self.server.run(f"find {EXPORT} -mindepth 1 -delete")

    def cut_off(self, host: NfsHost) -> None:
        """From the file server only: SSH and the broker's clients still reach it."""
        self.server.set_link(host.name, False)

    def reconnect(self, host: NfsHost) -> None:
        self.server.set_link(host.name, True)

    def await_end_of_grace(self) -> None:
        self.server.run("until grep -q Y /proc/fs/nfsd/v4_end_grace; do sleep 1; done")

    def lock_holders(self) -> int:
        """How many locks the server itself has granted on the store's `lock`."""
        inode = self.server.run(f"stat -c %i {EXPORT}/kahadb/lock").strip()
        locks = self.server.run("cat /proc/locks").splitlines()
        return sum("POSIX" in line and f":{inode} " in line for line in locks)

    def config(self, user: str = "activemq") -> Path:
        """For the broker's own account, or for `ops`, who has sudo."""
        pair = {"brokers": "mq-a, mq-b", "allow": "all", "user": USER, "password": PASSWORD,
                "ssh_key": self._key.path, "known_hosts": self._workspace.dir / "known_hosts",
                "sudo": "yes" if user == "ops" else "no"}
        lines = ["[pair lab]", *(f"{key} = {value}" for key, value in pair.items())]
        for host in self.hosts:
            lines += [f"[broker {host.name}]", f"ssh = {user}@{LOOPBACK}:{host.ssh_port}"]
        return write_file(self._workspace.dir / f"{user}.ini", "\n".join(lines) + "\n", 0o600)

    def _boot(self) -> None:
        workspace = self._workspace
        subreaper = Subreaper(workspace)
        self._key, host_key = (Key.generate(workspace.dir / name) for name in ("login", "host"))
        image = make_image(make_dir(workspace.dir / "image"), subreaper, self._key, host_key)
        self.server = Guest(workspace, subreaper, self._key, "nfs", ["mq-a", "mq-b"])
        self.a, self.b = self.hosts = [NfsHost(workspace, subreaper, self._key, name)
                                       for name in ("mq-a", "mq-b")]
        guests = [self.server, *self.hosts]
        write_file(workspace.dir / "known_hosts", "".join(
            f"[{LOOPBACK}]:{guest.ssh_port} {host_key.public}\n" for guest in guests))
        for guest in guests:
            guest.boot(image)
        for guest in guests:
            guest.await_boot()
