"""Makes the disk and finds the kernel that all three NFS guests boot from."""

import base64
from dataclasses import dataclass
from pathlib import Path

from .brokerxml import TEMPLATES
from .debian import extended_tree, run_in
from .java import CHEAP_JVM, JAVA
from .jolokia import PASSWORD, USER
from .subreaper import Subreaper
from .keys import Key
from .options import Options
from .provision import BASE, configure, provision
from .workspace import make_dir, write_file

PACKAGES = ["linux-image-cloud-amd64", "initramfs-tools", "kmod", "nfs-kernel-server"]
BROKER_NAME = "mq"
EXPORT = "/srv/store"
LEASE = 20  # seconds; the grace period after a restart is as long

HOSTS = "127.0.0.1 localhost\n192.168.77.1 nfs\n192.168.77.11 mq-a\n192.168.77.12 mq-b\n"
# Journals are synced, as on a real pair, so that a message which was accepted is on the server.
OPTIONS = Options(acquire_interval_ms=2000, kahadb_attributes={
    "journalDiskSyncStrategy": None, "checkpointInterval": None, "cleanupInterval": None})
JVM = [*CHEAP_JVM, "-Xms64m", "-Xmx256m", "-Xlog:disable",
       "-Djava.security.egd=file:/dev/urandom"]


@dataclass(frozen=True)
class Image:
    kernel: Path
    disk: Path


def make_image(directory: Path, subreaper: Subreaper, login: Key, host_key: Key) -> Image:
    """The kernel has NVMe and ext4 built in, so the guests need no initramfs."""
    tree = extended_tree("nfs", PACKAGES, _skip_initramfs)
    root, changes, work = (make_dir(directory / name) for name in ("root", "changes", "work"))
    subreaper.at_exit(["umount", "--lazy", root])
    subreaper.mount("overlay", root, "overlay",
                    data=f"lowerdir={tree},upperdir={changes},workdir={work}")
    provision(root, "guest", login, host_key)
    _set_up_system(root)
    _set_up_broker(root)
    disk = directory / "disk.img"
    subreaper.run(["mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", root, disk, "2G"], None,
                  timeout=900)
    kernel, = tree.glob("boot/vmlinuz-*")
    return Image(kernel, disk)


def _skip_initramfs(root: Path) -> None:
    run_in(root, "dpkg-divert --local --rename /usr/sbin/update-initramfs\n"
                 "ln -s /bin/true /usr/sbin/update-initramfs")


def _set_up_system(root: Path) -> None:
    write_file(root / "guest_init", (TEMPLATES / "guest_init.sh").read_text(), 0o755)
    write_file(root / "etc/hosts", HOSTS)
    write_file(root / "etc/exports", f"{EXPORT} 192.168.77.0/24(rw,sync,no_subtree_check,fsid=7)\n")
    write_file(root / "etc/nfs.conf.d/lab.conf",
               f"[nfsd]\nlease-time={LEASE}\ngrace-time={LEASE}\n")
    write_file(root / "etc/ssh/sshd_config.d/quick.conf", "UsePAM no\n")
    run_in(root, f"mkdir -p {EXPORT}; chown activemq:activemq {EXPORT}\n"
                 "usermod -s /bin/sh -p '*' activemq; usermod -s /bin/sh root")


def _set_up_broker(root: Path) -> None:
    """The lab's own bin/activemq stops the broker by a signal, where the stock one starts a JVM."""
    configure(root, BROKER_NAME, OPTIONS, listen="0.0.0.0")
    scripts = root / BASE[1:] / "bin"
    write_file(scripts / "activemq", (TEMPLATES / "activemq.sh").read_text(), 0o755)
    write_file(scripts / "env", f'JAVACMD={JAVA}\nACTIVEMQ_OPTS="{" ".join(JVM)}"\n')
    write_file(root / "warm_up", (TEMPLATES / "guest_warm_up.sh").read_text(), 0o755)
    login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
    run_in(root, f"echo 127.0.0.1 $(uname -n) >>/etc/hosts; unshare --net /warm_up {login}")
    write_file(root / "etc/hosts", HOSTS)
