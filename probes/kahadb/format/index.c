/* db.data is a file header followed by pages of 4 KiB. A node of a B-tree or of a list takes a
 * chain of one or more pages. Page 0 has the metadata, which leads to the tree of destinations.
 * Each destination leads to its tree of message locations, and a topic also to two lists of its
 * subscriptions. The layouts are those of the marshallers in ActiveMQ's MessageDatabase, BTreeNode
 * and ListNode. */
#include "probes/kahadb/format/index.h"

#include "probes/base/path.h"
#include "probes/kahadb/format/record.h"
#include "probes/openwire/java_text.h"
#include "probes/openwire/loose.h"
#include "probes/openwire/store_version.h"

enum {
    PAGE_BYTES = 4096, /* the file header has the same size */
    PAGE_HEADER_BYTES = 21,
    PAGE_CONTINUED = 1,
    PAGE_LAST = 2,
    BLOCK_BYTES = 256 * 1024,
    SMALL_BLOCK_BYTES = 32 * 1024,
    DESTINATIONS_PER_BLOCK = 10, /* each has at least six pages */
    USUAL_TREE_DEPTH = 3,
    MAX_NODE_BYTES = 16 * 1024 * 1024,
    MAX_TREE_DEPTH = 32,
    OLDEST_VERSION = 5, /* ActiveMQ 5.9 */
    VERSION_SIZED_LOCATIONS = 6,
    VERSION_MESSAGE_COUNTS = 7,
    MAX_OPENWIRE_VERSION = 99,
    STATE_CLOSED = 1,
};

#define NO_PAGE UINT64_MAX

typedef struct {
    KahaIndex *index;
    LocationSearch search;
    uint64_t next_leaf; /* the page that the last leaf links to */
    bool contiguous;
    Error *error;
} LocationWalk;

static bool fail_damaged_page(const KahaIndex *index, uint64_t page, Error *error)
{
    return FAIL(error, ERROR_MALFORMED, "page %llu of %s is damaged, or was being written",
                (unsigned long long)page, index->path);
}

/* No page is needed twice, so reading more pages than the file has means a cycle of links. */
static bool read_page(KahaIndex *index, uint64_t page, ByteSpan *bytes, Error *error)
{
    if (page > UINT32_MAX)
        return fail_damaged_page(index, page, error);
    if (!block_cache_read(&index->blocks, index->path, (Number)(page + 1) * PAGE_BYTES, PAGE_BYTES,
                          bytes, error))
        return false;
    index->highest_page = page > index->highest_page ? page : index->highest_page;
    return (bytes->length == PAGE_BYTES && index->pages_read++ <= index->highest_page) ||
           fail_damaged_page(index, page, error);
}

/* Appends the contents of a chain of pages to `node`, which the caller frees even on failure. */
static bool read_node(KahaIndex *index, uint64_t page, Buf *node, Error *error)
{
    for (ByteSpan bytes; read_page(index, page, &bytes, error);) {
        uint64_t type = kaha_take_uint(&bytes, 1);
        bytes_take(&bytes, 8);
        uint64_t next = kaha_take_uint(&bytes, 8);
        bytes_take(&bytes, 4);
        if (type == PAGE_LAST && next >= PAGE_HEADER_BYTES && next <= PAGE_BYTES) {
            buf_add(node, bytes.data, next - PAGE_HEADER_BYTES);
            return true;
        }
        if (type != PAGE_CONTINUED || node->length > MAX_NODE_BYTES)
            return fail_damaged_page(index, page, error);
        buf_add(node, bytes.data, bytes.length);
        page = next;
    }
    return false;
}

static bool check_fully_read(const KahaIndex *index, ByteSpan rest, uint64_t page, Error *error)
{
    return (rest.data && !rest.length) || fail_damaged_page(index, page, error);
}

static JournalPos take_optional_pos(ByteSpan *rest)
{
    return kaha_take_uint(rest, 1) ? kaha_take_uint(rest, 8) : 0;
}

static ByteSpan take_utf(ByteSpan *rest)
{
    return bytes_take(rest, kaha_take_uint(rest, 2));
}

/* Subscriptions */

typedef void ListReader(KahaIndex *index, IndexedDestination *topic, const char *key,
                        ByteSpan *rest);

