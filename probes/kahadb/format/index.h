/* Reads the few pages of db.data, the broker's index, that say what the journals cannot: which
 * deletions the clean-up has since erased from the journals, and which files should exist. A
 * running broker changes the index during the read, so any inconsistency is ERROR_MALFORMED. */
#ifndef AMQTOP_KAHADB_FORMAT_INDEX_H
#define AMQTOP_KAHADB_FORMAT_INDEX_H

#include "probes/base/arena.h"
#include "probes/kahadb/format/journal_pos.h"
#include "probes/kahadb/source/block_cache.h"

typedef struct {
    uint64_t first, last;
} SequenceRun;

typedef struct {
    const char *key; /* CLIENT:NAME */
    JournalPos record;
    ARRAY(SequenceRun) runs; /* its pending messages, and the next one to arrive */
    Number pending;
} IndexedSubscription;

typedef struct {
    uint64_t locations_page;                  /* first, for u64_compare() */
    const char *name;                         /* queue://orders */
    uint64_t count_page;                      /* 0 before version 7 */
    ARRAY(IndexedSubscription) subscriptions; /* sorted by key */
} IndexedDestination;

typedef struct {
    int version;
    Number openwire_version; /* set once page 0 is read, even if a later page fails; else UNKNOWN */
    JournalPos checkpoint;   /* the index reflects the journal at least up to here */
    JournalPos first_open_transaction, ack_map; /* at the checkpoint; 0 for none */
    ARRAY(IndexedDestination) destinations;     /* in the order of their pages */

    Arena *arena;
    const char *path;
    BlockCache blocks;
    uint64_t pages_read, highest_page;
} KahaIndex;

/* Appends a db.data that has no messages and records this OpenWire version. A broker replays every
 * journal file into such an index, as it does when it finds none, and keeps the version. */
void index_put_empty(Buf *file, int openwire_version);

/* The caller passes `index` to index_close() even on failure. */
bool index_open(KahaIndex *index, KahaSource *source, const char *directory, Error *error);

/* The same for a caller that wants the first message of `wanted` destinations, in the order of
 * `destinations`. It transfers and keeps less of the file. */
bool index_open_for_first_messages(KahaIndex *index, KahaSource *source, const char *directory,
                                   size_t wanted, Error *error);

void index_close(KahaIndex *index);

/* Reads the destination's message count, which is UNKNOWN if the index keeps none. */
bool index_count(KahaIndex *index, const IndexedDestination *destination, Number *count,
                 Error *error);

typedef struct {
    bool (*wants)(void *context, Number first_file, Number last_file); /* false skips a subtree */
    void (*found)(void *context, JournalPos pos, uint64_t sequence);   /* in journal order */
    void *context;
} LocationSearch;

/* Reports where the destination's messages are, each with its sequence number in the order of
 * delivery. It may also report messages in files that were not wanted. */
bool index_locations(KahaIndex *index, const IndexedDestination *destination, LocationSearch search,
                     Error *error);

bool indexed_subscription_has(const IndexedSubscription *subscription, uint64_t sequence);

#endif
