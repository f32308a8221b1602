/* A store as its broker sees it, worked out from its journals and checked against its index. One
 * thread uses a Ledger. Tenants are named as in model/scan.h: queue://orders, CLIENT:NAME. */
#ifndef AMQTOP_KAHADB_LEDGER_H
#define AMQTOP_KAHADB_LEDGER_H

#include "probes/kahadb/record.h"
#include "probes/kahadb/source.h"
#include "probes/model/scan.h"

typedef struct Ledger Ledger;

typedef struct {
    const char *pair; /* under whose state the cache is kept; NULL for a local folder */
    bool contested;   /* two brokers wrote the index, so it is not believed */
} LedgerOptions;

/* NULL if the store could not be read; damage is no failure. It borrows `source`. */
Ledger *ledger_scan(KahaSource *source, const KahaStore *store, LedgerOptions options,
                    Error *error);
void ledger_free(Ledger *ledger); /* takes NULL */

/* Gives up the source's SSH session, of which sshd allows few. The next read opens another. */
void ledger_rest(Ledger *ledger);

/* Borrowed; shared_retain() keeps it beyond the ledger. */
const StoreScan *ledger_result(const Ledger *ledger);

/* Gets the KAHA_ADD or KAHA_UPDATE of one message, whose `payload` is OpenWire.
 * The record lasts until the call returns; false ends the visit. */
typedef bool LedgerVisitor(void *context, const KahaRecord *record, Error *error);

/* Reads the tenant's pending messages in the order in which the broker took them. `*gone` counts
 * those whose record has been deleted or overwritten since the scan. An unknown tenant has none. */
bool ledger_visit(Ledger *ledger, const char *tenant, LedgerVisitor *visit, void *context,
                  Number *gone, Error *error);

/* The subscription's SubscriptionInfo, in OpenWire, which lasts as long as the ledger. It has no
 * data if the record cannot be read. */
ByteSpan ledger_subscription(Ledger *ledger, const char *tenant);

/* What is taken away: a queue's messages are acknowledged, and a subscription is removed. */
typedef struct {
    const char *tenant;
    Number first;         /* if above 0, only this many from the head */
    const Strings *ids;   /* if not NULL, only the messages with these ids */
    WallTime sent_before; /* if above 0, only those sent before then */
    bool at_most;         /* a selector may leave some of these; it changes only the wording */
    bool transacted;      /* amqtop's own consumer acknowledges them, in transactions */
} Emptying;

typedef struct {
    Number messages;
    ARRAY(Number) files; /* ids of those that the clean-up then deletes, and otherwise would not */
    Number bytes_freed;  /* their length */
    Number ack_bytes;    /* about what the broker writes to the journal */
    bool acks_stay;      /* those acks refer to files that stay, so the store keeps them too */
} Forecast;

Forecast ledger_forecast(const Ledger *ledger, Arena *arena, Emptying emptying);

#endif
