"""The actions on messages leave what was not selected as it was, and lose nothing else.

One drain, after the undo, judges both the action and the undo: what stayed has its old id, and what
was sent again has a new one.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from zlib import crc32

from lab.amqtop import Outcome

from .deliveries import Deliveries, Message, Messages, compare, differences, numbers, ranges
from .settings import PLAIN_QUEUES, SMALL_MEMORY_KB
from .steps import EU, Source, is_eu
from .operator_session import Fault, Session, require_none, require_success

ORIGINAL_ID = "property amqtopOriginalId"
# What the manual says is new about a message that amqtop sends.
NEW_WHEN_SENT = ("id", ORIGINAL_ID, "destination")
NEW_WHEN_RETRIED = ("original_destination", "redeliveries", "property dlqDeliveryFailureCause")
# The number and the text of the message that `send` makes. `edit` uses the text too.
SENT, SENT_BODY = 900_000, "sent \"by\" amqtop: é注"


def purge(session: Session) -> None:
    queue = choose_queue(session)
    _purge(session, queue, *_choose_selection(session, session.before.pending[queue]))


def purge_ids(session: Session) -> None:
    queue = choose_queue(session)
    _purge(session, queue, *_choose_ids(session, session.before.pending[queue]))


def move(session: Session) -> None:
    queue = choose_queue(session)
    target, options, selected = _choose_transfer(session, queue)
    outcomes = _take(session, queue, ["move", queue_name(queue), *options], "moved", len(selected),
                     _reasons_against(session, target))
    moved = sum(outcome.json["moved"] for outcome in outcomes)
    settings, source, also_new = session.settings, queue, ["redeliveries"]
    if (moved and not (session.refusals or settings.small_memory or settings.copies(queue.source))
            and session.random.random() < 0.5):
        source, target = target, session.undo(outcomes[0], queue)
        also_new.append("property amqtopFirstId")
        session.remarks.append("undone")
    due = [{**message, "property amqtopMovedFrom": f"String {queue_name(source)}"}
           for message in selected[:moved]]
    require_none(_moved(session, session.drain(), queue, {target: due}, also_new))


def copy(session: Session) -> None:
    queue = choose_queue(session)
    target, options, selected = _choose_transfer(session, queue)
    outcome = session.run(["copy", queue_name(queue), *options], _reasons_against(session, target))
    require_success(outcome)
    require_none(_moved(session, session.drain(), None, {target: selected}, ["redeliveries"]))


def send(session: Session) -> None:
    target = Source(session.random.choice(PLAIN_QUEUES))
    require_success(session.run(
        ["send", queue_name(target), "--body", SENT_BODY, "--property", f"n:int={SENT}",
         "--property", "region=EU"], _reasons_against(session, target)))
    got = session.drain()
    receivers = session.ledger.receivers(target.source, SENT)
    body = _sent_body("ActiveMQTextMessage")
    for source in receivers:
        sent = [(message["body"], message["persistent"], message["property region"])
                for message in got.pending[source] if message["n"] == SENT]
        if sent != [(body, True, "String EU")]:
            raise Fault(f"{source} has {sent}, and should have one persistent {body}")
        if not session.settings.prioritized and got.pending[source][-1]["n"] != SENT:
            raise Fault(f"{source}: the new message came before older ones")
    require_none(differences(session.before, got.without(dict.fromkeys(receivers, {SENT}))))


def delete(session: Session) -> None:
    queue = choose_queue(session)
    pending = session.before.pending[queue]
    outcome = session.run_once(["delete", queue_name(queue)])
    if outcome.code and _is_in_prepared_transaction(session, queue):
        # The queue has to stay, since the transaction's messages could not be saved.
        session.refusals.append(outcome.json["guard"] or "prepared")
        pending = pending[:outcome.json.get("removed", 0)]
    else:
        require_success(outcome)
        if queue_name(queue) in session.broker.jolokia.depths():
            raise Fault(f"{queue} still exists")
    target = session.undo(outcome, queue) if pending else queue
    require_none(_moved(session, session.drain(), queue, {target: pending}))


def retry(session: Session) -> None:
    pending = session.before.pending
    dlq = session.random.choice([source
                                 for source in map(Source, session.settings.dead_letter_queues())
                                 if any(map(_queue_of_origin, pending[source]))])
    origins = sorted({*map(_queue_of_origin, pending[dlq])} - {""})
    words = ["retry", queue_name(dlq)]
    if session.random.random() < 0.5:
        origins = [session.random.choice(origins)]
        words += ["--origin", origins[0].removeprefix("queue://")]
    copied = any(map(session.settings.copies, origins))
    require_success(session.run(words, ["copies"] if copied else []))
    moves = {Source(origin): [message for message in pending[dlq]
                              if _queue_of_origin(message) == origin] for origin in origins}
    require_none(_moved(session, session.drain(), dlq, moves, NEW_WHEN_RETRIED))


def edit(session: Session) -> None:
    """Of a dead letter near the head of its queue, which the broker can always page in."""
    dlq, original = session.random.choice(
        [(dlq, message) for dlq in map(Source, session.settings.dead_letter_queues())
         for message in session.before.pending[dlq][:50] if "Map" not in message["body"]])
    target = Source(_queue_of_origin(original) or PLAIN_QUEUES[0])
    options = [] if _queue_of_origin(original) else ["--to", queue_name(target)]
    require_success(session.run(
        ["edit", queue_name(dlq), "--id", original["id"], "--body", SENT_BODY, *options],
        _reasons_against(session, target)))
    edited = {**original, "body": _sent_body(original["body"].split()[0]), "compressed": False}
    require_none(_moved(session, session.drain(), dlq, {target: [edited]}, NEW_WHEN_RETRIED))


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


def choose_queue(session: Session) -> Source:
    """Deep queues are the likeliest."""
    pending = session.before.pending
    queues = [source for source in pending if not source.name and pending[source]]
    return session.random.choices(queues, [len(pending[source]) ** 2 for source in queues])[0]


def queue_name(queue: Source) -> str:
    return queue.source.removeprefix("queue://")


def _sent_body(kind: str) -> str:
    return f"{kind} of {len(SENT_BODY.encode())} bytes, CRC {crc32(SENT_BODY.encode())}"


def _purge(session: Session, queue: Source, options: list[str], selected: list[Message]) -> None:
    outcomes = _take(session, queue, ["purge", queue_name(queue), *options], "removed",
                     len(selected))
    removed = sum(outcome.json["removed"] for outcome in outcomes)
    target = queue
    for outcome in outcomes:
        if outcome.json["removed"]:
            target = session.undo(outcome, queue)
    if target != queue and not session.settings.copies(queue.source):
        raise Fault(f"the undo sends to {target}, though a send to {queue} is not copied")
    # The matches that can be reached are the first ones.
    require_none(_moved(session, session.drain(), queue, {target: selected[:removed]}))


def _take(session: Session, queue: Source, words: list[str], key: str, selected: int,
          reasons: Collection[str] = ()) -> list[Outcome]:
    """Run a purge or a move, whose JSON counts what it took under `key`."""
    outcomes = [session.run(words, reasons)]
    # It leaves the matches that lie beyond the memory limit, and offers to rotate the queue.
    if (outcomes[0].code == 1 and _is_deep(session, session.before.pending[queue])
            and "--count" not in words):
        overrides = ["--override", "copies"] * ("copies" in session.refusals)
        again = _without_taken_ids(words, outcomes[0]) + overrides
        outcomes += _rotate(session, queue, again, outcomes[0])
    taken = sum(outcome.json[key] for outcome in outcomes)
    if not (outcomes[-1].code == 1 and _may_leave_matches(session, queue)):
        require_success(outcomes[-1])
        if taken != selected:
            raise Fault(f"{words[0]} reports {taken} {key}, and {selected} were selected")
    return outcomes


def _without_taken_ids(words: list[str], first: Outcome) -> list[str]:
    """The ids are the last of the words."""
    if "--id" not in words:
        return words
    return words[:words.index("--id")] + _id_options(first.json["missing_ids"])


def _id_options(ids: Iterable[str]) -> list[str]:
    return [word for each in ids for word in ("--id", each)]


def _choose_ids(session: Session, messages: list[Message]) -> tuple[list[str], list[Message]]:
    """They are given in any order, and taken in the queue's."""
    picked = session.random.sample(messages, min(len(messages), session.random.randint(1, 5)))
    ids = [message["id"] for message in picked]
    return _id_options(ids), [message for message in messages if message["id"] in ids]


