#include "actions/repair/repair_docket.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/openwire/store_version.h"

const BrokerCounts BROKER_NOT_COUNTED = {.pending_at_least = UNKNOWN,
                                         .pending_at_most = UNKNOWN,
                                         .opened_with = UNKNOWN,
                                         .dequeued = UNKNOWN,
                                         .dequeued_since = UNKNOWN,
                                         .unsaved = UNKNOWN};

/* Names */

/* A name is unique within its scope, which is the address of whatever it belongs to. */
typedef struct {
    const void *scope;
    const char *name;
    void *thing;
} IndexEntry;

static int compare_entries(const void *left, const void *right)
{
    const IndexEntry *a = left, *b = right;
    if (a->scope != b->scope)
        return ORDER((uintptr_t)a->scope, (uintptr_t)b->scope);
    return strcmp(a->name, b->name);
}

static IndexEntry *look_up(Docket *docket, const void *scope, const char *name)
{
    IndexEntry **found = tfind(&(IndexEntry){scope, name, NULL}, &docket->index, compare_entries);
    if (found)
        return *found;
    IndexEntry *entry = ARENA_NEW(docket->arena, IndexEntry);
    *entry = (IndexEntry){scope, arena_strdup(docket->arena, name), NULL};
    if (!tsearch(entry, &docket->index, compare_entries))
        fatal("out of memory");
    return entry;
}

static void leave_to_arena(void *entry)
{
    (void)entry;
}

Docket *docket_new(void)
{
    Arena *arena = arena_new();
    Docket *docket = ARENA_NEW(arena, Docket);
    *docket = (Docket){.arena = arena,
                       .openwire_version = OPENWIRE_DEFAULT_STORE,
                       .split_at = UNKNOWN,
                       .opened_second = SIDES};
    return docket;
}

void docket_free(Docket *docket)
{
    if (!docket)
        return;
    tdestroy(docket->index, leave_to_arena);
    free(docket->mentions.items);
    arena_free(docket->arena);
}

Volume *docket_volume(Docket *docket, const char *directory)
{
    IndexEntry *entry = look_up(docket, &docket->volumes, directory);
    if (!entry->thing) {
        Volume *volume = ARENA_NEW(docket->arena, Volume);
        volume->directory = entry->name;
        volume->holds_outcomes = str_equal(directory, "txStore");
        entry->thing = *ARRAY_PUSH(docket->arena, docket->volumes) = volume;
    }
    return entry->thing;
}

static const char SCOPES[DESTINATION_TOPIC + 1];

Lane *docket_find_lane(const Docket *docket, DestinationKind kind, const char *name)
{
    IndexEntry **found =
        tfind(&(IndexEntry){&SCOPES[kind], name, NULL}, &docket->index, compare_entries);
    return found ? (*found)->thing : NULL;
}

Lane *docket_lane(Docket *docket, DestinationKind kind, const char *name)
{
    IndexEntry *entry = look_up(docket, &SCOPES[kind], name);
    if (!entry->thing) {
        Lane *lane = ARENA_NEW(docket->arena, Lane);
        *lane = (Lane){
            .kind = kind, .name = entry->name, .counted = {BROKER_NOT_COUNTED, BROKER_NOT_COUNTED}};
        entry->thing = *ARRAY_PUSH(docket->arena, docket->lanes) = lane;
    }
    return entry->thing;
}

Durable *docket_durable(Docket *docket, Lane *lane, const char *key)
{
    IndexEntry *entry = look_up(docket, lane, key);
    if (!entry->thing) {
        Durable *durable = ARENA_NEW(docket->arena, Durable);
        *durable = (Durable){
            .lane = lane, .key = entry->name, .counted = {BROKER_NOT_COUNTED, BROKER_NOT_COUNTED}};
        entry->thing = *ARRAY_PUSH(docket->arena, lane->durables) = durable;
    }
    return entry->thing;
}

Deal *docket_deal(Docket *docket, const char *name)
{
    IndexEntry *entry = look_up(docket, &docket->deals, name);
    if (!entry->thing) {
        Deal *deal = ARENA_NEW(docket->arena, Deal);
        deal->name = entry->name;
        entry->thing = *ARRAY_PUSH(docket->arena, docket->deals) = deal;
    }
    return entry->thing;
}

/* Adding */

Witness *docket_witness(Docket *docket, Witness witness)
{
    Witness *kept = ARENA_NEW(docket->arena, Witness);
    *kept = witness;
    kept->file.path = arena_strdup(docket->arena, witness.file.path);
    kept->file.stamp = arena_strdup(docket->arena, witness.file.stamp);
    if (witness.volume)
        *ARRAY_PUSH(docket->arena, witness.volume->files) = (uint32_t)witness.file.id;
    return *ARRAY_PUSH(docket->arena, docket->witnesses) = kept;
}

void docket_break(Docket *docket, Volume *volume, Break found)
{
    found.reason = arena_strdup(docket->arena, found.reason);
    *ARRAY_PUSH(docket->arena, volume->breaks) = found;
}

void docket_end_deal(Deal *deal, DealEnding ending, const Volume *volume, JournalPos pos)
{
    if (ending <= deal->ending)
        return;
    deal->ending = ending;
    deal->ended_in = volume;
    deal->ended_at = pos;
}

/* Only a number that prints back the same counts, so that the id can be put together again. */
static Number sequence_in(const char *colon)
{
    if (!colon || colon[1] < '0' || colon[1] > '9' || (colon[1] == '0' && colon[2]))
        return UNKNOWN;
    return number_parse(colon + 1, 10);
}

