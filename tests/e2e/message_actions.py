"""What the tests of the actions on messages and clients share."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lab import Broker, Lab, Options, Relay
from lab.amqtop import Amqtop, Outcome

DLQ = "ActiveMQ.DLQ"

# Any policy entry caps a browse at 400. A tight queue pages in about 400 messages of 1 KB.
POLICIES = """\
<policyEntry queue=">"/>
<policyEntry queue="tight.>" memoryLimit="1mb"/>
<policyEntry queue="small.>" memoryLimit="512kb" expireMessagesPeriod="0"/>
<policyEntry queue="flagged.>" memoryLimit="1mb" persistJMSRedelivered="true"/>
<policyEntry queue="fixed" memoryLimit="1mb"/>
<policyEntry queue="ranked.>" memoryLimit="1mb" prioritizedMessages="true"/>"""

# The site's policy: no operation on one queue, no removal on two, no setting without a dot in the
# queue's name, and mq-b keeps its durables.
ACCESS = """\
<restrict><cors><strict-checking/></cors>
<commands>
  <command>read</command><command>exec</command><command>search</command><command>version</command>
</commands><allow>
  <mbean><name>org.apache.activemq:destinationName=*.*,*</name><attribute>*</attribute></mbean>
</allow><deny>
  <mbean><name>org.apache.activemq:destinationName=denied,*</name><operation>*</operation></mbean>
  <mbean><name>org.apache.activemq:destinationName=tight.plain,*</name>
    <operation>removeMatchingMessages</operation></mbean>
  <mbean><name>org.apache.activemq:destinationName=tight.signed,*</name>
    <operation>removeMatchingMessages(java.lang.String,int)</operation></mbean>
  <mbean><name>org.apache.activemq:type=Broker,brokerName=mq-b</name>
    <operation>destroy*</operation></mbean>
</deny></restrict>"""

# An OpenWire commit: a TransactionInfo, with any command id, that wants a reply.
COMMIT = rb"\x07....\x01\x01\x78"


@contextmanager
def tight_lab() -> Iterator[Lab]:
    with Lab(Options(policy_entries=POLICIES, memory_limit_mb=64), start=False) as lab:
        for host in lab.hosts:
            (host.broker.dir / "conf/jolokia-access.xml").write_text(ACCESS)
        lab.start()
        yield lab


def actor(amqtop: Amqtop, lab: Lab, allow: str = "all") -> Callable[..., Outcome]:
    """Gives a call that runs and confirms an action. Its keywords are config keys."""
    def run(action: str, operand: str, *options: str, config: Path | None = None,
            **keys: Any) -> Outcome:
        word = "lab" if action in ("resolve", "restore") else operand
        config = config or lab.config(allow=keys.pop("allow", allow), **keys)
        return amqtop.act(config, action, operand, "--confirm", word, *options)
    return run


def emptied(broker: Broker, only: str | None = None) -> Broker:
    """Purges every queue, or `only` if it exists."""
    for queue in broker.jolokia.depths():
        if only in (None, queue):
            broker.jolokia.purge(queue)
    return broker


def depths(broker: Broker, *queues: str) -> list[int]:
    return [broker.jolokia.depths().get(queue, 0) for queue in queues]


def ids_in(broker: Broker, queue: str) -> list[str]:
    return [row["JMSMessageID"] for row in broker.jolokia.browse(queue)]


def fill(broker: Broker, queue: str, count: int, size: int = 1000, **headers: str) -> None:
    """Message N has `m`, which is the last digit of N, and `far` if it is among the last 50."""
    with broker.load.client() as client:
        for n in range(1, count + 1):
            marks = {"m": str(n % 10), **({"far": "yes"} if n > count - 50 else {})}
            # The broker itself may reorder what is sent without waiting, as its cache fills up.
            client.send(queue, f"message {n}".ljust(size), {**marks, **headers},
                        wait=n < 400 or n == count)


def setting(broker: Broker, queue: str, attribute: str | list[str]) -> Any:
    return broker.jolokia.read(broker.jolokia.queue(queue), attribute)


def saved_numbers(path: str | Path) -> list[int]:
    return [int(message["text"].split()[1]) for message in saved(path)]


def saved(path: str | Path) -> list[dict[str, Any]]:
    """The messages that a backup's header vouches for."""
    header, *lines = Path(path).read_text().splitlines()
    entries = [json.loads(line) for line in lines[:json.loads(header)["lines"] - 1]]
    return [entry for entry in entries if "id" in entry]


def drain(broker: Broker, queue: str) -> list[tuple[int, str, bool]]:
    """Consume all of a queue: each message's number and id, and whether it was redelivered."""
    return [(int(message.body.split()[1]), message.headers["message-id"].replace("\\c", ":"),
             "redelivered" in message.headers)
            for message in broker.load.consume(queue, broker.jolokia.depths()[queue])]


def numbers(broker: Broker, queue: str) -> list[int]:
    return [number for number, _, _ in drain(broker, queue)]


def config_through(lab: Lab, relay: Relay) -> Path:
    """The active broker's transport port is reached by way of `relay`."""
    keys = {"transport": f"tcp://127.0.0.1:{relay.port}", "transport_via": "direct"}
    return lab.config(**{"a" if lab.active is lab.a else "b": keys}, allow="all")


@contextmanager
def at_the_prompt(amqtop: Amqtop, config: Path, *arguments: str) -> Iterator[Callable[[str], int]]:
    """Run an action on a terminal up to its question; gives a call that answers, for the exit."""
    ours, theirs = os.openpty()
    with subprocess.Popen(["setsid", "--ctty", "--wait", amqtop.binary, "--config", config,
                           *arguments], env=amqtop.env, stdin=theirs, stdout=theirs,
                          stderr=theirs) as process, open(ours, "r+b", buffering=0) as terminal:
        os.close(theirs)
        shown = b""
        while b"Type " not in shown:
            shown += terminal.read(4096)

        def answer(word: str) -> int:
            terminal.write(f"{word}\n".encode())
            with suppress(OSError):
                while terminal.read(4096):
                    pass
            return process.wait()

        yield answer


@contextmanager
def started(amqtop: Amqtop, config: Path, *arguments: str) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([amqtop.binary, "--config", config, "--json", *arguments],
                          env=amqtop.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          encoding="utf-8", start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def outcome_of(process: "subprocess.Popen[str]") -> Outcome:
    printed, _ = process.communicate(timeout=180)
    return Outcome(process.returncode, json.loads(printed))
