"""Keeps a broker in the middle of an index rebuild for as long as a test needs.

The line that announces the replay is logged to a full pipe as well, so the replaying thread
blocks with the lock held and the index open. The JVM runs on, and the store stays readable.
"""

import os
from contextlib import suppress

from .accounts import service_account
from .broker import Broker
from .brokerxml import render
from .release import RELEASE
from .workspace import Workspace

REPLAY_LINE = "Recovering from the journal @"


class HeldRecovery:
    """Starts `broker`, which must be down and have a journal to replay."""

    def __init__(self, workspace: Workspace, broker: Broker) -> None:
        self._broker = broker
        pipe = broker.dir / "tmp/recovery-gate"
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe)
        service_account().take(pipe)
        self._pipe = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        workspace.cleanup.callback(os.close, self._pipe)
        with suppress(BlockingIOError):
            while True:
                os.write(self._pipe, bytes(4096))

        settings = broker.dir / "conf" / RELEASE.log_settings
        usual = settings.read_text()
        settings.write_text(usual + render(RELEASE.log_gate, pipe=pipe, line=REPLAY_LINE))
        try:
            broker.launch()
            broker.wait_for_output(REPLAY_LINE)
        finally:
            settings.write_text(usual)

    def finish(self) -> None:
        """Let the replay run, and wait until the broker serves."""
        with suppress(BlockingIOError):
            while os.read(self._pipe, 65536):
                pass
        self._broker.wait_for("active")
