#include "probes/kahadb/scan/file_usage.h"

#include <string.h>

#include "probes/base/str.h"

enum {
    MIN_BUCKETS = 16, /* a Java HashMap starts with these, and doubles when 3/4 full */
    ACK_BYTES = 118,  /* an ack's record and its share of a batch header, without the names */
};

typedef struct {
    JournalPos order;
    const DestinationState *destination;
} RankedDestination;

typedef struct {
    const char *name;
    size_t row;
} NamedRow;

size_t file_usage_index(const FileUsage *usage, JournalPos pos)
{
    const LoadedJournal *journal = journal_set_find(usage->journals, pos_file(pos));
    return journal ? (size_t)(journal - usage->journals->loaded.items) : NO_INDEX;
}

size_t file_usage_row(const FileUsage *usage, const char *name)
{
    FOR_EACH (const ScannedDestination, row, usage->rows)
        if (str_equal(row->name, name))
            return (size_t)(row - usage->rows.items);
    return NO_INDEX;
}

bool owner_is(const BacklogOwner *owner, size_t row)
{
    return row != NO_INDEX && (owner->row == row || owner->topic_row == row);
}

static const char *bare_name(const DestinationState *destination)
{
    return strstr(destination->name, "://") + strlen("://");
}

/* An ack contains the destination's name twice, and the message's id three times. */
Number owner_ack_bytes(const BacklogOwner *owner)
{
    const DestinationState *destination = owner->destination;
    Number id =
        destination->members.count ? destination->id_bytes / (Number)destination->members.count : 0;
    size_t key = owner->subscription ? strlen(owner->subscription->key) : 0;
    return ACK_BYTES + (Number)(2 * strlen(bare_name(destination)) + key) + 3 * id;
}

/* The broker keeps its destinations in a HashMap by "TYPE:NAME". The clean-up visits them in the
 * order of that map, which decides whether a subscription's record is moved. This is Java's
 * String.hashCode(), spread as HashMap spreads it. */
