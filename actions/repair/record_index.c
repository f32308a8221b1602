#include "actions/repair/record_index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/model/names.h"
#include "probes/openwire/store_version.h"

const BrokerCounts BROKER_NOT_COUNTED = {.pending_at_least = UNKNOWN,
                                         .pending_at_most = UNKNOWN,
                                         .opened_with = UNKNOWN,
                                         .dequeued = UNKNOWN,
                                         .dequeued_since = UNKNOWN,
                                         .unsaved = UNKNOWN};

/* Finding and adding by name */

RecordIndex *record_index_new(void)
{
    Arena *arena = arena_new();
    RecordIndex *index = ARENA_NEW(arena, RecordIndex);
    *index = (RecordIndex){.arena = arena,
                           .openwire_version = OPENWIRE_DEFAULT_STORE,
                           .split_at = UNKNOWN,
                           .opened_second = SIDES};
    return index;
}

void record_index_free(RecordIndex *index)
{
    if (!index)
        return;
    FOR_EACH (RepairDestination *, destination, index->destinations)
        name_tree_clear(&(*destination)->durable_keys);
    name_tree_clear(&index->store_names);
    name_tree_clear(&index->destination_names[DESTINATION_QUEUE]);
    name_tree_clear(&index->destination_names[DESTINATION_TOPIC]);
    name_tree_clear(&index->transaction_names);
    name_tree_clear(&index->producer_names);
    free(index->refs.items);
    arena_free(index->arena);
}

/* Adds a struct of `size` bytes to `tree`. It is zeroed but for its first member, the name. */
static void *add_named(RecordIndex *index, NameTree *tree, const char *name, size_t size)
{
    const char **item = arena_alloc(index->arena, 1, size);
    *item = arena_strdup(index->arena, name);
    name_tree_add(tree, item);
    return item;
}

RepairStore *record_index_store(RecordIndex *index, const char *directory)
{
    RepairStore *store = name_tree_find(&index->store_names, directory);
    if (store)
        return store;
    store = add_named(index, &index->store_names, directory, sizeof *store);
    store->is_tx_store = str_equal(directory, "txStore");
    return *ARRAY_PUSH(index->arena, index->stores) = store;
}

RepairDestination *record_index_find_destination(const RecordIndex *index, DestinationKind kind,
                                                 const char *name)
{
    return name_tree_find(&index->destination_names[kind], name);
}

RepairDestination *record_index_destination(RecordIndex *index, DestinationKind kind,
                                            const char *name)
{
    RepairDestination *destination = record_index_find_destination(index, kind, name);
    if (destination)
        return destination;
    destination = add_named(index, &index->destination_names[kind], name, sizeof *destination);
    destination->kind = kind;
    destination->counted[SIDE_SURVIVOR] = destination->counted[SIDE_LOSER] = BROKER_NOT_COUNTED;
    return *ARRAY_PUSH(index->arena, index->destinations) = destination;
}

RepairDurable *record_index_durable(RecordIndex *index, RepairDestination *destination,
                                    const char *key)
{
    RepairDurable *durable = name_tree_find(&destination->durable_keys, key);
    if (durable)
        return durable;
    durable = add_named(index, &destination->durable_keys, key, sizeof *durable);
    durable->destination = destination;
    durable->counted[SIDE_SURVIVOR] = durable->counted[SIDE_LOSER] = BROKER_NOT_COUNTED;
    return *ARRAY_PUSH(index->arena, destination->durables) = durable;
}

RepairTransaction *record_index_transaction(RecordIndex *index, const char *name)
{
    RepairTransaction *tx = name_tree_find(&index->transaction_names, name);
    if (tx)
        return tx;
    tx = add_named(index, &index->transaction_names, name, sizeof *tx);
    return *ARRAY_PUSH(index->arena, index->transactions) = tx;
}

static const char *intern_producer(RecordIndex *index, const char *name)
{
    const char **item = name_tree_find(&index->producer_names, name);
    if (!item)
        item = add_named(index, &index->producer_names, name, sizeof *item);
    return *item;
}

/* Adding */

RepairSource *record_index_add_source(RecordIndex *index, RepairSource source)
{
    RepairSource *kept = ARENA_NEW(index->arena, RepairSource);
    *kept = source;
    kept->file.path = arena_strdup(index->arena, source.file.path);
    kept->file.stamp = arena_strdup(index->arena, source.file.stamp);
    if (source.store)
        *ARRAY_PUSH(index->arena, source.store->files) = (uint32_t)source.file.id;
    return *ARRAY_PUSH(index->arena, index->sources) = kept;
}

void record_index_add_gap(RecordIndex *index, RepairStore *store, JournalGap gap)
{
    gap.reason = arena_strdup(index->arena, gap.reason);
    *ARRAY_PUSH(index->arena, store->gaps) = gap;
}

