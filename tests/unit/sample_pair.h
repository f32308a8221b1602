/* A snapshot built by hand, for the tests of views and screens. */
#ifndef AMQTOP_TESTS_SAMPLE_PAIR_H
#define AMQTOP_TESTS_SAMPLE_PAIR_H

#include "probes/model/snapshot.h"

enum { SAMPLE_AT = 1000 * SECOND };

/* Lists that are known, fresh at SAMPLE_AT and empty. A shared value, for sample_snapshot(). */
Catalog *sample_catalog(void);

/* Each adds a row to a catalog that is still being built. */
Destination *sample_queue(Catalog *catalog, size_t broker, const char *name, Number depth);
Subscription *sample_durable(Catalog *catalog, const char *client, const char *name,
                             Number pending);
Store *sample_store(Catalog *catalog, const char *label, Number used_bytes);

/* Queues, an advisory topic, a DLQ, a durable subscription and a store. */
Catalog *sample_busy_catalog(void);

/* Healthy, at 14:02:11 UTC, with mq-a active. It takes over the reference to `catalog`. */
Snapshot *sample_snapshot(Catalog *catalog);

#endif
