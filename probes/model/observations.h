/* The latest result of each probe of one broker. probes/checks judges these. */
#ifndef AMQTOP_MODEL_OBSERVATIONS_H
#define AMQTOP_MODEL_OBSERVATIONS_H

#include "probes/model/host.h"
#include "probes/model/log.h"
#include "probes/model/mbeans.h"
#include "probes/model/store.h"

enum {
    ANSWER_LIMIT = 3 * SECOND,     /* a broker that takes longer for a small request is `hung` */
    EVIDENCE_MAX_AGE = 5 * SECOND, /* older evidence proves no role */
};

/* A host's delay is the time that it has recently taken to list its processes. amqtop's timeouts
 * suit a delay of up to NORMAL_DELAY. They grow in proportion to a longer delay, up to
 * MAX_DELAY. */
enum { NORMAL_DELAY = SECOND / 2, MAX_DELAY = 6 * SECOND };

Millis limit_for_delay(Millis normal, Millis delay);

/* The last attempt to read a list. While attempts fail, the list keeps its last good value. */
typedef struct {
    Millis tried_at; /* when the last attempt ended; 0 before the first */
    Millis due_at;   /* when the next attempt should have ended */
    Error error;     /* of the last attempt */
} ListAttempt;

/* Each part is a shared value, and NULL until its first reading. */
typedef struct {
    const ProcessTable *table;
    const StoreSample *store;
    const LogTail *log;
    const StoreListing *listing;
    const Journals *journals; /* read only while the broker opens its store */
    const BrokerStats *stats;
    const Inventory *inventory;
    const ScanSummaries *scans; /* of the pair's stores, and so the same for both brokers */

    Millis store_asked; /* when the unanswered request to the store was sent; or 0 */
    Millis log_asked;   /* the same for the log */
    Millis stats_asked; /* the same for Jolokia */
    Millis active_at;   /* when the last request that found the broker active was sent; or 0 */
    Millis resumed_at;  /* when amqtop last resumed after a stop or a suspend; or 0 */
    Millis delay;       /* the host's delay; 0 until the host has answered */
    Tristate waits;     /* as in a Broker, concluded from the last good `table` */
    bool login_asked;   /* the operator is being asked for Jolokia's login */
    ListAttempt listing_attempt, inventory_attempt;
} Observations;

/* Returns the timeout `normal`, scaled for the delay of the broker's host. */
Millis observed_limit(const Observations *observed, Millis normal);

#endif
