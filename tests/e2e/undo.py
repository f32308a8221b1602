"""Runs the commands that a report prints under "to undo"."""

import json
import shlex

from lab.amqtop import Amqtop, Outcome


def undo_commands(done: Outcome) -> list[list[str]]:
    return [shlex.split(line["text"]) for line in done.json["report"] if line["label"] == "to undo"]


def undo(amqtop: Amqtop, done: Outcome, word: str = "lab") -> list[Outcome]:
    """Each as it was printed, with only the word added that an operator would type."""
    outcomes = []
    for program, *arguments in undo_commands(done):
        assert program == "amqtop"
        result = amqtop.run(*arguments, "--confirm", word, "--json", timeout=180)
        outcomes.append(Outcome(result.returncode, json.loads(result.stdout)))
    return outcomes