void transaction_set_outcome(RepairTransaction *tx, TransactionOutcome outcome,
                             const RepairStore *store, JournalPos pos)
{
    /* The store is read before its backups, so a compaction's copy of a commit may be read before
     * the original. Only the original has the commit's exact place in its file. */
    bool is_original = outcome == tx->outcome && store == tx->ended_in &&
                       pos_file(pos) == pos_file(tx->ended_at) && pos < tx->ended_at;
    if (outcome <= tx->outcome && !is_original)
        return;
    tx->outcome = outcome;
    tx->ended_in = store;
    tx->ended_at = pos;
}

/* The last part of an id counts as a sequence number only if it prints back the same, so that
 * ref_id() can put the id together again. */
static Number sequence_in(const char *colon)
{
    if (!colon || colon[1] < '0' || colon[1] > '9' || (colon[1] == '0' && colon[2]))
        return UNKNOWN;
    return number_parse(colon + 1, 10);
}

void record_index_add_ref(RecordIndex *index, const char *id, MessageRef ref)
{
    char *producer = xstrdup(id), *colon = strrchr(producer, ':');
    ref.sequence = sequence_in(colon);
    if (colon && known(ref.sequence))
        *colon = '\0';
    ref.producer = intern_producer(index, producer);
    free(producer);
    *HEAP_PUSH(index->refs) = ref;
    ref.destination->has_acks |= ref.kind == REF_ACK;
    if (ref.kind != REF_DAMAGED_ADD && ref_pos(&ref) > ref.destination->last_used)
        ref.destination->last_used = ref_pos(&ref);
}

/* Sorting */

int destination_compare(const RepairDestination *a, const RepairDestination *b)
{
    if (a == b)
        return 0;
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : strcmp(a->name, b->name);
}

static int compare_destination_pointers(const void *a, const void *b)
{
    return destination_compare(*(RepairDestination *const *)a, *(RepairDestination *const *)b);
}

static int compare_refs(const void *left, const void *right)
{
    const MessageRef *a = left, *b = right;
    if (a->producer != b->producer)
        return strcmp(a->producer, b->producer);
    if (a->sequence != b->sequence)
        return ORDER(a->sequence, b->sequence);
    if (a->destination != b->destination)
        return destination_compare(a->destination, b->destination);
    return ORDER(ref_pos(a), ref_pos(b));
}

static int compare_files(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_gaps(const void *left, const void *right)
{
    const JournalGap *a = left, *b = right;
    return a->pos != b->pos ? ORDER(a->pos, b->pos) : ORDER(a->kind, b->kind);
}

static void sort_store(RecordIndex *index, RepairStore *store)
{
    SORT(store->files, compare_files);
    size_t count = 0;
    FOR_EACH (const uint32_t, file, store->files) {
        uint32_t before = count ? store->files.items[count - 1] : 0;
        if (count && *file > before + 1)
            record_index_add_gap(
                index, store,
                (JournalGap){.kind = GAP_DELETED_FILES, .pos = journal_pos(before + 1, 0)});
        if (!count || *file != before)
            store->files.items[count++] = *file;
    }
    store->files.count = count;
    SORT(store->gaps, compare_gaps);
}

/* Whether the store lacks any file from `first` up to its own last one. */
static bool lacks_a_file_from(const RecordIndex *index, const RepairStore *store, Number first)
{
    Number count = 0, last = 0;
    FOR_EACH (RepairSource *const, source, index->sources)
        if ((*source)->store == store && (*source)->found_in & IN_STORE) {
            count += (*source)->file.id >= first;
            last = MAX(last, (*source)->file.id);
        }
    return count <= last - first;
}

static bool is_cleaned_up(const RecordIndex *index, const RepairSource *source)
{
    const RepairStore *store = source->store;
    if (index->contested || source->found_in != IN_LAST_COPY || !store->deletions_are_clean_ups)
        return false;
    uint32_t last_copied = 0;
    FOR_EACH (RepairSource *const, other, index->sources) {
        if ((*other)->store != store || (*other)->file.id != source->file.id)
            continue;
        if ((*other)->found_in != IN_LAST_COPY)
            return false;
        last_copied = MAX(last_copied, (*other)->last_file);
    }
    /* If all that was written since the copy is still there, so is every ack. A message without one
     * was not consumed: someone deleted its file. A missing file is damage at its offset 0. */
    return lacks_a_file_from(index, store, last_copied) &&
           !store_damaged_between(store, journal_pos(source->file.id, 0) - 1,
                                  journal_pos(source->file.id + 1, 0));
}

void record_index_sort(RecordIndex *index)
{
    SORT(index->refs, compare_refs);
    SORT(index->destinations, compare_destination_pointers);
    FOR_EACH (RepairStore *, store, index->stores)
        sort_store(index, *store);
    FOR_EACH (RepairSource *const, source, index->sources)
        (*source)->cleaned_up = is_cleaned_up(index, *source);
}

/* Queries */

JournalPos ref_pos(const MessageRef *ref)
{
    const RepairSource *source = ref->source;
    if (!source->store)
        return 0;
    /* No journal file is longer than INT32_MAX, so the copies sort after all of the original file's
     * own records, and keep their order. */
    return ref->copied ? journal_pos(source->rewrites, (Number)INT32_MAX + ref->offset)
                       : journal_pos(source->file.id, ref->offset);
}

char *ref_id(Arena *arena, const MessageRef *ref)
{
    if (!known(ref->sequence))
        return arena_strdup(arena, ref->producer);
    return arena_printf(arena, "%s:%" PRId64, ref->producer, ref->sequence);
}

const char *repair_destination_address(Arena *arena, const RepairDestination *destination)
{
    return destination_address(arena, destination->kind, destination->name);
}

DurableCounts durable_counts_everywhere(const RecordIndex *index, const char *key,
                                        const RepairStore *store)
{
    DurableCounts sum = {0};
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        const RepairDurable *durable = !store || (*destination)->store == store
                                           ? name_tree_find(&(*destination)->durable_keys, key)
                                           : NULL;
        if (!durable || !durable->is_kept)
            continue;
        sum.is_kept = true;
        sum.pending += durable->counts.pending;
        sum.surely_counted += durable->counts.surely_counted;
        sum.newer += durable->counts.newer;
        sum.late_acks += durable->counts.late_acks;
    }
    return sum;
}

