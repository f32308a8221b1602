/* Whether the clients of the old active broker have come back after a failover. The failover has
 * worked either way, so nothing here fails it. */
#ifndef AMQTOP_ACTIONS_BROKERS_CLIENT_RETURN_H
#define AMQTOP_ACTIONS_BROKERS_CLIENT_RETURN_H

#include "actions/engine/task.h"
#include "probes/model/clients.h"

/* The clients of one broker at one time, without any amqtop and any bridge's consumers. */
typedef struct {
    ARRAY(Client) clients; /* each has an id */
    Strings consumed;      /* the queues that have a consumer, sorted */
} ClientRoll;

typedef struct {
    bool checked;
    const char *why_not; /* if not `checked`; may be NULL */
    Number before;
    ClientList missing;
    Strings unconsumed; /* the queues that had a consumer, and now have none */
} ClientReturn;

/* A client is back if its id is. A client whose id the broker or its library made gets another
 * with a new connection, so any new such client of the same host and protocol stands for it. */
ClientReturn client_return_compare(Arena *arena, const ClientRoll *before, const ClientRoll *now);

/* For a step before the stop. Saves the clients of `broker` with the procedure, or else why they
 * are unknown. */
bool client_return_record(Task *task, size_t broker);

/* For a step. Waits until all are connected to `broker`, or until the instant `until` on
 * clock_now(). False only if it is cancelled. */
bool client_return_await(Task *task, size_t broker, Millis until, ClientReturn *result);

/* A sentence without its full stop, such as "All 12 clients came back". */
const char *client_return_summary(Task *task, const ClientReturn *result);
bool client_return_is_complete(const ClientReturn *result);

void client_return_report(Task *task, const ClientReturn *result);

#endif
