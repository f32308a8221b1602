/* Every property of BrokerService, KahaDBPersistenceAdapter and MultiKahaDBPersistenceAdapter in
 * ActiveMQ 5.15 to 6.3, each in one of three classes:
 *
 *   harmless  It changes neither where nor how a message is stored, nor where a send leads.
 *   handled   It does, and amqtop reads it or sees its effect (docs/reference/broker-settings.md).
 *   refused   amqtop cannot tell what it does. Most of these bring in a class of the site's own.
 *
 * A procedure refuses the third class, and any name that a later release adds. */
#include "probes/host/xml/broker_attributes.h"

#include <string.h>

#include "probes/base/str.h"

#define LOCKING_HARMLESS "brokerName brokerService scheduledThreadPoolExecutor stopOnError "
#define LOCKING_HANDLED "locker lockKeepAlivePeriod useLock "

typedef struct {
    const char *element;
    const char *harmless, *handled, *refused; /* names, each followed by a space */
} PropertyClasses;

static const PropertyClasses CLASSES[] = {
    {"broker",
     .harmless =
         "adjustUsageLimits adminView advisorySupport allowTempAutoCreationOnSend "
         "anonymousProducerAdvisorySupport brokerContext brokerId brokerObjectName "
         "cacheTempDestinations consumerSystemUsage consumerSystemUsagePortion dedicatedTaskRunner "
         "destinations diskUsageCheckRegrowThreshold enableMessageExpirationOnActiveDurableSubs "
         "ioExceptionHandler jmsBridgeConnectors maxInflatedDataSize maxPurgedDestinationsPerSweep "
         "maxSchedulerRepeatAllowed maxUncommittedCount mbeanInvocationTimeout "
         "monitorConnectionSplits networkConnectorStartAsync offlineDurableSubscriberTaskSchedule "
         "offlineDurableSubscriberTimeout passiveSlave persistenceTaskRunnerFactory "
         "persistenceThreadPriority populateUserNameInMBeans producerSystemUsage "
         "producerSystemUsagePortion proxyConnectors rejectDurableConsumers restartAllowed "
         "rollbackOnlyOnAsyncException schedulePeriodForDestinationPurge "
         "schedulePeriodForDiskUsageCheck shutdownHooks shutdownOnMasterFailure "
         "shutdownOnSlaveFailure splitSystemUsageForProducersConsumers sslContext start startAsync "
         "startException systemExitOnShutdown systemExitOnShutdownExitCode systemUsage "
         "taskRunnerFactory "
         "taskRunnerPriority tempDataStore timeBeforePurgeTempDestinations tmpDataDirectory "
         "transportConnectorURIs useLoggingForShutdownErrors useShutdownHook useTempMirroredQueues "
         "useVirtualDestSubs useVirtualDestSubsOnCreation virtualThreadTaskRunner vmConnectorURI "
         "waitForSlave waitForSlaveTimeout ",
     .handled = "brokerName dataDirectory dataDirectoryFile deleteAllMessagesOnStartup "
                "destinationInterceptors destinationPolicy enableStatistics keepDurableSubsActive "
                "managementContext networkConnectors networkConnectorURIs persistenceAdapter "
                "persistent plugins populateJMSXUserID schedulerDirectory schedulerDirectoryFile "
                "schedulerSupport storeOpenWireVersion transportConnectors "
                "useAuthenticatedPrincipalForJMSXUserID useJmx useLocalHostBrokerName "
                "useMirroredQueues useVirtualTopics ",
     .refused = "destinationFactory jobSchedulerStore messageAuthorizationPolicy "
                "persistenceFactory regionBroker services "},
    {"kahaDB",
     .harmless = LOCKING_HARMLESS
     "archiveCorruptedIndex checkpointInterval cleanupInterval cleanupOnStop "
     "concurrentStoreAndDispatchQueues concurrentStoreAndDispatchTopics databaseLockedWaitDelay "
     "enableIndexDiskSyncs enableIndexPageCaching enableIndexRecoveryFile enableIndexWriteAsync "
     "enableJournalDiskSyncs enableSubscriptionStatistics failoverProducersAuditDepth "
     "indexCacheSize indexLFUEvictionFactor indexWriteBatchSize journalDiskSyncInterval "
     "journalDiskSyncStrategy journalMaxFileLength journalMaxWriteBatchSize maxAsyncJobs "
     "maxFailoverProducersToTrack usageManager useIndexLFRUEviction ",
     .handled = LOCKING_HANDLED
     "archiveDataLogs checkForCorruptJournalFiles checksumJournalFiles compactAcksAfterNoGC "
     "compactAcksIgnoresStoreGrowth directory directoryArchive enableAckCompaction "
     "forceRecoverIndex ignoreMissingJournalfiles indexDirectory preallocationScope "
     "preallocationStrategy purgeRecoveredXATransactionStrategy ",
     .refused = "dataFileFactory transactionIdTransformer "},
    {"mKahaDB",
     .harmless = LOCKING_HARMLESS "checkForCorruption journalCleanupInterval journalMaxFileLength "
                                  "journalWriteBatchSize usageManager ",
     .handled = LOCKING_HANDLED "directory filteredPersistenceAdapters ",
     .refused = "entries transactionStore "},
    {"filteredKahaDB", .harmless = "usage ",
     .handled = "perDestination persistenceAdapter queue topic ",
     .refused = "adapter destination template tempQueue tempTopic "},
};

/* The attributes that Spring itself interprets, on any bean. */
static const char SPRING_ATTRIBUTES[] = "depends-on description destroy-method id init-method "
                                        "lazy-init name xmlns ";

static bool is_listed(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = names; *at; at = strchr(at, ' ') + 1)
        if (strncmp(at, name, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

bool broker_attribute_is_known(const char *element, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        if (str_equal(element, CLASSES[i].element))
            return is_listed(CLASSES[i].harmless, name) || is_listed(CLASSES[i].handled, name);
    return false;
}

static void check_property(const Spring *spring, const PropertyClasses *classes, const char *name,
                           Strings *unknown)
{
    if (strchr(name, ':') || is_listed(SPRING_ATTRIBUTES, name) ||
        is_listed(classes->harmless, name) || is_listed(classes->handled, name))
        return;
    *ARRAY_PUSH(spring->arena, *unknown) =
        arena_printf(spring->arena, "%.200s of <%s>%s", name, classes->element,
                     is_listed(classes->refused, name) ? ", whose effect amqtop cannot tell" : "");
}

static void check_element(const Spring *spring, const XmlElement *element,
                          const PropertyClasses *classes, Strings *unknown)
{
    for (size_t i = 0; i < element->attributes.count; i += 2)
        check_property(spring, classes, element->attributes.items[i], unknown);
    for (const XmlElement *child = element->child; child; child = child->next) {
        const char *property = xml_attribute(child, "name");
        if (property && str_equal(child->name, "property"))
            check_property(spring, classes, property, unknown);
        else if (child->child || !str_equal(child->name, "services")) /* often left empty */
            check_property(spring, classes, child->name, unknown);
    }
}

Strings broker_attributes_unknown(const Spring *spring)
{
    Strings unknown = {0};
    check_element(spring, spring->broker, &CLASSES[0], &unknown);
    const XmlElement *adapter = spring_bean(spring, spring->broker, "persistenceAdapter");
    for (const XmlElement *at = adapter; at; at = xml_next(adapter, at))
        for (size_t i = 1; i < COUNT_OF(CLASSES); i++)
            if (str_equal(at->name, CLASSES[i].element))
                check_element(spring, at, &CLASSES[i], &unknown);
    return unknown;
}
