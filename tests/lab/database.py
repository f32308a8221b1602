"""Derby's network server, in memory, for the lease locker and the JDBC store."""

from .accounts import service_account
from .errors import LabError
from .java import CHEAP_JVM, JAVA, jar
from .keeper import Keeper
from .ports import LOOPBACK, is_listening
from .waiting import wait_until
from .workspace import Workspace, make_dir


def start_database(workspace: Workspace) -> int:
    """Return its port."""
    port = workspace.port()
    home = make_dir(workspace.dir / "database")
    service_account().take(home)
    keeper = Keeper(workspace)
    pid = keeper.spawn(
        [JAVA, "-Xmx128m", *CHEAP_JVM, f"-Dderby.system.home={home}",
         "-cp", f"{jar('derby')}:{jar('derbynet')}", "org.apache.derby.drda.NetworkServerControl",
         "start", "-h", LOOPBACK, "-p", str(port)],
        home / "derby.out", service_account())

    def ready() -> bool:
        if not keeper.state(pid):
            raise LabError(f"Derby did not start: {(home / 'derby.out').read_text()}")
        return is_listening(port)

    wait_until(ready, "Derby to listen")
    return port
