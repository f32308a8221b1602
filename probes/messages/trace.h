/* Answers "what became of this message?" from the journals, in three steps:
 *
 *   trace_search   reads every record, to find the messages and all the ids that they have had
 *   trace_records  collects the records of those ids from each store's scan, in a replay's order
 *   trace_states   links the copies in all the stores, and says what became of each */
#ifndef AMQTOP_MESSAGES_TRACE_H
#define AMQTOP_MESSAGES_TRACE_H

#include "probes/kahadb/scan/store_scanner.h"
#include "probes/messages/pair_access.h"
#include "probes/model/trace.h"

/* `query` is a whole JMSMessageID, or else a text for text_search.h. The trace is in the arena. */
bool trace_stores(Arena *arena, KahaSource *source, KahaStores stores, StoreScannerOptions options,
                  const char *query, Trace *trace, Error *error);

/* The same for all the pair's stores that have messages. */
bool trace_pair(Arena *arena, const PairAccess *access, const char *query, Trace *trace,
                Error *error);

#endif
