"""Runs the program under test, away from the user's own files, agent and proxies."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from .waiting import wait_until
from .workspace import make_dir

ROOT = Path(__file__).resolve().parents[2]
SANITIZER_EXIT = 86


class Status(NamedTuple):
    code: int
    json: Any

    @property
    def roles(self) -> dict[str, str]:
        return {broker["name"]: broker["role"] for broker in self.json["brokers"]}


class Outcome(NamedTuple):
    code: int
    json: Any

    def __repr__(self) -> str:
        return f"exit {self.code}: {json.dumps(self.json, indent=1)}"

    def said(self, part: str) -> str:
        """The "plan" or the "report", as lines of "label: text"."""
        return "\n".join(f"{line['label']}: {line['text']}" for line in self.json[part])


def advised_commands(finding: Any) -> list[list[str]]:
    """The arguments of each command in a finding's advice."""
    quoted = re.findall(r"`amqtop ((?:[^`'\\]|'[^']*'|\\.)*)`", finding["advice"] or "")
    return [shlex.split(command) for command in quoted]


class Amqtop:
    """Start `binary` with `env` to run it some other way, such as in tmux."""

    def __init__(self, directory: Path) -> None:
        self.binary = ROOT / os.environ.get("AMQTOP", "build/san/amqtop")
        self.home = make_dir(directory / "home")
        self.config_home = make_dir(directory / "config")
        self.state_home = make_dir(directory / "state")
        self._reports = make_dir(directory / "sanitizers")
        # Both, since gcc's UBSan ignores log_path when it is linked beside ASan.
        sanitizer = f"log_path={self._reports}/report:exitcode={SANITIZER_EXIT}"
        self.env = {
            "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TZ": "UTC", "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.config_home), "XDG_STATE_HOME": str(self.state_home),
            "ASAN_OPTIONS": f"{sanitizer}:handle_abort=1", "TSAN_OPTIONS": sanitizer,
            "UBSAN_OPTIONS": f"{sanitizer}:halt_on_error=1:print_stacktrace=1"}

    def run(self, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: str = "",
            timeout: float = 60) -> "subprocess.CompletedProcess[str]":
        # A new session has no terminal, so a prompt can never reach the person running the tests.
        result = subprocess.run(
            [self.binary, *arguments], env={**self.env, **(env or {})}, cwd=self.home, input=stdin,
            capture_output=True, encoding="utf-8", timeout=timeout, start_new_session=True,
            check=False)
        self.check_sanitizers()
        if result.returncode == SANITIZER_EXIT or result.returncode < 0:
            raise AssertionError(f"amqtop crashed ({result.returncode}):\n{result.stderr}")
        return result

    def status(self, config: Path, *arguments: str, env: Mapping[str, str] | None = None) -> Status:
        return Status(*self._json(config, "status", *arguments, env=env))

    def review(self, config: Path, *arguments: str, env: Mapping[str, str] | None = None) -> Status:
        """Every review of every test also checks that each command in an advice is exact."""
        review = Status(*self._json(config, "review", *arguments, env=env))
        for finding in review.json.get("findings", ()):
            for command in advised_commands(finding) if finding["change"] != "gone" else ():
                if "--config" not in command:
                    raise AssertionError(f"this advice did not pass finding_advise(): {finding}")
        return review

    def act(self, config: Path, *arguments: str | Path, timeout: float = 180) -> Outcome:
        """Run an action with --json."""
        return Outcome(*self._json(config, *arguments, timeout=timeout))

    def status_when(self, config: Path, wanted: str | Callable[[Status], object],
                    timeout: float = 30) -> Status:
        """Repeat `status` until it gives the verdict `wanted`, or satisfies it."""
        seen: list[Status] = []

        def attempt() -> Status | None:
            seen[:] = [status := self.status(config)]
            fits = wanted(status) if callable(wanted) else status.json["verdict"] == wanted
            return status if fits else None

        try:
            return wait_until(attempt, timeout=timeout, interval=0.2)
        except TimeoutError:
            raise AssertionError(f"status never became {wanted}; the last: {seen[0]}") from None

    def check_sanitizers(self) -> None:
        if reports := [path.read_text(errors="replace") for path in self._reports.iterdir()]:
            raise AssertionError("\n".join(["a sanitizer reported:", *reports]))

    def _json(self, config: Path, *arguments: str | Path, env: Mapping[str, str] | None = None,
              timeout: float = 60) -> tuple[int, Any]:
        result = self.run("--config", config, "--json", *arguments, env=env, timeout=timeout)
        try:
            return result.returncode, json.loads(result.stdout)
        except ValueError:
            raise AssertionError(f"amqtop printed no JSON: {result}") from None
