/* How a broker is installed and configured on its host. A shared value; NULL strings are unknown.
 * Paths are absolute, and as the broker sees them. */
#ifndef AMQTOP_MODEL_INSTALLATION_H
#define AMQTOP_MODEL_INSTALLATION_H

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
    const char *pattern; /* such as Q.> or A,B; NULL for the catch-all */
    bool per_destination;
    const char *parent; /* the folder above its store, if that is not the mKahaDB folder */
} StoreFilter;

typedef ARRAY(StoreFilter) StoreFilters;
typedef ARRAY(int) Ports;

/* What activemq.xml says, with its placeholders filled in. */
typedef struct {
    Error error; /* if set, the rest is empty */
    Adapter adapter;
    Locker locker;
    const char *store;
    const char *index;     /* the indexDirectory of a plain KahaDB */
    const char *scheduler; /* the scheduler store's folder, if there is a scheduler */
    StoreFilters filters;
    Ports ports;       /* of the transport connectors */
    uint32_t database; /* a checksum of the JDBC URL, which may hold a password; 0 if none */
} BrokerXml;

typedef struct {
    Product product;
    bool karaf;          /* the process is a container, which holds a lock of its own */
    bool chosen;         /* it is at the `base` that the config names */
    const char *account; /* the user that runs it */
    Whereabouts where;
    Strings properties; /* NAME=VALUE: the folders that the JVM is given, and nothing secret */
    BrokerXml xml;
} Installation;

/* Adds the port of a transport URI such as tcp://0.0.0.0:61616?a=b, if it has a new one. */
void ports_add_uri(Arena *arena, Ports *ports, const char *uri);
void ports_add(Arena *arena, Ports *ports, int port);
bool ports_contain(Ports ports, int port);

#endif
