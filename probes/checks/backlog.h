/* What each store still holds, and for whom. */
#ifndef AMQTOP_CHECKS_BACKLOG_H
#define AMQTOP_CHECKS_BACKLOG_H

#include "probes/checks/audit.h"

typedef enum {
    DRIVER_UNSEEN,
    DRIVER_NOTHING,
    DRIVER_DLQ,
    DRIVER_SUBSCRIPTION,
    DRIVER_LAG,
    DRIVER_TRANSACTION,
    DRIVER_OWN_RECORDS, /* the store is the scheduler's, or the txStore */
} Driver;

typedef struct {
    Number messages, bytes; /* that are pending in it; or UNKNOWN */
    Driver driver;          /* what holds the most messages: */
    const char *holder;     /* a queue's name, or a subscription's */
    const char *client_id;  /* of that subscription */
    Number held;
    const Destination *busiest; /* that has had the most messages taken from it, or NULL */
    Number busiest_taken;
} Backlog;

/* One for each of the catalog's stores, in their order, for free(). */
Backlog *backlog_of_stores(const Catalog *catalog);

/* Gives a finding about the store its evidence, cause and next step. `if_nothing` is the advice
 * for a store with nothing pending. */
void backlog_explain(Audit *audit, Finding *finding, const Backlog *backlog,
                     const char *if_nothing);

/* Each adds what the latest scan of the store's journals found, and its age. */
void backlog_name_file_holder(Audit *audit, Finding *finding, const Store *store);
void backlog_name_index_holder(Audit *audit, Finding *finding, const Store *store);

/* NULL if that is not known. */
const DestinationRow *backlog_topic(const Catalog *catalog, const SubscriptionRow *row);

#endif