/* XID:7:676c:6272 is XID:[7,globalId=676c,branchId=6272]. */
bool transaction_is_scanned_as(const RepairTransaction *tx, const char *name)
{
    Arena *arena = arena_new();
    char *rest = arena_strdup(arena, tx->name);
    const char *kind = strsep(&rest, ":"), *format = strsep(&rest, ":"),
               *global = strsep(&rest, ":");
    bool same =
        rest && str_equal(name, arena_printf(arena, "%s:[%d,globalId=%s,branchId=%s]", kind,
                                             (int)(int32_t)number_parse(format, 10), global, rest));
    arena_free(arena);
    return same;
}

const JournalGap *store_next_gap(const RepairStore *store, JournalPos pos, unsigned kinds)
{
    size_t low = 0, high = store->gaps.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (store->gaps.items[middle].pos > pos)
            high = middle;
        else
            low = middle + 1;
    }
    for (; low < store->gaps.count; low++)
        if (kinds & 1U << store->gaps.items[low].kind)
            return &store->gaps.items[low];
    return NULL;
}

bool gap_is_dropped(const JournalGap *gap)
{
    return gap->kind == GAP_DAMAGE && gap->found_in & IN_STORE;
}

bool store_damaged_between(const RepairStore *store, JournalPos after, JournalPos before)
{
    const JournalGap *damage = store_next_gap(store, after, 1U << GAP_DAMAGE);
    return damage && damage->pos < before;
}

bool message_refs_next(const RecordIndex *index, MessageRefs *refs)
{
    size_t at = refs->items ? (size_t)(refs->items - index->refs.items) + refs->count : 0;
    if (at == index->refs.count)
        return false;
    const MessageRef *first = &index->refs.items[at];
    *refs = (MessageRefs){.items = first};
    for (const MessageRef *next = first; at < index->refs.count; next++, at++) {
        if (next->producer != first->producer || next->sequence != first->sequence ||
            next->destination != first->destination)
            break;
        refs->count++;
        if (next->kind != REF_ACK && next->kind != REF_DAMAGED_ADD)
            refs->found_in |= next->source->found_in;
    }
    return true;
}

bool may_be_since_split(const RecordIndex *index, WallTime sent_at)
{
    return index->contested && known(index->split_at) && known(sent_at) &&
           sent_at >= index->split_at - CLOCK_SLACK;
}

bool is_surely_since_split(const RecordIndex *index, WallTime sent_at)
{
    return may_be_since_split(index, sent_at) && sent_at >= index->split_at;
}

bool has_complete_browse(const RecordIndex *index, const RepairDestination *destination)
{
    return index->browsed && !(destination->partial_in & IN_BROWSE);
}

Number messages_to_deliver(const RepairDestination *destination)
{
    return destination->counts.intact + destination->counts.from_copy +
           destination->counts.from_memory;
}

bool destination_is_kept(const RecordIndex *index, const RepairDestination *destination)
{
    if (messages_to_deliver(destination))
        return true;
    if (destination->kind == DESTINATION_TOPIC)
        return false; /* its subscriptions create it again */
    if (destination->listed_in & IN_BROWSE ||
        (index->browsed && !(destination->partial_in & IN_BROWSE)))
        return destination->listed_in & IN_BROWSE;
    if (destination->maybe_deleted)
        return false;
    return destination->removed ? destination->last_used > destination->removed
                                : destination->last_used || destination->listed_in;
}

bool repair_has_cause(const RecordIndex *index)
{
    FOR_EACH (RepairStore *const, store, index->stores)
        if (store_damaged_between(*store, 0, UINT64_MAX))
            return true;
    return index->contested;
}
