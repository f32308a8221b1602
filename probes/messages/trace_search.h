/* The first step of a trace: finds the messages that match, and every id that each has had.
 *
 * A broker keeps a message's id when it dead-letters, moves or copies the message. amqtop gives it
 * a new id, and puts the previous id and the first into properties. So a record belongs to a
 * message if it has any of that message's ids, and then its other ids belong to the message too. */
#ifndef AMQTOP_MESSAGES_TRACE_SEARCH_H
#define AMQTOP_MESSAGES_TRACE_SEARCH_H

#include "probes/kahadb/source/source.h"
#include "probes/model/trace.h"

enum { TRACE_MOST_MESSAGES = 100 };

typedef struct {
    const char *id; /* first, for a NameTree */
    size_t message; /* counts from 0 */
} TracedId;

typedef ARRAY(const TracedId *) TracedIds;

typedef struct {
    TracedIds ids;
    Number flaws, unsearched; /* damaged ranges, and messages that could not be searched */
} TraceSearch;

/* The results are in the arena. Sets the trace's `stores` and `more_matches`. */
bool trace_search(Arena *arena, KahaSource *source, KahaStores stores, const char *query,
                  TraceSearch *search, Trace *trace, Error *error);

#endif
