"""Messages, dead letters and scheduled jobs in the console, on a real pair."""

import json
import re
from datetime import datetime, timezone

import pytest

from lab import Lab, Options, wait_until
from lab.amqtop import Outcome
from lab.jms import SAMPLE_COUNT, Jms

DEEP = 5000
HOUR = 3_600_000


@pytest.fixture(scope="module")
def lab():
    # The deep queue does not fit in its memory, so it is read from the journals.
    policy = '<policyEntry queue="deep" memoryLimit="1mb" producerFlowControl="false"/>'
    with Lab(Options(scheduler=True, policy_entries=policy)) as lab:
        load = lab.a.broker.load
        load.send("deep", DEEP - 2)
        load.send("deep", body='{"total":12345678901234567890,"lines":[{"sku":"a"}]}',
                  headers={"correlation-id": "order-4711"})
        load.send("deep", body="<order><sku>b</sku></order>", headers={"region": "north-sea"})
        load.dead_letters("quotes", 450, cause="expired")
        load.dead_letters("tonight", 3, body="late failure")
        load.offline_durable("prices", "billing", "nightly", pending=12)
        yield lab


def open_row(screen, lab, view, name, **config):
    screen.start("--config", lab.config(**config))
    screen.wait_for("HEALTHY", "deep")
    screen.type(f"{view}/{name}\n")
    screen.wait_for(r"1 of \d+ match")
    screen.press("Enter")


@pytest.mark.threads
def test_any_message_of_a_deep_queue_is_reached_without_loading_the_broker(screen, lab):
    jolokia = lab.a.broker.jolokia
    memory = jolokia.read(jolokia.queue("deep"), "MemoryUsageByteCount")
    open_row(screen, lab, 2, "deep")
    screen.wait_for("Messages +Clients +History", "From the journals", "message 1 ", "1 of 5,000")
    screen.press("G")
    screen.wait_for("message 4998", "<order>", " 5,000 of 5,000")
    screen.press("k", "Enter")
    screen.wait_for('│   "total": 12345678901234567890,', '│       "sku": "a"')
    screen.press("G")
    screen.wait_for("JMSCorrelationID +order-4711")
    screen.press("Escape")
    screen.wait_for("4,999 of 5,000")
    for text, row in [("order-4711", "4,999 .*total"), ("north-sea", "5,000 .*<order>"),
                      ("message 2345", "2,345 .*message 2345")]:
        screen.type(f"/{text}\n")
        screen.wait_for(row, f"/{text} .* 1 of 1 ")
    screen.type("/message\n")
    screen.wait_for("of 4,998")
    screen.press("G")
    screen.wait_for("message 4998", " 4,998 of 4,998")
    screen.press("g", *60 * ["NPage"])
    screen.wait_for(r"message (9\d\d) ", r"─ \1 of 4,998")
    screen.type("/absent\n")
    screen.wait_for("No match among the 5,000 messages")
    assert jolokia.read(jolokia.queue("deep"), "MemoryUsageByteCount") <= memory


def test_groups_cover_the_whole_dlq_and_find_a_message(screen, lab):
    open_row(screen, lab, 3, "DLQ")
    screen.wait_for("Causes +Messages", "queue://quotes +450 ", "queue://tonight +3 ")
    screen.type("/late failure\n")
    screen.wait_for_no("quotes")
    screen.wait_for("queue://tonight +3 ")
    screen.press("Enter")
    screen.wait_for("451 .*late failure", "453 .*late failure", "1 of 3")


def test_the_message_under_the_cursor_is_purged_and_leaves_the_list(screen, lab):
    load = lab.a.broker.load
    load.send("picked", 3)
    open_row(screen, lab, 2, "picked", allow="purge")
    screen.wait_for("ID:", "1 of 3 ─")
    screen.press("j")
    screen.choose("purge this message")
    screen.answer("picked")
    assert screen.outcome() == "done", screen.capture()
    screen.press("Escape")
    assert "message 2" not in screen.wait_until(lambda text: " of 2 ─" in text)
    assert [message.body for message in load.consume("picked", 2)] == [b"message 1", b"message 3"]


