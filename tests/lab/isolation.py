"""A host with its own pids and mounts."""

import subprocess
from pathlib import Path

from .accounts import is_root
from .errors import LabError, Unavailable
from .subreaper import Subreaper
from .workspace import make_dir, write_file

MS_REMOUNT, MS_BIND, MS_REC = 0x20, 0x1000, 0x4000
MS_NOSUID_NODEV_NOEXEC = 0x2 | 0x4 | 0x8


def unshare_command() -> list[str]:
    """What to put before a subreaper to make it pid 1 of new namespaces."""
    user = [] if is_root() else ["--map-current-user", "--keep-caps"]
    command = ["unshare", *user, "--pid", "--mount-proc", "--propagation=private", "--kill-child"]
    trial = subprocess.run([*command, "true"], capture_output=True, text=True, check=False)
    if trial.returncode:
        raise Unavailable(f"needs PID and mount namespaces ({trial.stderr.strip()})")
    return command


def hide_other_users(subreaper: Subreaper) -> None:
    subreaper.mount("proc", "/proc", "proc", MS_REMOUNT | MS_NOSUID_NODEV_NOEXEC, "hidepid=2")


class PrivateFiles:
    """Adds files to one host's view of the machine.

    A real directory that is to gain an entry is covered by a stand-in, into which its present
    entries are bound. Unlike an overlay, that works for any user and on any filesystem.
    """

    def __init__(self, subreaper: Subreaper, directory: Path) -> None:
        self._subreaper = subreaper
        self._directory = directory
        self._stand_ins: dict[Path, Path] = {}

    def place(self, path: Path, content: str, mode: int) -> Path:
        """Return the file as tests see it."""
        path = path.resolve()
        if not path.exists():
            return write_file(self._new_entry(path), content, mode)
        cover = write_file(self._directory / "covers" / path.relative_to("/"), content, mode)
        self._bind(cover, path)
        return cover

    def attach(self, directory: Path, path: Path) -> None:
        path = path.resolve()
        if not path.exists():
            make_dir(self._new_entry(path))
        self._bind(directory, path)

    def _new_entry(self, path: Path) -> Path:
        real = next(parent for parent in path.parents if parent.is_dir())
        if real == Path("/"):
            raise LabError(f"cannot place {path}: its top-level folder does not exist")
        if real not in self._stand_ins:
            self._stand_ins[real] = self._cover(real)
        return self._stand_ins[real] / path.relative_to(real)

    def _cover(self, real: Path) -> Path:
        stand_in = make_dir(self._directory / str(len(self._stand_ins)))
        for entry in real.iterdir():
            copy = stand_in / entry.name
            if entry.is_symlink():
                copy.symlink_to(entry.readlink())
            else:
                self._bind(entry, make_dir(copy) if entry.is_dir() else write_file(copy, ""))
        self._bind(stand_in, real)
        return stand_in

    def _bind(self, source: Path, target: Path) -> None:
        self._subreaper.mount(source, target, flags=MS_BIND | MS_REC)
