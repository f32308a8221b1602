/* Counts the messages of a queue that are in no journal, such as its non-persistent ones. The
 * broker does not count them, so their number is the queue's depth less the messages in the
 * journals. */
#ifndef AMQTOP_MESSAGES_UNSTORED_H
#define AMQTOP_MESSAGES_UNSTORED_H

#include "probes/jolokia/queue_stats.h"
#include "probes/kahadb/scan/store_scanner.h"

/* The queue's counters are read this many times before a scan, and as many times after it. */
enum { UNSTORED_READINGS = 3 };
typedef ARRAY(QueueStats) QueueReadings;

typedef struct {
    Number min, max; /* `max` is INT64_MAX if the counters are unknown */
} UnstoredCount;

/* `stored` is how many messages the journals have for the queue, whose address is `target`. */
UnstoredCount unstored_count(const StoreScanner *scanner, const char *target,
                             const QueueReadings *readings, Number stored);

#endif
