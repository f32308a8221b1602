"""A bindfs mount, standing for a network filesystem."""

import os
import shutil
import subprocess
from pathlib import Path

from .accounts import is_root, service_account
from .errors import Unavailable
from .subreaper import Subreaper
from .waiting import wait_until
from .workspace import Workspace, make_dir


class Mount:
    """Locks stay within one mount, so two mounts of a directory both grant the same lock."""

    def __init__(self, workspace: Workspace, source: Path, path: Path) -> None:
        if not shutil.which("bindfs"):
            raise Unavailable("needs FUSE (bindfs is not installed)")
        if not os.access("/dev/fuse", os.R_OK | os.W_OK):
            raise Unavailable("needs FUSE (/dev/fuse is missing, or closed to this user)")
        self.path = make_dir(path)
        self._log = path.with_suffix(".log")
        self._subreaper = Subreaper(workspace)
        self._subreaper.at_exit(["fusermount", "-uz", path])
        private = [] if is_root() else ["--no-allow-other"]
        self._pid = self._subreaper.spawn(
            ["bindfs", "-f", *private, "-o", "attr_timeout=0,entry_timeout=0", source, path],
            self._log, account=None)
        wait_until(self._is_mounted, f"bindfs to mount {path}", interval=0.01)

    def freeze(self) -> None:
        """Block every access to the mount, the test's own included."""
        self._subreaper.freeze(self._pid)

    def thaw(self) -> None:
        self._subreaper.thaw(self._pid)

    def _is_mounted(self) -> bool:
        if not self._subreaper.state(self._pid):
            raise Unavailable(f"needs FUSE ({self._log.read_text().strip()})")
        return self.path.is_mount()


def mount_small_disk(workspace: Workspace, path: Path, megabytes: int) -> None:
    """Put an empty tmpfs of that size over `path`, until the workspace closes."""
    Subreaper(workspace).at_exit(["umount", "-l", path])
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "none", path],
                      capture_output=True, check=False).returncode:
        raise Unavailable("needs the right to mount a tmpfs")
    service_account().take(path)
