"""Drives the console as an operator would: from a shell, in a private tmux."""

import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from lab import wait_until
from lab.amqtop import Amqtop

TMUX_CONFIG = "set -g status off\nset -s escape-time 0\nset -g default-terminal tmux-256color\n"
PROMPT = "shell>"
# The inner shell notes its pid, and then becomes amqtop.
LAUNCH = 'echo $$ >"$0"; exec "$@"'


class Screen:
    """A terminal with a shell in it. `start` runs amqtop there."""

    def __init__(self, amqtop: Amqtop, width: int = 80, height: int = 24) -> None:
        self._amqtop = amqtop
        # Not under pytest's directory, whose path may be too long for a socket.
        self._directory = tempfile.TemporaryDirectory(prefix="amqtop-tmux-")
        self._dir = Path(self._directory.name)
        (self._dir / "config").write_text(TMUX_CONFIG)
        self._tmux("new-session", "-d", "-x", str(width), "-y", str(height), "-c", str(amqtop.home),
                   "env", f"PS1={PROMPT} ", "sh", "-i")
        self.wait_for(PROMPT)
        self._usual_modes = self.modes

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        self.hang_up()
        self._directory.cleanup()

    def start(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        command = ["env", *settings, "sh", "-c", LAUNCH, self._dir / "pid", self._amqtop.binary]
        script = self._dir / "amqtop"
        script.write_text(f"ulimit -c 0; exec {shlex.join(map(str, [*command, *arguments]))}\n")
        (self._dir / "pid").write_text("")
        self.type(f"clear; sh {script}\n")
        wait_until(lambda: self.pid, "amqtop to start")

    @property
    def pid(self) -> int:
        """Of amqtop; 0 before it has been started."""
        path = self._dir / "pid"
        return int(path.exists() and path.read_text() or 0)

    @property
    def running(self) -> bool:
        try:
            return bool(self.pid and Path(f"/proc/{self.pid}/cmdline").read_bytes())
        except OSError:
            return False

    def exit_code(self) -> int:
        """Wait for amqtop to end, and ask the shell how it did."""
        wait_until(lambda: not self.running, "amqtop to end")
        self.type("echo exit=$?.\n")
        return int(self.wait_for(r"exit=(\d+)\.")[1])

    def press(self, *keys: str) -> None:
        """Keys by tmux's names: `j`, `Enter`, `Escape`, `C-c`."""
        self._tmux("send-keys", *keys)

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-l", "--", text)

    def mouse(self, button: int, x: int, y: int, times: int = 1) -> None:
        """Press and release a button as xterm reports it. The cell is counted from 0."""
        report = f"\x1b[<{button};{x + 1};{y + 1}"
        self._tmux("send-keys", "-H", *(f"{report}M{report}m" * times).encode().hex(" ").split())

    def click(self, text: str, x: int | None = None, times: int = 1) -> None:
        """Click where `text` first is, or in column `x` of that line."""
        lines = self.wait_until(lambda shown: text in shown, text).splitlines()
        y = next(number for number, line in enumerate(lines) if text in line)
        self.mouse(0, lines[y].index(text) if x is None else x, y, times)

    def show_sibling(self, name: str) -> None:
        """Go to one of the views that Enter has opened."""
        self.click(f" {name} ")

    def choose(self, title: str) -> None:
        """Open the menu of actions, and take the one with that title, such as "stop mq-a"."""
        self.press("a")
        self.wait_for("─ Actions ─")
        self.type(title)
        self.wait_for(f"{re.escape(title[-8:])}. ─╮")
        if f"│   {title}  " in self.capture():  # the same action on the row comes first
            self.press("Up")
            self.wait_for(f"│ > {re.escape(title)}  ")
        self.press("Enter")

    def answer(self, word: str) -> None:
        """Wait for the prompt that asks for `word`, and type it."""
        self.wait_for(f"Type .*{re.escape(word)}", "(?m:^ > .$)")
        self.type(word)
        self.wait_for(f"(?m:^ > {re.escape(word)}.$)")
        self.press("Enter")

    def outcome(self) -> str:
        """Wait for the action on the screen to end: "done", "failed", "refused" or "unknown"."""
        return self.wait_for(r"(done|failed|refused|unknown) ─╮")[1]

    def resize(self, width: int, height: int) -> None:
        self._tmux("resize-window", "-x", str(width), "-y", str(height))

    def capture(self, colour: bool = False) -> str:
        return self._tmux("capture-pane", "-p", *(["-e", "-N"] if colour else []))

    def wait_until(self, condition: Callable[[str], object], what: str = "the screen") -> str:
        """Give the first capture that satisfies `condition`."""
        seen = [""]

        def attempt() -> object:
            seen[0] = self.capture()
            return condition(seen[0])

        try:
            wait_until(attempt, what, timeout=90)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the screen:\n{seen[0]}") from None
        return seen[0]

    def wait_for(self, *patterns: str) -> "re.Match[str]":
        """Wait until the patterns match in this order, each within a line."""
        pattern = re.compile("(?s:.*?)".join(f"(?:{each})" for each in patterns))
        found = pattern.search(self.wait_until(pattern.search, " then ".join(patterns)))
        assert found
        return found

    def wait_for_no(self, pattern: str) -> str:
        return self.wait_until(lambda text: not re.search(pattern, text), f"no {pattern}")

    def record(self) -> Path:
        """A file that gets every byte sent to the terminal from now on."""
        path = self._dir / "recording"
        path.touch()
        self._tmux("pipe-pane", f"cat >>{path}")
        return path

    @property
    def modes(self) -> str:
        """The terminal's settings, the screen in use, the cursor, the keypad and the mouse."""
        tty, flags = self._tmux(
            "display", "-p", "#{pane_tty} #{alternate_on}#{cursor_flag}#{keypad_flag}"
            "#{mouse_any_flag}#{mouse_sgr_flag}").split()
        return flags + subprocess.check_output(["stty", "-g", "-F", tty], text=True)

    @property
    def reports_mouse(self) -> bool:
        return self._tmux("display", "-p", "#{mouse_any_flag}#{mouse_sgr_flag}") == "11\n"

    @property
    def restored(self) -> bool:
        return self.modes == self._usual_modes

    def hang_up(self) -> None:
        """Take the terminal away, and wait until amqtop has left."""
        self._tmux("kill-server", check=False)
        try:
            wait_until(lambda: not self.running, "amqtop to leave with its terminal", timeout=20)
        finally:
            if self.running:
                os.kill(self.pid, 9)

    def _tmux(self, *arguments: str, check: bool = True) -> str:
        command = ["tmux", "-u", "-S", f"{self._dir}/socket", "-f", f"{self._dir}/config"]
        return subprocess.run([*command, *arguments], env=self._amqtop.env, check=check,
                              capture_output=True, encoding="utf-8").stdout
