"""Fixtures for tests that run the real program."""

from collections.abc import Iterator
from typing import Any

import pytest

from lab import Unavailable
from lab.amqtop import Amqtop


@pytest.fixture
def amqtop(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Amqtop]:
    """The program under test. A sanitizer report fails the test, however it was started."""
    program = Amqtop(tmp_path_factory.mktemp("amqtop"))
    yield program
    program.check_sanitizers()


@pytest.fixture
def colleague(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Amqtop]:
    """Another operator, with an empty state folder."""
    program = Amqtop(tmp_path_factory.mktemp("colleague"))
    yield program
    program.check_sanitizers()


def pytest_runtest_makereport(item: pytest.Item, call: "pytest.CallInfo[Any]") -> Any:
    """Turn Unavailable, from a test or its fixtures, into a skip that gives the reason."""
    if call.excinfo is None or not isinstance(call.excinfo.value, Unavailable):
        return None
    report = pytest.TestReport.from_item_and_call(item, call)
    report.outcome = "skipped"
    report.longrepr = (str(item.path), (item.location[1] or 0) + 1, str(call.excinfo.value))
    return report
