/* Reads from a database what bears on the present. */
#ifndef AMQTOP_HISTORY_LOAD_RECENT_H
#define AMQTOP_HISTORY_LOAD_RECENT_H

#include "probes/history/events.h"
#include "probes/history/records.h"
#include "probes/model/recent_history.h"

enum { MAX_EARLIER = 4 };

/* The events, and what follows from them. A shared value. */
typedef struct {
    Number revision;
    Events events;
    ARRAY(PastRecovery) recoveries;
} LoadedEvents;

/* A Past, with what it takes to read the next one cheaply. A shared value. */
typedef struct {
    RecentHistory recent;
    const LoadedEvents *loaded_events;
    Number earlier_ids[MAX_EARLIER];
    const Review *reviews[STORED_REVIEWS];
} LoadedHistory;

/* A new one for the caller. `before` is NULL or was read from the same database. */
LoadedHistory *load_recent(Database *db, const PairConfig *pair, WallTime now,
                           const LoadedHistory *before);

#endif
