/* Looks for the restored messages in the journal. It reads only the files that have been written to
 * since the sending began, so its cost does not depend on the size of the store. */
#include <string.h>

#include "actions/common/journals.h"
#include "actions/messages/restore.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/source/journal_changes.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

enum { OTHER_DESTINATIONS_NAMED = 5 };

typedef struct {
    Restore *restore;
    const char *id_prefix;
    const char *subscription; /* the file's, as CLIENT:NAME; or NULL */
} Search;

/* NULL where the broker does not show which it is. */
static const Store *store_of(const Restore *restore, const RestoreTarget *target)
{
    const DestinationRow *row = restore_row(restore, &restore->task->now, target);
    return row && !row->store_ambiguous ? row->store : NULL;
}

static bool may_hold_a_target(const Restore *restore, const Store *store)
{
    if (store->broker != restore->resending.broker || !store_has_destinations(store))
        return false;
    FOR_EACH (const RestoreTarget, target, restore->targets)
        if (!store_of(restore, target) || store_of(restore, target) == store)
            return true;
    return false;
}

static void do_without_journal(Restore *restore, const Error *error)
{
    restore->journal = NULL;
    step_note(restore->task, TONE_UNKNOWN, "The journal cannot be checked: %s", error->text);
}

void restore_list_journals(Restore *restore)
{
    Task *task = restore->task;
    Error error = {0};
    KahaSource *source = restore->journal =
        journals_source(task, restore->resending.broker, &error);
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (error.kind || !may_hold_a_target(restore, store))
            continue;
        RestoreListing *listing = ARRAY_PUSH(task->arena, restore->listings);
        listing->path = arena_strdup(task->arena, store->path);
        kaha_list_files(source, task->arena, listing->path, &listing->files, &error);
    }
    if (source)
        kaha_source_disconnect(source);
    if (error.kind)
        do_without_journal(restore, &error);
}

static bool starts_with(ByteSpan text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool is_text(ByteSpan text, const char *other)
{
    return other && text.length == strlen(other) && starts_with(text, other);
}

static RestoreTarget *find_target(Restore *restore, const KahaRecord *record)
{
    JmsDestinationKind kind = record->destination_type == KAHA_QUEUE ? JMS_QUEUE : JMS_TOPIC;
    for (size_t i = 0; i < restore->targets.count; i++) {
        size_t at = (restore->last_target + i) % restore->targets.count;
        JmsDestination destination = restore->targets.items[at].destination;
        if (destination.kind == kind && is_text(record->destination, destination.name))
            return &restore->targets.items[restore->last_target = at];
    }
    return NULL;
}

static void note_other_destination(Restore *restore, ByteSpan name)
{
    Arena *arena = restore->task->arena;
    if (starts_with(name, RECEIPT_QUEUE_PREFIX) ||
        restore->elsewhere.count == OTHER_DESTINATIONS_NAMED)
        return;
    FOR_EACH (const char *, known_name, restore->elsewhere)
        if (is_text(name, *known_name))
            return;
    *ARRAY_PUSH(arena, restore->elsewhere) =
        arena_strndup(arena, (const char *)name.data, name.length);
}

/* The broker has confirmed the commit of every transaction that these ids were sent in. */
static void count_record(const Search *search, const KahaRecord *record)
{
    RestoreTarget *target = find_target(search->restore, record);
    WallTime timestamp = 0, expiration = 0;
    if (record->command == KAHA_ADD && !target) {
        note_other_destination(search->restore, record->destination);
    } else if (record->command == KAHA_ADD &&
               codec_peek_times(record->payload, &timestamp, &expiration)) {
        target->evidence.stored++;
        restore_note_expiry(&target->evidence.stored_expiry, expiration);
    } else if (record->command == KAHA_REMOVE && target && !record->payload.length) {
        target->evidence.unmatched += is_text(record->subscription, search->subscription);
    }
}

static bool count_batch(void *context, const KahaBatch *batch, Error *error)
{
    const Search *search = context;
    (void)error;
    KahaRecord record;
    for (ByteSpan rest = batch->records; rest.length;)
        if (kaha_next_record(&rest, &record) && starts_with(record.message_id, search->id_prefix))
            count_record(search, &record);
    return true;
}

/* A damaged batch is left out of the counts, which is all that matters here. */
static void pass_over_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    (void)context, (void)kind, (void)offset, (void)length;
}

static Number last_written(KahaFiles files)
{
    const KahaFile *last = NULL;
    FOR_EACH (const KahaFile, file, files)
        last = !last || file->written_at >= last->written_at ? file : last;
    return last ? last->id : 1;
}

/* Sets `*deleted` if the clean-up has deleted any of the new records. */
static bool search_store(Search *search, const Store *store, bool *deleted, Error *error)
{
    Restore *restore = search->restore;
    KahaFiles before = {0}; /* mKahaDB may have made the store for these very messages */
    FOR_EACH (const RestoreListing, listing, restore->listings)
        if (str_equal(listing->path, store->path))
            before = listing->files;
    JournalChanges changes;
    if (!journal_changes_since(restore->journal, restore->task->arena, store->path, before,
                               last_written(before), &changes, error))
        return false;
    *deleted |= changes.deleted;
    FOR_EACH (const KahaFile, file, changes.written) {
        JournalVisitor visitor = {count_batch, pass_over_flaw, .context = search};
        if (kaha_read_journal(restore->journal, file, visitor, &(bool){false}, error))
            continue;
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        *deleted = true;
    }
    return true;
}

void restore_search_journals(Restore *restore)
{
    Task *task = restore->task;
    const JmsSubscription *own = &restore->file.origin.subscription;
    KahaSource *source = restore->journal;
    Search search = {restore, arena_printf(task->arena, "%s:", restore->connection),
                     own->client_id ? subscription_key(task->arena, own->client_id, own->name)
                                    : NULL};
    FOR_EACH (RestoreTarget, target, restore->targets)
        target->evidence.stored = target->evidence.unmatched = 0;
    bool deleted = false, searched = false, one_store = false;
    Error error;
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (!restore->journal || !may_hold_a_target(restore, store))
            continue;
        searched = true;
        one_store = store->kind == STORE_KAHADB;
        if (!search_store(&search, store, &deleted, &error))
            do_without_journal(restore, &error);
    }
    if (source)
        kaha_source_disconnect(source);
    FOR_EACH (RestoreTarget, target, restore->targets) {
        RestoreEvidence *evidence = &target->evidence;
        /* A topic stores nothing unless it has a durable subscription. */
        bool expected = target->destination.kind == JMS_QUEUE || evidence->subscription;
        bool located = one_store || store_of(restore, target) || restore->elsewhere.count;
        evidence->journal_partial = deleted || !expected || !located;
        if (!restore->journal || !searched)
            evidence->stored = UNKNOWN;
    }
}
