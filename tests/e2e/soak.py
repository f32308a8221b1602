"""What the soaks share: failovers, the lab's own record of them, and the check for growth."""

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from frames import EVIDENCE_LIMIT, Frame

from lab import Lab, wait_until
from lab.broker import Broker, State
from lab.host import Host
from lab.usage import descendants, entries, heap_kilobytes

ROLES = {
    "active": "is active",
    "standby": "waits for the lock",
    "recovering": r"holds the lock and is|is at \d+%",
    "starting": "is starting|has opened the store|has opened its port",
    "stopping": "is shutting down|is exiting|is no longer active|has closed its port",
    "down": "is not running",
    "hung": "does not answer on its open Jolokia port|is stopped",
}

# ASan would hold on to 256 MB of what is freed, and to the stack of every allocation.
LEAN_ASAN = ":quarantine_size_mb=1:malloc_context_size=4:allocator_release_to_os_interval_ms=1000"


@dataclass
class Truth:
    """For one failover or fault, the widest span of time in which a broker can have had a role."""
    spans: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)

    def allow(self, host: Host, roles: str, since: float, until: float) -> None:
        self.spans |= {(host.name, role): (since, until) for role in roles.split()}

    def bears_out(self, frame: Frame) -> bool:
        if frame.verdict == "UNKNOWN":
            return True
        roles = {name: role for name in ("mq-a", "mq-b") for role, words in ROLES.items()
                 if re.search(f"(^|[,;] ){name} ({words})", frame.reason)}
        spans = [self.spans.get(claim, (math.inf, 0)) for claim in roles.items()]
        # Three kills in a row are a crash loop, in which a recovery promises nothing.
        counted = [role for name, role in roles.items() if role != "recovering"
                   or not re.search(f"{name} [^,]*crash-looping", frame.reason)]
        return len(roles) == 2 and frame.verdict == verdict_of(counted) and all(
            since < frame.at + 1 and frame.at <= until + EVIDENCE_LIMIT for since, until in spans)


def verdict_of(roles: list[str]) -> str:
    if "active" in roles:
        return "HEALTHY" if "standby" in roles else "NO-STANDBY"
    return "RECOVERING" if "recovering" in roles else "NO-ACTIVE"


def moment_of(broker: Broker, state: State) -> tuple[float, float]:
    """Wait for a state; give an instant before it was reached, and one after."""
    before = [0.0]

    def reached() -> bool:
        now = time.time()
        if broker.state == state:
            return True
        before.append(now)
        return False

    wait_until(reached, f"{broker.name} to be {state}", timeout=120)
    return before[-1], time.time()


def fail_over(old: Host, new: Host, kill: bool, pause: Callable[[], object]) -> Truth:
    """Ends with `new` serving and `old` waiting. `pause` is called while `old` is down."""
    began = time.time()
    (old.broker.kill if kill else old.broker.stop)()
    gone = time.time()
    wait_until(lambda: new.broker.state != "standby", f"{new.name} to take the lock")
    locked = time.time()
    pause()
    launching = time.time()
    old.broker.launch()
    not_yet, waiting = moment_of(old.broker, "standby")
    new.broker.wait_for("active")
    serving = time.time()

    truth = Truth()
    truth.allow(old, "active", 0, gone)
    truth.allow(old, "stopping hung", began, gone)
    truth.allow(old, "down", began, waiting)
    truth.allow(old, "starting", launching, waiting)
    truth.allow(old, "standby", max(not_yet, launching), math.inf)
    truth.allow(new, "standby", 0, locked)
    # Jetty opens its port before it can answer, which on a busy machine lasts over 3 s.
    truth.allow(new, "recovering starting hung", began, serving)
    truth.allow(new, "active", began, math.inf)
    return truth


def usage(lab: Lab, pid: int) -> dict[str, int]:
    return {"kilobytes": heap_kilobytes(pid), "threads": entries(pid, "task"),
            "descriptors": entries(pid, "fd"), "children": descendants(pid),
            "remote processes": sum(descendants(host.sshd.pid or 0) for host in lab.hosts)}


def assert_flat(samples: list[dict[str, int]], kilobytes: int) -> None:
    """A poll under way adds to a sample, and a leak to every one, so the least are compared.

    The memory may grow by `kilobytes`: the timeline keeps each failover's events, up to a limit
    that no soak reaches.
    """
    fifth = len(samples) // 5
    for name in samples[0]:
        series = [sample[name] for sample in samples]
        print(name, series)
        early, late = series[fifth:2 * fifth], series[-fifth:]
        assert min(late) <= max(early) + (kilobytes if name == "kilobytes" else 0), name
