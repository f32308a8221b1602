#include "actions/repair/sources.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "actions/common/depth_check.h"
#include "actions/common/procedure.h"
#include "actions/repair/counters.h"
#include "actions/repair/merge.h"
#include "actions/repair/read_sources.h"
#include "actions/repair/scans.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"
#include "probes/kahadb/format/index.h"
#include "probes/messages/browse_limits.h"
#include "probes/model/names.h"
#include "probes/openwire/store_version.h"

enum { BROWSE_LIMIT = 2 * MINUTE };

static void add_unreadable(Task *task, const char *what)
{
    Repair *repair = task->state;
    const char *text =
        arena_printf(task->arena, "%s could not be read: %s", what, task_take_error(task));
    *ARRAY_PUSH(task->arena, repair->unreadable) = text;
    *ARRAY_PUSH(task->arena, repair->sources) = text;
}

/* Journals */

static bool read_part(Task *task, const StorePart *part, ReadPhase phase)
{
    Repair *repair = task->state;
    size_t broker = repair->files.broker;
    KahaSource *reader = repair_reader(task, broker);
    KahaStore kaha_store = repair_store_of(task, part, phase);
    bool live = phase == READ_FOR_PLAN && broker_with_clients(&task->now) != NO_BROKER;
    JournalDirectory directory = {reader, broker, kaha_store.path, part->directory, IN_STORE, live};
    size_t before = repair->index->sources.count;
    const RepairStore *store = record_index_store(repair->index, part->directory);
    if (!reader)
        return false;
    /* A store that only the repair has created has no old directory. */
    if (!repair_read_journals(repair->index, directory, &task->error))
        return phase == READ_AFTER_SWAP && task->error.kind == ERROR_NOT_FOUND;
    bool has_files = repair->index->sources.count > before;
    return !has_files || store->is_tx_store || repair->contested ||
           repair_scan_old(task, &kaha_store, reader, live);
}

static bool read_copy(Task *task, const char *path, size_t broker, unsigned found_in)
{
    Repair *repair = task->state;
    KahaSource *reader = repair_reader(task, broker);
    KahaStores kaha_stores = {0};
    if (!reader || !kaha_find_stores(reader, task->arena, path, &kaha_stores, &task->error))
        return false;
    FOR_EACH (const KahaStore, kaha_store, kaha_stores) {
        JournalDirectory directory = {reader,   broker, kaha_store->path, kaha_store->directory,
                                      found_in, false};
        if (!strings_contain(repair->disused, kaha_store->directory) &&
            !repair_read_journals(repair->index, directory, &task->error))
            return false;
    }
    return true;
}

static void read_backup(Task *task, const ContainBackup *backup, unsigned found_in)
{
    Repair *repair = task->state;
    const char *what = arena_printf(task->arena, "the store as backed up at %s",
                                    format_date(task->arena, backup->at));
    size_t broker;
    step_status(task, "Reading %s", what);
    const char *path = contain_find_backup(task, backup, &broker);
    if (!path || !read_copy(task, path, broker, found_in)) {
        add_unreadable(task, what);
        return;
    }
    *ARRAY_PUSH(task->arena, repair->sources) = what;
    *ARRAY_PUSH(task->arena, repair->backups) = path;
}

/* The brokers' memory */

static bool lists_all(const MemoryExport *memory)
{
    return known(memory->began_at) && memory->broker_id && !memory->problem;
}

static const char *describe_memory(Arena *arena, const ContainedProcess *process)
{
    const MemoryExport *memory = &process->memory;
    if (!known(memory->began_at))
        return arena_printf(arena, "the memory of %s was not saved", process->broker);
    Number partial = 0;
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        partial += !queue->complete;
    return arena_printf(
        arena, "the memory of %s at %s: %s%s", process->broker,
        format_date(arena, memory->began_at), format_plural(arena, memory->saved, "message"),
        memory->problem ? arena_printf(arena, "; %s", memory->problem)
        : partial ? arena_printf(arena, "; %s incomplete", format_plural(arena, partial, "queue"))
                  : "");
}

