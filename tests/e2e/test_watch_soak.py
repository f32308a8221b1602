"""One watcher through 300 real failovers and faults. SOAK_ROUNDS gives another number."""

import itertools
import math
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime

import pytest
from frames import Frame
from soak import LEAN_ASAN, Truth, assert_flat, fail_over, usage

from lab import Lab, Options, wait_until
from lab.usage import HeapMeter
from lab.warm import warm_up
from lab.watcher import NoticeFile, Watcher, Webhook

ROUNDS = int(os.environ.get("SOAK_ROUNDS", 300))
DEPTH = 7
SHORTEST_WAIT = 5  # seconds; the manual promises no notice of a state that has lasted less

# A fault: whether it is on the active host, what it affects, the calls that begin and end it, the
# verdict that it causes, and the roles that the broker may have meanwhile.
FAULTS = {
    "freeze the active": (True, "broker", "freeze", "thaw", "no-active", "hung"),
    "freeze the standby": (False, "broker", "freeze", "thaw", "no-standby", "hung"),
    "kill the standby": (False, "broker", "kill", "start", "no-standby", "down starting"),
    "stop the active's sshd": (True, "sshd", "stop", "start", "unknown", "unknown"),
    "stop the standby's sshd": (False, "sshd", "stop", "start", "unknown", "unknown"),
    "freeze the active's sshd": (True, "sshd", "freeze", "thaw", "unknown", "unknown"),
    "freeze the standby's sshd": (False, "sshd", "freeze", "thaw", "unknown", "unknown"),
}
# What the soak's kills cause. A rise in the recoveries' times is chance, but true, and so is what
# other programs do to the machine's disk.
CAUSED_FINDINGS = {"unclean-takeover", "repeated-crashes", "long-recovery", "disk-low"}


def rounds():
    """Failovers and faults in turn. Two faults of seven are held until their notice."""
    chance = random.Random(8)
    while True:
        for number, fault in enumerate(chance.sample(list(FAULTS), len(FAULTS))):
            yield chance.choice(["stop", "kill"]), False
            yield fault, number % 4 == 0


def frame_of(json, at):
    return Frame(json["verdict"].upper(), json["reason"], at)


class Soak:
    def __init__(self, lab, watcher, webhook):
        self.active, self.standby = lab.hosts
        self.watcher, self.webhook = watcher, webhook
        self.tally, self.false = Counter(), []

    def await_verdict(self, verdict):
        wait_until(lambda: self.watcher.status["verdict"] == verdict, verdict, 120, interval=0.2)

    def await_notice(self, verdict, active=None):
        def is_last():
            return any(last["verdict"] == verdict and active in (None, last["active"])
                       for last in self.webhook.of("verdict")[-1:])

        wait_until(is_last, f"a notice of {verdict}", timeout=120)

    def fail_over(self, kill):
        truth = fail_over(self.active, self.standby, kill, lambda: None)
        self.active, self.standby = self.standby, self.active
        self.await_notice("healthy", [self.active.name])
        return truth

    def suffer(self, fault, held):
        """The notice of the recovery is not awaited, because the watcher damps it."""
        on_active, part, begin, end, verdict, roles = FAULTS[fault]
        host, began = self.active if on_active else self.standby, time.time()
        getattr(getattr(host, part), begin)()
        (self.await_notice if held else self.await_verdict)(verdict)
        getattr(getattr(host, part), end)()
        truth = Truth()
        truth.allow(self.active, "active", 0, math.inf)
        truth.allow(self.standby, "standby", 0, math.inf)
        truth.allow(host, roles, began, time.time())
        self.await_verdict("healthy")
        return truth

    def sample_until_done(self, future):
        """Gives the verdicts that were served, and checks the figures."""
        frames = []
        while not wait([future], 0.2).done:
            status = self.watcher.status
            frames.append(frame_of(status, time.time()))
            queues = status["queues"]
            depths = [queue["depth"] for queue in queues or () if queue["name"] == "orders"]
            if queues is not None and depths != [DEPTH]:
                self.false.append(("depth", depths, frames[-1]))
        return frames

    def run_round(self, pool, event, held):
        began, old, before = time.time(), self.active, len(self.webhook.of("verdict"))
        known = len(self.false)
        frames = self.sample_until_done(future := (
            pool.submit(self.suffer, event, held) if event in FAULTS
            else pool.submit(self.fail_over, event == "kill")))
        truth, notices = future.result(), self.webhook.of("verdict")[before:]
        self.tally.update(frame.verdict for frame in frames)
        self.false += [(frame, truth) for frame in frames if not truth.bears_out(frame)]

        is_unseen = event in FAULTS and FAULTS[event][4] == "unknown"
        for notice in notices:
            frame = frame_of(notice, datetime.fromisoformat(notice["at"]).timestamp())
            is_early = frame.verdict != "HEALTHY" and frame.at + 1 < began + SHORTEST_WAIT
            is_blind = frame.verdict == "UNKNOWN" and not is_unseen
            if is_early or is_blind or not truth.bears_out(frame):
                self.false.append((notice, truth))
        takeovers = [(each["took_over_from"], "did not stop cleanly" in each["text"])
                     for each in notices if re.search("after a (failover|restart)", each["text"])]
        if takeovers != ([] if event in FAULTS else [(old.name, event == "kill")]):
            self.false.append(("takeovers", event, notices))
        told = [notice["verdict"] for notice in notices]
        # On a busy machine a failover may stand still for long enough to be reported.
        if event not in FAULTS and time.time() - began < 30 and told != ["healthy"]:
            self.false.append(("one notice", event, notices))
        print(f"{event}: {time.time() - began:.1f} s, {told}", *self.false[known:], sep="\n  ")


