/* Loads the part of the history that the checks need. */
#ifndef AMQTOP_HISTORY_LOAD_RECENT_H
#define AMQTOP_HISTORY_LOAD_RECENT_H

#include "probes/history/events.h"
#include "probes/history/records.h"
#include "probes/model/recent_history.h"

enum { MAX_EARLIER = 4 };

/* The stored events, and the recoveries that they show. A shared value. */
typedef struct {
    Number revision;
    Events events;
    ARRAY(PastRecovery) recoveries;
} LoadedEvents;

/* A RecentHistory, with what is needed to reuse its unchanged parts in the next. A shared value. */
typedef struct {
    RecentHistory recent;
    const LoadedEvents *loaded_events;
    struct {
        Number id;
        RecordScope scope;
    } earlier[MAX_EARLIER];
    const Review *reviews[STORED_REVIEWS];
    const OpenFindings *open_findings; /* or NULL */
    /* `before` had the destinations of another record. So that two such lists are never in memory,
     * none were loaded. The caller releases `before`, and loads again. */
    bool incomplete;
} LoadedHistory;

/* The caller releases the result. `before` is NULL, or was loaded from the same database. */
LoadedHistory *load_recent(Database *db, const PairConfig *pair, WallTime now,
                           const LoadedHistory *before);

#endif
