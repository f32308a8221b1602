"""Two hosts under real systemd, in systemd-nspawn containers that share a store.

Each has its own pids, mounts and network, which holds only a loopback interface: the broker uses
the stock ports, and the test reaches them through relays. Its root is an overlay on a tree of
Debian.
"""

import ctypes
import os
import shlex
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from .brokerxml import render
from .debian import base_tree
from .errors import LabError, Unavailable
from .jolokia import PASSWORD, USER, Jolokia
from .subreaper import Subreaper
from .keys import Key
from .load import Load
from .options import Options
from .ports import LOOPBACK
from .provision import BASE, FORKING_UNIT, PORTS, STORAGE, configure, provision
from .relay import Relay
from .waiting import wait_until
from .workspace import Workspace, make_dir, write_file

UNIT = "activemq.service"
WRAPPER = f"{BASE}/bin/linux-x86-64/activemq"
CLONE_NEWNET = 0x40000000
TIMEOUT = 180  # seconds, for a boot or a broker's start on a busy machine

# How the broker is installed and started.
Service = Literal["package", "unit", "wrapper", "script"]

# Joins the cgroups before `--`, so that systemd makes its own below them, and runs the rest.
ENTER_CGROUPS = """
while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done
shift; exec "$@"
"""


class SystemdHost:
    """`root` is its file tree, as this machine sees it. `load` and `jolokia` are as a Broker's."""

    def __init__(self, lab: "SystemdLab", name: str) -> None:
        self.name = name
        self._lab = lab
        self._dir = make_dir(lab.workspace.dir / name)
        self.root = make_dir(self._dir / "root")
        self.service: Service = "script"
        self._nspawn = self._init = 0
        self._cgroups = _make_cgroups(lab.subreaper, f"{lab.workspace.dir.name}-{name}")
        self._mount_root()
        provision(self.root, name, lab.key, lab.host_key)
        cleanup = lab.workspace.cleanup
        self.ssh_port, stomp, jolokia = (
            cleanup.enter_context(Relay(port, self._new_socket)).port
            for port in (22, PORTS.stomp, PORTS.jolokia))
        self.load = Load(stomp, cleanup)
        self.jolokia = Jolokia(jolokia, name)

    def run(self, script: str, check: bool = True) -> str:
        """Run a shell script there as root, in the cgroup of sshd as a login would be."""
        done = subprocess.run(
            ["ssh", "-F", "none", "-i", self._lab.key.path, "-p", str(self.ssh_port),
             "-o", f"UserKnownHostsFile={self._lab.known_hosts}", "-o", "BatchMode=yes",
             "-o", "IdentityAgent=none", "-o", "KexAlgorithms=curve25519-sha256",
             f"root@{LOOPBACK}", script],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=TIMEOUT, check=False)
        if check and done.returncode:
            raise LabError(f"on {self.name}, `{script}` exited with {done.returncode}: "
                           f"{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        write_file(self.root / path.lstrip("/"), text, mode)

    def unit(self, name: str) -> str:
        """A property of the broker's unit, such as ActiveState."""
        return self.run(f"systemctl show --value -p {name} {UNIT}")

    @property
    def pid(self) -> int | None:
        """Of the broker's JVM, as the host sees it."""
        pids = self.run("pgrep -f '^[^ ]*java .*activemq.* start'", check=False).split()
        return int(pids[0]) if pids else None

    @property
    def serves(self) -> bool:
        """Debian's package has no STOMP connector; the others open theirs last."""
        return self._listens(PORTS.openwire if self.service == "package" else PORTS.stomp)

    def await_serving(self) -> None:
        wait_until(lambda: self.serves, f"{self.name} to serve", TIMEOUT)

    def install(self, service: Service, options: Options = Options()) -> None:
        """Remove whatever service was there, and set this one up without starting it.

        "package" is Debian's, changed only to use the shared store; the others run /opt/activemq.
        "unit" is a forking unit in /etc with Restart=always. "wrapper", the Java service wrapper,
        and "script", bin/activemq, have no unit.
        """
        self.run(render("uninstall.sh", base=BASE, unit=UNIT))
        configure(self.root, self.name, options)
        self.service = service
        if service == "package":
            self.run("cd /etc/activemq; cp -r instances-available/main instances-available/shared\n"
                     "ln -s ../instances-available/shared instances-enabled/main\n"
                     f"sed -i '/<kahaDB /s|\".*\"|\"{STORAGE}/kahadb\"|' "
                     "instances-enabled/main/activemq.xml")
        elif service == "unit":
            self.write(f"/etc/systemd/system/{UNIT}", FORKING_UNIT)
            self.run(f"systemctl daemon-reload; systemctl add-wants multi-user.target {UNIT}")
        elif service == "wrapper":
            self.write(WRAPPER, render("wrapper.sh", base=BASE), 0o755)
            self.write(f"{BASE}/bin/linux-x86-64/wrapper.conf", render("wrapper.conf", base=BASE))

    def start(self) -> None:
        """Start the broker as its operator would, and return once its JVM runs."""
        script = {"wrapper": WRAPPER, "script": f"{BASE}/bin/activemq"}.get(self.service)
        self.run(f"cd /; runuser -u activemq -- {shlex.quote(script)} start >/dev/null" if script
                 else f"systemctl restart {UNIT}")
        wait_until(lambda: self.pid, f"the JVM of {self.name}", TIMEOUT)

    def reboot(self) -> None:
        """Shut down in good order, and return once every unit has been started again."""
        self._init = 0
        self._lab.subreaper.signal(self._nspawn, signal.SIGTERM)
        wait_until(lambda: not self._lab.subreaper.state(self._nspawn), f"{self.name} to shut down",
                   TIMEOUT)
        self.boot()
        self.await_boot()

    def boot(self) -> None:
        tree = self._lab.tree
        loader, = tree.glob("usr/lib/*-linux-*/ld-linux*.so.?")
        for cgroup in self._cgroups:
            _remove_children(cgroup)
        self._nspawn = self._lab.subreaper.spawn(
            ["sh", "-c", ENTER_CGROUPS, "sh", *self._cgroups, "--",
             # nspawn keeps its locks and mount tunnels in /run, which is left as it was.
             "unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /run && exec "$@"', "sh",
             loader, "--library-path", f"{loader.parent}:{loader.parent}/systemd",
             tree / "usr/bin/systemd-nspawn", "--quiet", "--boot", f"--directory={self.root}",
             f"--machine={self.name}", "--register=no", "--keep-unit", "--private-network",
             "--resolv-conf=off", "--timezone=off", "--link-journal=no", "--console=read-only",
             f"--bind={self._lab.storage}:{STORAGE}"],
            self._dir / "console", None, {"SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"})

    def await_boot(self) -> None:
        self._init = wait_until(self._find_init, f"the init of {self.name}", TIMEOUT)
        wait_until(lambda: self._listens(22), f"the sshd of {self.name}", TIMEOUT)
        wait_until(lambda: self.run("systemctl is-system-running --wait", check=False)
                   in ("running", "degraded"), f"{self.name} to boot", TIMEOUT)

    def _find_init(self) -> int | None:
        if not self._lab.subreaper.state(self._nspawn):
            raise Unavailable(f"systemd-nspawn cannot boot a host on this machine: "
                              f"{(self._dir / 'console').read_text(errors='replace')[-500:]}")
        members = (pid for scope in self._cgroups[0].rglob("init.scope/cgroup.procs")
                   for pid in scope.read_text().split())
        return min(map(int, members), default=None)

    def _listens(self, port: int) -> bool:
        tables = (Path(f"/proc/{self._init}/net/{name}") for name in ("tcp", "tcp6"))
        rows = (row.split() for table in tables if table.exists()
                for row in table.read_text().splitlines())
        return any(row[3] == "0A" and row[1].endswith(f":{port:04X}") for row in rows)

    def _new_socket(self) -> socket.socket:
        """A socket in the host's network. Only a thread of its own enters that namespace."""
        def make() -> socket.socket:
            with open(f"/proc/{self._init}/ns/net") as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), "setns")
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(make).result()

    def _mount_root(self) -> None:
        upper, work = make_dir(self._dir / "upper"), make_dir(self._dir / "work")
        try:
            self._lab.subreaper.mount("overlay", self.root, "overlay", data=(
                f"lowerdir={self._lab.tree},upperdir={upper},workdir={work},volatile"))
        except LabError as error:
            raise Unavailable(f"cannot mount an overlay: {error}") from None
        self._lab.subreaper.at_exit(["umount", "--lazy", self.root])


