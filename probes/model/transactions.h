/* Prepared XA transactions, and what they hold. */
#ifndef AMQTOP_MODEL_TRANSACTIONS_H
#define AMQTOP_MODEL_TRANSACTIONS_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/error.h"
#include "probes/base/json_out.h"
#include "probes/base/number.h"

/* What a transaction does to one destination. A store has only the persistent messages. */
typedef struct {
    const char *destination; /* queue://orders */
    Number sends, acks;
} TransactionWork;

typedef ARRAY(TransactionWork) TransactionWorks;

/* Adds to the entry for the destination, whose name is borrowed. */
void transaction_works_add(Arena *arena, TransactionWorks *works, TransactionWork work);

/* The sum over `destination`, or over all destinations if that is NULL. */
TransactionWork transaction_works_sum(TransactionWorks works, const char *destination);

const char *transaction_work_text(Arena *arena, TransactionWork work); /* "3 sends, 1 ack" */
void transaction_works_put(JsonOut *out, const char *key, TransactionWorks works);

typedef struct {
    const char *xid;        /* see xid.h; as the broker spells it, if the journals were not read */
    const char *broker_xid; /* as in the broker's log and MBeans */
    Tristate prepared;      /* without the journals, it may be one that is merely open */
    bool recovered;         /* the broker found it prepared when it started */
    TransactionWorks works; /* empty if unknown */

    /* KahaDB records no time of its own, so both are timestamps of messages, or UNKNOWN. */
    WallTime first_sent_at; /* of its oldest send */
    WallTime not_before;    /* of the newest message that it acknowledges */
} PreparedTransaction;

/* A shared value. */
typedef struct {
    ARRAY(PreparedTransaction) transactions;
    bool journals_read;
    Error error;        /* why the list is unknown */
    const char *caveat; /* why it may be incomplete or inexact; or NULL */
} PreparedTransactions;

#endif
