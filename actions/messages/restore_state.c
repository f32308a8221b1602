#include "actions/messages/restore_state.h"

#include "probes/base/format.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"

const char *restore_messages(Task *task, Number count)
{
    return format_plural(task->arena, count, "message");
}

const DestinationRow *restore_row(const Restore *restore, const PairState *state,
                                  const RestoreTarget *target)
{
    size_t broker = restore->resend.broker;
    DestinationKind kind =
        target->destination.kind == JMS_QUEUE ? DESTINATION_QUEUE : DESTINATION_TOPIC;
    return mbeans_inventory(state, broker) ? catalog_destination(state->snapshot->catalog, broker,
                                                                 kind, target->destination.name)
                                           : NULL;
}

/* A destination's messages are adjacent in a file, so the search starts at the last hit. */
RestoreTarget *restore_target_of(Restore *restore, const JmsMessage *message)
{
    JmsDestination destination = restore->to ? jms_queue(restore->to) : message->destination;
    for (size_t i = 0; i < restore->targets.count; i++) {
        size_t at = (restore->last_target + i) % restore->targets.count;
        if (jms_same_destination(restore->targets.items[at].destination, destination))
            return &restore->targets.items[restore->last_target = at];
    }
    restore->last_target = restore->targets.count;
    RestoreTarget *target = ARRAY_PUSH(restore->task->arena, restore->targets);
    destination.name = arena_strdup(restore->task->arena, destination.name);
    *target = (RestoreTarget){destination, .before.depth = UNKNOWN};
    return target;
}

static int compare_with_in_doubt(const void *number, const void *item)
{
    return ORDER(*(const Number *)number, ((const InDoubtMessage *)item)->number);
}

bool restore_selects(const Restore *restore, const JmsMessage *message, Number number)
{
    const InDoubtMessage *entry = FIND(&number, restore->in_doubt, compare_with_in_doubt);
    if (restore->from.count && !(message->destination.kind == JMS_QUEUE &&
                                 strings_contain(restore->from, message->destination.name)))
        return false;
    return message_file_status(&restore->file, number) != MESSAGE_STAYED &&
           !(entry && entry->stayed) &&
           (!restore->first.finished || jms_has_expired(message, restore->first.at));
}
