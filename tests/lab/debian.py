"""Builds the Debian 12 tree that the lab's real hosts boot from, and caches it in build/debian.

A tree holds packages only. Nothing boots or changes it in place: a host gets a copy or an overlay,
to which provision.py adds accounts and a broker.
"""

import fcntl
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from .accounts import is_root
from .errors import LabError, Unavailable
from .workspace import make_dir, write_file

CACHE = Path(__file__).resolve().parents[2] / "build/debian"
SUITE = "bookworm"
# systemd-nspawn is run from the tree, since installing it would upgrade the machine's own systemd.
PACKAGES = """
    systemd systemd-sysv systemd-container dbus iproute2 procps sudo openssh-server
    activemq service-wrapper libjolokia-core-java libjetty9-java
""".split()
ENV = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8",
       "DEBIAN_FRONTEND": "noninteractive"}


def base_tree() -> Path:
    """The tree with systemd, sshd, sudo, Debian's `activemq` and the Java service wrapper."""
    def build(root: Path) -> None:
        try:
            _bootstrap(root)
            _install(root, PACKAGES)
        except LabError as error:  # as without a mirror, or where no device can be made
            raise Unavailable(f"this machine cannot build a Debian tree: {error}") from None

    return _cached("base", PACKAGES, build)


def extended_tree(name: str, packages: Sequence[str],
                  prepare: Callable[[Path], None] = lambda root: None) -> Path:
    """A copy of the base tree with more packages. `prepare` may configure it before they come."""
    base = base_tree()

    def build(root: Path) -> None:
        _run(["cp", "-a", "--reflink=auto", base, root])
        prepare(root)
        _install(root, packages)

    return _cached(name, [*PACKAGES, *packages], build)


def run_in(root: Path, script: str) -> str:
    """Run a shell script in a tree, as root. No mount or process outlives it."""
    return _run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", f"--root={root}",
                 "sh", "-euc", script])


def _cached(name: str, packages: Sequence[str], build: Callable[[Path], None]) -> Path:
    """The list of packages is written last, so a build that was cut short is begun again."""
    _require_root_and_namespaces()
    root, stamp = make_dir(CACHE).resolve() / name, CACHE / f"{name}.packages"
    wanted = " ".join([SUITE, *packages])
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root.is_dir() and stamp.exists() and stamp.read_text() == wanted):
            stamp.unlink(missing_ok=True)
            _run(["rm", "-rf", "--one-file-system", root])
            build(root)
            stamp.write_text(wanted)
    return root


def _require_root_and_namespaces() -> None:
    if not is_root():
        raise Unavailable("a Debian tree can be built and booted only by root")
    try:
        _run(["unshare", "--pid", "--fork", "--mount-proc", "--net", "true"])
    except LabError as error:
        raise Unavailable(f"this machine allows no new namespaces: {error}") from None


def _bootstrap(root: Path) -> None:
    if not shutil.which("debootstrap", path=ENV["PATH"]):
        raise Unavailable("debootstrap is missing: run tests/setup.sh hosts")
    mirrors = _run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian",
                    f"Codename: {SUITE}"]).split()
    _run(["unshare", "--mount", "debootstrap", "--variant=minbase", SUITE, root, *mirrors[:1]])
    write_file(root / "etc/dpkg/dpkg.cfg.d/unsafe-io", "force-unsafe-io\n")


def _install(root: Path, packages: Sequence[str]) -> None:
    """The tree reaches the mirror as the machine does, and its packages start no service."""
    for name in ("etc/hosts", "etc/resolv.conf"):
        (root / name).unlink(missing_ok=True)
        if Path("/", name).exists():
            shutil.copyfile(Path("/", name), root / name)
    write_file(root / "etc/apt/apt.conf.d/proxy",
               _run(["apt-config", "dump", "--no-empty", "Acquire::http::Proxy"]))
    policy = write_file(root / "usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)
    run_in(root, "apt-get -q -o Acquire::Retries=5 update\n"
                 "apt-get -qy -o Acquire::Retries=5 --no-install-recommends install "
                 f"{' '.join(packages)}\napt-get clean")
    policy.unlink()


def _run(argv: Sequence[str | Path]) -> str:
    done = subprocess.run(argv, env=ENV, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, errors="replace", umask=0o022, check=False)
    if done.returncode:
        raise LabError(f"{' '.join(map(str, argv))} exited with {done.returncode}: "
                       f"{done.stdout[-4000:]}")
    return done.stdout
