"""Who the lab's servers run as.

Never root: a root sshd needs /run/sshd and an `sshd` user, and a root broker ignores the file
modes that some faults rely on.
"""

import os
import pwd
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    gid: int

    @staticmethod
    def named(name: str) -> "Account":
        entry = pwd.getpwnam(name)
        return Account(name, entry.pw_uid, entry.pw_gid)

    def take(self, tree: Path) -> None:
        """Become the owner of `tree`, without following links."""
        if is_root():
            for path in (tree, *tree.rglob("*")):
                os.lchown(path, self.uid, self.gid)


def is_root() -> bool:
    return os.geteuid() == 0


def service_account() -> Account:
    """The caller, or `nobody` in place of root."""
    if is_root():
        return Account.named("nobody")
    return Account(pwd.getpwuid(os.geteuid()).pw_name, os.geteuid(), os.getegid())
