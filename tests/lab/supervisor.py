"""A plain supervisor that restarts a broker. systemd.py has real systemd."""

from .host import Host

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
