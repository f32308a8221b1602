#include "actions/common/depth_record.h"

#include <string.h>

#include "actions/common/procedure.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/model/names.h"

enum { RECORD_VERSION = 1 };

static StorePosition position_of(const StoreScan *scan)
{
    StorePosition position = {.directory = scan->directory,
                              .openwire_version = scan->readable_version,
                              .first_correction = UNKNOWN,
                              .index_intact = !scan->index_problem && !scan->version_problem};
    FOR_EACH (const ScannedFile, file, scan->files)
        if (file->used_bytes > 0)
            position.last_file = file->id;
    FOR_EACH (const StoreOpening, opening, scan->openings) {
        position.opened_file = opening->file;
        position.opened_offset = opening->offset;
    }
    return position;
}

static void add_entry(Arena *arena, DepthRecord *record, DepthEntry entry)
{
    entry.name = arena_strdup(arena, entry.name);
    if (entry.kind != SCANNED_TOPIC)
        *ARRAY_PUSH(arena, record->entries) = entry;
}

void depth_record_add_scan(Arena *arena, DepthRecord *record, const StoreScan *scan, bool stopped)
{
    /* ActiveMQ versions differ in how they count the messages of prepared transactions. */
    bool exact = stopped;
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        exact = exact && !transaction->prepared;
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes)
        add_entry(arena, record,
                  (DepthEntry){change->kind, change->name, change->now, change->rebuilt, exact});
    FOR_EACH (const ScannedDestination, each, scan->destinations)
        add_entry(arena, record,
                  (DepthEntry){each->kind, each->name, each->pending, each->pending, exact});
    StorePosition position = position_of(scan);
    position.directory = arena_strdup(arena, position.directory);
    *ARRAY_PUSH(arena, record->stores) = position;
}

static const char *key_of(Arena *arena, const Subscription *subscription)
{
    return subscription_key(arena, subscription->client_id, subscription->name);
}

Number subscription_depth(const Subscription *subscription)
{
    return number_add(subscription->pending,
                      known(subscription->in_flight) ? subscription->in_flight : 0);
}

/* A destination that reports no depth must still exist afterwards, so it is recorded as empty. */
static void add_counted(Arena *arena, DepthRecord *record, ScannedKind kind, const char *name,
                        Number count)
{
    count = count > 0 ? count : 0;
    *ARRAY_PUSH(arena, record->entries) = (DepthEntry){kind, name, count, count, false};
}

void depth_record_add_inventory(Arena *arena, DepthRecord *record, const Inventory *inventory)
{
    FOR_EACH (const Destination, queue, inventory->destinations)
        if (queue->kind == DESTINATION_QUEUE)
            add_counted(arena, record, SCANNED_QUEUE, queue_address(arena, queue->name),
                        queue->depth);
    FOR_EACH (const Subscription, each, inventory->subscriptions)
        add_counted(arena, record, SCANNED_SUBSCRIPTION, key_of(arena, each),
                    subscription_depth(each));
    record->complete |= inventory->has_destinations && inventory->has_subscriptions;
}

static int by_name(const void *a, const void *b)
{
    const DepthEntry *first = a, *second = b;
    int order = (int)first->kind - (int)second->kind;
    return order ? order : strcmp(first->name, second->name);
}

/* For one name, a predicted change sorts first, then an exact depth, then the highest depth. */
static int by_name_and_reliability(const void *a, const void *b)
{
    const DepthEntry *first = a, *second = b;
    int order = by_name(a, b);
    if (!order)
        order = (second->before != second->expected) - (first->before != first->expected);
    if (!order)
        order = second->exact - first->exact;
    return order ? order : ORDER(second->before, first->before);
}

void depth_record_sort(DepthRecord *record)
{
    DepthEntry *entries = record->entries.items;
    if (!record->entries.count)
        return;
    SORT(record->entries, by_name_and_reliability);
    size_t kept = 1;
    for (size_t i = 1; i < record->entries.count; i++)
        if (by_name(&entries[i], &entries[kept - 1]))
            entries[kept++] = entries[i];
    record->entries.count = kept;
}

const DepthEntry *depth_record_find(const DepthRecord *record, ScannedKind kind, const char *name)
{
    DepthEntry key = {kind, .name = name};
    return FIND(&key, record->entries, by_name);
}

static void mark_exact(DepthRecord *record, ScannedKind kind, const char *name)
{
    DepthEntry key = {kind, .name = name}, *entry = FIND(&key, record->entries, by_name);
    if (entry)
        entry->exact = entry->before > 0;
}

Number expired_in_topics(const Inventory *inventory)
{
    Number expired = 0;
    FOR_EACH (const Destination, topic, inventory->destinations)
        if (topic->kind == DESTINATION_TOPIC && topic->expired > 0)
            expired = number_add(expired, topic->expired);
    return expired;
}

