"""The lab: two hosts and their store."""

import itertools
from pathlib import Path

from .accounts import service_account
from .config import Keys, config_text
from .host import Host
from .keys import Key
from .options import Options
from .waiting import wait_until
from .workspace import Workspace, make_dir, write_file


class Lab:
    def __init__(self, options: Options = Options(), *, b: Options | None = None,
                 start: bool = True) -> None:
        self._options = options, b or options
        self._start = start
        self._serials = itertools.count(1)

    def __enter__(self) -> "Lab":
        self._workspace = Workspace()
        try:
            self.dir = self._workspace.dir
            self.key = Key.generate(self.dir / "id_ed25519")
            shared = make_dir(self.dir / "shared")
            service_account().take(shared)
            self.store = shared / "kahadb"
            self.a = Host(self._workspace, "mq-a", self._options[0], self.key, shared)
            self.b = Host(self._workspace, "mq-b", self._options[1], self.key, shared)
            self.hosts = self.a, self.b
            self.ssh_config = write_file(self.dir / "ssh_config",
                                         "".join(h.sshd.client_config() for h in self.hosts))
            for host in self.hosts:
                host.sshd.start()
            if self._start:
                self.a.broker.launch()
                wait_until((self.store / "lock").exists)
                self.b.broker.start("standby")
                self.a.broker.wait_for("active")
        except BaseException:
            self._workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def config(self, a: Keys | None = None, b: Keys | None = None, **pair: object) -> Path:
        text = config_text({self.a: a or {}, self.b: b or {}}, pair)
        return write_file(self.dir / f"amqtop-{next(self._serials)}.ini", text, 0o600)
