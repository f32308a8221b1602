/* What an action needs to know of connections, beyond a Clients reading. Results are added to lists
 * in the arena. */
#ifndef AMQTOP_JOLOKIA_CONNECTION_DETAILS_H
#define AMQTOP_JOLOKIA_CONNECTION_DETAILS_H

#include "probes/jolokia/jolokia.h"

/* OpenWire names a connection by an id that the client library makes. That id is in the ids of its
 * messages and its temporary destinations. The connection's own MBean shows the client id in its
 * place, so it is known only if the connection has a consumer or a producer. */
typedef struct {
    const char *client_id, *connection_id;
} ConnectionId;

typedef ARRAY(ConnectionId) ConnectionIds;

/* Has an entry for each consumer and producer. */
bool jolokia_read_connection_ids(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                                 ConnectionIds *ids, Deadline deadline, Error *error);

typedef struct {
    const char *name; /* the id of the connection that owns it, a colon and a number */
    Number depth;     /* 0 for a topic */
} TemporaryDestination;

typedef ARRAY(TemporaryDestination) TemporaryDestinations;

bool jolokia_read_temporary(Jolokia *jolokia, const BrokerStats *stats, Arena *arena,
                            TemporaryDestinations *all, Deadline deadline, Error *error);

/* By default, ActiveMQ's Java client dead-letters a message that was redelivered more often. */
enum { DEFAULT_REDELIVERIES = 6 };

/* The ids of the messages that a queue has sent to a consumer or a browser, now or earlier. */
typedef struct {
    Strings all;
    Strings exhausted; /* those that have had DEFAULT_REDELIVERIES redeliveries, or more */
} DispatchedIds;

/* This is a browse, so it pages messages in, and sees only the first 400 by default. */
bool jolokia_read_dispatched(Jolokia *jolokia, const Destination *queue, Arena *arena,
                             DispatchedIds *ids, Deadline deadline, Error *error);

#endif
