"""The top line of every frame that the console draws. A capture would miss the brief ones."""

import re
import time
from typing import NamedTuple

import pyte

from lab import wait_until
from screen import Screen

BANNER = re.compile(r" ([A-Z][A-Z-]{6,})(?:, STORE CONTESTED)?(?:, \d+ critical[a-z ]*?)?"
                    r"  (.*?) +(?:read-only|actions on)  (\d\d):(\d\d):(\d\d) $")
DAY = 86400
EVIDENCE_LIMIT = 5  # seconds


class Frame(NamedTuple):
    verdict: str
    reason: str
    at: int  # by the console's own clock, in seconds since 1970, cut down


class Frames:
    """Make it before the console starts, on a screen of this size that is never resized."""

    def __init__(self, screen: Screen, width: int, height: int) -> None:
        self._recording = screen.record()
        self._offset = 0
        self._terminal = pyte.Screen(width, height)
        self._draw, self._move = self._terminal.draw, self._terminal.cursor_position
        self._terminal.draw, self._terminal.cursor_position = self._on_text, self._on_move
        self._stream = pyte.ByteStream(self._terminal)
        self._top_changed = False
        self._frames: list[Frame] = []

    def take(self) -> list[Frame]:
        """The frames since the last call."""
        self._read()
        taken, self._frames = self._frames, []
        return taken

    def take_until(self, verdict: str, reason: str = "") -> list[Frame]:
        """Wait for such a frame; give it, and those before it since the last call."""
        def count() -> int:
            self._read()
            return next((number for number, frame in enumerate(self._frames, 1)
                         if frame.verdict == verdict and re.search(reason, frame.reason)), 0)

        try:
            end = wait_until(count, f"{verdict} {reason}", timeout=90)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the last: {self._frames[-3:]}") from None
        taken, self._frames = self._frames[:end], self._frames[end:]
        return taken

    def _read(self) -> None:
        with self._recording.open("rb") as recording:
            recording.seek(self._offset)
            self._stream.feed(recording.read())
            self._offset = recording.tell()

    def _on_text(self, text: str) -> None:
        self._on_leaving_top()
        self._top_changed |= self._terminal.cursor.y == 0
        self._draw(text)

    def _on_move(self, *place: int) -> None:
        self._move(*place)
        self._on_leaving_top()

    def _on_leaving_top(self) -> None:
        if not self._top_changed or self._terminal.cursor.y == 0:
            return
        self._top_changed = False
        cells = self._terminal.buffer[0]
        if found := BANNER.search("".join(cells[x].data for x in range(self._terminal.columns))):
            hour, minute, second = map(int, found.groups()[2:])
            now = int(time.time())
            ahead = (hour * 3600 + minute * 60 + second - now + DAY // 2) % DAY - DAY // 2
            self._frames.append(Frame(found[1], found[2], now + ahead))


def verdicts(frames: list[Frame]) -> set[str]:
    return {frame.verdict for frame in frames}
