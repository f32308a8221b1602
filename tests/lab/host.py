"""One host of the pair: an sshd and a broker."""

from pathlib import Path

from .accounts import Account, is_root, service_account
from .artemis import start_artemis
from .broker import Broker
from .brokerxml import Ports, Site
from .errors import LabError, Unavailable
from .install import install
from .isolation import PrivateFiles, hide_other_users, unshare_command
from .java import JAVA, non_dumpable_java
from .subreaper import Subreaper
from .keys import Key
from .mount import Mount
from .options import HostOptions, Options
from .sshd import Sshd
from .storage import Storage
from .workspace import Workspace, make_dir

DATA = "${activemq.data}"


class Host:
    """`store` is the KahaDB directory as this host reaches it, for tests to open."""

    def __init__(self, workspace: Workspace, name: str, setup: HostOptions, options: Options,
                 storage: Storage, key: Key, database_port: int | None) -> None:
        self.name = name
        self.dir = make_dir(workspace.dir / name)
        self._mount = storage.mount
        self._subreaper = Subreaper(workspace, unshare_command() if setup.isolated else ())
        self._files = (PrivateFiles(self._subreaper, self.dir / "private") if setup.isolated
                       else None)
        if setup.hidepid:
            hide_other_users(self._subreaper)

        # Root has a second account to log in as. Anyone else can only make the JVM secretive.
        login = Account.named("daemon") if setup.restricted_ssh and is_root() else None
        java = non_dumpable_java(self.dir / "jre") if setup.restricted_ssh and not login else JAVA
        self.sshd = Sshd(name, key=key, account=login, workspace=workspace,
                         subreaper=self._subreaper)

        directory = self.dir / "activemq"
        install(directory)
        if setup.base:
            self._private_files().attach(directory, Path(setup.base))
        self.store = (storage.path or directory / "data") / "kahadb"
        if storage.linked:
            _link_into(directory / "data", self.store.parent)
        spelling = str(storage.path) if storage.path and not storage.linked else DATA
        site = Site(name, Ports.reserve(workspace), spelling, database_port, java)
        self.broker = Broker(workspace, self._subreaper, site, options, directory,
                             Path(setup.base or directory))
        service_account().take(directory)

    @property
    def mount(self) -> Mount:
        if not self._mount:
            raise LabError('this needs Lab(storage="mounted") or Lab(storage="lying")')
        return self._mount

    def run(self, command: str) -> str:
        """Run a shell command here as the broker's account, without SSH; return its output."""
        return self._subreaper.run(["sh", "-c", command], service_account())

    def spawn(self, argv: list[str | Path], privileged: bool = False) -> int:
        """Start a program here as the broker's account, or with the lab's own privileges."""
        account = None if privileged else service_account()
        return self._subreaper.spawn(argv, self.dir / "spawned.log", account)

    def kill(self, pid: int) -> None:
        self._subreaper.kill(pid)

    def place(self, path: str | Path, content: str, mode: int = 0o644) -> Path:
        """Make a file that only this host sees at `path`; return where tests can reach it."""
        return self._private_files().place(Path(path), content, mode)

    def attach(self, directory: Path, path: str) -> None:
        """Show `directory` at `path`, to this host only."""
        self._private_files().attach(directory, Path(path))

    def unmount_store(self) -> None:
        """`umount -l` the store's mount, on this host only."""
        self._private_files()
        if not is_root():
            raise Unavailable("needs root, to unmount what another namespace has mounted")
        self._subreaper.run(["umount", "--lazy", "--no-canonicalize", self.mount.path], None)

    def second_broker(self, holder: bool = False) -> Broker:
        """Start another process from the same installation.

        It waits for the lock, or as a `holder` opens the store without one, on other ports.
        """
        own_ports = holder or self.broker.options.jolokia == "agent"
        second = self.broker.twin(own_ports, use_lock=not holder)
        second.start()
        return second

    def start_artemis(self) -> int:
        """Start a JVM that looks like Artemis, and return its pid."""
        return start_artemis(self._subreaper, self.dir / "artemis")

    def _private_files(self) -> PrivateFiles:
        if not self._files:
            raise LabError("this needs Lab(isolated=True)")
        return self._files


def _link_into(data: Path, shared: Path) -> None:
    for name in ("kahadb", "scheduler"):
        (data / name).symlink_to(make_dir(shared / name))
    service_account().take(shared)
