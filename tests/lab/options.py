"""What a broker and its host can be configured with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

CATCH_ALL = "everything else"
PER_DESTINATION = "per destination"

Attributes = Mapping[str, str | None]
Policy = Literal["any-origin", "post-only", "read-only"]


@dataclass(frozen=True)
class Options:
    # mKahaDB filters: "queue Q.>", "topic prices", "queue A,B", CATCH_ALL or PER_DESTINATION.
    # None of them means plain KahaDB.
    filters: Sequence[str] = ()
    # "lease" is KahaDB under a lease locker; "jdbc" is the JDBC store under that, and "jdbc-row"
    # under its default locker. All three bring a Derby server with them.
    locker: Literal["file", "lease", "jdbc", "jdbc-row"] = "file"
    fail_if_locked: bool = False
    scheduler: bool = False
    keep_alive_ms: int = 0
    acquire_interval_ms: int = 500
    # "stock" is down until the broker serves; "agent" is up throughout.
    jolokia: Literal["stock", "agent", "absent"] = "stock"
    # Jolokia's access policy, a file of templates/policies; None is the release's own.
    policy: Policy | None = None
    jmx: bool = True
    individual_dlqs: bool = False
    policy_entries: str = ""  # <policyEntry> elements
    broker_xml: str = ""  # further children of <broker>
    validate_xml: bool = True  # The schema allows no placeholder in some numeric attributes.
    # Added to <broker>, and to each <kahaDB>; None removes one of the lab's own.
    broker_attributes: Attributes = field(default_factory=dict)
    kahadb_attributes: Attributes = field(default_factory=dict)
    use_lock: bool = True
    timezone: str = "UTC"
    heap_mb: int = 512
    store_limit_mb: int = 2048
    memory_limit_mb: int | None = None  # for messages; None is 40% of the heap
    # The user and password of the transport port. The lab's own clients get in with no login.
    broker_login: tuple[str, str] | None = None
    # Of the OpenWire connector. One with "ssl" in it shows conf/broker.pem, made out to 127.0.0.1.
    openwire_scheme: str = "tcp"
    openwire_options: str = ""  # such as "&wireFormat.maxInactivityDuration=1000"


@dataclass(frozen=True)
class HostOptions:
    # Its own pids, /proc and mounts.
    isolated: bool = False
    # Where an isolated host sees the installation, such as /opt/activemq.
    base: str | None = None
    # The SSH user can read the broker's files, but not its /proc/PID/fd.
    restricted_ssh: bool = False
    # The SSH user cannot see the broker's process at all.
    hidepid: bool = False
