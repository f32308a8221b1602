/* What was saved of a broker's memory, and what it listed, as a source of a repair. */
#include <string.h>

#include "actions/repair/repair.h"
#include "actions/repair/repair_read.h"
#include "probes/base/format.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"

static bool lists_all(const MemoryExport *memory)
{
    return known(memory->began_at) && memory->broker_id && !memory->problem;
}

static const char *describe_memory(Arena *arena, const ContainedProcess *contender)
{
    const MemoryExport *memory = &contender->memory;
    if (!known(memory->began_at))
        return arena_printf(arena, "the memory of %s was not saved", contender->broker);
    Number partial = 0;
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        partial += !queue->complete;
    return arena_printf(
        arena, "the memory of %s at %s: %s%s", contender->broker,
        format_date(arena, memory->began_at), format_plural(arena, memory->saved, "message"),
        memory->problem ? arena_printf(arena, "; %s", memory->problem)
        : partial ? arena_printf(arena, "; %s incomplete", format_plural(arena, partial, "queue"))
                  : "");
}

static void note_durable(Docket *docket, Lane *topic, const ExportedDurable *listed,
                         unsigned found_in)
{
    const char *key = subscription_key(docket->arena, listed->client_id, listed->name);
    Durable *durable = docket_durable(docket, topic, key);
    durable->listed = (Subscription){listed->client_id, listed->name, listed->topic,
                                     .selector = listed->selector};
    durable->listed_in |= found_in;
    durable->exports_listing += found_in != IN_FRESH;
}

static void note_listing(Docket *docket, const MemoryExport *memory, unsigned found_in)
{
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        docket_lane(docket, DESTINATION_QUEUE, queue->name)->listed_in |= found_in;
    FOR_EACH (const ExportedDurable, listed, memory->durables) {
        if (!listed->topic)
            continue;
        Lane *own = docket_lane(docket, DESTINATION_TOPIC, listed->topic);
        note_durable(docket, own, listed, found_in);
        /* The store has a wildcard's subscription under each topic that it covers, too. */
        if (strpbrk(listed->topic, "*>,"))
            FOR_EACH (Lane *const, lane, docket->lanes)
                if (*lane != own && (*lane)->kind == DESTINATION_TOPIC &&
                    mkahadb_matches(listed->topic, (*lane)->name))
                    note_durable(docket, *lane, listed, found_in);
    }
}

bool repair_read_memory(Task *task, const ContainRecord *record, const ContainedProcess *contender,
                        unsigned found_in)
{
    Repair *repair = task->state;
    if (!contender->broker)
        return true;
    const char *what = describe_memory(task->arena, contender);
    note_listing(repair->docket, &contender->memory, found_in);
    if (contender->memory.saved > 0) {
        step_status(task, "Reading %s", what);
        const char *path = contain_fetch_export(task, record, contender);
        if (!path || !docket_read_export(repair->docket, path, found_in, &task->error)) {
            repair_note_unread(task,
                               arena_printf(task->arena, "the export of %s", contender->broker));
            return false;
        }
    }
    *ARRAY_PUSH(task->arena, repair->sources) = what;
    return true;
}

void repair_note_figures(Docket *docket, const MemoryExport *memory, unsigned found_in,
                         bool is_loser)
{
    FOR_EACH (Lane *const, each, docket->lanes) {
        Lane *lane = *each;
        const ExportedQueue *queue = memory_export_find_queue(memory, lane->name);
        if (queue && is_loser && lane->kind == DESTINATION_QUEUE && known(queue->depth))
            lane->loser_depth = queue->depth;
        if (queue ? !queue->complete : !lists_all(memory))
            lane->partial_in |= found_in;
        if (lane->kind == DESTINATION_QUEUE && queue &&
            (queue->dequeued > 0 || queue->consumers > 0))
            lane->counted[is_loser ? SIDE_LOSER : SIDE_SURVIVOR].consumed = YES;
    }
}
