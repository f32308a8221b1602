"""How many of a split-brain's messages come back: of a quiet one by each way out, and of a busy one
by amqtop, beside what its report says."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab import Lab, LabError
from lab.client import Client
from lab.repair_checks import drain_all
from lab.split_brain import QUEUE, BusySplitBrain, Ledger, label, quiet_split_brain

DRAIN_SECONDS = 30
QUIET_SECONDS = 5
BUSY_SECONDS = 25

REPAIR = ["repair", "--confirm", "lab"]


def usual_advice(_: Path, lab: Lab) -> None:
    lab.b.broker.stop()
    lab.a.broker.stop()
    lab.a.broker.launch()


def index_rebuild(_: Path, lab: Lab) -> None:
    lab.b.broker.stop()
    lab.remove_indexes()
    lab.a.broker.launch()


def act(binary: Path, lab: Lab, words: list[str], check: bool = True) -> Any:
    env = {**os.environ, "XDG_STATE_HOME": str(lab.dir / "state")}
    return json.loads(subprocess.run(
        [str(binary), "--config", str(lab.config(allow="all")), *words, "--json"], env=env,
        capture_output=True, check=check).stdout)


def contain_and_repair(binary: Path, lab: Lab) -> None:
    act(binary, lab, ["contain", "--keep", "mq-a", "--confirm", "mq-b"])
    act(binary, lab, REPAIR)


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


def quiet_case(binary: Path, name: str) -> None:
    with Lab(storage="lying", start=False) as lab:
        ledger = quiet_split_brain(lab)
        WAYS[name](binary, lab)
        drain(lab, ledger)
        sent = len(ledger.sent[QUEUE])
        print(f"  {name:38} {sent - len(ledger.owed()):4}/{sent} {len(ledger.duplicates()):6}"
              f" {lab.a.broker.output.count('Restarting broker'):14}", flush=True)


def busy_case(binary: Path) -> None:
    with Lab(storage="lying", start=False) as lab:
        with BusySplitBrain(lab) as busy:
            time.sleep(BUSY_SECONDS)
            # Either broker may stop by itself meanwhile, and a repair is due all the same.
            plan = act(binary, lab, ["contain", "--dry-run"])
            contained = act(binary, lab, ["contain", "--confirm", plan["loser"]], check=False)
        report = json.loads(Path(act(binary, lab, REPAIR)["report_json"]).read_text())
        taken, ledger = drain_all(lab.active.broker), busy.ledger
    ids = {name: message_id for each in taken.values() for name, message_id in each.items()}
    lost = {name for each in taken for name in ledger.owed(each)} - set(ids) - busy.unconfirmed_acks
    twice = {ids[name] for name in ledger.acknowledged[QUEUE] if name in ids}
    flagged = {each for listed in report["possible_duplicates"].values() for each in listed}
    partial = [names for names in busy.transactions if set() < lost & set(names) < set(names)]
    print(f"  {BUSY_SECONDS} s under load; contain: {contained['outcome']}, after the split-brain "
          f"ended by itself: {contained.get('ended_by_itself')}\n"
          f"    accepted {sum(len(ledger.sent[each]) for each in taken)}, lost {len(lost)}; "
          f"the report: {report['lost_at_least']} to {report['lost_at_most']}, "
          f"about {report['lost_estimated']}\n"
          f"    twice {len(twice)}, of which flagged {len(twice & flagged)}; "
          f"flagged in all {len(flagged)} of {len(ids)}\n"
          f"    partial transactions {len(partial)} of {len(busy.transactions)}; "
          f"the report names {len(report['transactions'])}", flush=True)


def run(binary: Path) -> None:
    print(f"  {'way out':38} delivered  twice  self-restarts")
    for name in WAYS:
        quiet_case(binary, name)
    print("  aim for amqtop: 1570, and none twice")
    busy_case(binary)