def _choose_transfer(session: Session, queue: Source) -> tuple[Source, list[str], list[Message]]:
    """The target of a move or a copy, its options, and the messages that they select. The broker
    must not pass anything on from the target to the queue itself."""
    target = Source(session.random.choice(
        [address for address in (*PLAIN_QUEUES, "queue://new")
         if queue.source not in (address, *session.settings.copies(address))]))
    choose = _choose_ids if session.random.random() < 0.3 else _choose_selection
    options, selected = choose(session, session.before.pending[queue])
    return target, ["--to", queue_name(target), *options], selected


def _reasons_against(session: Session, target: Source) -> list[str]:
    return ["copies"] if session.settings.copies(target.source) else []


def _is_in_prepared_transaction(session: Session, queue: Source) -> bool:
    ledger = session.ledger
    return bool(session.before.prepared
                and (ledger.maybe_accepted[queue] or ledger.maybe_consumed[queue]))


def _choose_selection(session: Session, messages: list[Message]) -> tuple[list[str], list[Message]]:
    """The options of a purge, a move or a copy, and the messages that they select."""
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
        raise Fault(f"matches are left, and --rotate is not offered: {first.json['error']}")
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


def _moved(session: Session, got: Deliveries, origin: Source | None,
           moves: Mapping[Source, list[Message]],
           also_new: Sequence[str] = ()) -> Iterator[str]:
    """Each of `moves` left `origin`, if there is one, and is at the end of its key. All else is as
    it was."""
    before, settings = session.before, session.settings
    ignored = [*NEW_WHEN_SENT, *also_new]
    ignored += ["timestamp", "expiration"] * settings.time_stamp_plugin
    ignored += ["user"] * settings.user_ids
    gone = {message["id"] for messages in moves.values() for message in messages}
    left = {source: [message for message in messages
                     if source != origin or message["id"] not in gone]
            for source, messages in before.pending.items()}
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
    yield from differences(replace(before, pending=left), replace(got, pending=stayed))


def _by_priority(messages: list[Message]) -> list[Message]:
    return sorted(messages, key=itemgetter("priority"), reverse=True)


def _queue_of_origin(message: Message) -> str:
    """Empty for a topic's dead letter, which a plain retry leaves."""
    origin = message["original_destination"] or ""
    return origin if origin.startswith("queue://") else ""
