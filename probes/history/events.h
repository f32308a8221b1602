/* The `events` table. Brokers are stored by name, since a config may list them in either order. */
#ifndef AMQTOP_HISTORY_EVENTS_H
#define AMQTOP_HISTORY_EVENTS_H

#include "probes/history/database.h"

enum { MAX_EVENTS = 20000 };

typedef struct {
    const char *of[PAIR_SIZE];
} BrokerNames;

BrokerNames broker_names_of(const PairConfig *pair);

/* Returns the events up to `until`, oldest first. Events of an unknown kind or broker are
 * skipped. */
Events events_read(Database *db, Arena *arena, BrokerNames names, WallTime until);

/* Returns a number that changes whenever the table changes. */
Number events_revision(Database *db);

/* Call this function and the next in a transaction. Beyond MAX_EVENTS, the oldest events of the
 * commonest kind are deleted. */
void events_add(Database *db, BrokerNames names, Events events);

/* Adds each event that is missing from `stored`, which is the whole table. An event replaces its
 * stored copy if it has a longer duration, or adds a cause. */
void events_merge(Database *db, BrokerNames names, Events events, Events stored);

#endif
