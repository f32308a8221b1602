/* The table of events. Brokers are stored by name, since a config may list them in either order. */
#ifndef AMQTOP_HISTORY_EVENTS_H
#define AMQTOP_HISTORY_EVENTS_H

#include "probes/history/database.h"

enum { MAX_EVENTS = 20000 };

typedef struct {
    const char *of[PAIR_SIZE];
} BrokerNames;

BrokerNames broker_names_of(const PairConfig *pair);

/* Those up to `until`, oldest first. A kind or a broker that is not known here is left out. */
Events events_read(Database *db, Arena *arena, BrokerNames names, WallTime until);

/* A number that changes whenever the table does. */
Number events_revision(Database *db);

/* These two belong in a transaction. Past the limit, the commonest kind loses its oldest. */
void events_add(Database *db, BrokerNames names, Events events);

/* Adds those of `events` that `stored`, the whole table, lacks or knows less about. */
void events_merge(Database *db, BrokerNames names, Events events, Events stored);

#endif
