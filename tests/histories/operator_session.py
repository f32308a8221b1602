"""One history on one worker: runs amqtop as an operator would, and follows its advice."""

import random
import re
import shlex
from collections.abc import Collection, Iterable, Sequence

from lab.amqtop import Amqtop, Outcome
from lab.workspace import write_file

from .deliveries import Deliveries, drain, numbers
from .generator import History
from .ledger import Ledger
from .steps import Source
from .worker import Worker

REFUSED = 2
MOST_REFUSALS = 3


class Fault(Exception):
    """amqtop did something that a judgement does not allow."""


class Session:
    """Making it plays the history, and leaves mq-a serving the store.

    `before` is what consumers get from an untouched copy of that store. `disputed` has the
    messages that ActiveMQ itself lost or doubled there, by the ledger, which amqtop may put right.
    """

    def __init__(self, worker: Worker, history: History) -> None:
        self.history = history
        self.settings = history.settings
        self.lab = worker.lab
        self.driver = worker.driver
        self.broker = worker.lab.a.broker
        self.random = random.Random(f"action of {history.seed}")
        self.commands: list[str] = []  # each with its exit code
        self.refusals: list[str] = []  # the guards that refused with reason
        self.remarks: list[str] = []  # for the seed's line
        self._worker = worker
        worker.reset(history.settings)
        self._amqtop = Amqtop(worker.scratch / "amqtop")
        self.ledger = Ledger(history.settings)
        self.compactions = worker.play(history, self.ledger)
        with worker.untouched_copy(history.settings) as port:
            self.broker.launch()
            self.before = drain(self.driver, port, history,
                                lambda: dict(self.driver.call("depths")["depths"]))
        write_file(worker.scratch / "deliveries-before.txt", str(self.before))
        self.disputed = {
            source: self.ledger.disagreements(source, {*numbers(self.before.of(source))})
            for source in self.before.pending}
        if count := sum(map(len, self.disputed.values())):
            self.remarks.append(f"ActiveMQ itself had lost or doubled {count}")
        self.broker.wait_for("active")

    def drain(self) -> Deliveries:
        got = drain(self.driver, self.broker.ports.openwire, self.history,
                    self.broker.jolokia.depths)
        write_file(self._worker.scratch / "deliveries-after.txt", str(got))
        return got

    def run(self, words: Sequence[str], reasons: Collection[str] = ()) -> Outcome:
        """Run a command. Where a guard refuses, do as it advises.

        `reasons` are the guards that the history gives a reason for, beside the general ones.
        """
        for _ in range(MOST_REFUSALS):
            state = self._state()
            outcome = self.run_once(words)
            if outcome.code != REFUSED:
                return outcome
            guard, error = outcome.json["guard"], outcome.json["error"]
            if guard not in {*reasons, *self._general_reasons()}:
                raise Fault(f"the history gives no reason for the refusal by `{guard}`: {error}")
            if self._state() != state:
                raise Fault(f"the refusal by `{guard}` changed {state} to {self._state()}")
            self.refusals.append(guard)
            words = advised(words, error)
        raise Fault(f"following its advice led to {MOST_REFUSALS} refusals")

    def run_once(self, words: Sequence[str]) -> Outcome:
        confirmation = [] if "--dry-run" in words else ["--confirm", _word(words)]
        outcome = self._amqtop.act(self._worker.config, *words, *confirmation, timeout=600)
        self.commands.append(f"amqtop {shlex.join(words)}  # exit {outcome.code}")
        write_file(self._worker.scratch / f"command-{len(self.commands)}.txt",
                   f"{self.commands[-1]}\n{outcome}")
        return outcome

    def look(self, *words: str) -> Outcome:
        """Run a command that only reads."""
        outcome = self._amqtop.act(self._worker.config, *words, timeout=600)
        if outcome.code:
            raise Fault(f"amqtop {shlex.join(words)}: {outcome}")
        return outcome

    def undo(self, outcome: Outcome, origin: Source) -> Source:
        """Run the command that a report gives as its undo. Returns where that puts the messages."""
        words = undo_commands(outcome)[0]
        require_success(self.run_once(words))
        return Source(f"queue://{words[words.index('--to') + 1]}") if "--to" in words else origin

    def _general_reasons(self) -> Iterable[str]:
        if self.before.prepared:
            yield "prepared-xa"
        if self.before.scheduled:
            yield "scheduled-jobs"

    def _state(self) -> object:
        """The process and its depths. During a split-brain the depths cannot be relied on."""
        steady = not self.history.loads
        return self.broker.pid, steady and {
            name: depth for name, depth in self.broker.jolokia.depths().items() if depth}


def _word(words: Sequence[str]) -> str:
    """The confirmation that the manual asks for."""
    if words[0] == "--config":  # as in an undo
        words = words[2:]
    by_operand = "purge retry edit move copy send delete pause resume disconnect".split()
    return {**dict.fromkeys(by_operand, words[1:2]), "unsubscribe": words[2:3],
            "contain": ["mq-a" if "mq-b" in words else "mq-b"]}.get(words[0], ["lab"])[0]


def undo_commands(outcome: Outcome) -> list[list[str]]:
    texts = [line["text"] for line in outcome.json["report"] if line["label"] == "to undo"]
    if not texts:
        raise Fault(f"the report gives no undo:\n{outcome.said('report')}")
    return [shlex.split(text)[1:] for text in texts]


def advised(words: Sequence[str], advice: str) -> list[str]:
    """The first whole command that `advice` quotes, or else `words` with the option it names."""
    if command := re.search(r"`amqtop ([^`]+)`", advice):
        return shlex.split(command[1])
    if option := re.search(r"--override [a-z-]+", advice):
        return [*words, *option[0].split()]
    raise Fault(f"the refusal advises no command: {advice}")


def require_success(outcome: Outcome) -> None:
    if outcome.code or outcome.json.get("verified") is False:
        raise Fault(f"{outcome.json['action']} exited with {outcome.code}: "
                    f"{outcome.json['error']}\n{outcome.said('report')}")


def require_none(problems: Iterable[str]) -> None:
    if found := list(problems):
        raise Fault("\n".join(found))
