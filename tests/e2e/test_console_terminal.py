"""What the console does to a terminal. It needs no broker for that."""

import os
import re
import signal
import subprocess

import pytest

from lab import Sshd, wait_until
from screen import PROMPT

SSH_PASSWORD = "ssh-Pw-2m8x4"
COLOUR = re.compile(r"\x1b\[(?:\d+;)*[34][0-8][;m]")


@pytest.fixture(scope="module")
def sshd():
    with Sshd(password=SSH_PASSWORD) as sshd:
        yield sshd


@pytest.fixture
def config(sshd, tmp_path):
    def write(key=True):
        path = tmp_path / "config.ini"
        path.write_text(
            f"[pair bare]\nbrokers = a, b\nssh = {sshd.destination}\njolokia = none\n"
            f"known_hosts = {sshd.known_hosts}\n"
            + (f"ssh_key = {sshd.key.path}\n" if key else "")
            + f"[broker a]\nbase = {tmp_path}/a\n[broker b]\nbase = {tmp_path}/b\n")
        return path
    return write


@pytest.fixture
def start(screen, config):
    def start(*arguments, key=True, **env):
        screen.start("--config", config(key), *arguments, env=env)
    return start


@pytest.fixture
def console(screen, start):
    start()
    screen.wait_for("q quit")
    assert not screen.restored
    return screen


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_quitting_restores_the_terminal(console, key):
    console.press(key)
    assert console.exit_code() == 0
    assert console.restored


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGSEGV", "SIGABRT"])
def test_a_signal_restores_the_terminal(screen, start, name):
    start(ASAN_OPTIONS="handle_segv=0", TSAN_OPTIONS="handle_segv=0")
    screen.wait_for("q quit")
    os.kill(screen.pid, signal.Signals[name])
    assert screen.exit_code() == 128 + signal.Signals[name]
    assert screen.restored


def test_it_leaves_when_the_terminal_vanishes(console):
    console.hang_up()
    assert not console.running


def test_it_leaves_even_if_no_hangup_signal_comes(amqtop, config):
    ours, theirs = os.openpty()
    with subprocess.Popen([amqtop.binary, "--config", config()], stdin=theirs, stdout=theirs,
                          env={**amqtop.env, "TERM": "xterm"}, start_new_session=True) as console:
        try:
            os.close(theirs)
            seen = b""
            while b"quit" not in seen:
                seen += os.read(ours, 4096)
            os.close(ours)
            assert console.wait(timeout=30) != 0
        finally:
            console.kill()


def test_suspending_gives_the_terminal_back_for_a_while(console):
    in_console = console.modes
    console.press("C-z")
    console.wait_for(PROMPT)
    assert console.restored
    console.type("fg\n")
    console.wait_for("q quit")
    assert console.modes == in_console
    console.press("Right")
    console.wait_for("─ Queues ─")
    console.press("q")
    assert console.exit_code() == 0
    assert console.restored


def test_it_can_be_ended_while_suspended(console):
    console.press("C-z")
    console.wait_for(PROMPT)
    os.kill(console.pid, signal.SIGTERM)
    os.kill(console.pid, signal.SIGCONT)
    wait_until(lambda: not console.running, "amqtop to end")
    assert console.restored


def test_ssh_prompts_come_first_and_are_not_echoed(screen, start):
    recording = screen.record()
    start(key=False)

    def answer():
        text = screen.wait_until(lambda text: re.search(r"q quit|assword.*:\s*\Z", text))
        if "q quit" in text:
            return True
        screen.type(SSH_PASSWORD + "\n")
        screen.wait_until(lambda now: now != text)

    screen.wait_for("assword")
    wait_until(answer, "the console")
    wait_until(lambda: b"quit" in recording.read_bytes(), "the recording")
    assert SSH_PASSWORD.encode() not in recording.read_bytes()


def test_ctrl_c_at_a_prompt_brings_the_echo_back(screen, start):
    start(key=False)
    screen.wait_for("assword")
    assert not screen.restored
    screen.press("x", "C-c")
    assert screen.exit_code() == 130
    assert screen.restored


@pytest.mark.parametrize("theme, sign", [
    ("dark", "48;5;110m"), ("light", "48;5;231m"), ("high-contrast", "48;5;16m")])
def test_shipped_themes(screen, start, theme, sign):
    start("-o", f"theme={theme}")
    screen.wait_for("q quit")
    assert sign in screen.capture(colour=True)


