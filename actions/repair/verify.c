/* Compares what the broker found in the new store with what was put there. */
#include "actions/repair/verify.h"

#include <string.h>

#include "actions/common/depth_check.h"
#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/model/names.h"

/* A queue's counters are not read at one instant, so under traffic one reading may be off. */
enum { READINGS = 8 };

/* Clients reconnect as soon as it starts, so the depth is taken back to what it was then. */
static Match match_queue(const Task *task, const RepairDestination *destination, Number held_back)
{
    const Repair *repair = task->state;
    const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, repair->survivor,
                                                    DESTINATION_QUEUE, destination->name);
    if (!row)
        return (Match){MATCH_ABSENT, UNKNOWN};
    const Destination *queue = row->destination;
    Number opened_with =
        number_add(number_add(queue->depth, queue->dequeued), number_multiply(queue->enqueued, -1));
    if (!known(opened_with))
        return (Match){MATCH_UNCHECKED, UNKNOWN};
    Number planned = messages_to_deliver(destination);
    bool agrees =
        opened_with >= planned - held_back && opened_with <= planned + destination->counts.prepared;
    return (Match){agrees ? MATCH_EXACT : MATCH_DIFFERS, opened_with};
}

/* A prepared ack may hide its message until the transaction ends. */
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

static bool has_had_traffic(const Task *task, const RepairDurable *durable,
                            const Subscription *found)
{
    const Repair *repair = task->state;
    const DestinationRow *row = catalog_destination(task->now.snapshot->catalog, repair->survivor,
                                                    DESTINATION_TOPIC, durable->destination->name);
    bool has_other_topics = found->topic && strpbrk(found->topic, "*>,");
    return found->online == YES || found->dispatched > 0 || has_other_topics ||
           (row && (row->destination->enqueued > 0 || row->destination->expired > 0)) ||
           prepared_acks(&repair->merge, durable->destination);
}

static Match match_durable(const Task *task, const Inventory *inventory,
                           const RepairDurable *durable)
{
    const Repair *repair = task->state;
    const Subscription *found = find_subscription(inventory, durable->key);
    if (!found)
        return (Match){MATCH_ABSENT, UNKNOWN};
    Number planned = durable_counts_everywhere(repair->index, durable->key, NULL).pending;
    if (found->pending == planned)
        return (Match){MATCH_EXACT, planned};
    /* Its count of enqueues begins with the backlog that it was opened with, and only grows. */
    if (known(found->enqueued) &&
        found->enqueued < planned - prepared_acks(&repair->merge, durable->destination))
        return (Match){MATCH_DIFFERS, found->enqueued};
    if (has_had_traffic(task, durable, found))
        return (Match){MATCH_IN_USE, found->pending};
    return found->enqueued == planned ? (Match){MATCH_EXACT, planned}
                                      : (Match){MATCH_DIFFERS, found->pending};
}

static const char *objection(Arena *arena, const char *name, Match match, Number planned)
{
    if (match.kind == MATCH_DIFFERS)
        return arena_printf(arena, "%s was opened with %s, and the plan has %s", name,
                            format_plural(arena, match.opened_with, "message"),
                            format_count(arena, figure_of(planned)));
    return arena_printf(arena, "the broker does not show %s", name);
}

/* The last thing that does not agree, or NULL. What has agreed once is not looked at again. */
static const char *compare_once(Task *task, const Inventory *inventory)
{
    Repair *repair = task->state;
    const char *problem = NULL;
    FOR_EACH (RepairDestination *const, each, repair->index->destinations) {
        RepairDestination *destination = *each;
        if (destination->kind == DESTINATION_QUEUE &&
            destination_is_kept(repair->index, destination) &&
            destination->match.kind != MATCH_EXACT) {
            destination->match =
                match_queue(task, destination, prepared_acks(&repair->merge, destination));
            /* The broker may delete an empty queue, as it does the canary's. */
            if (destination->match.kind != MATCH_EXACT &&
                (destination->match.kind == MATCH_DIFFERS || messages_to_deliver(destination)))
                problem = objection(task->arena, destination_address(task->arena, destination),
                                    destination->match, messages_to_deliver(destination));
        }
        FOR_EACH (RepairDurable *const, entry, destination->durables) {
            RepairDurable *durable = *entry;
            if (!durable->is_kept || durable->match.kind >= MATCH_IN_USE)
                continue;
            durable->match = match_durable(task, inventory, durable);
            if (durable->match.kind < MATCH_IN_USE)
                problem =
                    objection(task->arena, durable->key, durable->match, durable->counts.pending);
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
        repair->unverified = inventory
                                 ? compare_once(task, inventory)
                                 : "Jolokia does not give the broker's queues and subscriptions";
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
