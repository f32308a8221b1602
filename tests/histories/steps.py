"""The steps that a history is made of. Each prints as a sentence.

The fields of a client's step are the keys of its request to Driver.java.
"""

from dataclasses import dataclass
from typing import Any, Literal

from .settings import DAY_MS

# How a client ends its work, and the words for that.
ENDINGS = {
    "none": "with no transaction",
    "commit": "in a transaction that commits",
    "rollback": "in a transaction that rolls back",
    "reject": "and reject them",
    "xa-commit": "in an XA transaction that commits in two phases",
    "xa-one-phase": "in an XA transaction that commits in one phase",
    "xa-rollback": "in an XA transaction that is prepared and rolled back",
    "xa-prepared": "in an XA transaction that stays prepared",
}
COMMITTING = ("none", "commit", "xa-commit", "xa-one-phase")
EU = "region = 'EU'"


def is_eu(n: int) -> bool:
    return n % 3 == 0


@dataclass(frozen=True)
class Source:
    """A queue, or a durable subscription to a topic."""
    source: str
    client: str | None = None
    name: str | None = None
    selector: str | None = None

    def __str__(self) -> str:
        subscription = f" for {self.client}:{self.name}" if self.name else ""
        return self.source + subscription + (f" where {self.selector}" if self.selector else "")


@dataclass(frozen=True)
class Send:
    """Each message has a number of its own in the property `n`, which also picks its destination
    from `to`, its priority, and its property `region`."""
    to: tuple[str, ...]
    first: int
    count: int
    size: int = 100
    kind: str = "text"
    ending: str = "none"
    batch: int = 1000  # messages in each transaction
    compressed: bool = False
    grouped: bool = False
    priorities: tuple[int, ...] = (4,)
    ttl_ms: int = 0
    delay_ms: int = 0

    @property
    def expires_at_once(self) -> bool:
        return 0 < self.ttl_ms < DAY_MS

    def __str__(self) -> str:
        details = {"compressed": self.compressed, "in groups": self.grouped,
                   f"with priorities {self.priorities}": len(self.priorities) > 1,
                   f"to live {self.ttl_ms} ms": self.ttl_ms,
                   f"delayed by {self.delay_ms} ms": self.delay_ms,
                   f"{self.batch} at a time": self.ending != "none" and self.batch < self.count}
        return ", ".join([
            f"Send {self.kind} messages {self.first} to {self.first + self.count - 1}, of "
            f"{self.size} bytes, to {' and '.join(self.to)}",
            *(words for words, holds in details.items() if holds), ENDINGS[self.ending]])


@dataclass(frozen=True)
class Consume:
    """With a count of 0 it only creates the queue or the subscription."""
    origin: Source
    count: int
    ending: str = "none"
    serial: int = 0  # names its XA transaction

    def __str__(self) -> str:
        if not self.count:
            return f"Create {self.origin}"
        return f"Take up to {self.count} from {self.origin}, {ENDINGS[self.ending]}"


@dataclass(frozen=True)
class Unsubscribe:
    subscription: Source

    def __str__(self) -> str:
        return f"Remove the subscription {self.subscription}"


@dataclass(frozen=True)
class Event:
    """Something that the broker does, or that happens to it."""
    kind: Literal["restart", "crash", "checkpoint", "compact", "resolve"]

    def __str__(self) -> str:
        return {"restart": "Stop the broker cleanly, and start it",
                "crash": "Crash the broker, and start it",
                "checkpoint": "Write the index, and clean up the journal",
                "compact": "Compact the acknowledgements",
                "resolve": "End the prepared XA transactions"}[self.kind]


Step = Send | Consume | Unsubscribe | Event


def request(step: Send | Consume | Unsubscribe, port: int) -> dict[str, Any]:
    if isinstance(step, Send):
        return {"op": "send", "port": port, **vars(step)}
    if isinstance(step, Consume):
        return {"op": "consume", "port": port, **vars(step.origin), "count": step.count,
                "ending": step.ending, "serial": step.serial}
    return {"op": "unsubscribe", "port": port, **vars(step.subscription)}
