/* The step that asks the witnesses what became of the messages. It only ever browses: a consumer
 * would take messages, and would draw others over a network bridge. */
#include <zlib.h>

#include "actions/common/browse_limits.h"
#include "actions/common/connector.h"
#include "actions/common/mbeans.h"
#include "actions/common/selector.h"
#include "actions/messages/restore.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

/* A broker may count a message, or write it, a moment after it has confirmed the commit. */
enum { SETTLING_LIMIT = 3 * SECOND, SETTLING_POLL = 200 };

void restore_note_expiry(WallTime *earliest, WallTime expiration)
{
    if (expiration && (!*earliest || expiration < *earliest))
        *earliest = expiration;
}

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
    restore_note_expiry(&target->evidence.sent_expiry, message->expiration);
}

static bool is_for_subscription(const Restore *restore, const RestoreTarget *target)
{
    return target->destination.kind == JMS_TOPIC && restore->file.origin.subscription.client_id;
}

/* By the latest look. `unlisted` stands for the figures of a destination that it does not show. */
static RestoreCounters read_counters(const Restore *restore, const RestoreTarget *target,
                                     Number unlisted)
{
    const PairState *now = &restore->task->now;
    const JmsSubscription *saved = &restore->file.origin.subscription;
    const Inventory *lists = mbeans_inventory(now, restore->resending.broker);
    const Subscription *own = lists && is_for_subscription(restore, target)
                                  ? subscription_find(lists, saved->client_id, saved->name)
                                  : NULL;
    Number backlog =
        own ? number_add(number_add(own->pending, own->in_flight), own->dequeued) : UNKNOWN;
    const DestinationRow *row = restore_row(restore, now, target);
    if (!row)
        return (RestoreCounters){unlisted, unlisted, unlisted, unlisted, backlog};
    const Destination *it = row->destination;
    return (RestoreCounters){it->enqueued, it->dequeued, it->expired, it->depth, backlog};
}

void restore_look_before(Restore *restore)
{
    const Inventory *lists = mbeans_inventory(&restore->task->now, restore->resending.broker);
    Number unlisted = lists && lists->has_destinations && !lists->caveat ? 0 : UNKNOWN;
    FOR_EACH (RestoreTarget, target, restore->targets)
        target->before = read_counters(restore, target, unlisted);
    restore_list_journals(restore);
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

/* A selector finds only what the broker has paged in, and a browse makes it page in more. */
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
    Deadline deadline = task_deadline(task, CONNECTOR_LIMIT);
    JmsMessage message;
    ReceiveResult result = openwire_browse(client, queue->name, selector, deadline, &task->error)
                               ? openwire_receive(client, &message, deadline, &task->error)
                               : RECEIVE_FAILED;
    if (result == RECEIVE_MESSAGE) {
        restore_note_expiry(&target->evidence.stored_expiry, message.expiration);
        return tristate(body_checksum(&message) == target->first_checksum);
    }
    bool saw_all = result == RECEIVE_END && before.unpaged == 0 &&
                   mbeans_queue_stats(task, queue, QUEUE_STATS_BASIC, &after) &&
                   known(after.dequeued) && after.dequeued == target->before.dequeued &&
                   after.in_flight == 0;
    return saw_all ? NO : TRI_UNKNOWN;
}

/* Where a browse cannot be made, the other witnesses decide. */
static void browse_targets(Restore *restore)
{
    Task *task = restore->task;
    if (browse_may_mark_redelivered(&task_installation(task, restore->resending.broker)->xml))
        return;
    const JmxBroker *broker = mbeans_open(task, restore->resending.broker);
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

/* Gives the target that came off worst, or NULL if all are verified. */
static const RestoreTarget *judge_targets(Restore *restore)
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

/* The broker that took the messages has been restarted, or no longer answers. */
static bool broker_is_lost(const Restore *restore)
{
    const Inventory *then = mbeans_inventory(&restore->task->planned, restore->resending.broker);
    const Inventory *now = mbeans_inventory(&restore->task->now, restore->resending.broker);
    return then && !(now && str_equal(then->broker_id, now->broker_id));
}

static bool ask_witnesses(Restore *restore)
{
    Task *task = restore->task;
    if (!task_refresh(task, REFRESH_LISTS))
        return false;
    if (broker_is_lost(restore))
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s, then stopped or could not be read; check the "
                    "depths, as only persistent messages outlast a restart",
                    restore_messages(task, restore->sent));
    FOR_EACH (RestoreTarget, target, restore->targets)
        compare_counters(restore, target);
    restore_search_journals(restore);
    browse_targets(restore);
    return !task_is_cancelled(task);
}

static bool explain(Restore *restore, const RestoreTarget *target)
{
    Task *task = restore->task;
    const char *name = jms_destination_text(task->arena, target->destination);
    if (target->verdict.arrived == TRI_UNKNOWN)
        return FAIL(&task->error, ERROR_UNCERTAIN,
                    "the broker committed %s to %s, but that could not be verified: %s, and no "
                    "journal shows them all. Look at it before you send the file again",
                    restore_messages(task, target->evidence.sent), name, target->verdict.objection);
    const char *where = restore->elsewhere.count
                            ? arena_printf(task->arena, "The journal has some in %s",
                                           str_join(task->arena, restore->elsewhere, ", "))
                            : "Look among dead letters, scheduled jobs and where it forwards";
    return TASK_FAIL(task,
                     "the broker took %s for %s, but %s. %s. The file is unchanged, and --to QUEUE "
                     "sends it elsewhere",
                     restore_messages(task, target->evidence.sent), name, target->verdict.objection,
                     where);
}

bool restore_read_back(Task *task, void *argument)
{
    Restore *restore = argument;
    if (!restore->sent)
        return true;
    Deadline patience = task_deadline(task, SETTLING_LIMIT);
    for (bool last = false;; last = !deadline_left(patience)) {
        if (!ask_witnesses(restore))
            return false;
        const RestoreTarget *worst = judge_targets(restore);
        if (!worst || last)
            return !worst || explain(restore, worst);
        wait_for(-1, 0, task_deadline(task, SETTLING_POLL));
    }
}
