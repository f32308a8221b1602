"""What consumers get from a broker, and how two such results differ."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .driver import Driver
from .generator import History
from .settings import PRICES, QUEUES
from .steps import Send, Source, request

Message = dict[str, Any]  # as Driver.java describes it; "n" is its number in the history
Messages = dict[Source, list[Message]]

# Published just before a drain. Who gets them shows which subscriptions exist, even empty ones,
# and with which selector.
PROBES = Send((PRICES,), first=1_000_000, count=3, priorities=(0,))
PAGING_TIMEOUT_MS = 10_000


@dataclass
class Deliveries:
    pending: Messages
    prepared: list[int]  # the XA transactions that were prepared
    released: Messages  # what came once those had ended
    scheduled: list[int]  # the messages that the scheduler holds
    probes: dict[Source, list[int]]

    def of(self, source: Source) -> list[Message]:
        return self.pending.get(source, []) + self.released.get(source, [])

    def without(self, unwanted: Mapping[Source, set[int]]) -> "Deliveries":
        def rest(all_of: Messages) -> Messages:
            return {source: [message for message in messages
                             if message["n"] not in unwanted.get(source, ())]
                    for source, messages in all_of.items()}

        return replace(self, pending=rest(self.pending), released=rest(self.released))

    def __str__(self) -> str:
        return "".join(f"{source}, {part}: {message['n']} {json.dumps(message, sort_keys=True)}\n"
                       for part, all_of in (("pending", self.pending), ("released", self.released))
                       for source, messages in all_of.items() for message in messages)


def drain(driver: Driver, port: int, history: History,
          depths: Callable[[], Mapping[str, int]]) -> Deliveries:
    """Consume from every queue, and from the history's subscriptions. `depths` asks the broker."""
    queues = [*QUEUES, *history.settings.dead_letter_queues()]
    sources = [*history.subscriptions, *history.removed_subscriptions, *map(Source, queues)]
    sources += [Source(address) for name in depths()
                if (address := f"queue://{name}") not in queues]

    def take(source: Source, wait_ms: int = 0) -> list[Message]:
        return list(driver.call("drain", port=port, wait_ms=wait_ms, **vars(source))["done"])

    def take_all() -> Messages:
        taken = {source: take(source) for source in sources}
        # On a busy machine a subscription can say that it has no more, and then give the rest.
        for source in taken:
            while source.name and taken[source] and (more := take(source)):
                taken[source] += more
        # A queue at its memory limit can say that it has no more before it has paged in the rest.
        # One whose count includes what a prepared transaction holds never gets to 0.
        for name, depth in depths().items():
            queue = Source(f"queue://{name}")
            while depth > 0 and queue in taken and (more := take(queue, PAGING_TIMEOUT_MS)):
                taken[queue] += more
                depth = depths()[name]
        return taken

    driver.call(**request(PROBES, port))
    pending = take_all()
    probes = {}
    for source, messages in pending.items():
        probes[source] = [n for n in numbers(messages) if n >= PROBES.first]
        pending[source] = [message for message in messages if message["n"] not in probes[source]]
    prepared = driver.call("resolve", port=port, ending="xa-commit")["done"]
    released = take_all() if prepared else {source: [] for source in sources}
    jobs = driver.call("jobs", port=port)["done"] if history.settings.scheduler else []
    return Deliveries(pending, prepared, released, sorted(numbers(jobs)), probes)


def numbers(messages: Sequence[Message]) -> list[int]:
    """A message that no history sent counts as number 0."""
    return [message["n"] or 0 for message in messages]


def differences(expected: Deliveries, got: Deliveries) -> Iterator[str]:
    for source in {**expected.pending, **got.pending}:
        yield from compare(str(source), expected.pending.get(source, []),
                           got.pending.get(source, []))
        yield from compare(f"{source}, once the prepared transactions had ended",
                           expected.released.get(source, []), got.released.get(source, []))
    yield from state_differences(expected, got)


def state_differences(expected: Deliveries, got: Deliveries) -> Iterator[str]:
    """In all but the messages of queues and subscriptions."""
    for source, probes in expected.probes.items():
        if source.name and got.probes[source] != probes:
            yield (f"{source} got {len(got.probes[source])} of {PROBES.count} new publications, "
                   f"and should get {len(probes)}")
    if got.prepared != expected.prepared:
        yield f"the prepared transactions are {got.prepared}, and should be {expected.prepared}"
    if got.scheduled != expected.scheduled:
        yield f"the scheduled messages are {got.scheduled}, and should be {expected.scheduled}"


def compare(where: str, expected: Sequence[Message], got: Sequence[Message],
            ignored: Collection[str] = ()) -> Iterator[str]:
    """By messages, then by order, then by each header that is not `ignored`."""
    wanted, came = numbers(expected), numbers(got)
    if missing := Counter(wanted) - Counter(came):
        yield f"{where}: {missing.total()} of {len(wanted)} are missing: {ranges(missing)}"
    if extra := Counter(came) - Counter(wanted):
        yield f"{where}: {extra.total()} should not have come: {ranges(extra)}"
    if missing or extra:
        return
    if wanted != came:
        place = next(i for i, (a, b) in enumerate(zip(wanted, came)) if a != b)
        yield (f"{where}: from place {place + 1} the order is {came[place:place + 8]}, and should "
               f"be {wanted[place:place + 8]}")
        return
    changes: dict[str, list[tuple[Message, Message]]] = {}
    for old, new in zip(expected, got):
        for key in sorted({*old, *new}):
            if key not in ignored and old.get(key) != new.get(key):
                changes.setdefault(key, []).append((old, new))
    for key, pairs in changes.items():
        old, new = pairs[0]
        yield (f"{where}: {len(pairs)} have another {key}; that of message {old['n']} is "
               f"{new.get(key)!r}, and should be {old.get(key)!r}")


def ranges(values: Collection[int], most: int = 12) -> str:
    """Such as "3-7, 12"."""
    present = set(values)
    firsts = sorted(n for n in present if n - 1 not in present)
    lasts = sorted(n for n in present if n + 1 not in present)
    texts = [str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts)]
    return ", ".join(texts[:most]) + ", and more" * (len(texts) > most)