def finding_notices(receiver):
    return [(each["finding"]["id"], each["finding"]["subject"], each["finding"]["change"])
            for each in receiver.of("finding")]


@pytest.mark.long
def test_failovers_and_faults_give_no_false_verdict_or_notice_and_no_growth(amqtop, tmp_path):
    amqtop.env["ASAN_OPTIONS"] += LEAN_ASAN + ":verify_asan_link_order=0"
    file, heap = NoticeFile(tmp_path / "notices"), HeapMeter(tmp_path)
    with Lab(Options(acquire_interval_ms=100), start=False) as lab, Webhook() as webhook:
        for host in lab.hosts:
            warm_up(host.broker)
        lab.start()
        lab.a.broker.load.send("orders", DEPTH)
        config = lab.config(b={"ssh_client": "openssh"}, notify_url=webhook.url,
                            notify_command=file.command)
        with Watcher(amqtop, config, "--listen", "0", env=heap.env) as watcher, \
                ThreadPoolExecutor(1) as pool:
            webhook.wait_for("finding", id="no-consumers")
            standing = {(each["id"], each["subject"], "new") for each in watcher.status["findings"]}
            soak, samples = Soak(lab, watcher, webhook), []
            for event, held in itertools.islice(rounds(), ROUNDS):
                soak.run_round(pool, event, held)
                assert 'amqtop_verdict{pair="lab"' in watcher.get("/metrics")
                pid = watcher.process.pid
                samples.append(usage(lab, pid) | {"kilobytes": heap.kilobytes(pid)})
                print(" ", samples[-1], flush=True)

            # Findings wait after a takeover, so any false one would come with this true one.
            soak.active.broker.load.dead_letters("invoices", 1)
            webhook.wait_for("finding", id="dlq-not-empty")
            lab.delete_lock()
            for receiver in webhook, file:
                receiver.wait_for("verdict", verdict="split-brain")

        print(soak.tally, *finding_notices(webhook), sep="\n")
        assert not soak.false
        assert len(webhook.of("verdict", verdict="split-brain")) == 1
        assert file.of("verdict") == webhook.of("verdict")
        told = [each for each in finding_notices(webhook) if each[0] not in CAUSED_FINDINGS]
        assert len(told) == len(set(told))
        assert set(told) - standing == {("dlq-not-empty", "ActiveMQ.DLQ", "new")}
        assert_flat(samples, 2048 + 20 * ROUNDS)
