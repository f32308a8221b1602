"""Start a busy broker pair and open amqtop on it."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .client import Client
from .errors import LabError
from .options import CATCH_ALL, Options
from .pair import Lab
from .recovery import REPLAY_LINE
from .traffic import live_traffic, payload, seed

OPTIONS = Options(filters=["queue orders.>", "queue invoices.>", "topic prices", CATCH_ALL],
                  scheduler=True, store_limit_mb=512)

# The sweep for expired messages reads the journals, so the second broker would soon stop on an
# overwritten record, and end the split-brain before a newcomer has read the screen.
SPLIT_OPTIONS = replace(OPTIONS,
                        policy_entries='<policyEntry queue=">" expireMessagesPeriod="0"/>')

BACKLOG = 240_000  # messages: enough for a replay that can be watched

STUCK_CLIENT, STUCK_HOST, STUCK_QUEUE = "warehouse-3", "127.0.0.23", "orders.confirmed"


def rebuild_indexes(lab: Lab) -> None:
    print(f"demo: sending {BACKLOG:,} messages, then removing the index", file=sys.stderr)
    for queue in ("orders.archive", "invoices.archive", "audit.archive"):
        lab.a.broker.load.send(queue, BACKLOG // 3, size=1000)
    lab.remove_indexes()
    lab.a.broker.launch()
    lab.a.broker.wait_for_output(REPLAY_LINE)
    lab.b.broker.launch()


def split_brain(lab: Lab) -> None:
    print("demo: deleting the lock. Press C to contain the split-brain, then a to repair the store",
          file=sys.stderr)
    # A broker cannot open an index that the other is just writing.
    jolokia = lab.a.broker.jolokia
    jolokia.clean_up()
    lab.delete_lock()


def stuck_consumer(lab: Lab) -> Client:
    """A consumer on another address that takes its prefetch, and acknowledges nothing."""
    load = lab.a.broker.load
    client = load.client(STUCK_CLIENT, STUCK_HOST)
    # Subscribed later, it could wait for the broker's next expiry sweep to get all of them.
    client.subscribe(STUCK_QUEUE, prefetch=1000)
    load.send(STUCK_QUEUE, 500, body=payload())
    for _ in range(500):
        client.receive()
    return client


class Scenario(NamedTuple):
    """What is done to the pair before its traffic flows, and after."""
    before: Callable[[Lab], object] = lambda lab: None
    after: Callable[[Lab], object] = lambda lab: None
    options: Options = OPTIONS


SCENARIOS = {
    "healthy": Scenario(),
    "no-standby": Scenario(after=lambda lab: lab.b.broker.stop()),
    "split-brain": Scenario(before=split_brain, options=SPLIT_OPTIONS),
    "recovery": Scenario(after=rebuild_indexes),
    "stuck-consumer": Scenario(before=stuck_consumer),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="lab.demo", description=__doc__)
    parser.add_argument("amqtop", nargs="?", type=Path, default=Path("build/amqtop"))
    parser.add_argument("--scenario", choices=SCENARIOS, default="healthy")
    parser.add_argument("--serve", action="store_true",
                        help="only print the config's path, and run until signalled")
    arguments = parser.parse_args()
    if not arguments.serve and not os.access(arguments.amqtop, os.X_OK):
        parser.error(f"{arguments.amqtop} is not a program: run make")
    return arguments


def demo_config(lab: Lab) -> Path:
    """With limits so short that the orphan and the trends show within a minute."""
    return lab.config(allow="all", orphan_after="20s", trend_window="20s", stuck_after="10s")


def environment(lab: Lab) -> dict[str, str]:
    return {**os.environ, "XDG_STATE_HOME": str(lab.dir / "state")}


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def run_amqtop(program: Path, lab: Lab) -> int:
    command = [] if has_terminal() else ["status"]
    with subprocess.Popen([program.resolve(), "--config", demo_config(lab), *command],
                          env=environment(lab)) as amqtop:
        # amqtop decides what a signal means, and has the terminal to restore before we go.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: amqtop.send_signal(received))
    return amqtop.returncode if amqtop.returncode >= 0 else 128 - amqtop.returncode


def narrate_recovery(program: Path, lab: Lab) -> None:
    """For when there is no terminal to draw the console on."""
    command = [str(program.resolve()), "--config", str(demo_config(lab)), "status", "--json"]
    while lab.a.broker.state == "starting":
        status = subprocess.run(command, env=environment(lab), capture_output=True, check=False)
        print(json.loads(status.stdout)["reason"], flush=True)
        time.sleep(1)
    lab.a.broker.wait_for("active")


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    print("demo: starting two brokers on loopback", file=sys.stderr)
    scenario = SCENARIOS[arguments.scenario]
    with Lab(scenario.options) as lab:
        if not arguments.serve and has_terminal():
            print("demo: while the console is open, try the commands in another terminal:\n"
                  f"  {arguments.amqtop} status --config {demo_config(lab)}", file=sys.stderr)
        seed(lab.a.broker)
        scenario.before(lab)
        with live_traffic(lab):
            scenario.after(lab)
            if not arguments.serve:
                if arguments.scenario == "recovery" and not has_terminal():
                    narrate_recovery(arguments.amqtop, lab)
                return run_amqtop(arguments.amqtop, lab)
            print(demo_config(lab), flush=True)
            while True:
                signal.pause()


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (LabError, TimeoutError) as error:
        sys.exit(f"demo: {error}")
