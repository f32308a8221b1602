/* Follows one durable subscription's pending messages through the journal of one store, from a scan
 * until the subscription is removed. A later scan cannot replace this, because it knows nothing of
 * a removed subscription. */
#ifndef AMQTOP_KAHADB_SCAN_DURABLE_BACKLOG_H
#define AMQTOP_KAHADB_SCAN_DURABLE_BACKLOG_H

#include "probes/kahadb/scan/store_scanner.h"

typedef struct DurableBacklog DurableBacklog;

/* Starts from what the scan found for `key`, CLIENT:NAME. It does no I/O, and borrows `scanner`. */
DurableBacklog *durable_backlog_new(const StoreScanner *scanner, const char *key);
void durable_backlog_free(DurableBacklog *backlog);

/* Reads what the broker has appended since the last call. */
bool durable_backlog_follow(DurableBacklog *backlog, Error *error);

/* Reads, in order, the messages found so far that no earlier call has visited. */
bool durable_backlog_visit(DurableBacklog *backlog, PendingVisitor *visit, void *context,
                           Error *error);

typedef struct {
    bool subscribed; /* the journal does not yet show the removal from every topic */
    /* The clean-up deleted a file before the latest durable_backlog_follow() could read it. */
    bool deleted;
    bool damaged; /* some of the appended bytes are not an intact batch */
    Number gone;  /* messages whose record was deleted before a visit could read it */
} DurableBacklogState;

DurableBacklogState durable_backlog_state(const DurableBacklog *backlog);

#endif
