"""The console on a bare pseudo-terminal, where its output can be timed to the millisecond."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from .figures import Command, Env

TIMEOUT = 60
REPAINT = "\f"
CLEAR = "\x1b[2J"


class Terminal:
    def __init__(self, command: Command, env: Env) -> None:
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        self.started = time.monotonic()
        self._process = subprocess.Popen(
            command, env={**env, "TERM": "xterm-256color"}, stdin=slave, stdout=slave,
            stderr=slave, start_new_session=True)
        os.close(slave)
        self.pid = self._process.pid
        self._unread = b""

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        os.close(self._master)
        self._process.wait()

    def await_text(self, text: str) -> float:
        """Read up to `text`, and return the time at which it was there."""
        deadline = time.monotonic() + TIMEOUT
        while text.encode() not in self._unread:
            if not self._read(deadline - time.monotonic()):
                raise TimeoutError(f"{text!r} never showed")
        self._unread = self._unread.partition(text.encode())[2]
        return time.monotonic()

    def discard(self, seconds: float = 0) -> None:
        """Throw away what has been drawn, and what is drawn for that much longer."""
        deadline = time.monotonic() + seconds
        while self._read(deadline - time.monotonic()):
            pass
        self._unread = b""

    def time_key(self, key: str, shows: str) -> float:
        """It asks for the whole screen too, since curses would send only the cells that differ."""
        self.discard()
        pressed = time.monotonic()
        os.write(self._master, (key + REPAINT).encode())
        self.await_text(CLEAR)
        return self.await_text(shows) - pressed

    def drawing_seconds(self) -> float:
        """The CPU time so far of the thread that draws, which other load hardly changes."""
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/schedstat").read_text().split()[0]) / 1e9

    def _read(self, seconds: float) -> bool:
        if not select.select([self._master], [], [], max(seconds, 0))[0]:
            return False
        self._unread += os.read(self._master, 1 << 16)
        return True
