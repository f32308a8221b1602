"""The console through steps of a clock, through a suspend, and in a window with no room."""

import os
import signal
import time
from contextlib import contextmanager

import pytest
from frames import Frames, verdicts
from screen import PROMPT, Screen

from lab import Lab, Relay, Sshd, wait_until
from lab.clock import Clock
from lab.fleet import fleet_config
from lab.workspace import write_file

pytestmark = pytest.mark.long

SIZE = 160, 40
HOUR = 3600


@pytest.fixture(scope="module")
def lab():
    """The logs hold a failover, which a stepped clock could make look like an overlap."""
    with Lab() as lab:
        lab.a.broker.load.send("orders", 7)
        lab.failover()
        lab.a.broker.start("standby")
        yield lab


@pytest.fixture
def screen(amqtop):
    amqtop.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"  # libfaketime comes before it
    with Screen(amqtop, *SIZE) as screen:
        yield screen


@pytest.fixture
def frames(screen):
    return Frames(screen, *SIZE)


def start(screen, frames, config, env=None):
    screen.start("--config", config, env=env)
    screen.wait_for("HEALTHY", "orders +queue +7")
    frames.take_until("HEALTHY")


@contextmanager
def relayed(lab, host, sshd):
    """A relay in front of `sshd`, and the keys that reach `host`'s broker through both."""
    with Relay(sshd.port) as relay:
        keys = write_file(lab.dir / f"known-{relay.port}", sshd.known_hosts_lines(relay.port))
        yield relay, {"ssh": f"{host.sshd.user}@127.0.0.1:{relay.port}", "known_hosts": keys}


def await_seconds(frames, count):
    """Gives the frames of that many further ticks of the console's clock."""
    seen = frames.take()
    wait_until(lambda: seen.extend(frames.take()) or len({each.at for each in seen}) > count,
               "the clock to tick")
    return seen


def assert_no_overlap_is_told(screen):
    screen.press("8")
    assert "both-active" not in screen.wait_until(lambda text: "shutting down" in text)


def test_a_step_of_this_machines_clock_changes_only_the_dates(lab, screen, frames):
    clock = Clock(lab.dir / "own-clock")
    start(screen, frames, lab.config(), clock.env)
    for ahead in 5 * HOUR, -5 * HOUR:
        clock.set(ahead)
        seen = await_seconds(frames, 3)
        assert verdicts(seen) == {"HEALTHY"} and abs(seen[-1].at - time.time() - ahead) < 60
        assert "OLD," not in screen.capture()
    with frozen(lab.a.sshd):
        frames.take_until("UNKNOWN")
    frames.take_until("HEALTHY")
    assert_no_overlap_is_told(screen)


@pytest.mark.parametrize("ahead, client", [(HOUR, "libssh2"), (-HOUR, "openssh")])
def test_a_step_of_the_standbys_clock_is_no_alarm(amqtop, lab, screen, frames, ahead, client):
    clock = Clock(lab.dir / "host-clock")
    settings = " ".join(f"{name}={value}" for name, value in clock.env.items())
    with Sshd(key=lab.key, config=[f"SetEnv {settings}"]) as sshd, \
            relayed(lab, lab.a, sshd) as (relay, keys):
        config = lab.config(a=keys, ssh_client=client)
        start(screen, frames, config)
        clock.set(ahead)
        screen.press("7")
        screen.wait_for("The clock of mq-. is .* ahead")
        relay.cut()  # so that the process is dated anew
        wait_until(lambda: relay.accepted == 2, "a second login")
        seen = await_seconds(frames, 2) + frames.take_until("HEALTHY")
        assert verdicts(seen) <= {"HEALTHY", "UNKNOWN"}, seen
        assert_no_overlap_is_told(screen)
        amqtop.status_when(config, "healthy")


@contextmanager
def frozen(thing):
    thing.freeze()
    try:
        yield
    finally:
        thing.thaw()


def stay_away():
    """Not a wait for anything: the stop outlasts two polls, and not the evidence's 5 s."""
    time.sleep(2.5)