def test_a_durable_shows_its_backlog_with_ids_in_numeric_order(screen, lab):
    open_row(screen, lab, 4, "nightly")
    screen.wait_for("message 1 ", "1 of 12")
    screen.type(">")
    shown = screen.wait_until(lambda text: "ID▲" in text)
    assert re.findall(r"message (\d+)", shown)[:12] == [str(number) for number in range(1, 13)]


def test_queues_show_the_age_of_their_oldest_message(amqtop, screen, lab):
    jolokia = lab.a.broker.jolokia
    jolokia.clean_up()
    first = lab.a.broker.load.consumer("ActiveMQ.DLQ")
    sent = datetime.fromtimestamp(int(first.receive().headers["timestamp"]) // 1000, timezone.utc)
    first.close()
    queues = amqtop.status(lab.config(), "--oldest").json["queues"]
    oldest = {queue["name"]: queue["oldest"] for queue in queues}
    assert (oldest["ActiveMQ.DLQ"], oldest["tonight"]) == (f"{sent:%Y-%m-%dT%H:%M:%SZ}", None)
    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY", "deep")
    screen.press("2")
    screen.wait_for("OLDEST", r"deep +queue +5,000 +(\d+m )?\d+s ")


def scheduled(amqtop, config):
    result = amqtop.run("--config", config, "scheduled", "--json")
    return Outcome(result.returncode, json.loads(result.stdout))


def test_scheduled_jobs_are_those_that_the_broker_has(amqtop, screen, lab):
    load, jolokia = lab.a.broker.load, lab.a.broker.jolokia
    scheduler = f"{jolokia.broker},service=JobScheduler,name=JMS"
    load.send("soon", 5, headers={"AMQ_SCHEDULED_DELAY": "1"})
    load.send("later", 3, headers={"AMQ_SCHEDULED_DELAY": str(HOUR)})
    load.send("topic://daily", headers={"AMQ_SCHEDULED_CRON": "0 3 1 7 *"})
    load.send("ticks", headers={"AMQ_SCHEDULED_DELAY": "1", "AMQ_SCHEDULED_PERIOD": str(2 * HOUR),
                                "AMQ_SCHEDULED_REPEAT": "9"})

    def truth():
        return jolokia.read(scheduler, "AllJobs")

    wait_until(lambda: sorted(job["repeat"] for job in truth().values()) == [0, 0, 0, 0, 8])
    jolokia.execute(scheduler, "removeJob(java.lang.String)",
                    min(truth().values(), key=lambda job: job["next"])["jobId"])
    outcome = scheduled(amqtop, lab.config())
    jobs = outcome.json["jobs"]
    assert (outcome.code, outcome.json["source"], outcome.json["complete"]) == (0, "journals", True)
    assert [job["destination"] for job in jobs] == [
        "queue://later", "queue://later", "queue://ticks", "topic://daily"]
    assert {job["id"]: (job["due_at"], job["repeats"]) for job in jobs} == {
        name: (job["next"].replace(" ", "T") + "Z", job["repeat"]) for name, job in truth().items()}
    assert "8 more, every 2h" in amqtop.run("--config", lab.config(), "scheduled").stdout

    outcome = scheduled(amqtop, lab.config(ssh="none"))
    assert (outcome.code, outcome.json["source"]) == (1, "jmx"), outcome
    assert not outcome.json["complete"]
    assert outcome.json["jobs"][0]["id"] in [job["id"] for job in jobs[:2]]

    screen.start("--config", lab.config())
    screen.wait_for("HEALTHY")
    screen.press("s")
    screen.wait_for("Scheduled jobs", r"\d+m.* queue://later", "topic://daily +cron 0 3 1 7",
                    "1 of 4")


@pytest.mark.long
def test_every_kind_of_body_is_shown(screen, lab):
    Jms(lab.a.broker).samples("kinds")
    screen.resize(160, 45)
    open_row(screen, lab, 2, "kinds")
    screen.wait_for(f"1 of {SAMPLE_COUNT}")
    headings = set()
    for number in range(1, SAMPLE_COUNT + 1):
        headings.add(screen.wait_for(f" {number} of {SAMPLE_COUNT}", r"Body \((\w+)")[1])
        screen.press("j")
    assert headings >= {"text", "bytes", "map", "stream", "object"}
