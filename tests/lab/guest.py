"""One machine under qemu's software emulation, reached over SSH on a loopback port."""

import json
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .errors import LabError
from .guest_image import Image
from .subreaper import Subreaper
from .keys import Key
from .ports import LOOPBACK
from .waiting import wait_until
from .workspace import Workspace, make_dir

TIMEOUT = 900  # seconds, for anything that an emulated machine does on a busy real one

# On a busy machine the kernel misjudges the TSC's rate severalfold, so it goes by the HPET. Fixed
# addresses let the emulator use its translation of a program again. The rest only saves work.
KERNEL_OPTIONS = """
    root=/dev/nvme0n1 rootwait rw init=/guest_init console=ttyS0 quiet net.ifnames=0 ipv6.disable=1
    tsc=unstable clocksource=hpet no_timer_check norandmaps nokaslr
    mitigations=off nowatchdog cryptomgr.notests init_on_alloc=0 nvme_core.io_timeout=900
    apparmor=0 audit=0
""".split()


class Guest:
    """It has a cable to each guest named in `peers`, and reaches nothing else.

    `forwards` maps ports in the guest to the loopback ports that lead to them.
    """

    def __init__(self, workspace: Workspace, subreaper: Subreaper, key: Key, name: str,
                 peers: Sequence[str], forwards: Mapping[int, int] = {}) -> None:
        self.name = name
        self.ssh_port = workspace.port()
        self._subreaper = subreaper
        self._key = key
        self._peers = peers
        self._forwards = {22: self.ssh_port, **forwards}
        self._dir = make_dir(workspace.dir / name)
        self._known_hosts = workspace.dir / "known_hosts"

    def boot(self, image: Image) -> None:
        disk = self._dir / "disk.qcow2"
        self._subreaper.run(["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b",
                             image.disk, disk], None)
        forwards = "".join(f",hostfwd=tcp:{LOOPBACK}:{outside}-:{inside}"
                           for inside, outside in self._forwards.items())
        self._pid = self._subreaper.spawn(
            ["qemu-system-x86_64", "-accel", "tcg", "-m", "768", "-nodefaults", "-display", "none",
             "-kernel", image.kernel, "-append", " ".join([*KERNEL_OPTIONS, f"guest={self.name}"]),
             "-serial", f"file:{self._dir}/console", "-qmp", f"unix:{self._dir}/qmp,server,nowait",
             "-drive", f"file={disk},if=none,id=disk,cache=unsafe",
             "-device", "nvme,drive=disk,serial=1",
             "-netdev", f"user,id=test,restrict=on,ipv6=off{forwards}",
             "-device", "virtio-net-pci,netdev=test,romfile=",
             *(word for peer in self._peers for word in self._cable(peer))],
            self._dir / "qemu.log", None)

    def await_boot(self) -> None:
        def answers() -> bool:
            if not self._subreaper.state(self._pid):
                raise LabError(f"{self.name} has ended: {(self._dir / 'qemu.log').read_text()}")
            return self._ssh("true").returncode == 0

        wait_until(answers, f"{self.name} to boot", TIMEOUT, interval=1)

    def run(self, script: str) -> str:
        """Run a shell script there as root, and return its output."""
        done = self._ssh(script)
        if done.returncode:
            raise LabError(f"on {self.name}, `{script}` exited with {done.returncode}: "
                           f"{done.stdout}{done.stderr}")
        return done.stdout

    def pause(self) -> None:
        self._qmp("stop")

    def resume(self) -> None:
        self._qmp("cont")

    def reset(self) -> None:
        """Boot again with no shutdown, as after a loss of power."""
        self._ssh("", "-O", "exit")
        self._qmp("system_reset")
        self.await_boot()

    def set_link(self, peer: str, up: bool) -> None:
        """Unplug this end of the cable, or plug it in. The other end is not told."""
        self._qmp("set_link", name=peer, up=up)

    def _cable(self, peer: str) -> list[str]:
        near, far = self._dir / f"to-{peer}", self._dir.with_name(peer) / f"to-{self.name}"
        address = f"52:54:00:77:{ord(self.name[-1]):02x}:{ord(peer[-1]):02x}"
        return ["-netdev", f"dgram,id={peer},local.type=unix,local.path={near},"
                           f"remote.type=unix,remote.path={far}",
                "-device", f"virtio-net-pci,netdev={peer},romfile=,mac={address}"]

    def _ssh(self, script: str, *options: str) -> "subprocess.CompletedProcess[str]":
        """One login is kept, since each costs the guest seconds. It ends when the guest does."""
        settings = {"UserKnownHostsFile": self._known_hosts, "BatchMode": "yes",
                    "IdentityAgent": "none", "KexAlgorithms": "curve25519-sha256",
                    "ConnectTimeout": 20, "ControlMaster": "auto", "ControlPersist": "yes",
                    "ControlPath": self._dir / "ssh"}
        argv: list[str | Path] = [
            "ssh", "-F", "none", "-i", self._key.path, "-p", str(self.ssh_port), *options,
            *(f"-o{key}={value}" for key, value in settings.items()), f"root@{LOOPBACK}"]
        return subprocess.run([*argv, *filter(None, [script])], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=TIMEOUT, check=False)

    def _qmp(self, command: str, **arguments: object) -> None:
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(str(self._dir / "qmp"))
            replies = (reply for reply in map(json.loads, link.makefile())
                       if "return" in reply or "error" in reply)
            for request in ({"execute": "qmp_capabilities"},
                            {"execute": command, "arguments": arguments}):
                link.sendall(json.dumps(request).encode())
                if error := next(replies).get("error"):
                    raise LabError(f"{command} on {self.name}: {error['desc']}")
