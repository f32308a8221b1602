/* How a broker is installed and configured on its host. A NULL string is unknown. Paths are
 * absolute, and are as the broker sees them. An Installation is a shared value. */
#ifndef AMQTOP_MODEL_INSTALLATION_H
#define AMQTOP_MODEL_INSTALLATION_H

#include "probes/model/launcher.h"
#include "probes/model/routing.h"
#include "probes/model/snapshot.h"

typedef enum {
    ADAPTER_UNKNOWN,
    ADAPTER_KAHADB,
    ADAPTER_MKAHADB,
    ADAPTER_JDBC,
    ADAPTER_MEMORY,
} Adapter;

typedef enum {
    LOCKER_FILE,     /* the `lock` file; assumed when activemq.xml cannot be read */
    LOCKER_DATABASE, /* a lease or a row lock, which /proc/locks does not show */
    LOCKER_NONE,
} Locker;

/* One <filteredKahaDB>. */
typedef struct {
    DestinationKind kind;
    bool per_destination;
    const char *pattern; /* such as Q.> or A,B; NULL for the catch-all */
    const char *parent;  /* the parent of its store, if that is not the mKahaDB directory */
    const char *index;   /* its indexDirectory, or NULL; with `per_destination`, their parent */
} StoreFilter;

typedef ARRAY(StoreFilter) StoreFilters;
typedef ARRAY(int) Ports;

/* In this struct and the next, the broker's defaults are filled in. UNKNOWN and TRI_UNKNOWN stand
 * for a placeholder whose value was not found. */
typedef struct {
    Millis keep_alive;        /* lockKeepAlivePeriod; 0 is off */
    Millis acquire_interval;  /* lockAcquireSleepInterval, which is also a lease's length */
    bool lease;               /* the locker is a lease-database-locker */
    const char *lease_holder; /* the name under which the broker takes the lease */
    bool row_lock;            /* the default JDBC locker, which keeps a transaction open */
    Tristate fail_if_locked;  /* failIfLocked, which only the file locker obeys */
} Locking;

/* Returns `acquire_interval`, or the broker's default if that value is unknown or absurd. */
Millis locking_interval(const Locking *locking);

/* One <kahaDB>. */
typedef struct {
    const char *filter; /* under mKahaDB, such as "queue Q.>"; else NULL */
    Tristate checksums, checks_for_damage, ignores_missing, rebuilds_index;
    Tristate archives;    /* archiveDataLogs: the clean-up moves journal files, and deletes none */
    const char *archive;  /* directoryArchive; NULL is the default, data-archive in the store */
    const char *xa_purge; /* purgeRecoveredXATransactionStrategy; NULL for NEVER */
} JournalFlags;

/* Where the dead letters of some destinations go. Destinations that discard them have no rule. */
typedef struct {
    const char *destinations; /* such as "queue Q.>" */
    bool shared;
    Millis expiration; /* 0 is never */
} DeadLetterRule;

/* An element or attribute within <broker>, as written. It should be the same on both hosts. */
typedef struct {
    const char *name;  /* such as "policyEntry[Q.>] memoryLimit" */
    const char *value; /* NULL unless the value is certainly no secret */
    uint32_t checksum; /* of the value, for comparing. Never show or save it. */
} XmlSetting;

typedef ARRAY(XmlSetting) XmlSettings;

/* What activemq.xml says, with its placeholders filled in. */
typedef struct {
    Error error; /* if set, the rest is empty */
    Adapter adapter;
    Locker locker;
    const char *store;
    const char *index; /* the indexDirectory of a plain KahaDB */
    bool has_scheduler;
    const char *scheduler; /* the scheduler's store directory, if there is a scheduler */
    Number store_version;  /* storeOpenWireVersion, or 0; an existing index overrides it */
    StoreFilters filters;
    Ports ports;          /* of the transport connectors */
    Strings transports;   /* the connectors' URIs, without options */
    uint32_t database;    /* a checksum of the JDBC URL, which may contain a password; or 0 */
    Ports database_ports; /* of the database that has the lock; empty if the URL omits them */
    Locking locking;
    Tristate start_async;
    bool closes_ports; /* the ioExceptionHandler stops the connectors while the store fails */
    ARRAY(JournalFlags) journals; /* under mKahaDB, one for each of `filters`, in their order */
    Tristate deletes_all;         /* deleteAllMessagesOnStartup */
    ARRAY(DeadLetterRule) dead_letters;
    XmlSettings settings; /* in the order of xml_setting_compare() */
    Routing routing;
    Strings unknown; /* settings of the broker or its store whose effect amqtop does not know */
} BrokerXml;

/* How long a unit or a script waits for a broker to stop before it sends SIGKILL. */
typedef struct {
    const char *setting, *place; /* such as TimeoutStopSec, and activemq.service */
    Millis limit;                /* INT64_MAX if it waits for ever */
} StopLimit;

typedef struct {
    Product product;
    bool karaf;          /* the broker runs in Karaf, which has a lock file of its own */
    bool chosen;         /* the installation is at the configured `base` */
    const char *account; /* the user that runs the broker */
    BrokerPaths paths;
    Launcher launcher;
    /* The systemd unit that starts the broker at boot, even if `launcher` is something else; or
     * NULL. */
    const char *unit;
    /* The JVM's last observed command line, quoted for sh; NULL if it contains a secret. */
    const char *command;
    Strings properties; /* NAME=VALUE: the JVM's directory properties, and nothing secret */
    BrokerXml xml;

    /* The installation is read once for each process, so it may be much older than the snapshot. */
    WallTime read_at;             /* by this machine's clock */
    WallTime edited_at;           /* the latest mtime of `files`, by the host's clock; or UNKNOWN */
    Strings files;                /* activemq.xml, and what it imports */
    const char *version;          /* of the broker's jars */
    ARRAY(StopLimit) stop_limits; /* the limits that apply when the launcher stops the broker */
    Number heap_limit;            /* bytes, from -Xmx; or UNKNOWN */
    /* Bytes: the lowest of the cgroups' limits and the host's RAM; or UNKNOWN. */
    Number memory_limit;
    const char *memory_source; /* the file from which `memory_limit` was read */
    Tristate io_readable;      /* whether amqtop can read the broker's /proc/PID/io */
} Installation;

/* Whether the JVM exits if the broker has not started within ASYNC_START_LIMIT. ActiveMQ's start
 * command does so under startAsync; Karaf does not. */
enum { ASYNC_START_LIMIT = 10 * MINUTE };
bool installation_limits_wait(const Installation *installation);

/* Returns the first `xa_purge` of any store that is set, or NULL. */
const char *broker_xml_xa_purge(const BrokerXml *xml);

int xml_setting_compare(const void *a, const void *b); /* by name, then checksum */

/* The bytes in a setting's value such as "300mb", as the broker reads it; or UNKNOWN. */
Number xml_size(Arena *arena, const char *value);

/* Adds the port of a connector's URI, such as tcp://0.0.0.0:61616?a=b, unless it is in the list. */
void ports_add_uri(Arena *arena, Ports *ports, const char *uri);
void ports_add(Arena *arena, Ports *ports, int port);
bool ports_contain(Ports ports, int port);

#endif
