"""One host of the pair: an sshd and a broker."""

from pathlib import Path

from .accounts import service_account
from .broker import Broker
from .brokerxml import Ports, Site
from .install import install, write_env
from .keeper import Keeper
from .keys import Key
from .options import Options
from .sshd import Sshd
from .workspace import Workspace, make_dir


class Host:
    def __init__(self, workspace: Workspace, name: str, options: Options, key: Key,
                 storage: Path) -> None:
        self.name = name
        self.dir = make_dir(workspace.dir / name)
        self.store = storage / "kahadb"
        keeper = Keeper(workspace)
        self.sshd = Sshd(name, key=key, workspace=workspace, keeper=keeper)
        base = self.dir / "activemq"
        install(base)
        write_env(base, options)
        ports = Ports(workspace.port(), workspace.port(), workspace.port())
        self.broker = Broker(workspace, keeper, Site(name, ports, str(storage), None), options,
                             base, base)
        service_account().take(base)