static void add_listed_durable(RecordIndex *index, RepairDestination *topic,
                               const ExportedDurable *listed, unsigned found_in)
{
    const char *key = subscription_key(index->arena, listed->client_id, listed->name);
    RepairDurable *durable = record_index_durable(index, topic, key);
    durable->listed = (Subscription){listed->client_id, listed->name, listed->topic,
                                     .selector = listed->selector};
    durable->listed_in |= found_in;
    durable->exports_listing += found_in != IN_BROWSE;
}

static void add_listing(RecordIndex *index, const MemoryExport *memory, unsigned found_in)
{
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        record_index_destination(index, DESTINATION_QUEUE, queue->name)->listed_in |= found_in;
    FOR_EACH (const ExportedDurable, listed, memory->durables) {
        if (!listed->topic)
            continue;
        RepairDestination *own = record_index_destination(index, DESTINATION_TOPIC, listed->topic);
        add_listed_durable(index, own, listed, found_in);
        /* The store also has a wildcard's subscription under each topic that it covers. */
        if (strpbrk(listed->topic, "*>,"))
            FOR_EACH (RepairDestination *const, destination, index->destinations)
                if (*destination != own && (*destination)->kind == DESTINATION_TOPIC &&
                    mkahadb_matches(listed->topic, (*destination)->name))
                    add_listed_durable(index, *destination, listed, found_in);
    }
}

static bool read_memory(Task *task, const ContainRecord *record, const ContainedProcess *process,
                        unsigned found_in)
{
    Repair *repair = task->state;
    if (!process->broker)
        return true;
    const char *what = describe_memory(task->arena, process);
    add_listing(repair->index, &process->memory, found_in);
    if (process->memory.saved > 0) {
        step_status(task, "Reading %s", what);
        const char *path = contain_fetch_export(task, record, process);
        if (!path || !repair_read_export(repair->index, path, found_in, &task->error)) {
            add_unreadable(task, arena_printf(task->arena, "the export of %s", process->broker));
            return false;
        }
    }
    *ARRAY_PUSH(task->arena, repair->sources) = what;
    return true;
}

static void add_export_figures(RecordIndex *index, const MemoryExport *memory, unsigned found_in,
                               bool is_loser)
{
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        RepairDestination *destination = *each;
        const ExportedQueue *queue = memory_export_find_queue(memory, destination->name);
        if (queue && is_loser && destination->kind == DESTINATION_QUEUE && known(queue->depth))
            destination->loser_depth = queue->depth;
        if (queue ? !queue->complete : !lists_all(memory))
            destination->partial_in |= found_in;
        if (destination->kind == DESTINATION_QUEUE && queue &&
            (queue->dequeued > 0 || queue->consumers > 0))
            destination->counted[is_loser ? SIDE_LOSER : SIDE_SURVIVOR].consumed = YES;
    }
}

/* Containments */

static bool is_repair_record(const ContainRecord *record)
{
    return str_equal(record->cause, REPAIR_CAUSE);
}

/* A message that has left a broker's memory counts as consumed only if the broker has not restarted
 * in between. */
static unsigned export_kind(const ContainedProcess *process, const ContainRecord *fresh)
{
    const char *run = process->memory.broker_id;
    bool same_run = fresh && run && str_equal(run, fresh->survivor.memory.broker_id);
    return IN_EXPORT | (same_run ? IN_SURVIVOR_EXPORT : 0);
}

