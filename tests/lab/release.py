"""Which ActiveMQ the lab runs: Debian's, unless $LAB_ACTIVEMQ names another."""

import os
from dataclasses import dataclass
from pathlib import Path

from .errors import LabError
from .options import Policy

FETCHED = Path(__file__).resolve().parents[2] / "build/activemq"


@dataclass(frozen=True)
class Release:
    version: str
    fetched: Path | None = None  # where tests/compat/fetch.sh lays it out; None is Debian's
    policy: Policy = "post-only"
    # The rest are templates.
    log_settings: str = "log4j2.properties"
    log_gate: str = "gate2.properties"
    jetty_xml: str = "jetty.xml"
    agent_xml: str = "jetty.xml"


RELEASES = {
    "5.17": Release("5.17.2", None, "any-origin", "log4j.properties", "gate.properties"),
    "5.19": Release("5.19.1", FETCHED / "5.19"),
    "6.3": Release("6.3.3", FETCHED / "6.3", jetty_xml="jetty12.xml", agent_xml="agent.xml"),
}


def _chosen() -> Release:
    name = os.environ.get("LAB_ACTIVEMQ") or "5.17"
    if name not in RELEASES:
        raise LabError(f"LAB_ACTIVEMQ is {name}; choose from {', '.join(RELEASES)}")
    return RELEASES[name]


RELEASE = _chosen()
