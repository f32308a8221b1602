/* The latest of everything seen about one broker, before it is judged. */
#ifndef AMQTOP_MODEL_OBSERVATIONS_H
#define AMQTOP_MODEL_OBSERVATIONS_H

#include "probes/model/host.h"
#include "probes/model/log.h"
#include "probes/model/mbeans.h"
#include "probes/model/store.h"

enum {
    ANSWER_LIMIT = 3 * SECOND,     /* a small request unanswered for this long means `hung` */
    EVIDENCE_MAX_AGE = 5 * SECOND, /* older evidence proves no role */
};

/* amqtop's time limits suit a host whose delay, the time that it has lately taken to list its
 * processes, is NORMAL_DELAY or less. They grow in proportion to a longer delay, up to
 * MAX_DELAY.
 */
enum { NORMAL_DELAY = SECOND / 2, MAX_DELAY = 6 * SECOND };

Millis limit_for_delay(Millis normal, Millis delay);

/* A list keeps its last good value while reading it fails. */
typedef struct {
    Millis tried_at; /* when the last attempt ended; 0 before the first */
    Millis due_at;   /* when the next should have ended */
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
    const ScanSummaries *scans; /* of the pair's stores, so the same for both brokers */

    Millis store_asked; /* when the request that the store has yet to answer left; else 0 */
    Millis log_asked;   /* the same for the log */
    Millis stats_asked; /* the same for Jolokia */
    Millis active_at;   /* when the last pulse that found the broker serving left; else 0 */
    Millis resumed_at;  /* when amqtop last woke from a stop or a sleep; else 0 */
    Millis delay;       /* of its host; 0 until that has answered */
    Tristate waits;     /* what was concluded from the last good table, as in a Broker */
    bool login_asked;   /* the operator is being asked for Jolokia's login */
    ListAttempt listing_attempt, inventory_attempt;
} Observations;

/* `normal`, stretched by the delay of that broker's host. */
Millis observed_limit(const Observations *observed, Millis normal);

#endif
