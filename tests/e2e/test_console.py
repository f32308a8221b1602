"""The console's views, in tmux, on a real pair."""

import re
from urllib.parse import urlsplit

import pytest

from lab import CATCH_ALL, PASSWORD, USER, Lab, Options, Relay, wait_until


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(filters=["queue Q.>", CATCH_ALL], scheduler=True)) as lab:
        load = lab.a.broker.load
        load.send("Q.deep", 1200)
        load.send("Q.busy", 30)
        load.consumer("Q.busy", prefetch=7)
        load.send("halted", 2)
        lab.a.broker.jolokia.execute(lab.a.broker.jolokia.queue("halted"), "pause")
        load.dead_letters("payments", 3, body='{"card":\n"declined\x1b[2J"}')
        load.dead_letters("quotes", 420, cause="expired")
        load.offline_durable("prices", "billing", "nightly", pending=55)
        load.durable("news", "web", "live")
        load.odd_names()
        yield lab


@pytest.fixture
def console(screen, lab):
    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY", "Q.deep")
    return screen


def test_pair_shows_both_brokers_and_the_backlog(console, lab):
    console.wait_for(r"lab +HEALTHY .* read-only +\d\d:\d\d:\d\d",
                     "mq-a +ACTIVE .*has the lock.* mq-b +STANDBY",
                     "clients on", r"store .*\d+%", "free",
                     "Backlog", r"Q.deep +queue +1,200 .*no consumer", "DLQ +423",
                     "billing:nightly +durable +55 .*offline")
    console.press("e")
    console.wait_for("Evidence", "held by mq-a", str(lab.a.broker.pid))
    console.press("G")
    console.wait_for(r"base +\S*/mq-b")


def test_queues_sort_filter_and_open(console):
    console.press("2")
    console.wait_for("▼DEPTH", "Q.deep", "ActiveMQ.DLQ", "Q.busy", "halted +paused")
    console.type("/queue q\n")
    console.wait_for("Q.deep", "Q.busy", r"2 of \d+ match /queue q")
    console.type("<<")
    console.wait_for("NAME▲", "Q.busy", "Q.deep")
    console.type("gd")
    console.wait_for("name +Q.busy", "depth +30", "consumers +1", "in flight +7", "queue Q.>")
    console.press("Escape")
    console.wait_for("NAME▲")
    console.type("/advisory\n")
    console.wait_for("No row matches")
    console.press("v")
    console.wait_for("with advisories", r"ActiveMQ\.Adv.* topic")


def test_a_wide_screen_has_every_column_and_the_details(console):
    console.resize(160, 50)
    console.type("2/Q.busy\n")
    console.wait_for(
        "NAME +KIND +▼DEPTH +OLDEST +GROWTH +IN +OUT +CONS +PROD +INFLIGHT +EXPIRED +MEM +STORE",
        r"Q.busy +queue +30 .* 1 +0 +7 +0 +0% +queue Q.>", "in flight +7")


@pytest.mark.threads
def test_dead_letters_open_down_to_a_body(console):
    console.press("3")
    console.wait_for(r"oldest read", r"ActiveMQ.DLQ +423 .* \d+s ")
    console.press("Enter")
    console.wait_for("DLQs › ActiveMQ.DLQ", "From ", "queue://quotes +420 .*[Ee]xpired",
                     "queue://payments +3 ")
    console.press("j", "Enter")
    console.wait_for("› queue://payments", "card", "1 of 3")
    console.press("Enter")
    console.wait_for(r"Body \(text as indented JSON", re.escape(r'"card": "declined\x1b[2J"'),
                     "JMS")
    for title in ("› queue://payments", "DLQs › ActiveMQ.DLQ ─", "─ DLQs ─"):
        console.press("Escape")
        console.wait_for(title)


def test_durables_and_stores(console):
    console.press("4")
    console.wait_for("billing +nightly +prices +offline .* 55", "web +live +news +online +- +0")
    console.press("Tab")
    for store in ("queue Q.>", "everything else", "txStore", "scheduler"):
        console.wait_for("JOURNALS", store)
    console.type("/Q.>\nd")
    console.wait_for("filter +queue://Q.>", r"used +[\d.]+ KiB", "1,200 +Q.deep", "30 +Q.busy")
    console.type("?G")
    console.wait_for("Help", "USED +Bytes written")


