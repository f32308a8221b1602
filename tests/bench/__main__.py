"""python3 -m bench BINARY [NAME...] runs the benchmarks named, or all of them."""

import sys
from pathlib import Path

from . import (browse, console, overhead, journal, keys, many_pairs, messages, notices, recovery,
               repair, status, watcher)

BENCHMARKS = {"status": status.run, "console": console.run, "keys": keys.run,
              "overhead": overhead.run, "many-pairs": many_pairs.run, "recovery": recovery.run,
              "messages": messages.run, "journal": journal.run, "repair": repair.run,
              "browse": browse.run, "notices": notices.run, "watcher": watcher.run,
              "throughput": overhead.run_throughput, "journal-ssh": journal.run_ssh}

for name in sys.argv[2:] or BENCHMARKS:
    print(f"{name}:", flush=True)
    BENCHMARKS[name](Path(sys.argv[1]).resolve())
