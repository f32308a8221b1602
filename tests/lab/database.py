"""Derby's network server, in memory, for the lease locker and the JDBC store."""

from .accounts import service_account
from .errors import LabError
from .java import CHEAP_JVM, JAVA, jar
from .subreaper import Subreaper
from .ports import LOOPBACK, is_listening
from .waiting import wait_until
from .workspace import Workspace, make_dir


class Database:
    def __init__(self, workspace: Workspace) -> None:
        self.port = workspace.port()
        self._home = make_dir(workspace.dir / "database")
        service_account().take(self._home)
        self._subreaper = Subreaper(workspace)
        self._pid = self._subreaper.spawn(
            [JAVA, "-Xmx128m", *CHEAP_JVM, f"-Dderby.system.home={self._home}",
             "-cp", f"{jar('derby')}:{jar('derbynet')}",
             "org.apache.derby.drda.NetworkServerControl",
             "start", "-h", LOOPBACK, "-p", str(self.port)],
            self._home / "derby.out", service_account())
        wait_until(self._is_ready, "Derby to listen")

    def freeze(self) -> None:
        """SIGSTOP: the kernel still accepts connections and requests, and nothing answers."""
        self._subreaper.freeze(self._pid)

    def thaw(self) -> None:
        self._subreaper.thaw(self._pid)

    def kill(self) -> None:
        self._subreaper.kill(self._pid)

    def _is_ready(self) -> bool:
        if not self._subreaper.state(self._pid):
            raise LabError(f"Derby did not start: {(self._home / 'derby.out').read_text()}")
        return is_listening(self.port)
