"""The console while its links fail and come back. The pair itself stays healthy throughout."""

import itertools
import time
from contextlib import ExitStack, contextmanager

import pytest
from frames import EVIDENCE_LIMIT, Frames, verdicts
from screen import Screen

from lab import Lab, Relay, Sshd, wait_until
from lab.endless_server import endless_server
from lab.workspace import write_file

pytestmark = pytest.mark.long

SIZE = 200, 60  # with room for each queue that the tests add
SHELLS = 5  # that a console keeps on a host
HTTP_OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
queue_names = (f"after.{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.a.broker.load.send("orders", 7)
        yield lab


@pytest.fixture
def relay(lab):
    """In front of mq-a's sshd."""
    with Relay(lab.a.sshd.port) as relay:
        yield relay


@pytest.fixture
def known_hosts(lab, relay, tmp_path):
    return write_file(tmp_path / "known_hosts", lab.a.sshd.known_hosts_lines(relay.port))


@pytest.fixture
def configs(lab, relay, known_hosts):
    relayed = {"ssh": f"{lab.a.sshd.user}@127.0.0.1:{relay.port}", "known_hosts": known_hosts}
    return [lab.config(a=relayed, ssh_client=client) for client in ("libssh2", "openssh")]


@contextmanager
def open_console(amqtop, config):
    with Screen(amqtop, *SIZE) as screen:
        frames = Frames(screen, *SIZE)
        screen.start("--config", config)
        screen.wait_for("HEALTHY", "orders +queue +7")
        frames.take_until("HEALTHY")
        yield screen, frames
        screen.press("q")
        assert screen.exit_code() == 0


@pytest.fixture
def consoles(amqtop, colleague, configs):
    """One for each SSH client. They go through a fault side by side, which halves the waiting."""
    with ExitStack() as stack:
        yield [stack.enter_context(open_console(*each))
               for each in zip((amqtop, colleague), configs)]


def assert_live_and_marked(screen):
    screen.press("2")
    screen.wait_for("─ Queues ─", r"OLD, read \d+s ago", "orders +queue +7")


def assert_recovered(lab, consoles):
    queue = next(queue_names)
    lab.a.broker.load.send(queue, 3)
    for screen, _ in consoles:
        screen.wait_for("HEALTHY", f"{queue} +queue +3 ")
        screen.wait_for_no("OLD,")


@contextmanager
def setting(relay, **values):
    before = {name: getattr(relay, name) for name in values}
    vars(relay).update(values)
    yield
    vars(relay).update(before)


@contextmanager
def diverted(relay, port):
    with setting(relay, target_port=port):
        relay.cut()
        yield
    relay.cut()


@contextmanager
def resets(relay, after):
    with setting(relay, resetting=True):
        relay.cut_after(after)
        relay.cut()
        yield
    relay.cut_after(None)


@contextmanager
def endless(relay, opening, refrain, pause=0.01):
    with endless_server(opening, refrain, pause) as port, diverted(relay, port):
        yield


@contextmanager
def another_sshd(lab, relay, known_hosts=None, config=()):
    """It sees the same broker, since the lab's hosts are not isolated."""
    with Sshd(key=lab.key, config=config) as sshd:
        if known_hosts:
            known_hosts.write_text(known_hosts.read_text() + sshd.known_hosts_lines(relay.port))
        with diverted(relay, sshd.port):
            yield sshd


def profile(command):
    return f'ForceCommand {command}; eval "$SSH_ORIGINAL_COMMAND"'


SSH_FAULTS = {
    "stall": (lambda lab, relay, keys: setting(relay, stalling=True), "answer"),
    "resets": (lambda lab, relay, keys: resets(relay, 1000), "closed|reset"),
    "endless greeting": (lambda lab, relay, keys: endless(relay, b"", b"wait\r\n" * 200), ""),
    "changed host key": (lambda lab, relay, keys: another_sshd(lab, relay), "ssh-keygen -R"),
}


@pytest.mark.parametrize("fault, words", SSH_FAULTS.values(), ids=SSH_FAULTS)
def test_failing_ssh_is_unknown_until_it_is_back(lab, relay, known_hosts, consoles, fault, words):
    with fault(lab, relay, known_hosts):
        began = time.time()
        for screen, _ in consoles:
            screen.wait_for(f"UNKNOWN .*(?:{words})")
            assert_live_and_marked(screen)
        for _, frames in consoles:
            seen = frames.take()
            assert verdicts(seen) - {"HEALTHY"} == {"UNKNOWN"}, seen
            assert verdicts([each for each in seen if each.at > began + EVIDENCE_LIMIT]) <= {
                "UNKNOWN"}, seen
    assert_recovered(lab, consoles)
    for _, frames in consoles:
        assert verdicts(seen := frames.take()) <= {"UNKNOWN", "HEALTHY"}, seen


def test_an_endless_profile_leaves_only_the_tunnel(lab, relay, known_hosts, consoles):
    with another_sshd(lab, relay, known_hosts, [profile("yes")]):
        for _, frames in consoles:
            frames.take_until("UNKNOWN", "mq-a is active, but .* printed more than")
        queue = next(queue_names)
        lab.a.broker.load.send(queue, 3)
        for screen, frames in consoles:
            screen.wait_for(f"{queue} +queue +3 ")
            assert "HEALTHY" not in verdicts(frames.take())
    assert_recovered(lab, consoles)


def test_a_slow_connection_is_not_a_hung_broker(lab, relay, consoles):
    """A first pulse takes several round trips, which here add up to over 3 s."""
    relay.latency = 0.5
    relay.cut()
    for _, frames in consoles:
        seen = frames.take_until("UNKNOWN") + frames.take_until("HEALTHY")
        assert [each for each in seen if each.verdict not in ("UNKNOWN", "HEALTHY")] == []
    assert_recovered(lab, consoles)


def test_a_reset_during_the_login_is_no_refusal(amqtop, relay, configs):
    """A refused login would never be tried again."""
    for after, config in itertools.product(range(0, 2400, 200), configs):
        with resets(relay, after):
            status = amqtop.status(config).json
        assert status["verdict"] == "unknown" and "refused" not in status["reason"], after


@pytest.mark.threads
def test_a_banner_and_a_profile_that_never_falls_silent(lab, relay, known_hosts, consoles):
    banner = write_file(lab.dir / "banner", "\x1b[2JPermission denied (publickey).\n" * 200)
    noise = profile("seq 2000; { while echo you have mail; do sleep 0.3; done & }")
    with another_sshd(lab, relay, known_hosts, [f"Banner {banner}", noise]) as sshd:
        wait_until(lambda: sshd.log.read_text().count("Accepted publickey") == 2, "both to log in")
        assert_recovered(lab, consoles)
        assert_recovered(lab, consoles)
        assert sshd.log.read_text().count("Starting session") <= SHELLS * len(consoles)
        for screen, frames in consoles:
            assert "mail" not in screen.capture()
            assert verdicts(seen := frames.take()) <= {"UNKNOWN", "HEALTHY"}, seen


def test_it_leaves_with_its_terminal_in_mid_reply(amqtop, relay, configs):
    for config in configs:
        with Screen(amqtop) as screen:
            screen.start("--config", config)
            screen.wait_for("HEALTHY")
            with setting(relay, stalling=True):
                assert relay.stalled.wait(60)
                screen.hang_up()
            relay.stalled.clear()
            wait_until(lambda: not relay.connected, "its ssh to go too")


# With SSH answering, a Jolokia port that is open and silent is a hung broker.
JOLOKIA_FAULTS = {
    "delay": (lambda relay: setting(relay, latency=2), "NO-ACTIVE", "no reply in time"),
    "stall": (lambda relay: setting(relay, stalling=True), "NO-ACTIVE", "no reply in time"),
    "resets": (lambda relay: resets(relay, 300), "HEALTHY", "cut short"),
    "endless body": (lambda relay: endless(relay, HTTP_OK + b"\r\n", b"[" * 65536),
                     "HEALTHY", "larger than"),
    "endless headers": (lambda relay: endless(relay, HTTP_OK, b"X: " + b"y" * 9000 + b"\r\n"),
                        "HEALTHY", "[Tt]oo large"),
    "trickle": (lambda relay: endless(relay, HTTP_OK + b"\r\n[", b" ", 0.2),
                "NO-ACTIVE", "no reply in time"),
}


@pytest.mark.parametrize("fault, verdict, words", JOLOKIA_FAULTS.values(), ids=JOLOKIA_FAULTS)
def test_a_failing_direct_connection_marks_the_lists(amqtop, lab, fault, verdict, words):
    with Relay(lab.a.broker.ports.jolokia) as relay:
        direct = {"jolokia": f"http://127.0.0.1:{relay.port}/api/jolokia", "jolokia_via": "direct"}
        with open_console(amqtop, lab.config(a=direct)) as (screen, frames):
            with fault(relay):
                screen.press("e")
                screen.wait_for(verdict, f"jolokia .*{words}")
                assert_live_and_marked(screen)
            assert_recovered(lab, [(screen, frames)])
            assert verdicts(seen := frames.take()) <= {"UNKNOWN", "HEALTHY", verdict}, seen