void docket_mention(Docket *docket, const char *id, Mention mention)
{
    char *producer = xstrdup(id), *colon = strrchr(producer, ':');
    mention.sequence = sequence_in(colon);
    if (colon && known(mention.sequence))
        *colon = '\0';
    mention.producer = look_up(docket, &docket->mentions, producer)->name;
    free(producer);

    if (docket->mentions.count == docket->capacity) {
        docket->capacity = docket->capacity * 3 / 2 + 1024;
        docket->mentions.items =
            xreallocarray(docket->mentions.items, docket->capacity, sizeof mention);
    }
    docket->mentions.items[docket->mentions.count++] = mention;
    mention.lane->has_acks |= mention.kind == MENTION_ACK;
    if (mention.kind != MENTION_TORN && mention_pos(&mention) > mention.lane->last_used)
        mention.lane->last_used = mention_pos(&mention);
}

/* Closing */

int lane_compare(const Lane *a, const Lane *b)
{
    if (a == b)
        return 0;
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : strcmp(a->name, b->name);
}

static int compare_lane_pointers(const void *a, const void *b)
{
    return lane_compare(*(Lane *const *)a, *(Lane *const *)b);
}

static int compare_mentions(const void *left, const void *right)
{
    const Mention *a = left, *b = right;
    if (a->producer != b->producer)
        return strcmp(a->producer, b->producer);
    if (a->sequence != b->sequence)
        return ORDER(a->sequence, b->sequence);
    if (a->lane != b->lane)
        return lane_compare(a->lane, b->lane);
    return ORDER(mention_pos(a), mention_pos(b));
}

static int compare_files(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_breaks(const void *left, const void *right)
{
    const Break *a = left, *b = right;
    return a->pos != b->pos ? ORDER(a->pos, b->pos) : ORDER(a->kind, b->kind);
}

static void close_volume(Docket *docket, Volume *volume)
{
    SORT(volume->files, compare_files);
    size_t count = 0;
    FOR_EACH (const uint32_t, file, volume->files) {
        uint32_t before = count ? volume->files.items[count - 1] : 0;
        if (count && *file > before + 1)
            docket_break(docket, volume,
                         (Break){.kind = BREAK_CLEANED, .pos = journal_pos(before + 1, 0)});
        if (!count || *file != before)
            volume->files.items[count++] = *file;
    }
    volume->files.count = count;
    SORT(volume->breaks, compare_breaks);
}

void docket_close(Docket *docket)
{
    SORT(docket->mentions, compare_mentions);
    SORT(docket->lanes, compare_lane_pointers);
    FOR_EACH (Volume *, volume, docket->volumes)
        close_volume(docket, *volume);
}

/* Asking */

JournalPos mention_pos(const Mention *mention)
{
    const Witness *witness = mention->witness;
    if (!witness->volume)
        return 0;
    /* No journal file is longer than INT32_MAX, and the copies keep their order. */
    return mention->copied ? journal_pos(witness->rewrites, (Number)INT32_MAX + mention->offset)
                           : journal_pos(witness->file.id, mention->offset);
}

char *mention_id(Arena *arena, const Mention *mention)
{
    if (!known(mention->sequence))
        return arena_strdup(arena, mention->producer);
    return arena_printf(arena, "%s:%" PRId64, mention->producer, mention->sequence);
}

char *lane_address(Arena *arena, const Lane *lane)
{
    return arena_printf(arena, "%s://%s", lane->kind == DESTINATION_TOPIC ? "topic" : "queue",
                        lane->name);
}

DurableCounts durable_counts_everywhere(const Docket *docket, const char *key, const Volume *volume)
{
    DurableCounts sum = {0};
    FOR_EACH (Lane *const, lane, docket->lanes) {
        IndexEntry **found =
            (*lane)->durables.count && (!volume || (*lane)->volume == volume)
                ? tfind(&(IndexEntry){*lane, key, NULL}, &docket->index, compare_entries)
                : NULL;
        const Durable *durable = found ? (*found)->thing : NULL;
        if (!durable || !durable->lives)
            continue;
        sum.lives = true;
        sum.pending += durable->counts.pending;
        sum.sure += durable->counts.sure;
        sum.newer += durable->counts.newer;
        sum.late_acks += durable->counts.late_acks;
    }
    return sum;
}

/* XID:7:676c:6272 is XID:[7,globalId=676c,branchId=6272]. */
bool deal_is_scanned_as(const Deal *deal, const char *name)
{
    Arena *arena = arena_new();
    char *rest = arena_strdup(arena, deal->name);
    const char *kind = strsep(&rest, ":"), *format = strsep(&rest, ":"),
               *global = strsep(&rest, ":");
    bool same =
        rest && str_equal(name, arena_printf(arena, "%s:[%d,globalId=%s,branchId=%s]", kind,
                                             (int)(int32_t)number_parse(format, 10), global, rest));
    arena_free(arena);
    return same;
}

const Break *volume_next_break(const Volume *volume, JournalPos pos, unsigned kinds)
{
    size_t low = 0, high = volume->breaks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (volume->breaks.items[middle].pos > pos)
            high = middle;
        else
            low = middle + 1;
    }
    for (; low < volume->breaks.count; low++)
        if (kinds & 1U << volume->breaks.items[low].kind)
            return &volume->breaks.items[low];
    return NULL;
}

bool volume_damaged_between(const Volume *volume, JournalPos after, JournalPos before)
{
    const Break *damage = volume_next_break(volume, after, 1U << BREAK_DAMAGE);
    return damage && damage->pos < before;
}
