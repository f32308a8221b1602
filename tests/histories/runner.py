"""Judges seeds, several at once."""

import queue
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from lab.release import RELEASE

from . import judge_clients, judge_messages, judge_split_brain, judge_stores
from .generator import History, generate
from .operator_session import Fault, Session
from .worker import Worker

JUDGES: dict[str, Callable[[Session], None]] = {
    "rebuild-index": judge_stores.rebuild_index, "repair": judge_stores.repair,
    "purge": judge_messages.purge, "retry": judge_messages.retry,
    "unsubscribe": judge_messages.unsubscribe, "split-brain": judge_split_brain.split_brain,
    "move": judge_messages.move, "copy": judge_messages.copy, "purge-id": judge_messages.purge_ids,
    "send": judge_messages.send, "delete": judge_messages.delete, "pause": judge_clients.pause,
    "disconnect": judge_clients.disconnect, "resolve": judge_clients.resolve,
    "edit": judge_messages.edit}

# "refused" passed too, after a refusal that had a reason. "broken" could not be judged, because a
# broker or a client failed; it never counts as a pass.
OUTCOMES = ("passed", "refused", "failed", "broken")
SEEDS_THAT_REPAY_WARMING = 8


@dataclass(frozen=True)
class Result:
    history: History
    outcome: str
    seconds: float
    commands: Sequence[str]
    remarks: Sequence[str]
    problem: str

    def line(self) -> str:
        detail = "; ".join(filter(None, [self.problem.partition("\n")[0][:150], *self.remarks]))
        return (f"{self.history.seed:5}  {self.history.action:13}  {self.outcome:7}  "
                f"{self.seconds:4.0f} s  {detail}").rstrip()

    def explanation(self) -> str:
        release = ".".join(RELEASE.version.split(".")[:2])
        return "\n".join([
            str(self.history), "Then:", *(f"     {command}" for command in self.commands),
            f"Seed {self.history.seed} {self.outcome}:", self.problem,
            "To run it again, and keep its files in build/histories:",
            f"     LAB_ACTIVEMQ={release} make test-histories SEEDS={self.history.seed}"])


def run(seeds: Sequence[int], workers: int, keep: Path | None = None) -> Iterator[Result]:
    """Results come as they are ready. A history that does not pass leaves its files in `keep`."""
    warm = len(seeds) >= SEEDS_THAT_REPAY_WARMING * workers
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def work(seed: int) -> Result:
        try:
            worker = idle.get_nowait()
        except queue.Empty:
            worker = Worker(warm)
        result = _judge(worker, generate(seed), keep)
        # After anything unforeseen, its client may be stuck or still run a broker.
        if result.outcome == "broken":
            worker.close()
        else:
            idle.put(worker)
        return result

    pool = ThreadPoolExecutor(workers)
    try:
        for future in as_completed([pool.submit(work, seed) for seed in seeds]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().close()


def _judge(worker: Worker, history: History, keep: Path | None) -> Result:
    began = time.monotonic()
    session, problem = None, ""
    try:
        session = Session(worker, history)
        JUDGES[history.action](session)
        outcome = "refused" if session.refusals else "passed"
    except (Fault, AssertionError) as fault:  # the lab asserts that amqtop did not crash
        outcome, problem = "failed", str(fault)
    except Exception as error:
        outcome, problem = "broken", f"{error!r}\n{traceback.format_exc()}"
    worker.lab.kill()
    if problem and keep:
        worker.keep(keep / f"{RELEASE.version}-{history.seed}")
    commands, remarks = ((session.commands, session.refusals + session.remarks) if session
                         else ([], []))
    return Result(history, outcome, time.monotonic() - began, commands, remarks, problem)
