/* The reader of db.data. */
#include "probes/kahadb/format/index.h"
#include "tests/fuzz/memory_store.h"

static bool wants(void *last, Number first_file, Number last_file)
{
    (void)last;
    return first_file != last_file || first_file % 2;
}

static void found(void *last, JournalPos pos, uint64_t sequence)
{
    (void)sequence;
    CHECK(pos >= *(JournalPos *)last);
    *(JournalPos *)last = pos;
}

static bool read_destination(KahaIndex *index, const IndexedDestination *destination, Error *error)
{
    FOR_EACH (const IndexedSubscription, subscription, destination->subscriptions)
        CHECK(subscription->pending >= 0);
    Number count = 0;
    return index_count(index, destination, &count, error) &&
           index_locations(index, destination, (LocationSearch){wants, found, &(JournalPos){0}},
                           error);
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)input;
    Parts files = memory_store_files(arena);
    KahaSource *source = memory_store_source(&files, 1 << 20);
    KahaIndex index;
    Error error = {0};
    bool ok = index_open(&index, source, "/store", &error);
    FOR_EACH (const IndexedDestination, destination, index.destinations)
        ok = ok && read_destination(&index, destination, &error);
    index_close(&index);
    kaha_source_free(source);
    return fuzz_explained(ok, &error);
}
