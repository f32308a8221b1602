"""Two supervisors that restart a broker: a plain one, and a stand-in for systemd."""

from pathlib import Path

from .accounts import is_root, service_account
from .brokerxml import TEMPLATES
from .errors import Unavailable
from .host import Host
from .workspace import make_dir, write_file

UNIT = "activemq.service"

# The pause lets `bin/activemq stop` remove its pid file first.
WATCHDOG = """
while sleep 0.2; do
    [ -e "$1" ] || "$0" status || { sleep 0.5; [ -e "$1" ] || "$0" start; }
done >/dev/null
"""


class Supervisor:
    """`with Supervisor(host)` restarts the broker within a second, unless it is held.

    `keys` are the `hold` and `release` for its section of the config.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._flag = host.broker.dir / "data/held"
        flag = host.broker.base / "data/held"
        self.keys = {"hold": f"touch {flag}", "release": f"rm {flag}"}
        self._pid = host.spawn(["sh", "-c", WATCHDOG, host.broker.base / "bin/activemq", flag])

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        self._host.kill(self._pid)
        self._flag.unlink(missing_ok=True)

    @property
    def held(self) -> bool:
        return self._flag.exists()


class Systemd:
    """Runs an isolated host's broker, which must be down, as a unit with Restart=always.

    Its `systemctl` has start, stop, mask and unmask, and obeys only root. The unit's file is in
    `folder`, and its name shows in the broker's /proc/PID/cgroup.
    """

    def __init__(self, host: Host, folder: str = "/lib/systemd/system") -> None:
        if not is_root():
            raise Unavailable("needs root")
        self._state = make_dir(host.dir / "systemd")
        for path in ("/lib/systemd/system", "/etc/systemd/system"):
            host.attach(make_dir(self._state / path[1:4]), path)
        account, base = service_account(), host.broker.base
        write_file(self._state / folder[1:4] / UNIT,
                   f"[Service]\nUser={account.name}\nExecStart={base}/bin/activemq console\n"
                   "Restart=always\nTimeoutStopSec=40\n")
        write_file(self._state / "cgroup", f"0::/system.slice/{UNIT}\n")
        write_file(self._state / "calls", "", 0o666)
        settings = f"state={self._state} base={base} ids='{account.uid} {account.gid}'"
        script = (TEMPLATES / "systemctl.sh").read_text().replace("# SETTINGS", settings)
        host.place("/usr/bin/systemctl", script, 0o755)
        (self._state / "wanted").touch()
        host.spawn([Path("/usr/bin/systemctl"), "supervise"], privileged=True)

    @property
    def calls(self) -> list[str]:
        """The verbs that it has been given."""
        return (self._state / "calls").read_text().split()

    @property
    def masked(self) -> bool:
        return (self._state / "etc" / UNIT).is_symlink()
