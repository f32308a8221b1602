/* Decides which clients to read. The counters of the broker and its destinations are polled anyway.
 * They cannot name a client, but they show where a finding about one is possible, and only those
 * clients are read. */
#ifndef AMQTOP_CHECKS_CLIENT_SCOPE_H
#define AMQTOP_CHECKS_CLIENT_SCOPE_H

#include "probes/config/thresholds.h"
#include "probes/model/clients.h"
#include "probes/model/review.h"

enum { CONNECTIONS_WARNING = 80 }; /* percent of a connector's limit */

/* The connections that have closed lately. */
typedef struct {
    Number closed; /* or UNKNOWN */
    Millis within;
} Turnover;

/* Uses the inventory's trend. A single poll has none, and compares with `last_poll`, which may be
 * NULL. */
Turnover connection_turnover(const Inventory *inventory, const Review *last_poll, WallTime now);

/* Whether enough connections have closed for one client to be reconnecting in a loop. */
bool turnover_may_be_loop(Turnover turnover);
double turnover_per_minute(Turnover turnover);

/* The maximumConnections in a transport connector's URI, or UNKNOWN if it has none. */
Number connection_limit(const char *uri);

/* Returns what the checks need to know of the clients, apart from reconnects. `previous` is the
 * inventory before this one, or NULL. The scope borrows its names from the two. */
ClientScope client_scope_for_checks(Arena *arena, const Thresholds *thresholds,
                                    const BrokerStats *stats, const Inventory *inventory,
                                    const Inventory *previous);

#endif
