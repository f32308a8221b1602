"""A clock that can be stepped, for chosen processes only. It is libfaketime's."""

from pathlib import Path

from .errors import LabError
from .workspace import write_file


class Clock:
    """A process with `env` reads it. Timers, such as that of poll(2), never notice a step.

    With `uptime` a step moves the clocks that count from the boot too, as a laptop's sleep does.
    """

    def __init__(self, path: Path, uptime: bool = False) -> None:
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if not library:
            raise LabError("libfaketime is missing: run tests/setup.sh test")
        self._path = path
        self.env = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(path),
                    "FAKETIME_NO_CACHE": "1", "NO_FAKE_STAT": "1",
                    "FAKETIME_DONT_FAKE_MONOTONIC": "0" if uptime else "1"}
        self.set(0)

    def set(self, seconds_ahead: int) -> None:
        write_file(self._path.with_suffix(".new"), f"{seconds_ahead:+}\n").replace(self._path)