static bool read_list(KahaIndex *index, uint64_t page, IndexedDestination *topic, ListReader *read,
                      Error *error)
{
    Buf node = {0};
    bool ok = true;
    for (uint64_t next = NO_PAGE; ok && page != NO_PAGE; page = next) {
        buf_clear(&node);
        ok = read_node(index, page, &node, error);
        ByteSpan rest = bytes_of(&node);
        next = kaha_take_uint(&rest, 8);
        for (uint64_t left = kaha_take_uint(&rest, 2); ok && left && rest.data; left--) {
            ByteSpan key = take_utf(&rest);
            if (key.data)
                read(index, topic, java_text_read(index->arena, key), &rest);
        }
        ok = ok && check_fully_read(index, rest, page, error);
    }
    buf_free(&node);
    return ok;
}

static void read_record(KahaIndex *index, IndexedDestination *topic, const char *key,
                        ByteSpan *rest)
{
    *ARRAY_PUSH(index->arena, topic->subscriptions) =
        (IndexedSubscription){key, .record = kaha_take_uint(rest, 8)};
}

/* Reads a subscription's entry in ackPositions. The last sequence number in it is that of the next
 * message to arrive, and so is not pending. */
static void read_runs(KahaIndex *index, IndexedDestination *topic, const char *key, ByteSpan *rest)
{
    IndexedSubscription discarded = {0}, *found = FIND(&key, topic->subscriptions, name_compare);
    IndexedSubscription *subscription = found ? found : &discarded;
    uint64_t sequences = 0;
    for (uint64_t left = kaha_take_uint(rest, 4); left && rest->data; left--) {
        bool is_range = kaha_take_uint(rest, 1);
        SequenceRun *run = ARRAY_PUSH(index->arena, subscription->runs);
        run->first = kaha_take_uint(rest, 8);
        run->last = is_range ? kaha_take_uint(rest, 8) : run->first;
        if (run->last < run->first || run->last - run->first >= INT64_MAX - sequences)
            *rest = (ByteSpan){0}; /* damage, which the caller reports */
        else
            sequences += run->last - run->first + 1;
    }
    subscription->pending = sequences ? (Number)(sequences - 1) : 0;
}

static int compare_to_run(const void *sequence, const void *item)
{
    const SequenceRun *run = item;
    return (*(const uint64_t *)sequence > run->last) - (*(const uint64_t *)sequence < run->first);
}

bool indexed_subscription_has(const IndexedSubscription *subscription, uint64_t sequence)
{
    return FIND(&sequence, subscription->runs, compare_to_run) != NULL;
}

/* Destinations */

/* The key is the digit of the destination's type, a colon and the name. */
static const char *name_of(Arena *arena, ByteSpan key)
{
    uint64_t type = kaha_take_uint(&key, 1) - '0';
    if (type > KAHA_TEMP_TOPIC || kaha_take_uint(&key, 1) != ':')
        return NULL;
    return arena_printf(arena, "%s%s", kaha_scheme((KahaDestinationType)type),
                        java_text_read(arena, key));
}

static bool read_destination(KahaIndex *index, ByteSpan key, ByteSpan *rest, uint64_t page,
                             Error *error)
{
    IndexedDestination destination = {.name = name_of(index->arena, key)};
    bytes_take(rest, 8);
    destination.locations_page = kaha_take_uint(rest, 8);
    bytes_take(rest, 8);
    uint64_t runs_page = NO_PAGE, records_page = NO_PAGE;
    if (kaha_take_uint(rest, 1)) {
        bytes_take(rest, 16);
        runs_page = kaha_take_uint(rest, 8);
        records_page = kaha_take_uint(rest, 8);
    }
    bytes_take(rest, 16);
    destination.count_page = index->version >= VERSION_MESSAGE_COUNTS ? kaha_take_uint(rest, 8) : 0;
    if (!destination.name || !rest->data)
        return fail_damaged_page(index, page, error);
    if (!read_list(index, records_page, &destination, read_record, error))
        return false;
    SORT(destination.subscriptions, name_compare);
    if (!read_list(index, runs_page, &destination, read_runs, error))
        return false;
    *ARRAY_PUSH(index->arena, index->destinations) = destination;
    return true;
}

