"""Fixtures for tests that run the real program."""

import inspect
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pytest

from lab import Broker, CorruptIndex, Lab, Unavailable
from lab.accounts import is_root
from lab.amqtop import Amqtop, Outcome
from lab.application import Application
from lab.isolation import unshare_command
from lab.repair_checks import forget_state
from message_actions import actor
from screen import Screen

STAGINGS = 3

# Run only when it is named, as by `make test-nfs`.
collect_ignore = ["test_nfs.py"]


@pytest.fixture
def amqtop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Amqtop]:
    """The program under test. A sanitizer report fails the test, however it was started."""
    program = Amqtop(tmp_path_factory.mktemp("amqtop"))
    yield program
    program.check_sanitizers()


@pytest.fixture
def colleague(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Amqtop]:
    """Another operator, with an empty state directory."""
    program = Amqtop(tmp_path_factory.mktemp("colleague"))
    yield program
    program.check_sanitizers()


@pytest.fixture
def screen(amqtop: Amqtop) -> Iterator[Screen]:
    with Screen(amqtop) as terminal:
        yield terminal


@pytest.fixture(scope="module")
def lab() -> Iterator[Lab]:
    """A stock pair for each file that asks for it. A file that needs another defines its own."""
    with Lab() as pair:
        yield pair


@pytest.fixture
def broker(lab: Lab) -> Broker:
    return lab.active.broker


@pytest.fixture(scope="module")
def application() -> Iterator[Application]:
    with Application() as client:
        yield client


@pytest.fixture
def act(amqtop: Amqtop, lab: Lab) -> Callable[..., Outcome]:
    return actor(amqtop, lab)


def pytest_configure(config: pytest.Config) -> None:
    """Tests send these signals, which nohup or a background job would pass on as ignored.

    A worker inherits the result. It may not be on its main thread, which alone can set a handler.
    """
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_xdist_setupnodes(config: pytest.Config, specs: list[Any]) -> None:
    """Give each worker its own process ids, where that is possible.

    amqtop examines every broker on a host at each poll, so the other workers' brokers would make
    each test several times as costly. The systemd hosts need the machine's ids for their cgroups.
    """
    if not is_root() or config.getoption("markexpr") == "systemd":
        return
    with suppress(Unavailable):
        # The shell stays as process 1, and reaps orphans.
        python = shlex.join([*unshare_command(), "sh", "-c", '"$@"; exit', "sh", sys.executable])
        for spec in specs:
            spec.python = python


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool:
    """Whether a split pair's checkpoints tear its index is chance, and no fault of amqtop's."""
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    for _ in range(STAGINGS - 1):
        with suppress(CorruptIndex):
            test(**arguments)
            return True
        # Its history of that split-brain would make the next pair's store contested.
        for program in arguments.values():
            if isinstance(program, Amqtop):
                forget_state(program)
    test(**arguments)
    return True


def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[Any]") -> Any:
    """Turn Unavailable, from a test or its fixtures, into a skip that gives the reason.

    In CI it stays a failure, or a broken machine would pass for a tested program.
    """
    if os.environ.get("CI") or not (call.excinfo and isinstance(call.excinfo.value, Unavailable)):
        return None
    report = pytest.TestReport.from_item_and_call(item, call)
    report.outcome = "skipped"
    report.longrepr = (str(item.path), (item.location[1] or 0) + 1, str(call.excinfo.value))
    return report
