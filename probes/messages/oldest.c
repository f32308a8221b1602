#include "probes/messages/oldest.h"

#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/jolokia/browse.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/live_queue.h"
#include "probes/messages/pair_stores.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

enum {
    MOST_JMX_QUEUES = 200, /* the broker builds a page of messages for each */
    REPLY_LIMIT = 30 * SECOND,
    HEAD_BLOCK_BYTES = 64 * 1024,
    LARGEST_RECORD = 16 * 1024 * 1024,
};

typedef struct {
    const PairAccess *access;
    size_t broker;
    OldestVisitor *visit;
    void *context;
    Arena *arena;
    const OldestMessages *earlier; /* or NULL */
    QueueListing list;
    bool *done; /* for each of the catalog's destinations */
} Search;

/* The flag of a queue that has messages and has not been visited; otherwise NULL. */
static bool *flag_if_wanted(const Search *search, const DestinationRow *row)
{
    if (!row || row->broker != search->broker || row->destination->depth <= 0)
        return NULL;
    bool *done = &search->done[row - search->access->snapshot->catalog->destinations.items];
    return *done ? NULL : done;
}

static void visit_found(const Search *search, const Destination *queue, WallTime sent_at)
{
    OldestMessage message = oldest_message_carry_over(search->earlier, &search->list, queue);
    message.sent_at = sent_at;
    message.read_at = clock_wall();
    message.looked_up_at = search->access->snapshot->at;
    search->visit(search->context, message);
}

/* From an earlier reading */

static QueueListing listing_of(const Snapshot *snapshot, size_t broker)
{
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    Reading reading = snapshot->catalog->inventories[broker]->reading;
    return (QueueListing){broker, stats ? stats->active_since : 0, reading,
                          snapshot->wall_at - (snapshot->at - reading.asked)};
}

static void visit_unchanged(Search *search)
{
    FOR_EACH (const DestinationRow, row, search->access->snapshot->catalog->destinations) {
        bool *done = flag_if_wanted(search, row);
        if (!done)
            continue;
        OldestMessage message =
            oldest_message_carry_over(search->earlier, &search->list, row->destination);
        if ((*done = known(message.sent_at)))
            search->visit(search->context, message);
    }
}

/* From the index, which is as new as the broker's last checkpoint, some seconds ago */

static bool wants_first(void *first, Number first_file, Number last_file)
{
    (void)first_file, (void)last_file;
    return !*(JournalPos *)first;
}

static void found_first(void *context, JournalPos pos, uint64_t sequence)
{
    (void)sequence;
    JournalPos *first = context;
    *first = *first ? *first : pos;
}

static WallTime read_sent_at(BlockCache *blocks, KahaFiles files, JournalPos pos, Error *error)
{
    const KahaFile *file = FIND(&(Number){pos_file(pos)}, files, u64_compare);
    ByteSpan bytes;
    if (!file || !block_cache_read(blocks, file->path, pos_offset(pos), KAHA_RECORD_PEEK_BYTES,
                                   &bytes, error))
        return UNKNOWN;
    size_t size = bytes.length == KAHA_RECORD_PEEK_BYTES ? kaha_record_size(bytes) : 0;
    KahaRecord record;
    WallTime sent_at = 0, expiration = 0;
    bool read = size && size <= LARGEST_RECORD &&
                block_cache_read(blocks, file->path, pos_offset(pos), size, &bytes, error) &&
                bytes.length && kaha_next_record(&bytes, &record) &&
                codec_peek_times(record.payload, &sent_at, &expiration);
    return read && sent_at > 0 ? sent_at : UNKNOWN;
}

static size_t count_wanted(const Search *search, const Store *store)
{
    size_t count = 0;
    FOR_EACH (const DestinationRow, row, search->access->snapshot->catalog->destinations)
        count += row->store == store && flag_if_wanted(search, row);
    return count;
}

