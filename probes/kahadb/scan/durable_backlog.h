/* One durable subscription's pending messages in one store, followed through the journal from a
 * scan until the subscription is removed. A later scan cannot do this: it knows nothing of a
 * subscription that has been removed. */
#ifndef AMQTOP_KAHADB_SCAN_DURABLE_BACKLOG_H
#define AMQTOP_KAHADB_SCAN_DURABLE_BACKLOG_H

#include "probes/kahadb/scan/store_scanner.h"

typedef struct DurableBacklog DurableBacklog;

/* Starts from what the scan found for CLIENT:NAME, with no I/O. It borrows the ledger. */
DurableBacklog *durable_backlog_new(const StoreScanner *scanner, const char *key);
void durable_backlog_free(DurableBacklog *backlog);

/* Reads what the broker has appended since the last call. */
bool durable_backlog_follow(DurableBacklog *backlog, Error *error);

/* Reads, in order, the messages that were found so far and that no earlier call has given. */
bool durable_backlog_visit(DurableBacklog *backlog, PendingVisitor *visit, void *context,
                           Error *error);

typedef struct {
    bool subscribed; /* the journal has yet to show its removal from some topic */
    bool deleted;    /* the clean-up deleted a file before the latest `follow` could read it */
    bool damaged;    /* some of what was appended is no intact batch */
    Number gone;     /* messages whose record was deleted before a visit could read it */
} DurableBacklogState;

DurableBacklogState durable_backlog_state(const DurableBacklog *backlog);

#endif