class SystemdLab:
    """`with SystemdLab() as lab` boots `lab.a` and `lab.b`; `lab.start(service)` starts brokers."""

    def __init__(self) -> None:
        self.tree = base_tree()
        self.workspace = Workspace()
        with ExitStack() as on_failure:
            on_failure.callback(self.workspace.close)
            self.subreaper = Subreaper(self.workspace)
            self.key = Key.generate(self.workspace.dir / "key")
            self.host_key = Key.generate(self.workspace.dir / "host_key")
            self.storage = make_dir(self.workspace.dir / "storage")
            self.hosts = self.a, self.b = SystemdHost(self, "mq-a"), SystemdHost(self, "mq-b")
            owner = (self.a.root / STORAGE[1:]).stat()
            os.chown(self.storage, owner.st_uid, owner.st_gid)
            self.known_hosts: Path = write_file(self.workspace.dir / "known_hosts", "".join(
                f"[{LOOPBACK}]:{host.ssh_port} {self.host_key.public}\n" for host in self.hosts))
            for host in self.hosts:
                host.boot()
            for host in self.hosts:
                host.await_boot()
            on_failure.pop_all()

    def __enter__(self) -> "SystemdLab":
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()

    def install(self, service: Service, options: Options = Options()) -> None:
        """Give both hosts this service, with an empty store. No broker runs."""
        for host in self.hosts:
            host.install(service, options)
        self.a.run(f"find {STORAGE} -mindepth 1 -delete")

    def start(self, service: Service, options: Options = Options()) -> None:
        """The same; then mq-a serves, and the JVM of mq-b has been started."""
        self.install(service, options)
        self.a.start()
        self.a.await_serving()
        self.b.start()

    def config(self, login: str = "ops", **pair: object) -> Path:
        """amqtop's config. Keywords go under [pair lab], and None removes one of the lab's own."""
        keys: dict[str, object] = {
            "brokers": "mq-a, mq-b", "user": USER, "password": PASSWORD, "allow": "all",
            "sudo": "yes" if login == "ops" else None, "ssh_key": self.key.path,
            "known_hosts": self.known_hosts, **pair}
        lines = ["[pair lab]", *(f"{key} = {value}" for key, value in keys.items() if value)]
        for host in self.hosts:
            lines += [f"[broker {host.name}]", f"ssh = {login}@{LOOPBACK}:{host.ssh_port}"]
        return write_file(self.workspace.dir / f"{login}.ini", "\n".join([*lines, ""]), 0o600)


def _make_cgroups(subreaper: Subreaper, name: str) -> list[Path]:
    """Children of the caller's own cgroups, in the hierarchies where systemd tracks processes.

    The first is in the unified hierarchy. The subreaper removes them after its last process.
    """
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split("\n")
               if line)
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    parents = [point + own[""] for _, point, kind, *_ in mounts if kind == "cgroup2"][:1]
    if not parents:
        raise Unavailable("systemd needs the unified cgroup hierarchy, which is not mounted")
    parents += [point + own["name=systemd"] for _, point, kind, options, *_ in mounts
                if kind == "cgroup" and "name=systemd" in options.split(",")]
    cgroups = [Path(parent, name) for parent in parents]
    for cgroup in cgroups:
        try:
            cgroup.mkdir()
        except OSError as error:
            raise Unavailable(f"cannot make a cgroup: {error}") from None
        subreaper.at_exit(["find", cgroup, "-depth", "-type", "d", "-delete"])
    return cgroups


def _remove_children(cgroup: Path) -> None:
    for directory, _, _ in os.walk(cgroup, topdown=False):
        if Path(directory) != cgroup:
            os.rmdir(directory)
