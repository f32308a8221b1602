"""OpenWire clients that stay connected, and behave or misbehave as applications do."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from .broker import Broker
from .brokerxml import TEMPLATES
from .errors import LabError
from .jms import java_command
from .ports import LOOPBACK

# hung: has a selector, and never calls receive(). uncommitted: receives one message in a
# transaction. lazy: takes all with optimizeAcknowledge. browser: reads one message of a browse.
# flood: sends until it is blocked.
Habit = Literal["hung", "uncommitted", "lazy", "browser", "flood"]


@contextmanager
def jms_clients(broker: Broker) -> Iterator[Callable[[Habit, str, str], None]]:
    """Gives `start(habit, client_id, queue)`. Each client has a prefetch of 100, and is alice."""
    command = [*java_command(TEMPLATES / "JmsClients.java"),
               f"tcp://{LOOPBACK}:{broker.ports.openwire}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as jvm:
        def start(habit: Habit, client_id: str, queue: str) -> None:
            assert jvm.stdout
            print(habit, client_id, queue, file=jvm.stdin, flush=True)
            if not jvm.stdout.readline():
                raise LabError(f"the Java client {client_id} did not start")

        yield start
