"""Runs `repair`, and judges it by the test's own record and by what the files still hold."""

import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from .amqtop import Amqtop, Outcome
from .broker import Broker
from .client import Client
from .pair import Lab
from .stored_messages import Batch, batches, stored_messages_in
from .split_brain import DURABLE, QUEUE, TOPIC, TRANSACTED, Ledger, label
from .waiting import wait_until

REPAIR = ("repair", "--confirm", "lab")
END = "the end"
# With `scheduler`, a rejected message comes back to its queue under the same id.
REDELIVERY = """<plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap><defaultEntry>
    <redeliveryPolicy maximumRedeliveries="5" initialRedeliveryDelay="1000" redeliveryDelay="1000"/>
</defaultEntry></redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>"""


def redeliver(broker: Broker, name: str, count: int) -> None:
    """Send to a new queue, reject all, and wait until they are back. It takes REDELIVERY."""
    broker.load.send(name, count)
    with Client(broker.ports.stomp) as client:
        client.subscribe(name)
        for message in [client.receive() for _ in range(count)]:
            client.reject(message)
    counters = ["EnqueueCount", "QueueSize"]
    wait_until(lambda: bool(broker.jolokia.read(broker.jolokia.queue(name), counters) == {
        "EnqueueCount": 2 * count, "QueueSize": count}), "the redeliveries")


def contain(amqtop: Amqtop, config: Path) -> None:
    result = amqtop.act(config, "contain", "--keep", "mq-a", "--confirm", "mq-b")
    assert result.code == 0, result


def repair(amqtop: Amqtop, config: Path, *options: str) -> Outcome:
    result = amqtop.act(config, *REPAIR, *options, timeout=300)
    assert result.code == 0 and result.json["verified"], result
    return result


def report_of(result: Outcome) -> Any:
    return json.loads(Path(result.json["report_json"]).read_text())


def drain(broker: Broker, name: str = QUEUE,
          durable: tuple[str, str] | None = None) -> list[tuple[str, str]]:
    """The label and id of each pending message, up to one that is sent to mark the end."""
    client_id, subscription = durable or (None, None)
    taken: list[tuple[str, str]] = []
    with Client(broker.ports.stomp, client_id) as client:
        client.subscribe(name, subscription)
        end = f"{END} {client_id}"
        broker.load.send(name, body=end)
        while True:
            message = client.receive(60)
            text = message.body.decode()
            client.ack(message, wait=text == end)
            if text == end:
                return taken
            if not text.startswith(END):
                taken.append((label(text), message.headers["message-id"]))


def drain_all(broker: Broker) -> dict[str, dict[str, str]]:
    """After a BusySplitBrain: by destination, the id of each pending message by its label."""
    return {name: dict(drain(broker, name, DURABLE if name == TOPIC else None))
            for name in (QUEUE, *TRANSACTED, TOPIC)}


class Judge:
    """Make it once the repair has ended, and before anything more is consumed."""

    def __init__(self, lab: Lab, ledger: Ledger, result: Outcome) -> None:
        self._broker = lab.a.broker
        self._ledger = ledger
        self.report = report_of(result)
        # The new store is the work under test, and so no evidence.
        self.stored_messages = stored_messages_in(lab.store / ".amqtop")

    def queue(self, name: str = QUEUE) -> set[str]:
        consumed = set(self._ledger.acknowledged[name])
        delivered = self._check(f"queue://{name}", drain(self._broker, name),
                                set(self._ledger.sent[name]), consumed)
        assert not delivered & self.stored_messages.acknowledged
        return delivered

    def subscription(self, topic: str, durable: tuple[str, str], sent: set[str],
                     consumed: set[str]) -> set[str]:
        return self._check(topic, drain(self._broker, topic, durable), sent, consumed)

    def _check(self, address: str, taken: list[tuple[str, str]], sent: set[str],
               consumed: set[str]) -> set[str]:
        ids = dict(taken)
        assert not [name for name, times in Counter(name for name, _ in taken).items() if times > 1]
        lost = (sent - consumed) & self.stored_messages.present - set(ids)
        assert not lost, f"these still existed: {sorted(lost)}"
        assert not {ids[name] for name in consumed & set(ids)} - self._listed(
            "possible_duplicates", address), "these came twice, unannounced"
        assert not {ids[name] for name in set(ids) - set(self._ledger.sent[
            address.removeprefix("queue://")])} - self._listed("unconfirmed", address)
        sequences = defaultdict(list)
        for _, message_id in taken:
            producer, _, sequence = message_id.rpartition(":")
            sequences[producer].append(int(sequence))
        assert all(numbers == sorted(numbers) for numbers in sequences.values())
        return set(ids)

    def check_bounds(self, lost: int, unsure: int = 0, address: str | None = None) -> None:
        """Of all destinations, or of one. `unsure` more may be lost, for all that the test saw."""
        rows = [row for row in self.report["destinations"] if row["name"] == address]
        row = rows[0] if address else self.report
        least, most = row["lost_at_least"], row["lost_at_most"]
        assert least <= lost + unsure and (most is None or lost <= most), (least, lost, most)

    def _listed(self, key: str, address: str) -> set[str]:
        return set(self.report[key].get(address, []))


def journals(store: Path) -> dict[str, bytes]:
    """Of a plain KahaDB."""
    return {path.name: path.read_bytes() for path in store.glob("db-*.log")}


def batch_of(store: Path, name: str) -> tuple[Path, Batch]:
    return next((path, batch) for path in store.glob("db-*.log") for batch in batches(path)
                if f"{name} ".encode() in batch.records)


def overwrite(path: Path, offset: int, data: bytes) -> None:
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def forget_state(amqtop: Amqtop) -> None:
    """From here on it is a colleague, who has only what the store's directory holds."""
    for path in amqtop.state_home.iterdir():
        shutil.rmtree(path)


def restarts_cleanly(broker: Broker) -> None:
    broker.stop()
    broker.start("active")
    assert not [line for line in broker.output.splitlines()
                if "ERROR" in line or "orrupt" in line or "Exception" in line]
