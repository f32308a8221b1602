"""What a process uses, from /proc."""

from contextlib import suppress
from pathlib import Path


def descendants(pid: int) -> int:
    children: list[str] = []
    with suppress(OSError):  # it may end meanwhile
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            children += path.read_text().split()
    return len(children) + sum(descendants(int(child)) for child in children)


def entries(pid: int, directory: str) -> int:
    """Its threads for "task", its descriptors for "fd"."""
    return len(list(Path(f"/proc/{pid}/{directory}").iterdir()))


def heap_kilobytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0])
