"""Starts, watches and signals programs through a subreaper process (subreaper_main.py).

Pids are as the subreaper sees them, which inside a PID namespace is not as this process does.
"""

import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .accounts import Account
from .errors import LabError
from .waiting import wait_until
from .workspace import Workspace

Command = Sequence[str | Path]
BASE_ENV = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LANG": "C.UTF-8"}


class Subreaper:
    def __init__(self, workspace: Workspace, wrapper: Sequence[str] = ()) -> None:
        self._workspace = workspace
        self._lock = threading.Lock()
        self._serials = itertools.count()
        # Its own session keeps Ctrl-C from it, so that it is there to clean up afterwards.
        self._process = subprocess.Popen(
            [*wrapper, sys.executable, "-IS",
             Path(__file__).resolve().with_name("subreaper_main.py")],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env=BASE_ENV,
            pass_fds=[workspace.cleanup_pipe], start_new_session=True)
        workspace.cleanup.callback(self._close)

    def spawn(self, argv: Command, output: Path, account: Account | None,
              env: Mapping[str, str] | None = None) -> int:
        """Start a program. With no account it keeps the subreaper's own privileges."""
        ids = account and [account.uid, account.gid]
        return int(self._call("spawn", argv, {**BASE_ENV, **(env or {})}, output, ids))

    def run(self, argv: Command, account: Account | None, env: Mapping[str, str] | None = None,
            timeout: float = 90) -> str:
        """Run a program to its end and return all it printed; LabError if it fails."""
        with tempfile.NamedTemporaryFile("r", dir=self._workspace.dir, errors="replace") as output:
            pid = self.spawn(argv, Path(output.name), account, env)
            code, = wait_until(lambda: self._ended(pid), f"{argv[0]} to end", timeout, 0.01)
            text = output.read()
        if code:
            raise LabError(f"{' '.join(map(str, argv))} exited with {code}: {text}")
        return text

    def state(self, pid: int) -> str:
        """The kernel's letter for the process (R, S, T...), or "" once it is gone."""
        return str(self._call("state", pid))

    def signal(self, pid: int, number: signal.Signals, tree: bool = False) -> None:
        self._call("signal", pid, number, tree)

    def kill(self, pid: int, tree: bool = False) -> None:
        self.signal(pid, signal.SIGKILL, tree)
        wait_until(lambda: not self.state(pid), f"pid {pid} to die", interval=0.01)

    def freeze(self, pid: int, tree: bool = False) -> None:
        self.signal(pid, signal.SIGSTOP, tree)
        wait_until(lambda: self.state(pid) == "T", f"pid {pid} to stop", interval=0.01)

    def thaw(self, pid: int, tree: bool = False) -> None:
        self.signal(pid, signal.SIGCONT, tree)

    def mount(self, source: str | Path, target: str | Path, kind: str = "", flags: int = 0,
              data: str = "") -> None:
        self._call("mount", source, target, kind, flags, data)

    def at_exit(self, argv: Command) -> None:
        """Have a command run after the subreaper's last process has ended."""
        self._call("at_exit", argv)

    def _ended(self, pid: int) -> list[int]:
        code = self._call("exit_code", pid)
        return [] if code is None else [code]

    def _call(self, operation: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            serial = next(self._serials)
            request = json.dumps([serial, operation, arguments], default=os.fspath)
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()
            # An interrupted call leaves its reply behind, hence the serial numbers.
            for line in self._process.stdout:
                answered, value, error = json.loads(line)
                if answered == serial:
                    if error:
                        raise LabError(f"{operation}: {error}")
                    return value
        raise LabError("the subreaper has gone")

    def _close(self) -> None:
        with suppress(BrokenPipeError):
            self._process.communicate(timeout=60)
