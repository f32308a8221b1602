"""What a process uses."""

import subprocess
from contextlib import suppress
from pathlib import Path

HEAP_METER = r"""
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static void *report(void *path)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int fd = open(path, O_WRONLY | O_CLOEXEC);; usleep(100000))
        pwrite(fd, &(size_t){__sanitizer_get_current_allocated_bytes()}, sizeof(size_t), 0);
}

__attribute__((constructor)) static void start(void)
{
    unsetenv("LD_PRELOAD");
    if (__sanitizer_get_current_allocated_bytes)
        pthread_create(&(pthread_t){0}, NULL, report, getenv("HEAP_METER"));
}
"""


class HeapMeter:
    """The heap in use of a process with `env`, which also needs ASan's verify_asan_link_order=0.

    ASan's allocator takes ever more pages for minutes on end, so only its own count shows a leak.
    """

    def __init__(self, directory: Path) -> None:
        self._report, library = directory / "heap", directory / "heap-meter.so"
        self._report.touch()
        subprocess.run(["gcc", "-w", "-shared", "-fPIC", "-xc", "-o", library, "-"],
                       input=HEAP_METER, text=True, check=True)
        self.env = {"LD_PRELOAD": str(library), "HEAP_METER": str(self._report)}

    def kilobytes(self, pid: int) -> int:
        """A program without ASan is measured by its resident pages."""
        report = self._report.read_bytes()
        return memoryview(report).cast("N")[0] // 1024 if report else heap_kilobytes(pid)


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
