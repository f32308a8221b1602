"""python3 -m histories: judges a range of seeds with the program that $AMQTOP names."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from lab.release import RELEASE

from .generator import ACTIONS, action_of, generate
from .runner import OUTCOMES, run


def seed_list(text: str) -> list[int]:
    ranges = [part.partition("-") for part in text.split(",")]
    return [seed for first, _, last in ranges for seed in range(int(first), int(last or first) + 1)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="histories", description=__doc__)
    parser.add_argument("seeds", type=seed_list, help="such as 1-200, or 7,12,30-35")
    parser.add_argument("--workers", type=int, default=4, help="how many histories run at once")
    parser.add_argument("--actions", nargs="*", choices=ACTIONS, help="skip the other seeds")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="where a history that does not pass leaves its files")
    parser.add_argument("--print", action="store_true", help="print the histories, and run none")
    given = parser.parse_args()
    seeds = [seed for seed in given.seeds if action_of(seed) in (given.actions or ACTIONS)]
    if not seeds:
        parser.error("none of these seeds has one of these actions")
    if given.print:
        print("\n\n".join(str(generate(seed)) for seed in seeds))
        return 0

    results = []
    for result in run(seeds, given.workers, given.keep):
        results.append(result)
        print(result.line(), flush=True)
    problems = [result for result in results if result.problem]
    for result in sorted(problems, key=lambda result: result.history.seed):
        print(f"\n{result.explanation()}")

    counts = Counter((result.history.action, result.outcome) for result in results)
    print(f"\n{'ActiveMQ ' + RELEASE.version:16}", *(f"{outcome:>7}" for outcome in OUTCOMES))
    for action in ACTIONS:
        print(f"{action:16}", *(f"{counts[action, outcome]:7}" for outcome in OUTCOMES))
    times = os.times()
    print(f"{len(results) - len(problems)} of {len(results)} histories passed, at "
          f"{sum(times[:4]) / len(results):.1f} CPU-seconds each.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