static bool read_containment(Task *task, const ContainRecord *record, const ContainRecord *fresh,
                             bool is_only)
{
    RecordIndex *index = ((Repair *)task->state)->index;
    if (known(record->overlap_began_at) && !known(index->split_at))
        index->split_at = record->overlap_began_at;
    WallTime exported_at = MIN(record->loser.memory.began_at, record->survivor.memory.began_at);
    FOR_EACH (const ContainBackup, backup, record->kept) {
        unsigned copy = backup->at <= exported_at ? IN_FIRST_COPY : IN_LATER_COPY;
        read_backup(task, backup, is_repair_record(record) ? IN_LAST_COPY : copy);
    }
    if (record == fresh)
        return true;
    bool read = read_memory(task, record, &record->survivor, export_kind(&record->survivor, fresh));
    return read_memory(task, record, &record->loser,
                       export_kind(&record->loser, fresh) | (is_only ? IN_LOSER_EXPORT : 0)) &&
           read;
}

static void read_records(Task *task, ContainRecords all, const ContainRecord *fresh)
{
    RecordIndex *index = ((Repair *)task->state)->index;
    const ContainRecord *contained = NULL;
    size_t containments = 0;
    bool all_read = true;
    const ContainRecord *later_browse = fresh;
    FOR_EACH (const ContainRecord, record, all) {
        containments += !is_repair_record(record);
        contained = is_repair_record(record) ? contained : record;
    }
    FOR_EACH (const ContainRecord, record, all) {
        all_read &= read_containment(task, record, later_browse, containments == 1);
        /* A browse says nothing about the messages that a later export found. */
        if (record == fresh)
            later_browse = NULL;
    }
    index->browsed = fresh && read_memory(task, fresh, &fresh->survivor, IN_BROWSE);
    index->exported = containments == 1 && all_read;
    repair_apply_counters(index, index->exported ? contained : NULL,
                          fresh && index->browsed ? &fresh->survivor : NULL);
    if (fresh && index->browsed) {
        add_export_figures(index, &fresh->survivor.memory, IN_BROWSE, false);
        index->durables_listed = fresh->survivor.memory.has_durables;
    }
    if (contained && index->exported) {
        add_export_figures(index, &contained->survivor.memory, IN_EXPORT, false);
        add_export_figures(index, &contained->loser.memory, IN_EXPORT, true);
    }
}

/* Under persistJMSRedelivered, a browse marks every message as redelivered. That is worth it only
 * if the journals lack messages. */
static bool skips_browse(Task *task)
{
    const Repair *repair = task->state;
    return browse_may_mark_redelivered(&task_installation(task, repair->survivor)->xml) &&
           !repair->contested && !procedure_rolls_back(task) &&
           !(repair->index && repair_has_cause(repair->index));
}

/* The broker's lists and counters still serve as cross-checks. */
static bool list_without_browse(Task *task, MemoryExport *memory)
{
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    const Inventory *inventory = depth_check_inventory(task);
    if (!inventory)
        return true;
    *memory = (MemoryExport){
        clock_wall(),
        clock_wall(),
        arena_strdup(task->arena, inventory->broker_id),
        .has_durables = true,
        .problem = "not browsed, because a browse would mark its messages as redelivered",
        .counters = broker_counters_of(task->arena, inventory, clock_wall())};
    FOR_EACH (const DestinationCounters, row, memory->counters.destinations)
        if (row->kind == DESTINATION_QUEUE)
            *ARRAY_PUSH(task->arena, memory->queues) = (ExportedQueue){
                row->name, row->depth, row->dequeued, UNKNOWN, .shortfall = memory->problem};
    FOR_EACH (const Subscription, row, inventory->subscriptions)
        *ARRAY_PUSH(task->arena, memory->durables) = (ExportedDurable){
            arena_strdup(task->arena, row->topic), arena_strdup(task->arena, row->client_id),
            arena_strdup(task->arena, row->name), arena_strdup(task->arena, row->selector)};
    return true;
}