static uint32_t bucket_of(const DestinationState *destination, size_t buckets)
{
    uint32_t hash = (destination->is_topic ? '1' : '0') * 31U + ':';
    for (const char *at = bare_name(destination); *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    return (hash ^ hash >> 16) & (uint32_t)(buckets - 1);
}

static size_t add_row(FileUsage *usage, Arena *arena, ScannedDestination row)
{
    row.oldest = UNKNOWN;
    *ARRAY_PUSH(arena, usage->rows) = row;
    return usage->rows.count - 1;
}

/* A subscription to a wildcard has a SubscriptionState on each topic, but only one row. */
static size_t row_of_subscription(FileUsage *usage, Arena *arena, NameTree *subscriptions,
                                  const SubscriptionState *subscription)
{
    NamedRow *named = name_tree_find(subscriptions, subscription->key);
    if (!named) {
        named = ARENA_NEW(arena, NamedRow);
        ScannedDestination row = {SCANNED_SUBSCRIPTION, subscription->key,
                                  .topic = subscription->destination->name};
        *named = (NamedRow){subscription->key, add_row(usage, arena, row)};
        name_tree_add(subscriptions, named);
    }
    return named->row;
}

static void add_owners(FileUsage *usage, Arena *arena, NameTree *subscriptions,
                       const DestinationState *destination, size_t rank)
{
    BacklogOwner owner = {destination, NULL, NO_INDEX, NO_INDEX, rank, NO_INDEX};
    if (!destination->is_topic) {
        owner.row =
            add_row(usage, arena, (ScannedDestination){SCANNED_QUEUE, .name = destination->name});
        *ARRAY_PUSH(arena, usage->owners) = owner;
        return;
    }
    FOR_EACH (SubscriptionState *const, subscription, destination->subscriptions) {
        if (!(*subscription)->active)
            continue;
        if (owner.topic_row == NO_INDEX)
            owner.topic_row = add_row(
                usage, arena, (ScannedDestination){SCANNED_TOPIC, .name = destination->name});
        owner.subscription = *subscription;
        owner.row = row_of_subscription(usage, arena, subscriptions, *subscription);
        owner.record_file = file_usage_index(usage, (*subscription)->record);
        *ARRAY_PUSH(arena, usage->owners) = owner;
    }
}

static void find_owners(FileUsage *usage, Arena *arena)
{
    ARRAY(RankedDestination) ranked = {0};
    FOR_EACH (DestinationState *const, destination, usage->set->destinations)
        if ((*destination)->exists || (*destination)->pending)
            ARRAY_PUSH(arena, ranked)->destination = *destination;
    size_t buckets = MIN_BUCKETS;
    while (ranked.count > buckets / 4 * 3)
        buckets *= 2;
    FOR_EACH (RankedDestination, each, ranked)
        each->order = journal_pos(bucket_of(each->destination, buckets), each->destination->number);
    SORT(ranked, u64_compare);
    NameTree subscriptions = {0};
    for (size_t rank = 0; rank < ranked.count; rank++)
        add_owners(usage, arena, &subscriptions, ranked.items[rank].destination, rank);
    name_tree_clear(&subscriptions);
}

static void keep_older(WallTime *oldest, WallTime time)
{
    if (known(time) && (!known(*oldest) || time < *oldest))
        *oldest = time;
}

static void count_message(ScannedDestination *row, const PendingMessage *message)
{
    row->pending++;
    row->bytes += message->size;
    keep_older(&row->oldest, message->sent_at);
}

static void add_to_file(FileUsage *usage, Arena *arena, const BacklogOwner *owner,
                        const PendingMessage *message)
{
    FileRefs *refs = &usage->files.items[file_usage_index(usage, message->pos)];
    if (!refs->pending.count || refs->pending.items[refs->pending.count - 1].owner != owner)
        *ARRAY_PUSH(arena, refs->pending) = (PendingInFile){owner, 0, UNKNOWN};
    PendingInFile *in_file = &refs->pending.items[refs->pending.count - 1];
    in_file->count++;
    keep_older(&in_file->oldest, message->sent_at);
}

static void add_backlog(FileUsage *usage, Arena *arena, const BacklogOwner *owner)
{
    const SubscriptionState *subscription = owner->subscription;
    ScannedDestination *topic = subscription ? &usage->rows.items[owner->topic_row] : NULL;
    bool counts_topic = subscription && topic->pending < owner->destination->pending;
    if (!counts_topic && !(subscription ? subscription->pending : owner->destination->pending))
        return;
    FOR_EACH (const uint32_t, member, owner->destination->members) {
        const PendingMessage *message = &usage->set->messages.items[*member];
        if (counts_topic && message->references)
            count_message(topic, message);
        if (backlog_has(subscription, message)) {
            count_message(&usage->rows.items[owner->row], message);
            add_to_file(usage, arena, owner, message);
        }
    }
}

/* The broker keeps every file from the first operation of any open transaction to the last
 * operation of any. A txStore has no operations, and keeps only the files that have its records. */
static void add_transactions(FileUsage *usage, const Replay *replay)
{
    size_t next = 0;
    FOR_EACH (ReplayTransaction *const, each, replay->open_transactions) {
        size_t first = file_usage_index(usage, (*each)->first),
               last = file_usage_index(usage, (*each)->last);
        bool bridges = each > replay->open_transactions.items && (*each)->operations.count;
        for (size_t file = bridges || first < next ? next : first; file <= last; next = ++file)
            usage->files.items[file].transaction = *each;
    }
}

static void add_link(FileUsage *usage, Arena *arena, AckLink link)
{
    size_t from = file_usage_index(usage, journal_pos(link.from, 0)),
           to = file_usage_index(usage, journal_pos(link.to, 0));
    usage->has_acks |= from != NO_INDEX;
    if (from != NO_INDEX && to != NO_INDEX && from != to)
        *ARRAY_PUSH(arena, usage->files.items[from].acks_for) = to;
    if (from == usage->current)
        usage->ack_map_file = NO_INDEX;
}

static int compare_links(const void *a, const void *b)
{
    const AckLink *left = a, *right = b;
    return ORDER(journal_pos(left->from, left->to), journal_pos(right->from, right->to));
}

static void add_acks(FileUsage *usage, Arena *arena, const Replay *replay, ByteSpan ack_map)
{
    Buf all = {0};
    buf_add(&all, ack_map.data, ack_map.length);
    buf_add(&all, replay->links.items, replay->links.count * sizeof(AckLink));
    ARRAY(AckLink) links = {(void *)all.data, .count = all.length / sizeof(AckLink)};
    SORT(links, compare_links);
    FOR_EACH (const AckLink, link, links)
        if (link == links.items || compare_links(link - 1, link) != 0)
            add_link(usage, arena, *link);
    buf_free(&all);
}

/* The broker writes a new producer audit at the first checkpoint after a message. It writes a new
 * ack map at the first checkpoint after a file gets its first ack, which add_link() allows for. */
static void find_metadata(FileUsage *usage)
{
    for (size_t i = 0; i < usage->journals->loaded.count; i++) {
        const FileFacts *facts = &usage->journals->loaded.items[i].facts;
        if (facts->last_audit || facts->last_add)
            usage->audit_file = facts->last_audit > facts->last_add ? i : NO_INDEX;
        if (facts->last_ack_map)
            usage->ack_map_file = i;
    }
}

FileUsage file_usage_make(Arena *arena, const Replay *replay, const JournalSet *journals,
                          ByteSpan ack_map)
{
    FileUsage usage = {&replay->set, journals, .current = journal_set_current(journals),
                       .audit_file = NO_INDEX, .ack_map_file = NO_INDEX};
    usage.files.count = journals->loaded.count;
    usage.files.items = arena_alloc(arena, usage.files.count, sizeof(FileRefs));
    find_owners(&usage, arena);
    FOR_EACH (const BacklogOwner, owner, usage.owners)
        add_backlog(&usage, arena, owner);
    add_transactions(&usage, replay);
    find_metadata(&usage);
    add_acks(&usage, arena, replay, ack_map);
    return usage;
}
