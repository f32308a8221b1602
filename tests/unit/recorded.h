/* Snapshots of one active broker with a plain KahaDB, for the tests of findings to fill in.
 * Everything belongs to test_arena(). Add rows in the catalog's order. */
#ifndef AMQTOP_TESTS_RECORDED_H
#define AMQTOP_TESTS_RECORDED_H

#include "probes/checks/findings/check.h"

#define RECORDED_EPOCH 1767225600000

typedef struct {
    Snapshot snapshot;
    Catalog catalog;
    Inventory inventory;
    BrokerStats stats;
    Timeline timeline;
    Store store;
    Destination destinations[16];
    Subscription subscriptions[4];
} Recorded;

/* Times are since RECORDED_EPOCH. The broker was launched, took the lock and became active at
 * `started`, which also gives its id. */
Recorded *recorded_at(Millis now, Millis started);

Destination *recorded_queue(Recorded *recorded, const char *name, Number depth);

/* An offline subscription c:n to the topic t, with all the messages that the topic has had. */
Subscription *recorded_subscription(Recorded *recorded, Number pending);

void recorded_log(Recorded *recorded, Millis at, EventKind kind, const char *text);

/* With the default thresholds; `recent` may be NULL. The review lasts until the program ends. */
const Review *recorded_review(const Recorded *recorded, const RecentHistory *recent,
                              const CheckGroup *group);

/* A history of `earlier`, and of what follows it up to a NULL. */
RecentHistory *recorded_past(const Recorded *earlier, ...) __attribute__((sentinel));

const Finding *recorded_finding(const Review *review, const char *id); /* the worst, or NULL */
const CheckResult *recorded_result(const Review *review, const char *id);

#define assert_outcome(review, id, wanted) \
    assert_int_equal(recorded_result((review), (id))->outcome, (wanted))

#endif