bool repair_browse(Task *task, ContainRecord *fresh)
{
    Repair *repair = task->state;
    *fresh = contain_record_new(task, REPAIR_CAUSE);
    if (broker_with_clients(&task->now) != repair->survivor)
        return true;
    fresh->survivor.broker = task_broker_name(task, repair->survivor);
    if (skips_browse(task))
        return list_without_browse(task, &fresh->survivor.memory);
    /* The browse must not make the broker read from the journals. Such a read may stop the broker,
     * or return the other broker's message in place of its own, which would then seem consumed. */
    MemoryExportOptions options = {repair->survivor, .limit = BROWSE_LIMIT, .about_to_stop = false};
    return contain_export_memory(task, fresh, &fresh->survivor, options);
}

bool repair_count_again(Task *task, ContainRecord *fresh)
{
    Repair *repair = task->state;
    if (!known(fresh->survivor.memory.counters.read_at))
        return true;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    const Inventory *inventory =
        broker_with_clients(&task->now) == repair->survivor ? depth_check_inventory(task) : NULL;
    if (inventory && str_equal(inventory->broker_id, fresh->survivor.memory.counters.broker_id))
        contained_process_add_counters(task->arena, &fresh->survivor,
                                       broker_counters_of(task->arena, inventory, clock_wall()));
    return true;
}

/* Stores */

/* The directory in which the broker will look for the destination; NULL if no filter says. */
static const char *directory_for(Task *task, const RepairDestination *destination)
{
    const Repair *repair = task->state;
    if (repair->files.parts.count == 1 && repair->files.parts.items[0].kind == STORE_KAHADB)
        return repair->files.parts.items[0].directory;
    StoreFilters filters = task_installation(task, repair->survivor)->xml.filters;
    bool ambiguous = false;
    const StoreFilter *filter =
        mkahadb_choose(filters, destination->kind, destination->name, &ambiguous);
    if (!filter || (ambiguous && destination->store))
        return NULL;
    StoreName name = mkahadb_directory(filter, destination->kind, destination->name);
    return arena_strdup(task->arena, name.text);
}

static void assign_stores(Task *task, RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, destination, index->destinations) {
        const char *directory = directory_for(task, *destination);
        if (directory)
            (*destination)->store = record_index_store(index, directory);
    }
}

static bool check_stores_assigned(Task *task, const RecordIndex *index)
{
    FOR_EACH (RepairDestination *const, destination, index->destinations)
        if (!(*destination)->store && messages_to_deliver(*destination))
            return TASK_FAIL(
                task,
                "no mKahaDB filter in activemq.xml says which store takes %s, which only a "
                "broker's memory had. Make activemq.xml readable, or add the filter",
                repair_destination_address(task->arena, *destination));
    return true;
}

/* The lowest OpenWire version that a db.data records, or failing that, activemq.xml. Even a corrupt
 * db.data seldom loses its first page. */
static Number recorded_version(Task *task, ReadPhase phase)
{
    Repair *repair = task->state;
    Number lowest = OPENWIRE_DEFAULT_STORE,
           configured = task_installation(task, repair->survivor)->xml.store_version;
    bool found = false;
    FOR_EACH (const StorePart, part, repair->files.parts) {
        if (part->kind == STORE_TRANSACTIONS)
            continue;
        KahaIndex db_data;
        index_open(&db_data, repair->readers[repair->files.broker],
                   repair_store_of(task, part, phase).index_directory, &(Error){0});
        found |= db_data.openwire_version > 0;
        if (db_data.openwire_version > 0 && db_data.openwire_version < lowest)
            lowest = db_data.openwire_version;
        index_close(&db_data);
    }
    return !found && configured > 0 && configured < lowest ? configured : lowest;
}

/* The new store keeps the OpenWire version of the old one, because a broker also reads its
 * scheduled jobs with that version. */
