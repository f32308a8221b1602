"""Runs the commands that a page of the manual shows, and compares or records their output.

A sample is a `console` block, in which each command starts with `$ ` and may end in `# exits N`.
Comments on the lines before a block say more:

    <!-- lab: NAME -->            the test first does what it knows by that name
    <!-- show: Plan, Report -->   only the paragraphs that start so are shown
    <!-- show: first 20 -->       only that many lines are shown
    <!-- show: nothing -->

The commands run on a terminal, and each prompt gets the answer that it suggests. With RECORD=1 the
page is rewritten with what they printed.
"""

import fcntl
import getpass
import os
import re
import select
import socket
import struct
import subprocess
import tempfile
import termios
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pyte

from lab import Lab
from lab.accounts import service_account
from lab.amqtop import ROOT, Amqtop
from lab.clock import Clock
from lab.workspace import make_dir, write_file

COLUMNS, LINES = 120, 1000
SAMPLE = re.compile(r"(?P<notes>(?:<!-- .* -->\n)*)```console\n(?P<body>(?:.*\n)*?)```\n")
PROMPT = re.compile(r"(?:Type (\S+) to .*|.*Enter.*)\n(?:.*\n)?> $")
UNDO_TWICE = re.compile(r"(?ms)^ +(amqtop [^\n]*)$.*^  to undo +\1$")
# Figures and times differ from run to run, and with them a few sentences.
LEAST_SHARE_OF_WORDS = 0.8


class Reader:
    """An operator who follows the manual, with the lab's pair in the default config file."""

    def __init__(self, amqtop: Amqtop, lab: Lab, allow: str = "all") -> None:
        self._amqtop = amqtop
        # A short path, since amqtop would wrap a long one before it is replaced below.
        self._home = home = Path(tempfile.mkdtemp(prefix="", dir=lab.dir))
        write_file(home / ".config/amqtop/config.ini", lab.config(allow=allow).read_text(), 0o600)
        (make_dir(home / "bin") / "amqtop").symlink_to(amqtop.binary)
        self._env = {name: value for name, value in amqtop.env.items() if "XDG" not in name}
        self._env.update(HOME=str(home), PATH=f"{home}/bin:{amqtop.env['PATH']}", TERM="xterm",
                         NO_COLOR="1")
        self._replacements = {
            str(home): "~", str(lab.store.parent): "/mnt/store",
            **{str(host.broker.base): "/opt/activemq" for host in lab.hosts},
            **{f"{getpass.getuser()}{at}{socket.gethostname()}": f"USER{at}HOST"
               for at in ("@", r"\@")},  # Markdown escapes it
            **{form.format(service_account().name): form.format("activemq")
               for form in ("as {}", "by {}", "{}@", "{} may", "journal {}")}}

    def skip(self, seconds: int) -> None:
        """The commands from here on run that much later, by their own clock."""
        clock = Clock(self._home / "clock")
        clock.set(seconds)
        self._env.update(clock.env)
        self._env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"  # libfaketime comes before it

    def follow(self, page: str, **preparations: Callable[[], object]) -> None:
        path = ROOT / "docs" / page
        text, samples = SAMPLE.subn(lambda sample: self._replay(sample, preparations),
                                    path.read_text())
        assert samples, f"{page} shows no command"
        if os.environ.get("RECORD"):
            path.write_text(text)

    def _replay(self, sample: re.Match[str], preparations: dict[str, Callable[[], object]]) -> str:
        notes = dict(re.findall(r"<!-- (\w+): (.*) -->", sample["notes"]))
        if "lab" in notes:
            preparations[notes["lab"]]()
        body = ""
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", sample["body"]):
            code, printed = self._run(command)
            expected = re.search(r"# exits (\d)$", command)
            assert code == (int(expected[1]) if expected else 0), f"$ {command}\n{printed}"
            assert not UNDO_TWICE.search(printed), printed
            excerpt = _excerpt(printed, notes.get("show"))
            if not os.environ.get("RECORD"):
                _assert_alike(command, shown, excerpt)
            body += f"$ {command}\n{excerpt}"
        return f"{sample['notes']}```console\n{body}```\n"

    def _run(self, command: str) -> tuple[int, str]:
        ours, theirs = os.openpty()
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        screen = pyte.Screen(4 * COLUMNS, LINES)  # so that it wraps no line by itself
        stream = pyte.ByteStream(screen)
        with subprocess.Popen(["setsid", "--ctty", "--wait", "sh", "-c", command], env=self._env,
                              cwd=self._home, stdin=theirs, stdout=theirs,
                              stderr=theirs) as process, open(ours, "r+b", 0) as terminal:
            os.close(theirs)
            recent = ""
            with suppress(OSError):  # EIO is how a terminal ends.
                while select.select([terminal], [], [], 300)[0]:
                    stream.feed(data := terminal.read(65536))
                    recent = (recent + data.decode(errors="replace"))[-2000:]
                    if prompt := PROMPT.search(re.sub(r"\x1b\[[0-9;]*\w|\r", "", recent)):
                        terminal.write(f"{prompt[1] or ''}\n".encode())
                        recent = ""
                process.kill()
        self._amqtop.check_sanitizers()
        printed = "\n".join(line.rstrip() for line in screen.display).strip("\n") + "\n"
        for real, shown in self._replacements.items():
            printed = printed.replace(real, shown)
        return process.returncode, printed


def _excerpt(printed: str, show: str | None) -> str:
    """The prompt and an action's last word are short, so they are always shown."""
    if not show:
        return printed
    if show == "nothing":
        return ""
    if show.startswith("first "):
        return "".join(printed.splitlines(True)[:int(show.split()[1])]) + "[...]\n"
    starts = (*show.split(", "), "Type ", "Done", "Dry run")
    kept = [paragraph if " ".join(paragraph.split()).startswith(starts) else "[...]"
            for paragraph in printed.rstrip().split("\n\n")]
    return re.sub(r"(\[\.\.\.\]\n\n)+(?=\[\.\.\.\])", "", "\n\n".join(kept)) + "\n"


def _assert_alike(command: str, shown: str, printed: str) -> None:
    old, new = (set(re.findall(r"\b[A-Za-z]{3,}\b", text)) for text in (shown, printed))
    assert bool(old) == bool(new) and len(old & new) >= LEAST_SHARE_OF_WORDS * len(old), (
        f"`{command}` no longer prints what the manual shows; record it with RECORD=1:\n{printed}")


def pages_with_samples() -> set[str]:
    docs: Path = ROOT / "docs"
    return {str(page.relative_to(docs)) for page in docs.rglob("*.md")
            if SAMPLE.search(page.read_text())}
