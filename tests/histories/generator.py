"""Turns a seed into a history: a broker's settings, what happens to it, and the action to judge.

Each seed uses a few kinds of episode many times, rather than all of them once. Faults sit where
two or three features meet, and such histories reach those places far more often.

ActiveMQ is the judge, so a history avoids what makes it lose or add messages by itself:

- A start's replay skips what was appended to a compaction file. So the index is written before a
  crash that follows a compaction, and nothing is appended to such a file in a history with prepared
  transactions, from the oldest of which each start replays.
- That replay also gives older messages to a subscription that was made later. So the prepared
  transactions are ended before a subscription is made.
- With a prepared acknowledgement on a queue, 5.17 withholds other messages of that queue after
  several restarts. So such acknowledgements come only before the last restart.
- When transactions fill a queue's memory, 5.17 takes some of their messages for duplicates and
  removes them. So a queue is filled without transactions.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from .settings import (DAY_MS, FILTERS, INVOICES, PLAIN_QUEUES, PREALLOCATIONS, PRICES, QUOTES,
                       RETRIES, SMALL_MEMORY_KB, VIRTUAL_QUEUES, VIRTUAL_TOPIC, WORK, Settings)
from .steps import EU, Consume, Event, Send, Source, Step, Unsubscribe

# Seeds 1 to 200 take turns among the first group, 201 to 400 among the second, and so on. A new
# action therefore goes into a new group, and leaves the histories of those seeds as they are.
ACTION_GROUPS = (
    ("rebuild-index", "repair", "purge", "retry", "unsubscribe", "split-brain"),
    ("edit", "purge-id", "send", "delete", "pause", "disconnect", "resolve", "move", "copy"))
SEEDS_PER_GROUP = 200
ACTIONS = tuple(action for group in ACTION_GROUPS for action in group)

# What each client of one broker does during a split-brain.
Load = list[list[Send | Consume]]


@dataclass(frozen=True)
class History:
    seed: int
    action: str
    settings: Settings
    steps: list[Step]  # the last is a restart or a crash, and starts the broker that amqtop sees
    subscriptions: list[Source]
    removed_subscriptions: list[Source]
    loads: list[Load]  # one for each broker of a split-brain

    def __str__(self) -> str:
        lines = [f"Seed {self.seed}. The broker has: {self.settings}.",
                 *(f"{number:3}. {step}." for number, step in enumerate(self.steps, 1))]
        for broker, load in zip(("mq-a", "mq-b"), self.loads):
            lines.append(f"While both brokers serve, the clients of {broker} do this at once:")
            lines += [f"   - {'. '.join(map(str, client))}." for client in load]
        return "\n".join(lines)


def action_of(seed: int) -> str:
    group = ACTION_GROUPS[(seed - 1) // SEEDS_PER_GROUP % len(ACTION_GROUPS)]
    return group[seed % len(group)]


def generate(seed: int) -> History:
    return _Generator(seed).history()


class _Generator:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.action = action_of(seed)
        self.random = random.Random(seed)
        self.settings = self.choose_settings()
        self.steps: list[Step] = []
        self.subscriptions: list[Source] = []
        self.removed: list[Source] = []
        self.next_number = 1
        self.prepares = self.chance(0.3) or self.action == "resolve"
        self.compacted = False
        self.endings = ["none", "none"]
        if self.chance(0.6):
            self.endings += ["commit", "commit", "rollback"]
        if self.chance(0.4):
            self.endings += ["xa-commit", "xa-one-phase", "xa-rollback"]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose_settings(self) -> Settings:
        chance, choice = self.chance, self.random.choice
        # The actions of a later group have fewer seeds each, and must still meet every layout.
        filters = choice(FILTERS) if chance(0.3 if self.action in ACTION_GROUPS[0] else 0.5) else ()
        scheduler = chance(0.4)
        preallocation = choice(PREALLOCATIONS)
        # That strategy writes a MiB at a time, so only a longer file has more than one chunk.
        long_files = preallocation == "chunked_zeros" and chance(0.3)
        small_memory = chance(0.6 if self.action in ("purge", "move") else 0.25)
        return Settings(
            journal_kb=1100 if long_files else choice((64, 128, 256)),
            preallocation=preallocation, filters=filters,
            index_directory=not filters and chance(0.3), archive=chance(0.25),
            old_version=choice((6, 9, 10, 11)) if chance(0.15) else None,
            scheduler=scheduler, redelivery_plugin=scheduler and chance(0.7),
            time_stamp_plugin=chance(0.25), user_ids=chance(0.25), composite=chance(0.3),
            prioritized=chance(0.25), small_memory=small_memory,
            flow_control=small_memory and self.action != "split-brain",
            individual_dlqs=chance(0.4))

    def history(self) -> History:
        settings = self.settings
        optional: list[tuple[Callable[[], None], bool]] = [
            (self.use_topic, self.action == "unsubscribe" or self.chance(0.6)),
            (self.dead_letter, self.action in ("retry", "edit") or self.chance(0.4)),
            (self.remove_subscription, self.chance(0.2)),
            (self.use_virtual_topic, self.chance(0.3)),
            (self.leave_prepared, self.prepares),
            (self.expire, self.chance(0.3)),
            (self.send_large, self.chance(0.3)),
            (self.schedule, settings.scheduler),
            (self.redeliver, settings.redelivery_plugin),
            (self.compact, self.chance(0.4)),
            (self.restart, self.chance(0.6)),
            (self.fill_journal, self.chance(0.5))]
        kinds = [self.use_queue, *(episode for episode, chosen in optional if chosen)]
        episodes = 2 * kinds + self.random.choices(kinds, k=self.random.randint(1, 5))
        if settings.small_memory:
            episodes.append(self.exceed_memory)
        self.random.shuffle(episodes)
        for episode in episodes:
            episode()
        self.leave_work_for_the_action()
        if self.prepares and self.chance(0.6):
            self.steps.append(self.take(Source(self.some_queue()), "xa-prepared", 5))
        self.restart()
        loads = [self.load(), self.load()] if self.action == "split-brain" else []
        return History(self.seed, self.action, settings, self.steps, self.subscriptions,
                       self.removed, loads)

    def numbers(self, count: int) -> int:
        self.next_number += count
        return self.next_number - count

    def plain(self, address: str, count: int, size: int = 100) -> Send:
        return Send((address,), self.numbers(count), count, size)

    def varied(self, *to: str) -> Send:
        chance, choice = self.chance, self.random.choice
        count = self.random.randint(3, 40)
        # KahaDB orders by three bands of priority. Within a band, the order of delivery depends on
        # how the queue was paged in, so a broker that heeds priorities gets one of each band.
        priorities = (1, 4, 7) if self.settings.prioritized else tuple(range(10))
        return Send(to, self.numbers(count), count, size=choice((0, 100, 1000, 3000)),
                    kind=choice(("text", "text", "bytes", "map")), ending=choice(self.endings),
                    batch=choice((5, 1000)), compressed=chance(0.2), grouped=chance(0.15),
                    priorities=priorities if chance(0.4) else (4,),
                    ttl_ms=DAY_MS if chance(0.2) else 0)

    def take(self, origin: Source, ending: str | None = None, most: int = 25) -> Consume:
        return Consume(origin, self.random.randint(1, most),
                       ending or self.random.choice(self.endings), self.numbers(1))

    def some_queue(self) -> str:
        return self.random.choice(PLAIN_QUEUES)

    def some_destinations(self) -> list[str]:
        choices = [*PLAIN_QUEUES, *([PRICES] if self.subscriptions else [])]
        return self.random.sample(choices, self.random.choice((1, 1, 2)))

    def some_source(self) -> Source:
        return self.random.choice([*map(Source, PLAIN_QUEUES), *self.subscriptions])

    # Episodes

    def use_queue(self) -> None:
        self.steps += [self.varied(*self.some_destinations()) for _ in range(2)]
        self.steps.append(self.take(Source(self.some_queue(),
                                           selector=EU if self.chance(0.3) else None)))

    def use_topic(self) -> None:
        if not self.subscriptions or (len(self.subscriptions) < 3 and self.chance(0.6)):
            serial = len(self.subscriptions) + len(self.removed)
            self.subscriptions.append(Source(PRICES, f"client{serial}", f"prices{serial}",
                                             EU if self.chance(0.4) else None))
            if self.prepares:
                self.steps.append(Event("resolve"))
            self.steps.append(Consume(self.subscriptions[-1], 0))
        self.steps += [self.varied(PRICES), self.take(self.random.choice(self.subscriptions))]

    def remove_subscription(self) -> None:
        self.use_topic()
        if len(self.subscriptions) > 1:
            self.removed.append(self.subscriptions.pop(self.random.randrange(2)))
            self.steps.append(Unsubscribe(self.removed[-1]))

    def use_virtual_topic(self) -> None:
        queue = Source(self.random.choice(VIRTUAL_QUEUES))
        self.steps += [Consume(queue, 0), self.varied(VIRTUAL_TOPIC),
                       self.take(queue, self.random.choice(["reject", *self.endings]), 10)]

    def dead_letter(self) -> None:
        origin = self.some_source()
        self.steps += [replace(self.varied(origin.source), ending="none"),
                       self.take(origin, "reject", 15)]

    def leave_prepared(self) -> None:
        if self.chance(0.3):
            self.steps.append(Event("resolve"))
        self.steps.append(replace(self.varied(*self.some_destinations()), ending="xa-prepared"))
        if self.subscriptions and self.chance(0.5):
            self.steps.append(self.take(self.random.choice(self.subscriptions), "xa-prepared", 5))

    def expire(self) -> None:
        """Asking for the expired messages makes the broker move them to the DLQ."""
        self.steps += [replace(self.plain(QUOTES, self.random.randint(1, 10)), ttl_ms=300),
                       Consume(Source(QUOTES), 1)]

    def send_large(self) -> None:
        size = self.random.choice((70_000, 150_000 if self.settings.small_memory else 1_200_000))
        self.steps.append(replace(self.varied(*self.some_destinations()), count=1, size=size))

    def schedule(self) -> None:
        self.steps.append(replace(self.plain(self.some_queue(), self.random.randint(1, 8)),
                                  delay_ms=self.random.choice((10, DAY_MS))))

    def redeliver(self) -> None:
        """The plugin sends each rejected message again, under the same id."""
        self.steps += [replace(self.varied(RETRIES), ending="none"),
                       self.take(Source(RETRIES), "reject")]
        if self.chance(0.5):
            self.steps.append(self.take(Source(RETRIES), most=10))

    def fill_journal(self) -> None:
        """Messages come and go, for about two journal files."""
        size = self.settings.journal_kb * 1024 // 15
        for _ in range(2):
            self.steps += [self.plain(WORK, 15, size), Consume(Source(WORK), 40)]
        if self.chance(0.7):
            self.steps.append(Event("checkpoint"))

    def exceed_memory(self) -> None:
        self.steps.append(self.plain(self.some_queue(), SMALL_MEMORY_KB // 2, 2048))

    def compact(self) -> None:
        """A broker that starts while the compaction file is the newest appends to that file."""
        self.steps.append(self.plain(INVOICES, 2))
        self.fill_journal()
        if self.chance(0.5):
            self.use_topic()
        self.steps.append(Event("compact"))
        if self.prepares:
            self.fill_journal()
            return
        self.compacted = True
        if self.chance(0.7):
            self.restart()
            self.use_queue()
            if self.subscriptions:
                self.steps.append(self.varied(PRICES))

    def restart(self) -> None:
        crash = self.chance(0.4)
        if crash and self.compacted and self.steps[-1] != Event("compact"):
            self.steps.append(Event("checkpoint"))
        self.steps.append(Event("crash" if crash else "restart"))

    def leave_work_for_the_action(self) -> None:
        queue = self.some_queue()
        self.steps.append(self.plain(PRICES if self.action == "unsubscribe" else queue, 9))
        if self.action == "retry":
            self.steps.append(self.take(Source(queue), "reject", 6))
        if self.action == "edit":  # a text message among the dead letters
            self.steps += [self.plain(QUOTES, 1), self.take(Source(QUOTES), "reject", 1)]
        if self.action == "resolve":
            self.steps.append(replace(self.varied(*self.some_destinations()), ending="xa-prepared"))

    def load(self) -> Load:
        """A producer, a producer with transactions, and a consumer."""
        def send(ending: str) -> Send:
            count = self.random.randint(30, 150)
            return Send(tuple(self.some_destinations()), self.numbers(count), count,
                        self.random.choice((200, 1000, 2000)), ending=ending, batch=5)

        return [[send("none")], [send("commit"), replace(send("rollback"), count=5)],
                [self.take(Source(self.some_queue()), self.random.choice(("none", "commit")), 15)
                 for _ in range(3)]]