def ctrl_z(screen):
    screen.press("C-z")


def sigstop(screen):
    os.kill(screen.pid, signal.SIGSTOP)


def ctrl_z_and_bg(screen):
    ctrl_z(screen)
    screen.wait_for(PROMPT)
    screen.type("bg\n")
    screen.wait_for(PROMPT, PROMPT)


@pytest.mark.parametrize("suspend", [ctrl_z, sigstop, ctrl_z_and_bg])
def test_no_frame_after_a_suspend_is_from_before_it(lab, screen, frames, suspend):
    start(screen, frames, lab.config())
    in_console = screen.modes
    suspend(screen)
    screen.wait_for(PROMPT)
    with frozen(lab.a.broker):
        screen.type("stty sane; clear\n")  # as a shell with a line editor leaves the terminal
        stay_away()
        frames.take()
        screen.type("fg\n")
        seen = frames.take_until("NO-STANDBY", "mq-a is stopped")
        assert verdicts(seen) <= {"UNKNOWN", "NO-STANDBY"}, seen
        screen.wait_for("Backlog", "q quit")
        assert screen.modes == in_console
    frames.take_until("HEALTHY")
    screen.press("q")
    assert screen.exit_code() == 0 and screen.restored


@pytest.mark.parametrize("client", ["libssh2", "openssh"])
def test_a_laptop_wakes_to_a_dead_connection(lab, screen, frames, client):
    """Its timers have stood still, so only the clock shows that hours have passed."""
    clock = Clock(lab.dir / "laptop-clock", uptime=True)
    with relayed(lab, lab.b, lab.b.sshd) as (relay, keys):
        start(screen, frames, lab.config(b=keys, ssh_client=client), clock.env)
        relay.stalling = True
        assert relay.stalled.wait(60)
        relay.stalling = False
        with frozen(lab.a.broker):
            clock.set(8 * HOUR)
            seen = []
            while not (woken := [each for each in seen if each.at > time.time() + HOUR]) or \
                    woken[-1].verdict != "NO-STANDBY":
                seen += frames.take_until("NO-STANDBY", "mq-b is active, mq-a is stopped")
            assert verdicts(woken) == {"UNKNOWN", "NO-STANDBY"}, woken
        screen.wait_for("HEALTHY", "orders +queue +7")
        screen.wait_for_no("OLD,")


def test_ctrl_s_does_not_freeze_the_verdict(lab, screen, frames):
    start(screen, frames, lab.config())
    screen.press("C-s", "2")
    screen.wait_for("─ Queues ─")


def shrink(screen):
    screen.resize(1, 1)
    screen.wait_until(lambda text: not text.strip())


@pytest.mark.threads
def test_every_page_survives_a_window_of_one_cell(lab, screen, tmp_path):
    config = fleet_config(tmp_path / "all.ini",
                          {name: lab.config(allow="all") for name in ("east", "west")})
    screen.start("--config", config)
    screen.wait_for("2 healthy")
    moves = ["j", "NPage", "G", "PPage", "g", ">", "?", "j", "Escape"]
    shrink(screen)
    tour = [*moves, "Enter"]
    for view in "12345678":
        tour += [view, *moves, "Enter", *moves, "0", "Enter"]
    for key in [*tour, "1", "e", "0", "Enter"]:
        screen.press(key)  # one at a time, so that each page is drawn
    screen.resize(*SIZE)
    screen.wait_for("HEALTHY", "q quit")

    screen.press("2")
    screen.wait_for("─ Queues ─")
    screen.type("/orders\n")
    screen.choose("purge orders")
    for page, keys in [("Type orders", ["x", "Enter"]), ("refused ─", ["Tab", "Tab"]),
                       ("> --", ["Escape"])]:
        screen.wait_for(page)
        shrink(screen)
        screen.press(*keys)
        screen.resize(*SIZE)
    screen.press("C-c")
    assert screen.exit_code() in (0, 2)
    assert lab.b.broker.jolokia.depths()["orders"] == 7
