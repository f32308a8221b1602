"""Runs a procedure, and interrupts it at one of its steps."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from .amqtop import Amqtop

STEP_LINE = re.compile(r"\[(\d+)/\d+\] ")


def count_steps(amqtop: Amqtop, config: Path, *arguments: str) -> int:
    """By a dry run."""
    plan = amqtop.act(config, *arguments, "--dry-run")
    assert plan.code == 0, plan
    return len(plan.json["steps"])


def interrupt(amqtop: Amqtop, config: Path, *arguments: str, step: int | str,
              by: Callable[["subprocess.Popen[str]"], object] = subprocess.Popen.kill) -> int:
    """Call `by`, which is `kill -9` unless given, as a step begins; return the exit code.

    `step` is its number, from 1, or a part of its title. `by` may as well cut a relay, or look at
    the pair meanwhile.
    """
    with subprocess.Popen([amqtop.binary, "--config", config, *arguments], env=amqtop.env,
                          cwd=amqtop.home, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8",
                          start_new_session=True) as process:
        assert process.stdout
        printed = []
        try:
            for line in process.stdout:
                printed.append(line)
                begun = STEP_LINE.match(line.lstrip())
                if begun and (step in line if isinstance(step, str) else int(begun[1]) == step):
                    by(process)
                    process.communicate(timeout=300)
                    return process.returncode
        finally:
            process.kill()
    raise AssertionError(f"step {step} never began:\n{''.join(printed)}")
