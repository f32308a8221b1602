"""Two fake brokers, and the config file that leads amqtop to them."""

from contextlib import ExitStack
from pathlib import Path

from lab.jolokia_proxy import jolokia_proxy
from lab.jolokia import PASSWORD, USER

from .broker import Change, FakeBroker


class FakePair:
    """mq-a is active and mq-b is its standby. The pair is named `lab`, as a real one is."""

    def __init__(self, directory: Path) -> None:
        self.a, self.b = FakeBroker("mq-a", active=True), FakeBroker("mq-b", active=False)
        self.b.queues = self.a.queues  # they share one store
        self._directory = directory
        self._servers = ExitStack()
        self._urls: dict[str, str] = {}

    def __enter__(self) -> "FakePair":
        for broker in self.a, self.b:
            self._urls[broker.name] = self._servers.enter_context(jolokia_proxy(broker.reply_to))
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    @property
    def changes(self) -> list[Change]:
        return self.a.changes + self.b.changes

    def failover(self) -> None:
        self.a.active, self.b.active = self.b.active, self.a.active

    def config(self, allow: str | None = None) -> Path:
        lines = ["[pair lab]", f"brokers = {', '.join(self._urls)}"]
        if allow:
            lines.append(f"allow = {allow}")
        for name, url in self._urls.items():
            lines += [f"[broker {name}]", "ssh = none", f"jolokia = {url}", "jolokia_via = direct",
                      f"user = {USER}", f"password = {PASSWORD}"]
        path = self._directory / "fake.conf"
        path.touch(0o600)
        path.write_text("\n".join([*lines, ""]))
        return path
