/* Finds out what is pending in each store, and which queue or subscription makes it large. */
#ifndef AMQTOP_CHECKS_FINDINGS_BACKLOG_H
#define AMQTOP_CHECKS_FINDINGS_BACKLOG_H

#include "probes/checks/findings/check.h"

/* Sentences for advice_expand(). */
#define DEAD_LETTER_COMMANDS                                                    \
    "Once the cause is fixed, `amqtop retry NAME` sends the messages back. If " \
    "nobody needs them, `amqtop purge NAME` saves and removes them."
#define RESUME_COMMAND \
    "Once you know why it was paused, `amqtop resume NAME` lets it dispatch again."
#define SUBSCRIPTION_COMMAND \
    "If it is not coming back, `amqtop unsubscribe NAME` saves its messages and removes it."

#define PAUSED_CAUSE "The queue is paused."

/* Why a store is as large as it is. */
typedef enum {
    GROWTH_UNKNOWN,
    GROWTH_LEFTOVER, /* nothing is pending */
    GROWTH_DLQ,
    GROWTH_OFFLINE_SUBSCRIBER,
    GROWTH_SLOW_SUBSCRIBER,
    GROWTH_CONSUMER_LAG,
    GROWTH_PAUSED,
    GROWTH_TRANSACTION,
    GROWTH_TX_STORE,
    GROWTH_SCHEDULER,
    GROWTH_UNSCANNED, /* only a scan of the journals can tell */
    GROWTH_SEVERAL,   /* several destinations pin the same files */
} GrowthCause;

/* A queue or a subscription. For any other cause, only `cause` is set. */
typedef struct {
    GrowthCause cause;
    const char *client_id; /* of a subscription; else NULL */
    const char *name;
    Number messages, bytes; /* for a subscription, the bytes are its topic's */
} BacklogSource;

struct Backlog {
    Number messages, bytes;     /* pending in the store; or UNKNOWN */
    BacklogSource source;       /* has the most pending messages */
    const Destination *busiest; /* has the highest dequeue count; or NULL */
    Number busiest_dequeued;
};

/* Returns an array parallel to the catalog's stores, which the caller frees. */
Backlog *backlog_of_stores(const Catalog *catalog);

/* Calls `visit` for every store whose size is known, and reports a gap for the others. */
void for_each_store(CheckRun *run, void (*visit)(CheckRun *, const Store *, const Backlog *));

/* Sets the evidence, cause and advice of the finding about a store. `if_nothing` is the advice for
 * a store with nothing pending. Its NAME is the store's name, which is empty for a plain KahaDB. */
void backlog_explain(CheckRun *run, const Store *store, const Backlog *backlog,
                     const char *if_nothing);

/* Like backlog_explain(), for a finding about journal files, whose cause comes from the latest
 * scan. Without a scan, a destination is blamed only if no other has messages, or if its messages
 * fill most of the store. */
void backlog_explain_files(CheckRun *run, const Store *store, const Backlog *backlog,
                           const char *if_nothing);

/* Adds as evidence the destination that had the most messages in the latest scan. */
void backlog_cite_deepest(CheckRun *run, const Store *store);

/* The row of the subscription's topic, or NULL if the catalog has none. */
const DestinationRow *subscription_topic_row(const Catalog *catalog, const SubscriptionRow *row);

#endif
