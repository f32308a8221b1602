"""purge, retry and unsubscribe leave what was not selected as it was, and lose nothing else.

One drain, after the undo, judges both the action and the undo: what stayed has its old id, and what
was sent again has a new one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from lab.amqtop import Outcome

from .deliveries import Deliveries, Message, Messages, compare, differences, numbers, ranges
from .settings import SMALL_MEMORY_KB
from .steps import EU, Source, is_eu
from .operator_session import Fault, Session, require_none, require_success

ORIGINAL_ID = "property amqtopOriginalId"
# What the manual says is new about a message that amqtop sends.
NEW_WHEN_SENT = ("id", ORIGINAL_ID, "destination")
NEW_WHEN_RETRIED = ("original_destination", "redeliveries", "property dlqDeliveryFailureCause")


def purge(session: Session) -> None:
    pending = session.before.pending
    queues = [source for source in pending if not source.name and pending[source]]
    queue, = session.random.choices(queues, [len(pending[source]) ** 2 for source in queues])
    options, selected = _choose_selection(session, pending[queue])
    words = ["purge", _name(queue), *options]
    outcomes = [session.run(words)]
    # A purge leaves the matches that lie beyond the memory limit, and offers to rotate the queue.
    if outcomes[0].code == 1 and _is_deep(session, pending[queue]) and "--count" not in options:
        outcomes += _rotate(session, queue, words, outcomes[0])
    removed = sum(outcome.json["removed"] for outcome in outcomes)
    if not (outcomes[-1].code == 1 and _may_leave_matches(session, queue)):
        require_success(outcomes[-1])
        if removed != len(selected):
            raise Fault(f"purge reports {removed} removed, and {len(selected)} were selected")
    target = queue
    for outcome in outcomes:
        if outcome.json["removed"]:
            target = session.undo(outcome, queue)
    if target != queue and not session.settings.copies(queue.source):
        raise Fault(f"the undo sends to {target}, though a send to {queue} is not copied")
    # The matches that can be reached are the first ones.
    require_none(_moved(session, session.drain(), queue, {target: selected[:removed]}))


def retry(session: Session) -> None:
    pending = session.before.pending
    dlq = session.random.choice([source
                                 for source in map(Source, session.settings.dead_letter_queues())
                                 if any(map(_queue_of_origin, pending[source]))])
    origins = sorted({*map(_queue_of_origin, pending[dlq])} - {""})
    words = ["retry", _name(dlq)]
    if session.random.random() < 0.5:
        origins = [session.random.choice(origins)]
        words += ["--origin", origins[0].removeprefix("queue://")]
    copied = any(map(session.settings.copies, origins))
    require_success(session.run(words, ["copies"] if copied else []))
    moves = {Source(origin): [message for message in pending[dlq]
                              if _queue_of_origin(message) == origin] for origin in origins}
    require_none(_moved(session, session.drain(), dlq, moves, NEW_WHEN_RETRIED))


def unsubscribe(session: Session) -> None:
    subscription = session.random.choice(session.history.subscriptions)
    outcome = session.run(["unsubscribe", str(subscription.client), str(subscription.name)])
    require_success(outcome)
    if (subscription.client, subscription.name) in session.broker.jolokia.durables():
        raise Fault(f"{subscription} still exists")
    target = session.undo(outcome, subscription)
    got = session.drain()
    # What a prepared transaction acknowledges has to be saved if that rolls back, and so may be.
    pending = session.before.pending[subscription]
    held = session.ledger.maybe_consumed[subscription] - {*numbers(pending)}
    released = {*numbers(session.before.released[subscription])}
    if lost := held & released - {*numbers(got.of(target))}:
        raise Fault(f"{ranges(lost)} were held by a prepared transaction, and are not saved")
    session.before = session.before.without({subscription: held})
    require_none(_moved(session, got.without({target: held}), subscription, {target: pending}))


def _choose_selection(session: Session, messages: list[Message]) -> tuple[list[str], list[Message]]:
    """The options of a purge, and the messages that they select."""
    late = session.random.choice(messages[len(messages) * 3 // 4:])["n"]
    count = session.random.randint(1, 20)
    eu = [message for message in messages if is_eu(message["n"])]
    one = ["--selector", f"n = {late}"], [message for message in messages if message["n"] == late]
    selections: list[tuple[list[str], list[Message]]] = [
        ([], messages), one, one, (["--selector", EU], eu),
        (["--count", str(count)], messages[:count]),
        (["--selector", EU, "--count", str(count)], eu[:count])]
    return session.random.choice(selections)


def _rotate(session: Session, queue: Source, words: list[str], first: Outcome) -> list[Outcome]:
    """Nothing, if it is refused because the broker would change or copy the messages."""
    if "--rotate" not in f"{first.json['error']} {first.said('report')}":
        if _rotation_is_unsafe(session, queue):
            return []
        raise Fault(f"purge left matches, and does not offer --rotate: {first.json['error']}")
    outcome = session.run_once([*words, "--rotate"])
    if outcome.json["outcome"] == "refused" and _rotation_is_unsafe(session, queue):
        session.refusals.append(outcome.json["guard"])
        return []
    require_success(outcome)
    return [outcome]


def _rotation_is_unsafe(session: Session, queue: Source) -> bool:
    settings = session.settings
    return bool(settings.time_stamp_plugin or settings.user_ids or settings.prioritized
                or settings.copies(queue.source))


def _is_deep(session: Session, messages: list[Message]) -> bool:
    """The broker counts about a KiB for each message beside its body, and stops paging in at 70% of
    the limit."""
    weight = sum(1024 + int(message["body"].split()[2]) for message in messages)
    return session.settings.small_memory and weight > SMALL_MEMORY_KB * 1024 * 0.6


def _may_leave_matches(session: Session, queue: Source) -> bool:
    """They may lie too deep, or be held by a prepared transaction that acknowledges them."""
    held = session.before.prepared and session.ledger.maybe_consumed[queue]
    return bool(held) or _is_deep(session, session.before.pending[queue])


def _moved(session: Session, got: Deliveries, origin: Source,
           moves: Mapping[Source, list[Message]],
           also_new: Sequence[str] = ()) -> Iterator[str]:
    """Each of `moves` left `origin`, and is at the end of its key. All else is as it was."""
    before, settings = session.before, session.settings
    ignored = [*NEW_WHEN_SENT, *also_new]
    ignored += ["timestamp", "expiration"] * settings.time_stamp_plugin
    ignored += ["user"] * settings.user_ids
    gone = {message["id"] for messages in moves.values() for message in messages}
    left = [message for message in before.pending[origin] if message["id"] not in gone]
    stayed: Messages = {}
    for source in {**got.pending, **moves}:
        messages = got.pending.get(source, [])
        stayed[source] = [message for message in messages if ORIGINAL_ID not in message]
        arrived = [message for message in messages if ORIGINAL_ID in message]
        due, unchecked = moves.get(source, []), ignored
        if "copies" in session.refusals:
            # The operator was told of these copies, and overrode the guard.
            copied = [message for target, sent in moves.items() for message in sent
                      if source.source in settings.copies(target.source)]
            if copied:
                due = sorted(due + copied, key=itemgetter("n"))
                arrived.sort(key=itemgetter("n"))
                unchecked = [*ignored, "original_destination"]
        if settings.prioritized:
            due, arrived = _by_priority(due), _by_priority(arrived)
        elif messages[:len(stayed[source])] != stayed[source]:
            yield f"{source}: some of {ranges(numbers(arrived))} came before older messages"
        yield from compare(f"{source}, of those that amqtop sent", due, arrived, unchecked)
    yield from differences(replace(before, pending={**before.pending, origin: left}),
                           replace(got, pending=stayed))


def _by_priority(messages: list[Message]) -> list[Message]:
    return sorted(messages, key=itemgetter("priority"), reverse=True)


def _queue_of_origin(message: Message) -> str:
    """Empty for a topic's dead letter, which a plain retry leaves."""
    origin = message["original_destination"] or ""
    return origin if origin.startswith("queue://") else ""


def _name(queue: Source) -> str:
    return queue.source.removeprefix("queue://")