@pytest.mark.parametrize("arguments, env", [
    (["-o", "theme=mono"], {}), ([], {"NO_COLOR": "1"}), ([], {"TERM": "vt100"})])
def test_without_colour(screen, start, arguments, env):
    start(*arguments, **env)
    screen.wait_for("q quit")
    capture = screen.capture(colour=True)
    assert "7m" in capture and not COLOUR.search(capture)


def test_eight_colours_and_ascii(screen, start):
    start(TERM="screen", LANG="C")
    screen.wait_for(r"\+- a ", r"\+- Backlog -", "q quit")
    capture = screen.capture(colour=True)
    assert capture.isascii() and "\x1b[46m" in capture and ";5;" not in capture


def test_a_theme_of_ones_own(screen, start, tmp_path):
    theme = tmp_path / "mine.ini"
    theme.write_text("[theme]\nborder = 201\n")
    start("-o", f"theme={theme}")
    screen.wait_for("q quit")
    assert "38;5;201m" in screen.capture(colour=True)


def test_a_bad_theme_is_refused_before_the_screen_opens(screen, start, tmp_path):
    screen.resize(300, 24)
    theme = tmp_path / "mine.ini"
    theme.write_text("[theme]\nborder = pink\n")
    start("-o", f"theme={theme}")
    assert screen.exit_code() == 3
    screen.wait_for('mine.ini:2: "pink" is not a colour; use 0 to 255')


@pytest.mark.parametrize("term", ["no-such-terminal", "dumb"])
def test_an_unusable_terminal_is_named(screen, start, term):
    start(TERM=term)
    assert screen.exit_code() == 3
    screen.wait_for(f'type "{term}"; set TERM')
    assert screen.restored


@pytest.mark.parametrize("term", ["tmux-256color", "xterm-256color"])
def test_both_forms_of_mouse_report_are_read_also_after_a_suspend(screen, start, term):
    start(TERM=term)
    screen.wait_for("q quit")
    screen.press("C-z")
    wait_until(lambda: screen.restored, "the terminal to be restored")
    screen.type("fg\n")
    wait_until(lambda: screen.reports_mouse, "mouse reports")
    screen.click("Stores")
    screen.wait_for("─ Stores ─")
    # In the X10 form, the column of the first click is the byte of the key q.
    screen.press("-H", *b"\x1b[M q(\x1b[M#q(\x1b[M -\"".hex(" ").split())
    screen.wait_for("─ Queues ─")


def test_the_mouse_can_be_left_to_the_terminal(screen, start):
    start("-o", "mouse=no")
    screen.wait_for("q quit")
    assert not screen.reports_mouse


def test_r_asks_again_for_a_declined_ssh_login(screen, start):
    start(key=False)

    def decline():
        text = screen.wait_until(lambda text: re.search(r"q quit|Login|assword.*:\s*\Z", text))
        if "q quit" not in text:
            screen.press("Escape" if "Login" in text else "C-d")
            screen.wait_until(lambda now: now != text)
        return len(re.findall("ssh +login refused", text)) == 2

    def log_in():
        text = screen.wait_until(lambda text: "Login" in text or text.count("DOWN") == 2)
        if "Login" in text:
            screen.type(SSH_PASSWORD)
            screen.wait_for("•" * len(SSH_PASSWORD))
            screen.press("Enter")
            screen.wait_for_no("•")
        return "Login" not in text

    wait_until(decline, "both logins to be refused")
    screen.press("r")
    wait_until(log_in, "both logins")


@pytest.mark.parametrize("command", [["status"], ["doctor"], ["purge", "q"], ["replay", "x.amqtop"],
                                     ["journal", "--dir", "."]])
def test_every_command_refuses_an_unknown_theme(amqtop, config, command):
    result = amqtop.run(*command, "--config", config(), "--theme", "drak")
    assert result.returncode == 3 and 'no theme "drak"; did you mean dark?' in result.stderr


@pytest.mark.parametrize("command", [["bundle", "--output"], ["export", "q", "--output"],
                                     ["status", "--debug-log"], ["journal", "--dir"]])
def test_a_dash_is_not_taken_for_a_file(amqtop, config, command):
    result = amqtop.run(*command, "-", "--config", config())
    assert result.returncode == 3 and f"{command[-1]}: - does not stand for" in result.stderr
    assert not (amqtop.home / "-").exists()
