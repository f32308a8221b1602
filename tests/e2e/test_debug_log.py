"""`--debug-log` shows what amqtop did, and contains no secret."""

import re
from base64 import b64encode
from typing import NamedTuple

import pytest

from lab import Lab, Options
from lab.jolokia import PASSWORD as JOLOKIA_PASSWORD
from lab.jolokia import USER as JOLOKIA_USER

BROKER_USER, BROKER_PASSWORD = "app", "quince-Vb82x"
BODY, PROPERTY, IN_COMMAND = "medlar-Tz41q", "sorrel-Kd77m", "tansy-Wp09c"
SECRETS = [JOLOKIA_PASSWORD, f"{JOLOKIA_USER}:{JOLOKIA_PASSWORD}", BROKER_PASSWORD, BODY, PROPERTY,
           IN_COMMAND]
LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z \d+ "
                  r"(\w+) (\S+) (\d+ms|-) \[([\w ]+)\] ([ -~]+)")


class Event(NamedTuple):
    kind: str
    where: str
    duration: str
    result: str
    text: str


def encodings(secret):
    """The secret as it is, in hex, and in base64 at each of the three alignments."""
    raw = secret.encode()
    return [secret, raw.hex(),
            *(b64encode(bytes(shift) + raw).decode()[4:-4] for shift in range(3))]


def read_events(log):
    text = log.read_text(encoding="ascii")
    assert [form for secret in SECRETS for form in encodings(secret) if form in text] == []
    assert [line for line in text.splitlines() if not LINE.fullmatch(line)] == []
    return [Event(*fields) for fields in LINE.findall(text)]


def has(events, kind, where, result, text):
    return any((event.kind, event.result) == (kind, result) and event.duration != "-"
               and re.search(where, event.where) and re.search(text, event.text)
               for event in events)


@pytest.fixture(scope="module")
def lab():
    with Lab(Options(broker_login=(BROKER_USER, BROKER_PASSWORD))) as pair:
        yield pair


@pytest.fixture
def log(tmp_path):
    return tmp_path / "debug.log"


def test_status_logs_logins_scripts_and_requests(amqtop, lab, log):
    config = lab.config(b={"ssh_client": "openssh", "password_env": "SECRET"})
    status = amqtop.status(config, "--debug-log", str(log), env={"SECRET": JOLOKIA_PASSWORD})
    events = read_events(log)
    assert log.stat().st_mode & 0o777 == 0o600
    assert events[0].kind == "start" and events[0].text.endswith(" status")
    assert (events[-1].kind, events[-1].text) == ("exit", f"code {status.code}")
    for broker in "mq-a", "mq-b":
        assert has(events, "ssh", broker, "ok", "^login to "), events
        assert has(events, "script", broker, "ok", f"^store \\d+ {lab.store}"), events
    assert has(events, "jolokia", "mq-a", "HTTP 200", "read .*type=Broker"), events
    assert has(events, "jolokia", "mq-b", "failed", r" \| nothing listens"), events


def test_a_purge_logs_guards_steps_and_openwire_commands(amqtop, lab, log):
    queue = "logged.\u00e9"
    lab.a.broker.load.send(queue, 3, body=BODY, headers={"customer": PROPERTY})
    config = lab.config(allow="purge", broker_user=BROKER_USER,
                        password_command=f"echo {JOLOKIA_PASSWORD}")
    done = amqtop.act(config, "purge", queue, "--selector", f"customer = '{PROPERTY}'",
                      "--confirm", queue, "--debug-log", log,
                      "-o", f"broker_password_command=echo {BROKER_PASSWORD}")
    assert (done.code, done.json["removed"]) == (0, 3), done
    events = read_events(log)
    assert has(events, "guard", "lab", "ok", "."), events
    steps = [(event.result, event.text) for event in events if event.kind == "step"]
    assert steps and steps == [(result, step["id"].replace("\u00e9", r"\xc3\xa9"))
                               for step in done.json["steps"] for result in ("started", "ok")]
    assert has(events, "shell", "mq-a", "ok", "^start as "), events
    for command in "connect", "ConnectionInfo", "ConsumerInfo", "TransactionInfo":
        assert has(events, "openwire", "^tcp://", "ok", f"^{command}"), events
    assert has(events, "jolokia", "mq-a", "HTTP 200", r"logged\.\\xc3\\xa9"), events


@pytest.mark.parametrize("program, result", [("true", "exit 0"), ("/no/such/program", "exit 1")])
def test_a_configured_command_is_left_out(amqtop, lab, log, program, result):
    command = f"{program} {IN_COMMAND}"
    amqtop.act(lab.config(stop=command), "stop", "mq-b", "--dry-run", "--debug-log", log)
    events = read_events(log)
    assert has(events, "script", "mq-b", result, rf"check-command \({len(command)} bytes\)"), events


def test_refused_runs_are_appended(amqtop, log):
    for _ in range(2):
        refused = amqtop.run("status", "--debug-log", log, "--hosts", "a.invalid,b.invalid",
                             "-o", f"password={BROKER_PASSWORD}")
    events = read_events(log)
    assert [event.kind for event in events] == ["start", "exit"] * 2
    assert refused.returncode != 0 and events[-1].text == f"code {refused.returncode}"


def test_a_log_that_cannot_be_opened_is_a_refusal(amqtop, tmp_path):
    refused = amqtop.run("status", "--debug-log", tmp_path / "missing/debug.log")
    assert refused.returncode != 0
    assert "missing/debug.log: No such file or directory" in refused.stderr


def test_a_refused_selector_is_left_out(amqtop, lab, log):
    lab.a.broker.load.send("refused", 1)
    config = lab.config(allow="purge", broker_user=BROKER_USER, broker_password=BROKER_PASSWORD)
    refused = amqtop.act(config, "purge", "refused", "--selector", f"customer = '{PROPERTY}' AND",
                         "--confirm", "refused", "--debug-log", log)
    assert "not a valid selector" in str(refused.json), refused
    events = read_events(log)
    assert has(events, "openwire", "^tcp://", "failed", "^ConsumerInfo"), events


def test_the_output_of_a_failed_command_is_left_out(amqtop, lab, log):
    config = lab.config(allow="stop", stop=f"ls {IN_COMMAND}")
    failed = amqtop.act(config, "stop", "mq-b", "--confirm", "mq-b", "--debug-log", log)
    assert "it exited with 2" in str(failed.json), failed
    events = read_events(log)
    assert has(events, "step", "lab", "failed", "^stop"), events
