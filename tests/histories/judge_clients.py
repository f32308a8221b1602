"""pause, resume, disconnect and resolve change what they name, and nothing else."""

from dataclasses import replace
from operator import itemgetter

from .deliveries import (Deliveries, Message, compare, differences, numbers, ranges,
                         state_differences)
from .judge_messages import ORIGINAL_ID, choose_queue, queue_name
from .operator_session import Fault, Session, require_none, require_success, undo_commands
from .steps import Source

# JMX writes both ids as app_1.
CHOSEN, BYSTANDER = "app:1", "app_1"
MOST_HELD = 10


def pause(session: Session) -> None:
    queue = choose_queue(session)
    require_success(session.run(["pause", queue_name(queue)]))
    jolokia = session.broker.jolokia
    paused = [name for name in jolokia.depths() if jolokia.read(jolokia.queue(name), "Paused")]
    if paused != [queue_name(queue)]:
        raise Fault(f"the paused queues are {paused}")
    if got := session.driver.call("drain", port=session.broker.ports.openwire, wait_ms=500,
                                  **vars(queue))["done"]:
        raise Fault(f"the paused queue delivered {ranges(numbers(got))}")
    require_success(session.run(["resume", queue_name(queue)]))
    require_none(differences(session.before, session.drain()))


def disconnect(session: Session) -> None:
    """Two clients hold messages, and one is disconnected."""
    pending = session.before.pending
    sources = [source for source in pending if pending[source]]
    source = session.random.choice(sources)
    client = source.client or CHOSEN
    over_stomp = not source.name and session.random.random() < 0.5
    held = {source: (_hold_over_stomp if over_stomp else _hold)(session, source, client)}
    others = [each for each in sources if each != source and not each.name]
    if others:
        other = session.random.choice(others)
        held[other] = _hold(session, other, BYSTANDER)

    outcome = session.run(["disconnect", client])
    still_connected = {name: session.driver.call("release", client=name)["connected"]
                       for name in [client] * (not over_stomp) + [BYSTANDER] * bool(others)}
    require_success(outcome)
    if still_connected.get(client) or still_connected.get(BYSTANDER) is False:
        raise Fault(f"after disconnecting {client}, the connections are {still_connected}")
    planned, = outcome.json["held"]
    if planned["messages"] != len(held[source]) or {*(planned["ids"] or ())} - held[source]:
        raise Fault(f"the plan names {planned}, and the client held {sorted(held[source])}")
    session.remarks.append(("STOMP" if over_stomp else "OpenWire")
                           + ", ids named" * bool(planned["ids"]))

    def redelivered(origin: Source, message: Message) -> Message:
        more = message["id"] in held.get(origin, ())
        return {**message, "redeliveries": message["redeliveries"] + more}

    expected = {origin: [redelivered(origin, message) for message in messages]
                for origin, messages in pending.items()}
    require_none(differences(replace(session.before, pending=expected), session.drain()))


def resolve(session: Session) -> None:
    """The transaction gets the outcome that a drain would give it, so the same messages come in the
    end. The undo then has to bring back what the ledger says that this outcome destroyed."""
    before, ledger = session.before, session.ledger
    with_acks = [n for n in before.prepared if n in ledger.prepared_acks]
    number = session.random.choice(
        with_acks if with_acks and session.random.random() < 0.5 else before.prepared)
    commits = number % 3 != 0
    listed = {int(each["xid"].removeprefix("XID:[").split(",")[0]): each["xid"]
              for each in session.look("transactions").json["transactions"]}
    if sorted(listed) != before.prepared:
        raise Fault(f"amqtop lists {sorted(listed)}, and {before.prepared} are prepared")
    outcome = session.run(["resolve", listed[number], "--commit" if commits else "--rollback"])
    require_success(outcome)
    session.remarks.append(f"{outcome.json['resolution']}, {outcome.json['saved']} saved")
    for words in undo_commands(outcome) if outcome.json["saved"] else ():
        require_success(session.run_once(words))
    got = session.drain()

    restored = {message["n"] for source in got.pending for message in got.of(source)
                if ORIGINAL_ID in message}
    needed, possible = _destroyed(session, number, commits)
    if needed - restored or restored - possible:
        raise Fault(f"the undo brought back {ranges(restored) or 'none'}, and the outcome "
                    f"destroyed {ranges(needed) or 'none'}")
    expected = replace(before, prepared=[n for n in before.prepared if n != number])
    require_none(state_differences(expected, got))
    for source in got.pending:
        require_none(_compare_in_the_end(source, before, got))


def _hold(session: Session, source: Source, client: str) -> set[str]:
    """Returns the ids of the messages."""
    count = session.random.randint(1, min(MOST_HELD, len(session.before.pending[source])))
    return set(session.driver.call("hold", port=session.broker.ports.openwire, count=count,
                                   **{**vars(source), "client": client})["done"])


def _hold_over_stomp(session: Session, source: Source, client_id: str) -> set[str]:
    count = session.random.randint(1, min(MOST_HELD, len(session.before.pending[source])))
    client = session.broker.load.client(client_id)
    client.subscribe(source.source, prefetch=count)
    return {client.receive().headers["message-id"].replace("\\c", ":") for _ in range(count)}


def _destroyed(session: Session, number: int, commits: bool) -> tuple[set[int], set[int]]:
    """What must be saved, and what may be: a subscription that was removed needs nothing."""
    ledger = session.ledger
    if not commits:
        sends = ledger.prepared_sends[number]
        return {n for address, n in sends if ledger.receivers(address, n)}, {n for _, n in sends}
    origin, acks = ledger.prepared_acks.get(number, (Source(""), []))
    return set() if origin in session.history.removed_subscriptions else {*acks}, {*acks}


def _compare_in_the_end(source: Source, before: Deliveries, got: Deliveries) -> list[str]:
    """The transaction's messages come earlier than in the copy. The others keep their order."""
    came = [message for message in got.of(source) if ORIGINAL_ID not in message]
    waiting = before.pending.get(source, [])
    key = itemgetter("n", "id")
    problems = list(compare(str(source), sorted(before.of(source), key=key), sorted(came, key=key)))
    keys = {*map(key, waiting)}
    return problems or list(compare(str(source), waiting,
                                    [message for message in came if key(message) in keys]))