def test_odd_names_stay_text(console, amqtop):
    console.press("2")
    for name in ("it's \"quoted\"", "$(touch pwned)`id`", r"esc\x1b[31mred\x07bell", "注文.キュー",
                 r"back\slash %s%n"):
        console.wait_for(rf"│ {re.escape(name)} +queue +1 .*│\n")
    console.type("/キュー\n")
    console.wait_for(r"1 of \d+ match")
    console.type("/long.\n")
    console.wait_for(r"│ long\.x+…x+ +queue")
    console.press("d")
    name = console.wait_for(r"name +(long(?s:.*?))kind")[1]
    assert name.count("x") == 995
    assert not (amqtop.home / "pwned").exists()


def test_a_pause_holds_the_lists(console, lab):
    console.type("2/fresh\np")
    console.wait_for("FROZEN")
    lab.a.broker.load.send("fresh", 1)
    console.press("r")
    console.wait_for("HEALTHY", "FROZEN for [2-9]s", "No row matches")
    console.press("p")
    console.wait_for("fresh +queue +1 ")


def test_it_survives_any_size(console):
    for width, height in ((1, 1), (200, 2), (31, 9), (2, 60)):
        console.resize(width, height)
        console.type("2\n?1")
    console.resize(20, 4)
    console.wait_for("HEALTHY", "too small")
    console.resize(80, 24)
    console.wait_for("ACTIVE", "Backlog", "q quit")


@pytest.mark.threads
def test_a_401_asks_and_never_shows_the_password(screen, lab):
    recording = screen.record()
    screen.start("--config", lab.config(password="not-the-one"))

    def answer():
        """The next question, or True once there are rows."""
        text = screen.wait_until(lambda text: "Login" in text or "Q.deep" in text)
        if "Login" not in text:
            return True
        secret = re.search(r"[Pp]assword[^\n]*:\s*│", text)
        screen.type(PASSWORD if secret else USER)
        screen.wait_for("•" * len(PASSWORD) if secret else f"> {USER}")
        screen.press("Enter")
        screen.wait_for_no("•" if secret else f"> {USER}")

    screen.wait_for("Login")
    wait_until(answer, "the login to be accepted")
    wait_until(lambda: "Q.deep" in recording.read_text(errors="replace"), "the recording")
    assert PASSWORD.encode() not in recording.read_bytes()


def test_a_question_waits_for_the_typing_to_end(screen, lab):
    with Relay(urlsplit(lab.a.broker.jolokia.url).port) as relay:
        relay.freeze()
        url = f"http://127.0.0.1:{relay.port}/api/jolokia"
        screen.start("--config", lab.config(a={"jolokia": url}, password="not-the-one"))
        screen.wait_for("q quit")
        screen.type("p/ord")
        screen.wait_for("filter: ord")
        relay.thaw()
        screen.wait_for("FROZEN for [3-9]s", "filter: ord")
        screen.type("ers\n")
        screen.wait_for("Login", "> ▏")
        screen.press("Escape")
        screen.wait_for("match /orders")


def test_declining_a_login_keeps_the_rest(screen, lab):
    screen.start("--config", lab.config(password="not-the-one"))
    screen.wait_for("Login")
    screen.press("Escape")
    screen.wait_for("ACTIVE .* STANDBY", "Not known")
    screen.press("5")
    screen.wait_for("queue Q.>")


@pytest.mark.threads
def test_keys_work_while_both_hosts_are_frozen(console, lab):
    for host in lab.hosts:
        host.sshd.freeze()
    try:
        console.wait_for("UNKNOWN")
        console.press("4")
        console.wait_for("UNKNOWN", "─ Durables ─", "OLD|Not known")
        console.press("3", "r", "?")
        console.wait_for("Help")
        console.press("q")
        assert console.exit_code() == 0
    finally:
        for host in lab.hosts:
            host.sshd.thaw()


def test_status_text_fits_a_terminal(screen, lab):
    screen.resize(80, 120)
    screen.start("--config", lab.config(), "status")
    assert screen.exit_code() == 0
    screen.wait_for("lab +HEALTHY", "mq-a +ACTIVE", "mq-b +STANDBY", "Q.deep +queue +1,200",
                    r"and \d+ more", "billing", "everything else")
    assert "\x1b[32m" in screen.capture(colour=True)


# Last, since it spoils the pair.
@pytest.mark.threads
def test_a_split_brain_takes_over_the_screen(console, lab):
    console.type("2/Q.deep\n")
    lab.delete_lock()
    console.wait_for("SPLIT-BRAIN")
    assert "\x1b[48;5;160m" in console.capture(colour=True).splitlines()[0]
    lab.b.broker.load.send("Q.deep", 34)
    console.wait_for("BROKER", r"Q.deep +mq-a +queue +1,200 .*\n. Q.deep +mq-b +queue +[\d,]*34 ")
