"""The subreaper process: a small init that starts programs on request and outlives none of them.

It reads one JSON request a line. It adopts orphans, so daemons started over SSH are its
descendants too, and at end of input it kills them all. It imports nothing from the package
because it runs as a script, on an isolated host as pid 1.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

PR_SET_CHILD_SUBREAPER = 36
PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL = 47, 4

libc = ctypes.CDLL(None, use_errno=True)
exit_codes: dict[int, int] = {}
last_commands: list[list[str]] = []


def reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            exit_codes[child[0]] = os.waitstatus_to_exitcode(child[1])


def stat_fields(pid: int) -> list[str]:
    """/proc/PID/stat from the state onwards; empty if there is no such process."""
    try:
        with open(f"/proc/{pid}/stat", errors="replace") as stat:
            return stat.read().rpartition(")")[2].split()
    except OSError:
        return []


def descendants(ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if fields := stat_fields(pid):
            children.setdefault(int(fields[1]), []).append(pid)
    found = [ancestor]
    for pid in found:
        found.extend(children.pop(pid, []))
    return found[1:]


def become(argv: list[str], env: dict[str, str], output: str, ids: list[int] | None) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), 1)
        os.dup2(1, 2)
        os.closerange(3, 4096)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        if ids:
            libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
            if os.geteuid() == 0:
                os.setgroups([])
                os.setgid(ids[1])
                os.setuid(ids[0])
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        os.write(2, f"{argv[0]}: {error}\n".encode())
    finally:
        os._exit(127)


def spawn(argv: list[str], env: dict[str, str], output: str, ids: list[int] | None) -> int:
    return os.fork() or become(argv, env, output, ids)


def send_signal(pid: int, number: int, tree: bool) -> None:
    """Signal only our own: a pid read from a stale file may be a stranger's by now."""
    if pid in descendants(os.getpid()):
        for target in [pid, *(descendants(pid) if tree else [])]:
            with suppress(ProcessLookupError):
                os.kill(target, number)


def mount(source: str, target: str, kind: str, flags: int, data: str) -> None:
    if libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, data.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), target)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "spawn": spawn,
    "signal": send_signal,
    "exit_code": lambda pid: exit_codes.pop(pid, None),
    "state": lambda pid: "".join(stat_fields(pid)[:1]),
    "mount": mount,
    "at_exit": last_commands.append,
}


def serve() -> None:
    for line in sys.stdin:
        serial, operation, arguments = json.loads(line)
        try:
            reply = [serial, OPERATIONS[operation](*arguments), None]
        except OSError as error:
            reply = [serial, None, str(error)]
        os.write(1, json.dumps(reply).encode() + b"\n")


def end_everything() -> None:
    deadline = time.monotonic() + 30
    while (pids := descendants(os.getpid())) and time.monotonic() < deadline:
        for pid in pids:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
    for argv in last_commands:
        subprocess.run(argv, stderr=subprocess.DEVNULL, check=False)


def main() -> None:
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.umask(0o022)
    signal.signal(signal.SIGCHLD, reap)
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        # Turning a signal into end of input leaves one way out, which nothing interrupts.
        signal.signal(number, lambda *_: os.dup2(os.open(os.devnull, os.O_RDONLY), 0))
    try:
        with suppress(BrokenPipeError):
            serve()
    finally:
        end_everything()


if __name__ == "__main__":
    main()
