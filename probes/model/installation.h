/* How a broker is installed and configured on its host. A shared value; NULL strings are unknown.
 * Paths are absolute, and as the broker sees them. */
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
    LOCKER_DATABASE, /* a lease or a row lock, which no host shows */
    LOCKER_NONE,
} Locker;

/* One <filteredKahaDB>. */
typedef struct {
    DestinationKind kind;
    bool per_destination;
    const char *pattern; /* such as Q.> or A,B; NULL for the catch-all */
    const char *parent;  /* the folder above its store, if that is not the mKahaDB folder */
    const char *index;   /* its indexDirectory, or NULL; per destination, the folder above those */
} StoreFilter;

typedef ARRAY(StoreFilter) StoreFilters;
typedef ARRAY(int) Ports;

/* In these, the broker's defaults are filled in. UNKNOWN and UNSEEN stand for a placeholder whose
 * value was not found. */
typedef struct {
    Millis keep_alive;        /* lockKeepAlivePeriod; 0 is off */
    Millis acquire_interval;  /* lockAcquireSleepInterval, which is also a lease's length */
    bool lease;               /* the locker is a lease-database-locker */
    const char *lease_holder; /* the name under which it holds that */
    bool row_lock;            /* it is the default JDBC locker, which keeps a transaction open */
    Tristate fail_if_locked;  /* failIfLocked, which only the file locker heeds */
} Locking;

/* `acquire_interval`, or the broker's default in place of a value that is unknown or absurd. */
Millis locking_interval(const Locking *locking);

/* One <kahaDB>. */
typedef struct {
    const char *filter; /* under mKahaDB, such as "queue Q.>"; else NULL */
    Tristate checksums, checks_for_damage, ignores_missing, rebuilds_index;
    Tristate archives;   /* archiveDataLogs: the clean-up moves journal files, and deletes none */
    const char *archive; /* directoryArchive; NULL is the default, data-archive in the store */
    const char *preallocation; /* preallocationStrategy, such as sparse_file; NULL if unknown */
    const char *xa_purge; /* purgeRecoveredXATransactionStrategy, unless that is NEVER; else NULL */
} JournalFlags;

/* Where the dead letters of some destinations go. Those that are discarded have no rule. */
typedef struct {
    const char *destinations; /* such as "queue Q.>" */
    bool shared;
    Millis expiration; /* 0 is never */
} DeadLetterRule;

/* An element or attribute within <broker> that should be the same on both hosts, as written. */
typedef struct {
    const char *name;  /* such as "policyEntry[Q.>] memoryLimit" */
    const char *value; /* NULL unless it is certainly no secret */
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
    const char *scheduler; /* the scheduler store's folder, if there is a scheduler */
    Number store_version;  /* storeOpenWireVersion; 0 if unset. An index that exists overrules it */
    StoreFilters filters;
    Ports ports;          /* of the transport connectors */
    Strings transports;   /* their URIs, without options */
    uint32_t database;    /* a checksum of the JDBC URL, which may hold a password; 0 if none */
    Ports database_ports; /* of the database that has the lock; empty if they are not spelled out */
    Locking locking;
    Tristate start_async;
    bool closes_ports; /* its ioExceptionHandler closes the transports until the store is back */
    ARRAY(JournalFlags) journals; /* under mKahaDB, one for each of `filters`, in their order */
    Tristate deletes_all;         /* deleteAllMessagesOnStartup */
    ARRAY(DeadLetterRule) dead_letters;
    XmlSettings settings; /* in the order of xml_setting_compare() */
    Routing routing;
    Strings unknown; /* settings of the broker or its store that amqtop has no answer for */
} BrokerXml;

/* How long something lets a stop take before it sends SIGKILL. */
typedef struct {
    const char *setting, *place; /* such as TimeoutStopSec, and activemq.service */
    Millis limit;                /* INT64_MAX if it waits for ever */
} StopLimit;

typedef struct {
    Product product;
    bool karaf;          /* the process is a container, which holds a lock of its own */
    bool chosen;         /* it is at the `base` that the config names */
    const char *account; /* the user that runs it */
    BrokerPaths paths;
    Launcher launcher;
    const char *unit; /* that starts it, at a reboot too, even if `launcher` is another; or NULL */
    const char
        *command; /* for sh: what its JVM was last seen to be run by, unless that has a secret */
    Strings properties; /* NAME=VALUE: the folders that the JVM is given, and nothing secret */
    BrokerXml xml;

    /* It is read once for each process, so a console may show it long after. */
    WallTime read_at;             /* by this machine's clock */
    WallTime edited_at;           /* the latest mtime of `files`, by the host's clock; or UNKNOWN */
    Strings files;                /* activemq.xml, and what it imports */
    const char *version;          /* of its jars */
    ARRAY(StopLimit) stop_limits; /* of its launcher's way of stopping it */
    Number heap_limit;            /* bytes, from -Xmx; or UNKNOWN */
    Number memory_limit;          /* bytes: the least of its cgroups' and its host's; or UNKNOWN */
    const char *memory_source;    /* the file that gives that */
    Tristate io_readable;         /* its /proc/PID/io, by the user who looked */
} Installation;

/* Whether its JVM exits if the broker has not started within ASYNC_START_LIMIT. ActiveMQ's start
 * command does so under startAsync; Karaf does not. */
enum { ASYNC_START_LIMIT = 10 * MINUTE };
bool installation_limits_wait(const Installation *installation);

/* The first store's `xa_purge` that is set, or NULL. */
const char *broker_xml_xa_purge(const BrokerXml *xml);

int xml_setting_compare(const void *a, const void *b); /* by name, then checksum */

/* Adds the port of a transport URI such as tcp://0.0.0.0:61616?a=b, if it has a new one. */
void ports_add_uri(Arena *arena, Ports *ports, const char *uri);
void ports_add(Arena *arena, Ports *ports, int port);
bool ports_contain(Ports ports, int port);

#endif
