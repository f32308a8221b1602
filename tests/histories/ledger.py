"""The clients' own record of what brokers accepted from them, and of what they consumed."""

from collections import defaultdict
from typing import Any

from .driver import Reply
from .settings import RETRIES, Settings
from .steps import COMMITTING, Consume, Send, Source, Unsubscribe, is_eu

Numbers = defaultdict[Source, set[int]]


class Ledger:
    """Message numbers, by the queue or subscription that they concern.

    The outcome is a "maybe" where the broker went away before it answered, or a transaction was
    left prepared. What the broker itself passes on, as to a DLQ, is not recorded.
    """

    def __init__(self, settings: Settings) -> None:
        self.accepted: Numbers = defaultdict(set)
        self.maybe_accepted: Numbers = defaultdict(set)
        self.consumed: Numbers = defaultdict(set)
        self.maybe_consumed: Numbers = defaultdict(set)
        self.subscriptions: set[Source] = set()
        # What each transaction that was left prepared sends and acknowledges, by its format id.
        self.prepared_sends: defaultdict[int, list[tuple[str, int]]] = defaultdict(list)
        self.prepared_acks: dict[int, tuple[Source, list[int]]] = {}
        self._settings = settings

    def enter(self, step: Send | Consume | Unsubscribe, reply: Reply) -> None:
        if isinstance(step, Unsubscribe):
            self.subscriptions.remove(step.subscription)
            self.accepted.pop(step.subscription, None)
            return
        certain, uncertain = reply.get("done", []), reply.get("unconfirmed", [])
        if step.ending == "xa-prepared":
            self._enter_prepared(step, certain)
        if step.ending == "xa-prepared" or _comes_back(step):
            certain, uncertain = [], certain + uncertain
        elif step.ending not in (*COMMITTING, "reject"):
            return
        if isinstance(step, Consume):
            self._enter_consumed(step.origin, certain, uncertain)
        elif not step.delay_ms and not step.expires_at_once:
            for column, sends in ((self.accepted, certain), (self.maybe_accepted, uncertain)):
                for address, n in sends:
                    for source in self.receivers(address, n):
                        column[source].add(n)

    def disagreements(self, source: Source, delivered: set[int]) -> set[int]:
        """What is owed and was not delivered, and what was consumed and delivered again."""
        owed = self.accepted[source] - self.consumed[source] - self.maybe_consumed[source]
        return (owed - delivered) | (self.consumed[source] & delivered)

    def receivers(self, address: str, n: int) -> list[Source]:
        if address.startswith("topic://"):
            return [each for each in self.subscriptions
                    if each.source == address and (is_eu(n) or not each.selector)]
        return [Source(queue) for queue in (address, *self._settings.copies(address))]

    def _enter_prepared(self, step: Send | Consume, done: list[Any]) -> None:
        """Driver.java names a transaction by the number of its first message, or by its serial."""
        if isinstance(step, Consume):
            self.prepared_acks[step.serial] = step.origin, done
            return
        for address, n in done:
            self.prepared_sends[n - (n - step.first) % step.batch].append((address, n))

    def _enter_consumed(self, origin: Source, certain: list[int], uncertain: list[int]) -> None:
        if origin.name:
            self.subscriptions.add(origin)
        source = origin if origin.name else Source(origin.source)
        self.consumed[source].update(certain)
        self.maybe_consumed[source].update(uncertain)


def _comes_back(step: Send | Consume) -> bool:
    """The redelivery plugin sends a rejected message again, until it has done so too often."""
    return isinstance(step, Consume) and step.origin.source == RETRIES and step.ending == "reject"
