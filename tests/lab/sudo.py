"""Debian's sudo, with rules that only one isolated host sees."""

import os
import shutil
from pathlib import Path

from .accounts import is_root
from .errors import Unavailable
from .host import Host
from .workspace import make_dir, write_file

UNPACKED = Path(__file__).resolve().parents[2] / "build/sudo"


class Sudo:
    """It starts with Debian's stock rules, which allow the lab's users nothing."""

    def __init__(self, host: Host) -> None:
        directory = make_dir(host.dir / "sudo")
        if not is_root() or os.statvfs(directory).f_flag & os.ST_NOSUID:
            raise Unavailable("needs root, and a temporary folder that honours set-user-ID")
        if not UNPACKED.exists():
            raise Unavailable("needs sudo: run tests/setup.sh test")
        self._tally = write_file(directory / "tally", "")
        self._tally.chmod(0o666)
        self._rules = make_dir(directory / "sudoers.d")
        program = write_file(directory / "sudo", (UNPACKED / "usr/bin/sudo").read_bytes())
        program.chmod(0o4755)
        write_file(directory / "bin/sudo",
                   f'#!/bin/sh\necho >>{self._tally}\nexec {program} "$@"\n',
                   0o755)
        shutil.copytree(UNPACKED / "usr/libexec/sudo", directory / "libexec", symlinks=True)
        # No name lookup, mail or file of sudo's may leave the lab.
        contained = f"Defaults !fqdn, !syslog, !mailto, timestampdir={directory}/ts\n"
        host.place("/etc/sudoers", (UNPACKED / "etc/sudoers").read_text() + contained, 0o440)
        host.attach(self._rules, "/etc/sudoers.d")
        host.attach(directory / "libexec", "/usr/libexec/sudo")
        host.attach(directory / "bin", "/usr/local/bin")

    def allow(self, line: str) -> None:
        write_file(self._rules / "amqtop", line + "\n", 0o440)

    @property
    def runs(self) -> int:
        """How often it has been run, whether or not it refused."""
        return self._tally.read_text().count("\n")
