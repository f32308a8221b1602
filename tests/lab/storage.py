"""The ways in which two hosts reach their store."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .accounts import service_account
from .mount import Mount
from .workspace import Workspace, make_dir

# shared    one directory, named in the XML
# linked    one directory, behind a symbolic link at the stock ${activemq.data}/kahadb
# separate  each host's own ${activemq.data}/kahadb
# mounted   one FUSE mount for both: honest locks, and it can hang
# lying     a FUSE mount each: both brokers get the lock
Layout = Literal["shared", "linked", "separate", "mounted", "lying"]


@dataclass(frozen=True)
class Storage:
    """One host's way to the directory that holds kahadb/ and scheduler/."""
    path: Path | None  # None for the installation's own data/
    linked: bool = False
    mount: Mount | None = None


def make_storage(workspace: Workspace, layout: Layout, shared: Path) -> tuple[Storage, Storage]:
    def mounted(name: str) -> Storage:
        mount = Mount(workspace, shared, workspace.dir / "mnt" / name)
        return Storage(mount.path, mount=mount)

    if layout == "separate":
        return Storage(None), Storage(None)
    make_dir(shared / "kahadb")
    service_account().take(shared)
    if layout == "lying":
        return mounted("a"), mounted("b")
    both = mounted("shared") if layout == "mounted" else Storage(shared, layout == "linked")
    return both, both
