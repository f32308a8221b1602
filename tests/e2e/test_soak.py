"""One console through a hundred real failovers. SOAK_FAILOVERS gives another number."""

import math
import os
import random
import re
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest
from frames import EVIDENCE_LIMIT, Frames
from screen import Screen

from lab import Lab, Options, wait_until
from lab.usage import descendants, entries, heap_kilobytes
from lab.warm import warm_up

FAILOVERS = int(os.environ.get("SOAK_FAILOVERS", 100))
SIZE = 480, 24  # no reason is clipped

ROLES = {
    "active": "is active",
    "standby": "waits for the lock",
    "recovering": r"holds the lock and is|is at \d+%",
    "starting": "is starting|has opened the store|has opened its port",
    "stopping": "is shutting down|is exiting|is no longer active|has closed its port",
    "down": "is not running",
    "hung": "does not answer on its open Jolokia port",
}

# The timeline keeps each failover's events, up to a limit that this run does not reach.
GROWTH = {"kilobytes": 2048 + 60 * FAILOVERS}


@dataclass
class Truth:
    """For one failover, the widest span of time in which each broker can have had each role."""
    spans: dict = field(default_factory=dict)

    def allow(self, host, roles, since, until):
        self.spans |= {(host.name, role): (since, until) for role in roles.split()}

    def bears_out(self, frame):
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


def verdict_of(roles):
    if "active" in roles:
        return "HEALTHY" if "standby" in roles else "NO-STANDBY"
    return "RECOVERING" if "recovering" in roles else "NO-ACTIVE"


def moment_of(broker, state):
    """Wait for a state; give an instant before it was reached, and one after."""
    before = [0.0]

    def reached():
        now = time.time()
        return broker.state == state or before.append(now)

    wait_until(reached, f"{broker.name} to be {state}", timeout=120)
    return before[-1], time.time()


def fail_over(old, new, kill, pause):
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


def usage(lab, pid):
    return {"kilobytes": heap_kilobytes(pid), "threads": entries(pid, "task"),
            "descriptors": entries(pid, "fd"), "children": descendants(pid),
            "remote processes": sum(descendants(host.sshd.pid) for host in lab.hosts)}


def assert_flat(samples):
    """A poll under way adds to a sample, and a leak to every one, so the least are compared."""
    fifth = len(samples) // 5
    for name in samples[0]:
        series = [sample[name] for sample in samples]
        print(name, series)
        early, late = series[fifth:2 * fifth], series[-fifth:]
        assert min(late) <= max(early) + GROWTH.get(name, 0), name


@pytest.mark.long
def test_a_hundred_failovers_give_no_false_verdict_and_no_growth(amqtop):
    # ASan would hold on to 256 MB of what is freed, and to the stack of every allocation.
    amqtop.env["ASAN_OPTIONS"] += (":quarantine_size_mb=1:malloc_context_size=4"
                                   ":allocator_release_to_os_interval_ms=1000")
    chance = random.Random(8)
    with Lab(Options(acquire_interval_ms=100), start=False) as lab, Screen(amqtop, *SIZE) as screen:
        for host in lab.hosts:
            warm_up(host.broker)
        lab.start()
        lab.a.broker.load.send("orders", 7)
        frames = Frames(screen, *SIZE)
        screen.start("--config", lab.config(b={"ssh_client": "openssh"}))
        frames.take_until("HEALTHY")

        (old, new), samples, tally, false = lab.hosts, [], Counter(), []
        for _ in range(FAILOVERS):
            seen, kill, linger = [], chance.random() < 0.5, chance.random() < 0.1
            truth = fail_over(old, new, kill, lambda: linger and seen.extend(
                frames.take_until("NO-STANDBY",
                                  f"{new.name} is active.*[,;] {old.name} is not running")))
            seen += frames.take_until("HEALTHY", f"{new.name} is active")
            story = " ".join(frame.reason[:4] if frame.verdict == "HEALTHY" else frame.verdict
                             for frame in seen)
            went_back = re.search(f"(NO-|RECOVERING).*{old.name}", story)
            if wrong := [frame for frame in seen if went_back or not truth.bears_out(frame)]:
                print(f"{old.name} {'killed' if kill else 'stopped'}", *wrong, truth, sep="\n  ")
                false += wrong
            tally.update(frame.verdict for frame in seen)
            samples.append(usage(lab, screen.pid))
            old, new = new, old

        print(tally)
        assert not false
        assert_flat(samples)
        screen.wait_for("orders +queue +7")
        screen.press("q")
        assert screen.exit_code() == 0  # and LeakSanitizer has had its say