DepthRecord depth_record_before_stop(Arena *arena, const Inventory *inventory)
{
    DepthRecord record = {0};
    depth_record_add_inventory(arena, &record, inventory);
    depth_record_sort(&record);
    FOR_EACH (const Destination, queue, inventory->destinations)
        if (queue->kind == DESTINATION_QUEUE && queue->consumers == 0 && queue->expired == 0)
            mark_exact(&record, SCANNED_QUEUE, queue_address(arena, queue->name));
    bool expiring = expired_in_topics(inventory) > 0;
    FOR_EACH (const Subscription, durable, inventory->subscriptions)
        if (durable->online == NO && !expiring)
            mark_exact(&record, SCANNED_SUBSCRIPTION, key_of(arena, durable));
    return record;
}

StorePosition *depth_record_position(const DepthRecord *record, const char *directory)
{
    FOR_EACH (StorePosition, store, record->stores)
        if (str_equal(store->directory, directory))
            return store;
    return NULL;
}

/* A failed start writes to the journal too, but only a successful one writes a start-up record. If
 * the file with that record has been deleted again, there is a newer file instead. */
Tristate depth_record_opened_since(const DepthRecord *record, const StoreScan *scan)
{
    StorePosition now = position_of(scan);
    const StorePosition *then = depth_record_position(record, now.directory);
    if (!then)
        return TRI_UNKNOWN;
    return tristate(
        now.last_file > then->last_file || now.opened_file > then->opened_file ||
        (now.opened_file == then->opened_file && now.opened_offset > then->opened_offset));
}

char *depth_record_text(Arena *arena, const DepthRecord *record)
{
    JsonOut out = {0};
    versioned_begin(&out, RECORD_VERSION);
    json_put_flag(&out, "complete", tristate(record->complete));
    json_begin_array(&out, "entries");
    FOR_EACH (const DepthEntry, entry, record->entries) {
        json_begin_object(&out, NULL);
        json_put_text(&out, entry->kind == SCANNED_QUEUE ? "queue" : "subscription", entry->name);
        json_put_number(&out, "before", entry->before);
        json_put_number(&out, "expected", entry->expected);
        json_put_flag(&out, "exact", tristate(entry->exact));
        json_end_object(&out);
    }
    json_end_array(&out);
    json_begin_array(&out, "stores");
    FOR_EACH (const StorePosition, store, record->stores) {
        json_begin_object(&out, NULL);
        json_put_text(&out, "directory", store->directory);
        json_put_number(&out, "last_file", store->last_file);
        json_put_number(&out, "opened_file", store->opened_file);
        json_put_number(&out, "opened_offset", store->opened_offset);
        json_put_number(&out, "openwire_version", store->openwire_version);
        json_put_flag(&out, "index_sound", tristate(store->index_intact));
        json_put_number(&out, "first_correction", store->first_correction);
        json_end_object(&out);
    }
    json_end_array(&out);
    return versioned_finish(&out, arena);
}

static bool parse_entry(Arena *arena, const cJSON *item, DepthRecord *record)
{
    const char *queue = json_get_text(item, "queue");
    const char *name = queue ? queue : json_get_text(item, "subscription");
    add_entry(arena, record,
              (DepthEntry){queue ? SCANNED_QUEUE : SCANNED_SUBSCRIPTION, name,
                           json_get_number(item, "before"), json_get_number(item, "expected"),
                           json_get_flag(item, "exact") == YES});
    return name != NULL;
}

static bool parse_store(Arena *arena, const cJSON *item, DepthRecord *record)
{
    StorePosition store = {arena_strdup(arena, json_get_text(item, "directory")),
                           json_get_number(item, "last_file"),
                           json_get_number(item, "opened_file"),
                           json_get_number(item, "opened_offset"),
                           json_get_number(item, "openwire_version"),
                           json_get_flag(item, "index_sound") == YES,
                           json_get_number(item, "first_correction")};
    *ARRAY_PUSH(arena, record->stores) = store;
    return store.directory != NULL;
}

bool depth_record_parse(Arena *arena, const char *text, DepthRecord *record)
{
    const cJSON *root = versioned_parse(arena, text, RECORD_VERSION).root;
    const cJSON *entries = json_get(root, "entries"), *stores = json_get(root, "stores"), *item;
    *record = (DepthRecord){.complete = json_get_flag(root, "complete") == YES};
    bool valid = cJSON_IsArray(entries) && cJSON_IsArray(stores);
    cJSON_ArrayForEach(item, entries) valid = valid && parse_entry(arena, item, record);
    cJSON_ArrayForEach(item, stores) valid = valid && parse_store(arena, item, record);
    if (!valid)
        *record = (DepthRecord){0};
    return valid;
}

bool depth_record_save(Task *task, const char *name, const DepthRecord *record)
{
    return procedure_save_record(task, name, depth_record_text(task->arena, record));
}

bool depth_record_load(Task *task, const char *name, DepthRecord *record)
{
    char *text = NULL;
    if (!procedure_load_record(task, name, &text))
        return false;
    /* A damaged record verifies nothing, but it must not keep the brokers down. */
    if (!text || !depth_record_parse(task->arena, text, record))
        *record = (DepthRecord){0};
    return true;
}
