/* The rules for comparing a depth are in actions/common/depth_check.h. */
#include "actions/repair/verify.h"

#include "actions/common/depth_check.h"
#include "probes/base/format.h"
#include "probes/model/names.h"

/* A queue's counters are not read at one instant, so under traffic one reading may be off. */
enum { READINGS = 8 };

static Match to_match(OpeningDepth depth)
{
    static const MatchKind KINDS[DEPTH_VERDICTS] = {
        [DEPTH_SAME] = MATCH_EXACT,        [DEPTH_DIFFERS] = MATCH_IN_USE,
        [DEPTH_UNKNOWN] = MATCH_UNCHECKED, [DEPTH_SURPLUS] = MATCH_DIFFERS,
        [DEPTH_SHORT] = MATCH_DIFFERS,     [DEPTH_MISSING] = MATCH_ABSENT,
    };
    return (Match){KINDS[depth.verdict], depth.opened_with};
}

/* The queue or topic as the survivor shows it, or NULL. */
static const Destination *find_on_broker(const Task *task, DestinationKind kind, const char *name)
{
    const Repair *repair = task->state;
    const DestinationRow *row =
        catalog_destination(task->now.snapshot->catalog, repair->survivor, kind, name);
    return row ? row->destination : NULL;
}

static Number prepared_acks(const MergeResult *merge, const RepairDestination *destination)
{
    Number count = 0;
    FOR_EACH (const KeptMessage, message, merge->prepared)
        count += message->ref->destination == destination && message->ref->kind == REF_ACK;
    return count;
}

static const Subscription *find_subscription(const Inventory *inventory, const char *key)
{
    FOR_EACH (const Subscription, subscription, inventory->subscriptions)
        if (subscription_has_key(subscription, key))
            return subscription;
    return NULL;
}

static Match match_queue(const Task *task, const RepairDestination *queue)
{
    const Repair *repair = task->state;
    ExpectedDepth expected = {messages_to_deliver(queue), prepared_acks(&repair->merge, queue),
                              queue->counts.prepared};
    return to_match(
        depth_check_queue(find_on_broker(task, DESTINATION_QUEUE, queue->name), expected));
}

static Match match_durable(const Task *task, const Inventory *inventory,
                           const RepairDurable *durable)
{
    const Repair *repair = task->state;
    ExpectedDepth expected = {durable_counts_everywhere(repair->index, durable->key, NULL).pending,
                              .prepared_acks = prepared_acks(&repair->merge, durable->destination)};
    return to_match(depth_check_subscription(
        find_subscription(inventory, durable->key),
        find_on_broker(task, DESTINATION_TOPIC, durable->destination->name), expected));
}

static const char *describe_mismatch(Arena *arena, const char *name, Match match, Number planned)
{
    if (match.kind == MATCH_DIFFERS)
        return arena_printf(arena, "%s was opened with %s, and the plan has %s", name,
                            format_plural(arena, match.opened_with, "message"),
                            format_count(arena, figure_of(planned)));
    return arena_printf(arena, "the broker does not show %s", name);
}

/* Returns a description of the last mismatch, or NULL. A queue or subscription that has matched in
 * an earlier reading is not compared again. */
static const char *compare_once(Task *task, const Inventory *inventory)
{
    Repair *repair = task->state;
    const char *problem = NULL;
    FOR_EACH (RepairDestination *const, each, repair->index->destinations) {
        RepairDestination *destination = *each;
        if (destination->kind == DESTINATION_QUEUE &&
            destination_is_kept(repair->index, destination) &&
            destination->match.kind != MATCH_EXACT) {
            destination->match = match_queue(task, destination);
            /* An empty queue may be missing, because a broker can delete one at any time. */
            if (destination->match.kind != MATCH_EXACT &&
                (destination->match.kind == MATCH_DIFFERS || messages_to_deliver(destination)))
                problem = describe_mismatch(task->arena,
                                            repair_destination_address(task->arena, destination),
                                            destination->match, messages_to_deliver(destination));
        }
        FOR_EACH (RepairDurable *const, entry, destination->durables) {
            RepairDurable *durable = *entry;
            if (!durable->is_kept || durable->match.kind >= MATCH_IN_USE)
                continue;
            durable->match = match_durable(task, inventory, durable);
            if (durable->match.kind < MATCH_IN_USE)
                problem = describe_mismatch(task->arena, durable->key, durable->match,
                                            durable->counts.pending);
        }
    }
    return problem;
}

static bool read_back(Task *task)
{
    Repair *repair = task->state;
    if (!read_back_run(task, (Strings){0}, &repair->read_back))
        return false;
    if (repair->read_back.agrees != YES)
        repair->unverified = repair->read_back.why;
    FOR_EACH (const StoreReadBack, entry, repair->read_back.stores)
        if (entry->message_id)
            *ARRAY_PUSH(task->arena, repair->cross_checks) =
                arena_printf(task->arena, "a message read back from %s", entry->queue);
    return true;
}

bool repair_compare(Task *task)
{
    Repair *repair = task->state;
    for (int reading = 0; repair->unverified && reading < READINGS; reading++) {
        if (!depth_check_await_inventory(task))
            return false;
        const Inventory *inventory = depth_check_inventory(task);
        repair->unverified =
            inventory ? compare_once(task, inventory)
                      : "the broker's queues and subscriptions cannot be read over Jolokia";
    }
    if (!repair->unverified && repair->shortfalls.count)
        repair->unverified = repair->shortfalls.items[0];
    if (repair->unverified)
        return true;
    *ARRAY_PUSH(task->arena, repair->cross_checks) = "a scan of the new journals";
    *ARRAY_PUSH(task->arena, repair->cross_checks) = "the broker's counts on the new store";
    if (read_back(task))
        return true;
    repair->unverified = "no message has been read back";
    return false;
}
