/* The prepared transactions of a scanned store: what they hold, their records, and their outcome. A
 * transaction is named by xid_text(). With mKahaDB, each store has only its own part of one. */
#ifndef AMQTOP_KAHADB_SCAN_PREPARED_H
#define AMQTOP_KAHADB_SCAN_PREPARED_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/model/transactions.h"

const ReplayTransaction *prepared_find(const StoreScanner *scanner, const char *xid); /* or NULL */

/* The messages of a queue that prepared transactions have acknowledged, in no order. The caller
 * frees the items. */
PendingIndexes prepared_acknowledged(const StoreScanner *scanner, const char *queue_address);

/* Adds the store's part to the `works` and the times of `summary`. The times start as UNKNOWN. */
void prepared_summarize(const StoreScanner *scanner, const ReplayTransaction *transaction,
                        Arena *arena, PreparedTransaction *summary);

/* Reads the messages that the transaction sends (KAHA_ADD) or acknowledges (KAHA_REMOVE), in its
 * order. An ack of a message that has left the store since, as by a purge, is counted in `*absent`.
 * A message that several subscriptions acknowledge is read once for each. */
bool prepared_read_messages(StoreScanner *scanner, const ReplayTransaction *transaction,
                            KahaCommand command, PendingVisitor *visit, void *context,
                            Number *absent, Error *error);

/* Adds the ids of the connections whose producers and consumers worked in the transaction. */
bool prepared_read_connections(StoreScanner *scanner, const ReplayTransaction *transaction,
                               Arena *arena, Strings *connections, Error *error);

/* Reads what the broker has written since the scan. `*outcome` becomes the transaction's
 * KAHA_COMMIT or KAHA_ROLLBACK, or KAHA_PREPARE if the journal has neither. */
bool prepared_read_outcome(StoreScanner *scanner, const ReplayTransaction *transaction,
                           KahaCommand *outcome, Error *error);

#endif