static bool choose_version(Task *task, ReadPhase phase)
{
    Repair *repair = task->state;
    RecordIndex *index = repair->index;
    Number version = recorded_version(task, phase);
    if (index->has_old_layout != index->has_new_layout &&
        index->has_old_layout != (version < OPENWIRE_NEW_MESSAGES))
        version = index->has_old_layout ? OPENWIRE_LEGACY_STORE : OPENWIRE_DEFAULT_STORE;
    index->openwire_version = version;
    if (phase == READ_FOR_BUILD)
        procedure_set_number(task, NOTE_VERSION, version);
    /* Any other record can be converted, but a prepared transaction is kept byte for byte. */
    return !repair->merge.prepared.count || !index->has_old_layout || !index->has_new_layout ||
           TASK_FAIL(task,
                     "the store has messages of two OpenWire versions, and a repair cannot convert "
                     "its prepared transaction %s. Have the transaction manager commit it or roll "
                     "it back, and repair again",
                     repair->merge.prepared.items[0].ref->tx->name);
}

static bool read_all(Task *task, ReadPhase phase, ContainRecords records,
                     const ContainRecord *fresh)
{
    Repair *repair = task->state;
    record_index_free(repair->index);
    /* Each old reader goes through a broker process that may have ended since. */
    memset(repair->readers, 0, sizeof repair->readers);
    repair->index = record_index_new();
    repair->index->contested = repair->contested;
    for (size_t broker = 0; broker < BROKER_COUNT(task->pair); broker++)
        repair->index->has_scheduler |= task_installation(task, broker)->xml.has_scheduler;
    repair->sources = repair->unreadable = repair->backups = (Strings){0};
    repair_free_scans(repair);
    *ARRAY_PUSH(task->arena, repair->sources) = "the store's own journals";
    step_status(task, "Reading the store's journals");
    FOR_EACH (const StorePart, part, repair->files.parts)
        if (!read_part(task, part, phase))
            return false;
    read_records(task, records, fresh);
    if (repair->index->contested && !known(repair->index->split_at))
        repair->index->split_at = procedure_get_number(task, NOTE_SPLIT_AT);
    assign_stores(task, repair->index);
    repair->merge = merge_sources(repair->index);
    return !task_is_cancelled(task) && repair_cross_check(task) &&
           check_stores_assigned(task, repair->index) && choose_version(task, phase);
}

/* The last browse before the survivor stopped, if this repair made one. */
static const ContainRecord *saved_browse(Task *task, ContainRecords records)
{
    const char *id = procedure_get(task, "browse");
    return id ? contain_records_find(records, id) : NULL;
}

/* Containment records are only appended, so a count says which the new store was built from. */
static bool load_records(Task *task, ReadPhase phase, ContainRecords *records)
{
    if (!contain_records_load(task, records))
        return false;
    Number used = procedure_get_number(task, NOTE_RECORDS_USED);
    if (phase == READ_FOR_BUILD)
        procedure_set_number(task, NOTE_RECORDS_USED, (Number)records->count);
    else if (phase == READ_AFTER_SWAP && known(used) && used < (Number)records->count)
        records->count = (size_t)used;
    return true;
}

static bool read_and_merge(Task *task, ReadPhase phase)
{
    ContainRecords records = {0};
    ContainRecord browse = {0};
    bool read = load_records(task, phase, &records) && repair_list_files(task) &&
                (phase != READ_FOR_PLAN ||
                 (repair_browse(task, &browse) && repair_count_again(task, &browse))) &&
                read_all(task, phase, records,
                         browse.survivor.memory.broker_id ? &browse : saved_browse(task, records));
    repair_disconnect_readers(task);
    if (browse.survivor.local)
        unlink(browse.survivor.local);
    return read;
}

bool repair_read_and_merge(Task *task, ReadPhase phase)
{
    bool unbrowsed = phase == READ_FOR_PLAN && skips_browse(task);
    if (!read_and_merge(task, phase))
        return false;
    /* If the journals have turned out to be damaged, read again with a browse. */
    return !unbrowsed || skips_browse(task) || read_and_merge(task, phase);
}
