"""The destinations of a history, and how its broker is configured."""

from dataclasses import dataclass
from pathlib import Path

from lab import CATCH_ALL, PER_DESTINATION, Options

ORDERS, INVOICES, WORK = PLAIN_QUEUES = ("queue://orders", "queue://invoices", "queue://work")
BILLING = "queue://billing"  # gets a copy of what is sent to ORDERS, if that is composite
RETRIES = "queue://retries"  # the one queue that the redelivery plugin looks after
QUOTES = "queue://quotes"  # for messages that expire at once
PRICES = "topic://prices"
VIRTUAL_TOPIC = "topic://VirtualTopic.events"
VIRTUAL_QUEUES = tuple(f"queue://Consumer.{name}.VirtualTopic.events" for name in "AB")
QUEUES = (*PLAIN_QUEUES, BILLING, RETRIES, QUOTES, *VIRTUAL_QUEUES)

DAY_MS = 86_400_000
SMALL_MEMORY_KB = 512
PREALLOCATIONS = ("sparse_file", "os_kernel_copy", "zeros", "chunked_zeros")
FILTERS = ((PER_DESTINATION,), ("queue orders", CATCH_ALL),
           ("queue invoices,work", "topic >", CATCH_ALL))

COMPOSITE = """\
<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    <virtualTopic/>
    <compositeQueue name="orders" forwardOnly="false">
        <forwardTo><queue physicalName="billing"/></forwardTo>
    </compositeQueue>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>"""

REDELIVERY_PLUGIN = """\
<redeliveryPlugin fallbackToDeadLetter="true" sendToDlqIfMaxRetriesExceeded="true">
    <redeliveryPolicyMap><redeliveryPolicyMap><redeliveryPolicyEntries>
        <redeliveryPolicy queue="retries" maximumRedeliveries="3" initialRedeliveryDelay="1000"
                          redeliveryDelay="1000"/>
    </redeliveryPolicyEntries></redeliveryPolicyMap></redeliveryPolicyMap>
</redeliveryPlugin>"""

TIME_STAMP_PLUGIN = f'<timeStampingBrokerPlugin zeroExpirationOverride="{DAY_MS}"/>'

INDIVIDUAL_DLQS = """\
<deadLetterStrategy>
    <individualDeadLetterStrategy queuePrefix="DLQ." useQueueForQueueMessages="true"/>
</deadLetterStrategy>"""


@dataclass(frozen=True)
class Settings:
    journal_kb: int
    preallocation: str
    filters: tuple[str, ...]  # of mKahaDB, as in lab.Options
    index_directory: bool
    archive: bool
    # The OpenWire version that the store is made with. Later starts do not name it.
    old_version: int | None
    scheduler: bool
    redelivery_plugin: bool
    time_stamp_plugin: bool
    user_ids: bool
    composite: bool
    prioritized: bool
    small_memory: bool
    flow_control: bool  # whether a queue at that limit blocks its producers
    individual_dlqs: bool

    def __str__(self) -> str:
        return ", ".join(name if value is True else f"{name} = {value}"
                         for name, value in vars(self).items() if value)

    def options(self, storage: Path) -> Options:
        """For a broker that keeps everything under `storage`."""
        plugins = (REDELIVERY_PLUGIN * self.redelivery_plugin
                   + TIME_STAMP_PLUGIN * self.time_stamp_plugin)
        return Options(
            filters=self.filters, scheduler=self.scheduler, policy_entries=self._policies(),
            broker_xml=COMPOSITE * self.composite + (plugins and f"<plugins>{plugins}</plugins>"),
            broker_attributes={"populateJMSXUserID": "true" if self.user_ids else None},
            kahadb_attributes={
                # With the default, a message that the broker has accepted is in the journal.
                "journalDiskSyncStrategy": None,
                "journalMaxFileLength": f"{self.journal_kb}kb",
                "preallocationStrategy": self.preallocation,
                "indexDirectory": f"{storage}/index" if self.index_directory else None,
                "archiveDataLogs": "true" if self.archive else None})

    def copies(self, address: str) -> tuple[str, ...]:
        """The other queues that get a message that is sent to the queue `address`."""
        return (BILLING,) if self.composite and address == ORDERS else ()

    def dead_letter_queues(self) -> list[str]:
        individual = [queue.replace("://", "://DLQ.") for queue in QUEUES]
        return ["queue://ActiveMQ.DLQ", *(individual if self.individual_dlqs else [])]

    def _policies(self) -> str:
        priority = ' prioritizedMessages="true"' * self.prioritized
        memory = f' memoryLimit="{SMALL_MEMORY_KB}kb"' * self.small_memory
        memory += ' producerFlowControl="false"' * (self.small_memory and not self.flow_control)
        dead_letters = INDIVIDUAL_DLQS * self.individual_dlqs
        if not (priority or memory or dead_letters):
            return ""
        return (f'<policyEntry queue=">"{priority}{memory}>{dead_letters}</policyEntry>\n'
                f'<policyEntry topic="prices"{priority}/>')
