/* What each store still holds, and for whom. */
#ifndef AMQTOP_CHECKS_FINDINGS_BACKLOG_H
#define AMQTOP_CHECKS_FINDINGS_BACKLOG_H

#include "probes/checks/findings/check.h"

/* Sentences for finding_advise(). */
#define DEAD_LETTER_COMMANDS                                                     \
    "Once the cause is mended, `amqtop retry NAME` sends the messages back. If " \
    "nobody needs them, `amqtop purge NAME` saves and removes them."
#define SUBSCRIPTION_COMMAND \
    "If it is not coming back, `amqtop unsubscribe NAME` saves its messages and removes it."

/* Why a store is as large as it is. */
typedef enum {
    DRIVER_UNSEEN,
    DRIVER_NOTHING,
    DRIVER_DLQ,
    DRIVER_SUBSCRIPTION, /* that is offline */
    DRIVER_SUBSCRIBER,   /* that is online */
    DRIVER_LAG,
    DRIVER_TRANSACTION,
    DRIVER_OUTCOMES, /* the store is the txStore */
    DRIVER_JOBS,     /* it is the scheduler's */
    DRIVER_UNSCANNED,
    DRIVER_SEVERAL,
} Driver;

/* A queue or a subscription; for the other drivers, only `driver` is set. */
typedef struct {
    Driver driver;
    const char *client_id; /* of a subscription; else NULL */
    const char *name;
    Number messages, bytes; /* for a subscription, the bytes are its topic's */
} BacklogHolder;

typedef struct {
    Number messages, bytes;     /* that are pending in it; or UNKNOWN */
    BacklogHolder holder;       /* of the most messages */
    const Destination *busiest; /* that has had the most messages taken from it, or NULL */
    Number busiest_taken;
} Backlog;

/* One for each of the catalog's stores, in their order, for free(). */
Backlog *backlog_of_stores(const Catalog *catalog);

/* Gives a finding about the store its evidence, cause and next step. `if_nothing` is the advice
 * for a store with nothing pending; its NAME is the store's, which is empty for a plain KahaDB. */
void backlog_explain(CheckRun *run, Finding *finding, const Store *store, const Backlog *backlog,
                     const char *if_nothing);

/* The same for a finding about journal files, whose cause comes from the latest scan. Without one,
 * a destination is blamed only if nothing else has messages, or its own fill most of the store. */
void backlog_explain_files(CheckRun *run, Finding *finding, const Store *store,
                           const Backlog *backlog, const char *if_nothing);

/* Adds what the latest scan of the store's journals found, and its age. */
void backlog_name_index_holder(CheckRun *run, Finding *finding, const Store *store);

/* NULL if that is not known. */
const DestinationRow *subscription_topic_row(const Catalog *catalog, const SubscriptionRow *row);

#endif
