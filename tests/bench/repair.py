"""How many of a split-brain's 1,600 messages each way out delivers."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lab import Lab, LabError
from lab.client import Client
from lab.split_brain import QUEUE, Ledger, label, the_case

DRAIN_SECONDS = 30
QUIET_SECONDS = 5


def usual_advice(_: Path, lab: Lab) -> None:
    lab.b.broker.stop()
    lab.a.broker.stop()
    lab.a.broker.launch()


def index_rebuild(_: Path, lab: Lab) -> None:
    lab.b.broker.stop()
    lab.remove_indexes()
    lab.a.broker.launch()


def contain_and_repair(binary: Path, lab: Lab) -> None:
    env = {**os.environ, "XDG_STATE_HOME": str(lab.dir / "state")}
    for words in ["contain", "--keep", "mq-a", "--confirm", "mq-b"], ["repair", "--confirm", "lab"]:
        subprocess.run([str(binary), "--config", str(lab.config(allow="all")), *words], env=env,
                       stdout=subprocess.DEVNULL, check=True)


WAYS: dict[str, Callable[[Path, Lab], None]] = {
    "stop the loser, restart the survivor": usual_advice,
    "stop both, rebuild the index": index_rebuild,
    "amqtop contain, amqtop repair": contain_and_repair,
}


def drain(lab: Lab, ledger: Ledger) -> None:
    """As a client that reconnects would, since the broker may restart itself."""
    deadline = time.monotonic() + DRAIN_SECONDS
    while time.monotonic() < deadline:
        with suppress(LabError, TimeoutError), Client(lab.a.broker.ports.stomp) as client:
            client.subscribe(QUEUE)
            while True:
                message = client.receive(QUIET_SECONDS)
                ledger.acknowledged[QUEUE][label(message.body.decode(errors="replace"))] += 1
                client.ack(message)
        time.sleep(0.2)


def run(binary: Path) -> None:
    print(f"  {'way out':38} delivered  twice  self-restarts")
    for name, way in WAYS.items():
        with Lab(storage="lying", start=False) as lab:
            ledger = the_case(lab)
            way(binary, lab)
            drain(lab, ledger)
            sent = len(ledger.sent[QUEUE])
            print(f"  {name:38} {sent - len(ledger.owed()):4}/{sent} {len(ledger.duplicates()):6}"
                  f" {lab.a.broker.output.count('Restarting broker'):14}", flush=True)
    print("  aim for amqtop: 1570, and none twice")