/* A tree node is a count, the keys, a flag that is set for a branch, and the children or values. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static bool read_destinations(KahaIndex *index, uint64_t page, int depth, Error *error)
{
    Buf node = {0};
    bool ok = depth < MAX_TREE_DEPTH ? read_node(index, page, &node, error)
                                     : fail_damaged_page(index, page, error);
    ByteSpan rest = bytes_of(&node);
    uint64_t count = kaha_take_uint(&rest, 2);
    ByteSpan keys = rest;
    for (uint64_t i = 0; i < count; i++)
        take_utf(&rest);
    bool is_branch = kaha_take_uint(&rest, 1);
    for (uint64_t i = 0; ok && rest.data && i < count + is_branch; i++)
        ok = is_branch ? read_destinations(index, kaha_take_uint(&rest, 8), depth + 1, error)
                       : read_destination(index, take_utf(&keys), &rest, page, error);
    bytes_take(&rest, is_branch ? 0 : 8);
    ok = ok && check_fully_read(index, rest, page, error);
    buf_free(&node);
    return ok;
}

static bool read_metadata(KahaIndex *index, ByteSpan rest, Error *error)
{
    bytes_take(&rest, 4);
    uint64_t destinations_page = kaha_take_uint(&rest, 8);
    index->checkpoint = take_optional_pos(&rest);
    index->first_open_transaction = take_optional_pos(&rest);
    take_optional_pos(&rest); /* the producer audit */
    index->version = (int)(kaha_take_uint(&rest, 4) & INT32_MAX);
    if (index->version < OLDEST_VERSION || index->version > VERSION_MESSAGE_COUNTS)
        return FAIL(error, ERROR_MALFORMED,
                    "%s has index version %d, and amqtop reads only versions %d to %d", index->path,
                    index->version, OLDEST_VERSION, VERSION_MESSAGE_COUNTS);
    index->ack_map = take_optional_pos(&rest);
    uint64_t openwire = rest.length ? kaha_take_uint(&rest, 4) : OPENWIRE_LEGACY_STORE;
    if (!rest.data || !openwire || openwire > MAX_OPENWIRE_VERSION)
        return fail_damaged_page(index, 0, error);
    index->openwire_version = (Number)openwire;
    return read_destinations(index, destinations_page, 0, error);
}

static bool open_with(KahaIndex *index, BlockCache blocks, const char *directory, Error *error)
{
    *index = (KahaIndex){.arena = arena_new(), .blocks = blocks};
    index->openwire_version = UNKNOWN;
    index->path = path_resolve(index->arena, directory, "db.data");
    Buf node = {0};
    bool ok = read_node(index, 0, &node, error) && read_metadata(index, bytes_of(&node), error);
    buf_free(&node);
    SORT(index->destinations, u64_compare);
    return ok;
}

bool index_open(KahaIndex *index, KahaSource *source, const char *directory, Error *error)
{
    return open_with(index, (BlockCache){source, .block_bytes = BLOCK_BYTES}, directory, error);
}

/* The pages of the tree of destinations are far apart. A large block pays only once it is likely
 * to have the first pages of several destinations that are wanted. */
bool index_open_for_first_messages(KahaIndex *index, KahaSource *source, const char *directory,
                                   size_t wanted, Error *error)
{
    bool ok =
        open_with(index, (BlockCache){source, .block_bytes = SMALL_BLOCK_BYTES}, directory, error);
    if (wanted * DESTINATIONS_PER_BLOCK > index->destinations.count) {
        block_cache_free(&index->blocks);
        index->blocks = (BlockCache){source, BLOCK_BYTES, .max_blocks = USUAL_TREE_DEPTH};
    }
    return ok;
}

void index_close(KahaIndex *index)
{
    block_cache_free(&index->blocks);
    arena_free(index->arena);
    *index = (KahaIndex){0};
}

/* Messages */

bool index_count(KahaIndex *index, const IndexedDestination *destination, Number *count,
                 Error *error)
{
    Buf node = {0};
    bool ok = !destination->count_page || read_node(index, destination->count_page, &node, error);
    ByteSpan rest = bytes_of(&node);
    *count = kaha_take_uint(&rest, 1) ? (Number)kaha_take_uint(&rest, 8) : UNKNOWN;
    buf_free(&node);
    return ok;
}

static size_t key_bytes(const KahaIndex *index)
{
    return index->version >= VERSION_SIZED_LOCATIONS ? 12 : 8;
}

static JournalPos take_key(const KahaIndex *index, ByteSpan *keys)
{
    ByteSpan key = bytes_take(keys, key_bytes(index));
    return kaha_take_uint(&key, 8);
}

