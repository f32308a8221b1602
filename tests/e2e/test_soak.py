"""One console through a hundred real failovers. SOAK_FAILOVERS gives another number."""

import os
import random
import re
from collections import Counter

import pytest
from frames import Frames
from screen import Screen
from soak import LEAN_ASAN, assert_flat, fail_over, usage

from lab import Lab, Options
from lab.warm import warm_up

FAILOVERS = int(os.environ.get("SOAK_FAILOVERS", 100))
SIZE = 480, 24  # no reason is clipped


@pytest.mark.long
def test_a_hundred_failovers_give_no_false_verdict_and_no_growth(amqtop):
    amqtop.env["ASAN_OPTIONS"] += LEAN_ASAN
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
        assert_flat(samples, 2048 + 60 * FAILOVERS)
        screen.wait_for("orders +queue +7")
        screen.press("q")
        assert screen.exit_code() == 0  # and LeakSanitizer has had its say
