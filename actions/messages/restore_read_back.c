#include "actions/messages/restore_read_back.h"

#include <string.h>
#include <zlib.h>

#include "actions/common/connector.h"
#include "actions/common/journals.h"
#include "probes/base/str.h"
#include "probes/checks/stores.h"
#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/source/source.h"
#include "probes/messages/browse_limits.h"
#include "probes/messages/selector.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"

/* An `expiration` of 0 means that the message never expires. */
static void note_expiry(WallTime *earliest, WallTime expiration)
{
    if (expiration && (!*earliest || expiration < *earliest))
        *earliest = expiration;
}

/* The journal
 *
 * Only the files that have been written to since the sending began are searched, so the cost does
 * not depend on the size of the store. */

enum { OTHER_DESTINATIONS_NAMED = 5 };

typedef struct {
    Restore *restore;
    const char *id_prefix;
    const char *subscription; /* the file's subscription as CLIENT:NAME, or NULL */
} Search;

/* Returns the target's store, or NULL if the broker does not show which store that is. */
static const Store *store_of(const Restore *restore, const RestoreTarget *target)
{
    const DestinationRow *row = restore_row(restore, &restore->task->now, target);
    return row && !row->store_ambiguous ? row->store : NULL;
}

static bool may_contain_a_target(const Restore *restore, const Store *store)
{
    if (store->broker != restore->resend.broker || !store_has_destinations(store))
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

static void list_journals(Restore *restore)
{
    Task *task = restore->task;
    Error error = {0};
    KahaSource *source = restore->journal = journals_source(task, restore->resend.broker, &error);
    FOR_EACH (const Store, store, task->now.snapshot->catalog->stores) {
        if (error.kind || !may_contain_a_target(restore, store))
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

/* Ignores transactions, because the broker has confirmed the commit of every transaction in which
 * these ids were sent. */
static void count_record(const Search *search, const KahaRecord *record)
{
    RestoreTarget *target = find_target(search->restore, record);
    WallTime timestamp = 0, expiration = 0;
    if (record->command == KAHA_ADD && !target) {
        note_other_destination(search->restore, record->destination);
    } else if (record->command == KAHA_ADD &&
               codec_peek_times(record->payload, &timestamp, &expiration)) {
        target->evidence.stored++;
        note_expiry(&target->evidence.stored_expiry, expiration);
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

static Number last_written(KahaFiles files)
{
    const KahaFile *last = NULL;
    FOR_EACH (const KahaFile, file, files)
        last = !last || file->written_at >= last->written_at ? file : last;
    return last ? last->id : 1;
}

/* Sets `*deleted` if the broker has already deleted a file that had new records. */
static bool search_store(Search *search, const Store *store, bool *deleted, Error *error)
{
    Restore *restore = search->restore;
    KahaFiles before = {0}; /* mKahaDB may have created the store for these messages */
    FOR_EACH (const RestoreListing, listing, restore->listings)
        if (str_equal(listing->path, store->path))
            before = listing->files;
    JournalChanges changes;
    if (!journal_changes_since(restore->journal, restore->task->arena, store->path, before,
                               last_written(before), &changes, error))
        return false;
    *deleted |= changes.deleted;
    FOR_EACH (const KahaFile, file, changes.written) {
        /* A damaged batch only lowers the counts, which is the safe side. */
        JournalVisitor visitor = {count_batch, .context = search};
        if (kaha_read_journal(restore->journal, file, visitor, &(bool){false}, error))
            continue;
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        *deleted = true;
    }
    return true;
}

/* Puts what the journals show into each target's evidence. A failure does not fail the task. */
static void search_journals(Restore *restore)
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
        if (!restore->journal || !may_contain_a_target(restore, store))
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

/* Counters and the browse */

/* A broker may count or write a message a moment after it has confirmed the commit. */
enum { SETTLING_TIMEOUT = 3 * SECOND, SETTLING_POLL = 200 };

static unsigned long body_checksum(const JmsMessage *message)
{
    return crc32_z(0, message->body.data, message->body.length);
}

void restore_note_sent(void *context, const JmsMessage *message)
{
    Restore *restore = context;
    Arena *arena = restore->task->arena;
    RestoreTarget *target = restore_target_of(restore, message);
    if (!restore->connection)
        restore->connection = arena_strdup(arena, message->id.connection);
    if (!target->evidence.sent++) {
        target->first_id = jms_id_text(arena, &message->id);
        target->first_checksum = body_checksum(message);
    }
    target->evidence.persistent += message->persistent;
    note_expiry(&target->evidence.sent_expiry, message->expiration);
}

static bool is_for_subscription(const Restore *restore, const RestoreTarget *target)
{
    return target->destination.kind == JMS_TOPIC && restore->file.origin.subscription.client_id;
}

/* Reads the counters from the latest refresh. They are all `unlisted` for a destination that the
 * broker does not list. */
static RestoreCounters read_counters(const Restore *restore, const RestoreTarget *target,
                                     Number unlisted)
{
    const PairState *now = &restore->task->now;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Inventory *inventory = mbeans_inventory(now, restore->resend.broker);
    const Subscription *own = inventory && is_for_subscription(restore, target)
                                  ? subscription_find(inventory, saved->client_id, saved->name)
                                  : NULL;
    Number backlog =
        own ? number_add(number_add(own->pending, own->in_flight), own->dequeued) : UNKNOWN;
    const DestinationRow *row = restore_row(restore, now, target);
    if (!row)
        return (RestoreCounters){unlisted, unlisted, unlisted, unlisted, backlog};
    const Destination *destination = row->destination;
    return (RestoreCounters){destination->enqueued, destination->dequeued, destination->expired,
                             destination->depth, backlog};
}

void restore_take_baseline(Restore *restore)
{
    const Inventory *inventory = mbeans_inventory(&restore->task->now, restore->resend.broker);
    Number unlisted = inventory && inventory->has_destinations && !inventory->caveat ? 0 : UNKNOWN;
    FOR_EACH (RestoreTarget, target, restore->targets)
        target->before = read_counters(restore, target, unlisted);
    list_journals(restore);
}

static Number rise(Number before, Number after)
{
    return known(before) && known(after) ? after - before : UNKNOWN;
}

static void compare_counters(const Restore *restore, RestoreTarget *target)
{
    RestoreCounters before = target->before, after = read_counters(restore, target, UNKNOWN);
    RestoreEvidence *evidence = &target->evidence;
    evidence->enqueued = rise(before.enqueued, after.enqueued);
    evidence->dequeued = rise(before.dequeued, after.dequeued);
    evidence->expired = rise(before.expired, after.expired);
    evidence->depth = rise(before.depth, after.depth);
    evidence->depth_before = target->destination.kind == JMS_QUEUE ? before.depth : UNKNOWN;
    evidence->subscription = is_for_subscription(restore, target);
    evidence->backlog = rise(before.backlog, after.backlog);
}

/* Browses for the first message that was sent, unless that would load the broker. A selector finds
 * only what the broker has paged in, so a miss counts only if the whole queue is in memory and
 * nothing was consumed. */
static Tristate browse_first(Restore *restore, const JmxQueue *queue, OpenWire *client,
                             RestoreTarget *target)
{
    Task *task = restore->task;
    QueueStats before, after;
    if (!mbeans_queue_stats(task, queue, QUEUE_STATS_CURSOR, &before) || !before.depth ||
        !(browse_stays_in_memory(&before) ||
          (task->now.snapshot->contested != YES && !browse_loads_broker(&before))))
        return TRI_UNKNOWN;
    const char *selector = arena_printf(task->arena, "JMSMessageID = %s",
                                        selector_literal(task->arena, target->first_id));
    Deadline deadline = task_timeout(task, CONNECTOR_LIMIT);
    JmsMessage message;
    ReceiveResult result = openwire_browse(client, queue->name, selector, deadline, &task->error)
                               ? openwire_receive(client, &message, deadline, &task->error)
                               : RECEIVE_FAILED;
    if (result == RECEIVE_MESSAGE) {
        note_expiry(&target->evidence.stored_expiry, message.expiration);
        return tristate(body_checksum(&message) == target->first_checksum);
    }
    bool saw_all = result == RECEIVE_END && before.unpaged == 0 &&
                   mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, &after) &&
                   known(after.dequeued) && after.dequeued == target->before.dequeued &&
                   after.in_flight == 0;
    return saw_all ? NO : TRI_UNKNOWN;
}

/* If a browse is not possible, the other sources decide. */
static void browse_targets(Restore *restore)
{
    Task *task = restore->task;
    if (browse_may_mark_redelivered(&task_installation(task, restore->resend.broker)->xml))
        return;
    const JmxBroker *broker = mbeans_open(task, restore->resend.broker);
    OpenWire *client = broker ? connector_open(task, broker->index) : NULL;
    FOR_EACH (RestoreTarget, target, restore->targets) {
        JmxQueue queue;
        if (client && target->evidence.sent && target->destination.kind == JMS_QUEUE &&
            mbeans_open_queue(task, broker, target->destination.name, &queue))
            target->evidence.browsed = browse_first(restore, &queue, client, target);
    }
    if (client)
        openwire_close(client);
    task->error = (Error){0};
}

/* Returns the target with the worst verdict, or NULL if all are verified. */
static const RestoreTarget *decide_targets(Restore *restore)
{
    const RestoreTarget *worst = NULL;
    FOR_EACH (RestoreTarget, target, restore->targets) {
        if (!target->evidence.sent)
            continue;
        target->verdict = restore_verdict(restore->task->arena, &target->evidence, clock_wall());
        if (target->verdict.arrived != YES && (!worst || worst->verdict.arrived != NO))
            worst = target;
    }
    return worst;
}

/* Whether the broker that accepted the messages has restarted, or no longer answers. */
static bool broker_is_lost(const Restore *restore)
{
    const Inventory *then = mbeans_inventory(&restore->task->planned, restore->resend.broker);
    const Inventory *now = mbeans_inventory(&restore->task->now, restore->resend.broker);
    return then && !(now && str_equal(then->broker_id, now->broker_id));
}

static bool gather_evidence(Restore *restore)
{
    Task *task = restore->task;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    if (broker_is_lost(restore))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s, then stopped or could not be read; check the depths, "
                    "because only persistent messages survive a restart",
                    task_messages(task, restore->sent));
    FOR_EACH (RestoreTarget, target, restore->targets)
        compare_counters(restore, target);
    search_journals(restore);
    browse_targets(restore);
    return !task_is_cancelled(task);
}

static bool fail_unverified(Restore *restore, const RestoreTarget *target)
{
    Task *task = restore->task;
    const char *name = jms_destination_text(task->arena, target->destination);
    if (target->verdict.arrived == TRI_UNKNOWN)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s to %s, but that could not be verified: %s, and no "
                    "journal shows them all. Check the destination before you send the file again",
                    task_messages(task, target->evidence.sent), name, target->verdict.problem);
    const char *where = restore->elsewhere.count
                            ? arena_printf(task->arena, "The journal has some in %s",
                                           str_join(task->arena, restore->elsewhere, ", "))
                            : "Check the dead letters, the scheduled jobs, and any destinations "
                              "that the broker forwards to";
    return TASK_FAIL(task,
                     "the broker accepted %s for %s, but %s. %s. The file is unchanged, and --to "
                     "QUEUE sends it elsewhere",
                     task_messages(task, target->evidence.sent), name, target->verdict.problem,
                     where);
}

bool restore_read_back(Task *task, void *argument)
{
    Restore *restore = argument;
    if (!restore->sent)
        return true;
    Deadline deadline = task_timeout(task, SETTLING_TIMEOUT);
    for (bool last = false;; last = !deadline_left(deadline)) {
        if (!gather_evidence(restore))
            return false;
        const RestoreTarget *worst = decide_targets(restore);
        if (!worst || last)
            return !worst || fail_unverified(restore, worst);
        wait_for(-1, 0, task_deadline(task, SETTLING_POLL));
    }
}
