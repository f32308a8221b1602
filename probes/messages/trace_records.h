/* The second step of a trace: collects what one store has recorded of some ids. */
#ifndef AMQTOP_MESSAGES_TRACE_RECORDS_H
#define AMQTOP_MESSAGES_TRACE_RECORDS_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/messages/trace_search.h"

typedef enum {
    TRACED_MISSING, /* the record has been deleted, or a broker's start dropped the transaction */
    TRACED_OPEN,
    TRACED_PREPARED,
    TRACED_COMMITTED,
    TRACED_ROLLED_BACK,
} TracedOutcome;

typedef struct {
    const char *name; /* first, for a NameTree; the same in each store of an mKahaDB */
    TracedOutcome outcome;
} TracedTransaction;

typedef enum {
    ENDED_NOT,
    ENDED_BY_ACK, /* the broker's own, if the copy has no `consumer` */
    ENDED_BY_POISON_ACK,
    ENDED_BY_SELECTOR,
    ENDED_BY_DELETION,
} CopyEnd;

typedef struct {
    MessageCopy copy; /* without `state`, `text` and `went_to` */
    const TracedId *traced;
    size_t order;           /* in which the copies were found */
    const Message *message; /* NULL if the record that added it has been deleted */
    const char *addressed;  /* the destination in its headers, which a virtual topic may keep */
    WallTime expiration;    /* or 0 */
    const TracedTransaction *sent_in, *acked_in; /* or NULL */
    CopyEnd end;
    bool pending; /* according to the scan, which has also consulted the index */
} RecordedCopy;

typedef ARRAY(RecordedCopy) RecordedCopies;

/* Appends the store's copies, in the arena. A message on a topic has one copy for the topic, and
 * one for each subscription. */
bool trace_records(Arena *arena, const StoreScanner *scanner, TracedIds ids, RecordedCopies *copies,
                   Error *error);

#endif
