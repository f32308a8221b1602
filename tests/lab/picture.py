"""Run the console on the demo, and save its first view as the README's picture."""

import argparse
import fcntl
import os
import re
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from typing import Any

import pyte

from .svg import svg_of

SCENARIO = "stuck-consumer"
COLUMNS, LINES = 132, 44
TIME_LIMIT = 400  # seconds; the charts take two minutes to fill
REPAINT, CLEAR = b"\f", b"\x1b[H\x1b[J"
TITLE = "amqtop's Pair view: both brokers, their traffic, the worst findings and the backlogs"


def is_ready(text: str) -> bool:
    """The charts are full, the finding has been raised, and the frame is complete."""
    return bool("peak" in text and not re.search("[│┤]··", text)
                and "acknowledge" in text and "q quit" in text)


def await_screen(terminal: int) -> Any:
    """Curses scrolls in ways that pyte does not know, so each look is at a screen drawn afresh."""
    os.set_blocking(terminal, False)
    screen = pyte.Screen(COLUMNS, LINES)
    deadline = time.monotonic() + TIME_LIMIT
    with open(terminal, "r+b", 0) as stream:
        while not is_ready(text := "\n".join(screen.display)):
            if time.monotonic() > deadline:
                sys.exit(f"picture: the console never showed the scenario:\n{text}")
            stream.write(REPAINT)
            time.sleep(1)
            screen.reset()
            pyte.ByteStream(screen).feed((stream.read() or b"").rpartition(CLEAR)[2])
    return screen


def photograph(program: Path, config: str) -> Any:
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
    with tempfile.TemporaryDirectory() as state:
        env = {**os.environ, "TERM": "screen-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": "",
               "XDG_STATE_HOME": state}
        with subprocess.Popen([program.resolve(), "--config", config], env=env, stdin=theirs,
                              stdout=theirs, start_new_session=True) as console:
            os.close(theirs)
            try:
                return await_screen(ours)
            finally:
                console.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab.picture", description=__doc__)
    parser.add_argument("amqtop", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    with subprocess.Popen([sys.executable, "-m", "lab.demo", "--serve", "--scenario", SCENARIO],
                          stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert demo.stdout
            config = demo.stdout.readline().strip()
            if not config:
                sys.exit("picture: the demo did not start")
            arguments.output.write_text(svg_of(photograph(arguments.amqtop, config), TITLE))
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
