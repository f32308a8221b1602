"""Writes activemq.xml, in the shape of the stock file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template
from textwrap import indent
from xml.sax.saxutils import escape, quoteattr

from .options import CATCH_ALL, PER_DESTINATION, Attributes, Options
from .workspace import Workspace

TEMPLATES = Path(__file__).with_name("templates")
KEY_STORE_PASSWORD = "lab-keys"

# Small journals and prompt checkpoints, so that tests see files come and go.
QUICK_KAHADB: Attributes = {"journalMaxFileLength": "1mb", "cleanupInterval": "2000",
                            "checkpointInterval": "1000", "journalDiskSyncStrategy": "never"}

INDIVIDUAL_DLQS = """\
<policyEntry queue=">">
    <deadLetterStrategy>
        <individualDeadLetterStrategy queuePrefix="DLQ." useQueueForQueueMessages="true"/>
    </deadLetterStrategy>
</policyEntry>"""


@dataclass(frozen=True)
class Ports:
    openwire: int
    stomp: int
    jolokia: int

    @staticmethod
    def reserve(workspace: Workspace) -> "Ports":
        return Ports(workspace.port(), workspace.port(), workspace.port())


@dataclass(frozen=True)
class Site:
    """Where a broker finds things."""
    name: str
    ports: Ports
    storage: str  # the directory that holds the store and the scheduler, as the XML spells it
    database_port: int | None
    java: Path
    jetty_xml: str = "jetty.xml"


class _Template(Template):
    delimiter = "@"  # `$` belongs to Spring, log4j and sh


def render(template: str, **values: object) -> str:
    return _Template((TEMPLATES / template).read_text()).substitute(values)


def activemq_xml(site: Site, options: Options) -> str:
    jetty = f'    <import resource="{site.jetty_xml}"/>'
    # Spring builds beans in order, and the broker's blocks until it has the lock.
    before = [jetty] if options.jolokia == "agent" else []
    if options.locker != "file":
        before.append(render("datasource.xml", port=site.database_port))
    policies = [INDIVIDUAL_DLQS] if options.individual_dlqs else []
    text = render(
        "activemq.xml", before="\n".join(before), after=jetty * (options.jolokia == "stock"),
        attributes=_attributes(_broker_attributes(site, options)),
        policies=indent("\n".join([*policies, options.policy_entries]), " " * 20),
        adapter=indent(_adapter(site, options), " " * 12),
        extra=indent("\n".join([options.broker_xml, *_security(options)]), " " * 8),
        memory_limit=(f'limit="{options.memory_limit_mb} mb"' if options.memory_limit_mb
                      else 'percentOfJvmHeap="40"'),
        scheme=options.openwire_scheme, openwire_options=escape(options.openwire_options),
        store_limit=options.store_limit_mb, openwire=site.ports.openwire, stomp=site.ports.stomp)
    return "".join(line for line in text.splitlines(keepends=True) if line.strip())


def _security(options: Options) -> Iterator[str]:
    if options.broker_login:
        user, password = options.broker_login
        account = _element("authenticationUser",
                           {"username": user, "password": password, "groups": "users"})
        yield _element("plugins", {}, _element(
            "simpleAuthenticationPlugin", {"anonymousAccessAllowed": "true"},
            _element("users", {}, account)))
    if "ssl" in options.openwire_scheme:
        yield _element("sslContext", {}, _element("sslContext", {
            "keyStore": "file:${activemq.conf}/broker.p12", "keyStoreType": "PKCS12",
            "keyStorePassword": KEY_STORE_PASSWORD}))


def _broker_attributes(site: Site, options: Options) -> Attributes:
    attributes: dict[str, str | None] = {"brokerName": site.name,
                                         "dataDirectory": "${activemq.data}"}
    if not options.jmx:
        attributes["useJmx"] = "false"
    if options.scheduler:
        attributes |= {"schedulerSupport": "true",
                       "schedulerDirectory": f"{site.storage}/scheduler"}
    return {**attributes, **options.broker_attributes}


def _adapter(site: Site, options: Options) -> str:
    locking: Attributes = {"lockKeepAlivePeriod": _keep_alive(options),
                           "useLock": None if options.use_lock else "false"}
    locker = _element("locker", {}, _locker(site, options))
    if options.locker == "jdbc":
        return _element("jdbcPersistenceAdapter", {"dataSource": "#database", **locking}, locker)
    if options.locker == "jdbc-row":
        # Derby's SELECT FOR UPDATE locks nothing until a row is fetched. And whoever creates the
        # tables would wait for the row that the active broker has locked.
        update = _element("statements", {"lockCreateStatement": "UPDATE ACTIVEMQ_LOCK SET TIME=0"})
        creates = None if site.name == "mq-a" else "false"
        return _element("jdbcPersistenceAdapter",
                        {"dataSource": "#database", "createTablesOnStartup": creates, **locking},
                        locker, _element("statements", {}, update))
    outer: Attributes = {"directory": f"{site.storage}/kahadb", **locking}
    tuning = {**QUICK_KAHADB, **options.kahadb_attributes}
    if not options.filters:
        return _element("kahaDB", {**outer, **tuning}, locker)
    stores = [_filtered(text, tuning) for text in options.filters]
    return _element("mKahaDB", {**outer, "journalMaxFileLength": "1mb"}, locker,
                    _element("filteredPersistenceAdapters", {}, *stores))


def _keep_alive(options: Options) -> str | None:
    # A lease that is never renewed would give a split-brain within seconds.
    period = options.keep_alive_ms or (0 if options.locker == "file" else 1000)
    return str(period) if period else None


def _locker(site: Site, options: Options) -> str:
    interval = {"lockAcquireSleepInterval": str(options.acquire_interval_ms)}
    if options.locker == "file":
        return _element("shared-file-locker",
                        {**interval, "failIfLocked": "true" if options.fail_if_locked else None})
    if options.locker == "jdbc-row":
        return _element("database-locker", interval)
    # The interval is also the lease's length, which has to outlast a busy machine's pauses.
    lease = {"lockAcquireSleepInterval": str(max(options.acquire_interval_ms, 5000)),
             "leaseHolderId": site.name}
    if options.locker == "jdbc":
        return _element("lease-database-locker", lease)
    return _element("lease-database-locker",
                    {**lease, "dataSource": "#database", "createTablesOnStartup": "true"},
                    _element("statements", {}, "<statements/>"))


def _filtered(text: str, tuning: Attributes) -> str:
    kind, _, pattern = text.partition(" ")
    special: dict[str, Attributes] = {CATCH_ALL: {}, PER_DESTINATION: {"perDestination": "true"}}
    return _element("filteredKahaDB", special.get(text, {kind: pattern}),
                    _element("persistenceAdapter", {}, _element("kahaDB", tuning)))


def _attributes(attributes: Attributes) -> str:
    return "".join(f" {name}={quoteattr(value).replace('&gt;', '>')}"
                   for name, value in attributes.items() if value is not None)


def _element(tag: str, attributes: Attributes, *children: str) -> str:
    if not children:
        return f"<{tag}{_attributes(attributes)}/>"
    body = indent("\n".join(children), "    ")
    return f"<{tag}{_attributes(attributes)}>\n{body}\n</{tag}>"