/* The links between the leaves are checked, because a leaf that has split since its parent was read
 * links to a page that the parent lacks. */
static bool read_leaf(LocationWalk *walk, uint64_t page, ByteSpan keys, ByteSpan values,
                      JournalPos low, JournalPos high)
{
    if (walk->contiguous && walk->next_leaf != page)
        return fail_damaged_page(walk->index, page, walk->error);
    while (keys.length) {
        JournalPos pos = take_key(walk->index, &keys);
        if (pos < low || pos > high)
            return fail_damaged_page(walk->index, page, walk->error);
        walk->search.found(walk->search.context, pos, kaha_take_uint(&values, 8));
        low = pos + 1;
    }
    walk->next_leaf = kaha_take_uint(&values, 8);
    walk->contiguous = true;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited */
static bool read_locations(LocationWalk *walk, uint64_t page, JournalPos low, JournalPos high,
                           int depth)
{
    if (!walk->search.wants(walk->search.context, pos_file(low), pos_file(high))) {
        walk->contiguous = false;
        return true;
    }
    KahaIndex *index = walk->index;
    Buf node = {0};
    bool ok = read_node(index, page, &node, walk->error);
    ByteSpan rest = bytes_of(&node);
    size_t count = kaha_take_uint(&rest, 2);
    ByteSpan keys = bytes_take(&rest, count * key_bytes(index));
    bool is_branch = kaha_take_uint(&rest, 1);
    if (ok && (rest.length != (count + 1) * 8 || depth == MAX_TREE_DEPTH))
        ok = fail_damaged_page(index, page, walk->error);
    if (ok && !is_branch)
        ok = read_leaf(walk, page, keys, rest, low, high);
    while (ok && is_branch && rest.length) {
        JournalPos next = keys.length ? take_key(index, &keys) : high;
        ok = read_locations(walk, kaha_take_uint(&rest, 8), low, next, depth + 1);
        low = next;
    }
    buf_free(&node);
    return ok;
}

bool index_locations(KahaIndex *index, const IndexedDestination *destination, LocationSearch search,
                     Error *error)
{
    LocationWalk walk = {index, search, .error = error};
    uint64_t root = destination->locations_page;
    return read_locations(&walk, root, 0, journal_pos(INT32_MAX, INT32_MAX), 0) &&
           (!walk.contiguous || walk.next_leaf == NO_PAGE || fail_damaged_page(index, root, error));
}

/* An empty index */

static void put_page(Buf *file, Buf *content)
{
    size_t end = file->length + PAGE_BYTES;
    loose_add_integer(file, PAGE_LAST, 1);
    loose_add_integer(file, 0, 8); /* the transaction that wrote the page */
    loose_add_integer(file, (int64_t)(PAGE_HEADER_BYTES + content->length), 8);
    loose_add_integer(file, 0, 4); /* a checksum, which no broker reads */
    buf_add(file, content->data, content->length);
    while (file->length < end)
        loose_add_nulls(file, 1);
    buf_free(content);
}

void index_put_empty(Buf *file, int openwire_version)
{
    static const char FILE_HEADER[] =
        "fileType=org.apache.activemq.store.kahadb.disk.page.PageFile\n"
        "fileTypeVersion=1\npageSize=4096\ncleanShutdown=true\n"
        "freePages=-1\nlastTxId=0\nmetaDataTxId=0\n";
    buf_printf(file, "%-*s%-*s", PAGE_BYTES / 2, FILE_HEADER, PAGE_BYTES / 2, FILE_HEADER);

    Buf metadata = {0}, destinations = {0};
    loose_add_integer(&metadata, STATE_CLOSED, 4);
    loose_add_integer(&metadata, 1, 8); /* the page of the destinations */
    loose_add_nulls(&metadata, 3);      /* no checkpoint, open transaction or producer audit */
    loose_add_integer(&metadata, VERSION_MESSAGE_COUNTS, 4);
    loose_add_nulls(&metadata, 1); /* no ack map */
    loose_add_integer(&metadata, openwire_version, 4);
    put_page(file, &metadata);

    loose_add_nulls(&destinations, 3); /* a count of no keys, and the flag of a leaf */
    loose_add_integer(&destinations, (int64_t)NO_PAGE, 8);
    put_page(file, &destinations);
}
