"""After a split-brain under load, contain and repair, the report tells the truth.

Every accepted message is delivered or lies inside the reported range of losses, and none comes
twice or uncommitted unless the report flags it.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from lab.repair_checks import report_of

from .deliveries import Deliveries, compare, numbers, ranges, state_differences
from .ledger import Ledger
from .steps import request
from .operator_session import REFUSED, Session, require_none, require_success


def split_brain(session: Session) -> None:
    ledger = _run_load(session)
    _contain(session)
    outcome = session.run(["repair"])
    require_success(outcome)
    session.broker = session.lab.active.broker
    got = session.drain()
    require_none([*_losses(session, ledger, got, outcome.json["result"]),
                  *_surplus(ledger, got, report_of(outcome)), *_changes(session.before, got),
                  *state_differences(session.before, got)])


def _run_load(session: Session) -> Ledger:
    """With no lock file, mq-b opens the store that mq-a is serving."""
    lab = session.lab
    for lock in list(lab.store.parent.rglob("lock")):
        lock.unlink()
    lab.b.broker.start("active")
    clients = [(host.broker.ports.openwire, steps)
               for host, load in zip(lab.hosts, session.history.loads) for steps in load]
    replies = session.driver.call("together", clients=[
        [request(step, port) for step in steps] for port, steps in clients])["replies"]
    ledger = Ledger(session.settings)
    ledger.subscriptions.update(session.history.subscriptions)
    backlog = session.before.without(session.disputed)
    for source in backlog.pending:
        ledger.accepted[source].update(numbers(backlog.of(source)))
        ledger.maybe_accepted[source].update(session.disputed[source])
        # A broker's clean-up can delete old acks, and what they were for then comes a second time.
        earlier = (session.ledger.consumed[source] - ledger.accepted[source]
                   - session.disputed[source])
        ledger.accepted[source].update(earlier)
        ledger.consumed[source].update(earlier)
    for (_, steps), answers in zip(clients, replies):
        for step, reply in zip(steps, answers):
            ledger.enter(step, reply)
    return ledger


def _contain(session: Session) -> None:
    """Keep the broker that the plan recommends. Either may die of the other's records at any
    moment, and an operator whose plan is refused for that reason asks for a new one."""
    while True:
        states = [host.broker.state for host in session.lab.hosts]
        outcome = session.run_once(["contain", "--dry-run"])
        if not outcome.code:
            outcome = session.run_once(["contain", "--keep", outcome.json["survivor"]])
        if outcome.code != REFUSED or states == [host.broker.state for host in session.lab.hosts]:
            break
    # If the survivor died as well, contain rightly ends with "run amqtop repair".
    died = any(host.name == outcome.json.get("survivor") and "shutting down" in host.broker.output
               for host in session.lab.hosts)
    if not (died and outcome.code == 1 and outcome.json["contested_marked"]):
        require_success(outcome)


def _losses(session: Session, ledger: Ledger, got: Deliveries, result: Any) -> Iterator[str]:
    """A topic's message counts once, however many subscriptions lack it."""
    lost: set[tuple[str, int]] = set()
    maybe_lost: set[tuple[str, int]] = set()
    for source in got.pending:
        settled = {*numbers(got.of(source)), *ledger.consumed[source]}
        missing = ledger.accepted[source] - settled
        lost |= {(source.source, n) for n in missing - ledger.maybe_consumed[source]}
        maybe_lost |= {(source.source, n)
                       for n in missing | (ledger.maybe_accepted[source] - settled)}
    detail = "".join(f"\n  {address}: {ranges([n for a, n in lost if a == address])}"
                     for address in sorted({address for address, _ in lost}))
    if "lost_at_least" not in result:
        yield f"the result has no range of losses, and {len(lost)} are lost{detail}"
        return
    least, most = result["lost_at_least"], result["lost_at_most"]
    session.remarks.append(f"{len(lost)} lost, and {least} to "
                           f"{'any number' if most is None else most} reported")
    if least > len(maybe_lost) or (most is not None and most < len(lost)):
        yield f"the report says that {least} to {most} are lost, and {len(lost)} are{detail}"


def _surplus(ledger: Ledger, got: Deliveries, report: Any) -> Iterator[str]:
    for source in got.pending:
        messages = got.of(source)
        flagged = {message_id for key in ("possible_duplicates", "consumers_unknown")
                   for message_id in report[key].get(source.source, [])}
        unconfirmed = set(report["unconfirmed"].get(source.source, []))
        sent = ledger.accepted[source] | ledger.maybe_accepted[source]
        times = Counter(numbers(messages)) + Counter(ledger.consumed[source])
        if twice := [m["n"] for m in messages if times[m["n"]] > 1 and m["id"] not in flagged]:
            yield f"{source}: {len(twice)} came twice, and are not flagged: {ranges(twice)}"
        unsent = [m["n"] for m in messages if m["n"] not in sent and m["id"] not in unconfirmed]
        if unsent:
            yield f"{source}: {len(unsent)} are not owed, and are not flagged: {ranges(unsent)}"


def _changes(before: Deliveries, got: Deliveries) -> Iterator[str]:
    """Of the older messages that came, bodies and headers are as they were."""
    for source in got.pending:
        old = {message["n"]: message for message in before.of(source)}
        came = [message for message in got.of(source) if message["n"] in old]
        yield from compare(str(source), [old[message["n"]] for message in came], came,
                           ["redeliveries"])
