/* Reads from a database what bears on the present. */
#ifndef AMQTOP_HISTORY_LOAD_RECENT_H
#define AMQTOP_HISTORY_LOAD_RECENT_H

#include "probes/history/events.h"
#include "probes/history/records.h"
#include "probes/model/recent_history.h"

enum { MOST_EARLIER = 4 };

/* The events, and what follows from them. A shared value. */
typedef struct {
    Number edition;
    Events events;
    ARRAY(PastRecovery) recoveries;
} Annals;

/* A Past, with what it takes to read the next one cheaply. A shared value. */
typedef struct {
    RecentHistory recent;
    const Annals *annals;
    Number earlier_ids[MOST_EARLIER];
    const Review *reviews[KEPT_REVIEWS];
} Recall;

BrokerNames recall_names(const PairConfig *pair);

/* A new one for the caller. `before` is NULL or was read from the same database. */
Recall *recall_read(Database *db, const PairConfig *pair, WallTime now, const Recall *before);

#endif