/* A failure only leaves queues out. A running broker changes its index during the read. */
static void read_index(Search *search, KahaSource *source, const Store *store, Error *failure)
{
    const PairAccess *access = search->access;
    KahaStore kaha = scan_kaha_store(search->arena, &access->observed[store->broker], store);
    BlockCache blocks = {source, .block_bytes = HEAD_BLOCK_BYTES};
    KahaIndex index;
    KahaFiles files = {0};
    Error error = {0};
    const char *directory = kaha.index_directory ? kaha.index_directory : kaha.path;
    bool ok = index_open_for_first_messages(&index, source, directory, count_wanted(search, store),
                                            &error) &&
              kaha_list_files(source, search->arena, kaha.path, &files, &error);
    FOR_EACH (const IndexedDestination, destination, index.destinations) {
        const char *queue = queue_in_address(destination->name);
        const DestinationRow *row =
            queue ? catalog_destination(access->snapshot->catalog, search->broker,
                                        DESTINATION_QUEUE, queue)
                  : NULL;
        bool *done = ok ? flag_if_wanted(search, row) : NULL;
        JournalPos first = 0;
        if (!done)
            continue;
        index_locations(&index, destination, (LocationSearch){wants_first, found_first, &first},
                        &error);
        WallTime sent_at = first ? read_sent_at(&blocks, files, first, &error) : UNKNOWN;
        if ((*done = known(sent_at)))
            visit_found(search, row->destination, sent_at);
        ok = !error.kind || error.kind == ERROR_MALFORMED || error.kind == ERROR_NOT_FOUND;
    }
    if (!ok)
        *failure = error;
    index_close(&index);
    block_cache_free(&blocks);
}

static void read_indexes(Search *search, Error *error)
{
    const PairAccess *access = search->access;
    KahaSource *source =
        scan_source(&access->links[search->broker], &access->observed[search->broker],
                    (KahaSourceOptions){.cancel = access->cancel}, error);
    FOR_EACH (const Store, store, access->snapshot->catalog->stores)
        if (source && count_wanted(search, store))
            read_index(search, source, store, error);
    kaha_source_free(source);
}

/* From JMX */

static bool ask_broker(Search *search, LiveQueue *queue, Error *error)
{
    if (!live_queue_refresh(queue, error))
        return false;
    const char *harm = live_queue_why_not_preview(search->arena, queue);
    if (harm)
        return FAIL(error, ERROR_FORBIDDEN, "%s", harm);
    WallTime sent_at = UNKNOWN;
    if (!jolokia_read_head_timestamp(queue->jolokia, queue->row, &sent_at,
                                     access_timeout(search->access, search->broker, REPLY_LIMIT),
                                     error))
        return false;
    if (known(sent_at))
        visit_found(search, queue->row, sent_at);
    return true;
}

/* One queue's failure does not keep the others from being read, unless the broker is lost. */
static void ask_broker_for_rest(Search *search, Error *error)
{
    const PairAccess *access = search->access;
    const BrokerLinks *links = &access->links[search->broker];
    LiveQueue queue = {access, search->broker,
                       .jolokia = jolokia_new(links->config, links->login, links->ssh)};
    int asked = 0;
    FOR_EACH (const DestinationRow, row, access->snapshot->catalog->destinations) {
        if (!row->dlq || !flag_if_wanted(search, row))
            continue;
        if (asked++ == MOST_JMX_QUEUES) {
            error_set(error, ERROR_TOO_LARGE,
                      "only %d queues are browsed for their oldest message; open another to see "
                      "its oldest",
                      MOST_JMX_QUEUES);
            break;
        }
        Error cause = {0};
        queue.row = row->destination;
        if (ask_broker(search, &queue, &cause))
            continue;
        error_set(error, cause.kind, "the oldest message of %.200s is unknown: %s", queue.row->name,
                  cause.text);
        if (cause.kind != ERROR_FORBIDDEN && cause.kind != ERROR_TOO_LARGE &&
            cause.kind != ERROR_FAILED)
            break;
    }
    jolokia_free(queue.jolokia);
}

bool oldest_read(const PairAccess *access, size_t broker, const OldestMessages *earlier,
                 bool browses_dlqs, OldestVisitor *visit, void *context, Error *error)
{
    const Snapshot *snapshot = access->snapshot;
    Arena *arena = arena_new();
    Search search = {
        access, broker, visit, context, arena, earlier, .list = listing_of(snapshot, broker)};
    search.done = arena_alloc(arena, snapshot->catalog->destinations.count, 1);
    *error = (Error){0};
    Error unread = {
        ERROR_NOT_FOUND,
        "the store's index has none of the queue's messages; they are new, or not persistent"};
    if (snapshot->contested == YES) {
        error_set(&unread, ERROR_FORBIDDEN, "two brokers have written to the store's index");
    } else {
        visit_unchanged(&search);
        read_indexes(&search, &unread);
    }
    const BrokerStats *stats = snapshot->brokers[broker].stats;
    if (!access_is_cancelled(access, error) && browses_dlqs && stats && stats->mbean)
        ask_broker_for_rest(&search, error);
    FOR_EACH (const DestinationRow, row, snapshot->catalog->destinations)
        if (!error->kind && flag_if_wanted(&search, row))
            *error = unread;
    arena_free(arena);
    return !error->kind;
}
