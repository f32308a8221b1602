"""The lab: two hosts, their store, and the faults that involve both."""

import itertools
from pathlib import Path

from .config import Keys, config_text
from .database import Database
from .errors import LabError
from .host import Host
from .keys import Key
from .mount import mount_small_disk
from .options import HostOptions, Options
from .recovery import HeldRecovery
from .storage import Layout, Storage, make_storage
from .waiting import wait_until
from .workspace import Workspace, write_file

INDEX_FILES = ("db.data", "db.redo", "db.free")


class Lab:
    """`with Lab() as lab` gives mq-a serving and mq-b waiting.

    `options` apply to both brokers, unless `b` gives mq-b its own. With `start=False` only the
    sshds run. HostOptions explains the last four; `base` and `hidepid` imply what they need.
    """

    def __init__(self, options: Options = Options(), *, b: Options | None = None,
                 storage: Layout = "shared", start: bool = True, isolated: bool = False,
                 base: str | None = None, restricted_ssh: bool = False,
                 hidepid: bool = False) -> None:
        self._options = options, b or options
        self._layout = storage
        self._start = start
        self._setup = HostOptions(isolated or hidepid or base is not None, base,
                                  restricted_ssh or hidepid, hidepid)
        self._serials = itertools.count(1)

    def __enter__(self) -> "Lab":
        self._workspace = Workspace()
        try:
            self._build()
            if self._start:
                self.start()
        except BaseException:
            self._workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def config(self, a: Keys | None = None, b: Keys | None = None, **pair: object) -> Path:
        """Write a new amqtop config. Keywords go under [pair lab]; None removes a key."""
        text = config_text({self.a: a or {}, self.b: b or {}}, pair)
        return write_file(self.dir / f"amqtop-{next(self._serials)}.ini", text, 0o600)

    @property
    def active(self) -> Host:
        """The one host whose broker serves."""
        serving = [host for host in self.hosts if host.broker.state == "active"]
        if len(serving) != 1:
            raise LabError(f"{len(serving)} brokers are active")
        return serving[0]

    @property
    def database(self) -> Database:
        if not self._database:
            raise LabError("this needs Options with a locker in a database")
        return self._database

    def other(self, host: Host) -> Host:
        return self.b if host is self.a else self.a

    def third_host(self, options: Options = Options()) -> Host:
        """A host outside the pair, for a network bridge. Its broker has its own store, and is not
        yet started."""
        return Host(self._workspace, "mq-c", HostOptions(), options, Storage(None), self.key, None)

    def shrink_disk(self, megabytes: int) -> None:
        """Before the first start: put the store on a disk of that size."""
        mount_small_disk(self._workspace, self.store, megabytes)

    def start(self) -> None:
        """Start both brokers, mq-a first in line."""
        stamp = self._lock_stamp()
        self.a.broker.launch()
        if self._layout != "separate":
            wait_until(lambda: self._lock_stamp() != stamp or self.a.broker.state != "starting",
                       "mq-a to take the lock", timeout=120)
        self.b.broker.launch()
        self.a.broker.wait_for("active")
        self.b.broker.wait_for("active", "standby")

    def stop(self) -> None:
        """Stop both brokers cleanly, without a takeover."""
        for host in self._standby_first():
            host.broker.stop()

    def kill(self) -> None:
        """Kill both brokers, without a takeover."""
        for host in self._standby_first():
            host.broker.kill()

    def failover(self, kill: bool = False) -> Host:
        """End the active broker, which stays down, and return the host that took over."""
        old = self.active
        if kill:
            old.broker.kill()
        else:
            old.broker.stop()
        self.other(old).broker.wait_for("active")
        return self.other(old)

    def delete_lock(self) -> None:
        """Cause a split-brain, given that keep-alive is off, and wait until both serve."""
        for lock in (self.store.with_name("scheduler") / "lock", self.store / "lock"):
            lock.unlink(missing_ok=True)
        for host in self.hosts:
            host.broker.wait_for("active")

    def touch_lock(self) -> None:
        """Make the active broker give up its lock, given keep-alive. Either may win it next."""
        broker = self.active.broker
        losses = broker.output.count("giving up being a master")
        (self.store / "lock").touch()
        wait_until(lambda: broker.output.count("giving up being a master") > losses,
                   f"{broker.name} to give up the lock")

    def protect_lock(self) -> None:
        """Make `lock` read-only: the active keeps it, and no standby can ever take it."""
        (self.store / "lock").chmod(0o444)

    def remove_indexes(self) -> None:
        """Stop both brokers and remove every index, so that the next start replays it all."""
        self.stop()
        for name in INDEX_FILES:
            for path in list(self.store.rglob(name)):
                path.unlink()

    def hold_recovery(self, remove_indexes: bool = True) -> HeldRecovery:
        """Leave mq-a rebuilding its index until `finish()` is called, and mq-b waiting."""
        if remove_indexes:
            self.remove_indexes()
        recovery = HeldRecovery(self._workspace, self.a.broker)
        self.b.broker.start("standby")
        return recovery

    def _build(self) -> None:
        workspace = self._workspace
        self.dir = workspace.dir
        self.key = Key.generate(self.dir / "id_ed25519")
        shared = self.dir / "shared"
        storages = make_storage(workspace, self._layout, shared)
        needs_database = any(options.locker != "file" for options in self._options)
        self._database = Database(workspace) if needs_database else None
        database_port = self._database.port if self._database else None
        self.a, self.b = self.hosts = [
            Host(workspace, name, self._setup, options, storage, self.key, database_port)
            for name, options, storage in zip(("mq-a", "mq-b"), self._options, storages)]
        # Beneath any mount, so that it can be read while one hangs.
        self.store = self.a.store if self._layout == "separate" else shared / "kahadb"
        self.ssh_config = write_file(
            self.dir / "ssh_config", "\n".join(host.sshd.client_config() for host in self.hosts))
        for host in self.hosts:
            host.sshd.start()

    def _lock_stamp(self) -> bytes:
        """Each winner writes the time into `lock`."""
        lock = self.store / "lock"
        return lock.read_bytes() if lock.exists() else b""

    def _standby_first(self) -> list[Host]:
        running = [host for host in self.hosts if host.broker.pid]
        return sorted(running, key=lambda host: host.broker.state != "standby")
