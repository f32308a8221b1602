"""Records what the NFS guests answer to amqtop's scripts, for tests/unit/test_nfs.c to replay.

A case is two files: CASE.owner for the host that holds the lock on the server, and CASE.other.
A line `== SCRIPT` is followed by what that script printed, and `== SCRIPT hangs` says that it gave
no answer.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .amqtop import ROOT
from .nfs import NfsHost, NfsLab
from .workspace import write_file

CASES = ROOT / ("tests/unit/nfs" if os.environ.get("RECORD") else "build/nfs-cases")
UNWANTED = {"journal_list", "read", "listing"}  # the scripts that only journals and lists need
MOST_ANSWERS = 3  # of one script

LOGIN_SHELL = '#!/bin/sh\ntee /run/recorded/$$.in | /bin/sh "$@" | tee /run/recorded/$$.out'
SET_SHELL = "sed -i '/^activemq:/s|[^:]*$|{}|' /etc/passwd"
SESSION = "\n#### "
MARKER = re.compile(r"printf '([\w-]+)''(\w+)%03d")
CALL = re.compile(r"^\((?:set -- )?amqtop_(\w+)", re.MULTILINE)
EARLIER_IS_STUCK = "111"


@contextmanager
def recording(lab: NfsLab, case: str, owner: NfsHost) -> Iterator[None]:
    """Run amqtop once within it, as the broker's account."""
    for host in lab.hosts:
        host.run(f"rm -rf /run/recorded; mkdir -m 777 /run/recorded\n"
                 f"cat >/recording_shell <<'END'\n{LOGIN_SHELL}\nEND\n"
                 f"chmod 755 /recording_shell; {SET_SHELL.format('/recording_shell')}")
    try:
        yield
    finally:
        for host in lab.hosts:
            host.run(SET_SHELL.format("/bin/sh"))
    for host in lab.hosts:
        _save(host, CASES / f"{case}.{'owner' if host is owner else 'other'}")


def _save(host: NfsHost, path: Path) -> None:
    # The journals' bytes are no text, and are not kept.
    texts = host.run("cd /run/recorded; for file in $(ls -v); do "
                     f"printf '{SESSION}'; tr -c '\\t\\n -~' '\\1' <$file; done").split(SESSION)[1:]
    counts: Counter[str] = Counter()
    parts = []
    for commands, output in zip(texts[::2], texts[1::2]):
        for script, answer in _answers(commands, output):
            # Unless it is the first, a run with no answer was only cut short by amqtop's exit.
            if script in UNWANTED or counts[script] >= (1 if answer is None else MOST_ANSWERS):
                continue
            counts[script] += 1
            parts.append(f"== {script} hangs\n" if answer is None else f"== {script}\n{answer}\n")
    write_file(path, "".join(parts).replace("\1", "\0"))


def _answers(commands: str, output: str) -> Iterator[tuple[str, str | None]]:
    """Of one session. Each answer ends with a marker and a status, and the first is the login's."""
    if not (marker := MARKER.search(commands)):
        return
    pieces = re.split(rf"{marker[1]}{marker[2]}(\d\d\d)\n", output)[2:]
    answered = zip(pieces[::2], pieces[1::2])
    for script in CALL.findall(commands):
        answer, status = next(answered, (None, None))
        if status != EARLIER_IS_STUCK:
            yield script, answer
