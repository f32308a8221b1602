/* Reads the few pages of db.data that say what the journals cannot: which deletions have since
 * been cleaned up, and which files should be there. A live index changes under the reader, so
 * whatever does not add up is ERROR_MALFORMED. */
#ifndef AMQTOP_KAHADB_FORMAT_INDEX_H
#define AMQTOP_KAHADB_FORMAT_INDEX_H

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/source/block_cache.h"

typedef struct {
    uint64_t first, last;
} SequenceRun;

typedef struct {
    const char *key; /* CLIENT:NAME */
    JournalPos record;
    ARRAY(SequenceRun) runs; /* of the messages that it has yet to take, and the next to come */
    Number pending;
} IndexedSubscription;

typedef struct {
    uint64_t locations_page;                  /* first, to sort by */
    const char *name;                         /* queue://orders */
    uint64_t count_page;                      /* 0 before version 7 */
    ARRAY(IndexedSubscription) subscriptions; /* by key */
} IndexedDestination;

typedef struct {
    int version;
    Number openwire_version; /* UNKNOWN unless the first page was read, whatever came after */
    JournalPos checkpoint;   /* it reflects the journal at least up to here */
    JournalPos first_open_transaction, ack_map; /* as of then; 0 for none */
    ARRAY(IndexedDestination) destinations;     /* in the order of their pages */

    Arena *arena;
    const char *path;
    BlockCache blocks;
    uint64_t pages_read, highest_page;
} KahaIndex;

/* Adds the bytes of a db.data that knows of no message, and records this OpenWire version. A broker
 * replays every journal into it, as it does when it finds no index, and keeps the version. */
void index_put_empty(Buf *file, int openwire_version);

/* Whatever the outcome, the caller passes `index` to index_close(). */
bool index_open(KahaIndex *index, KahaSource *source, const char *directory, Error *error);
void index_close(KahaIndex *index);

/* `*count` is UNKNOWN if the index keeps none. */
bool index_count(KahaIndex *index, const IndexedDestination *destination, Number *count,
                 Error *error);

typedef struct {
    bool (*wants)(void *context, Number first_file, Number last_file); /* a part of the tree */
    void (*found)(void *context, JournalPos pos, uint64_t sequence);   /* in order */
    void *context;
} LocationSearch;

/* Where the destination's messages are. It may find some that were not wanted. */
bool index_locations(KahaIndex *index, const IndexedDestination *destination, LocationSearch search,
                     Error *error);

bool indexed_subscription_has(const IndexedSubscription *subscription, uint64_t sequence);

#endif
