/* What was saved of a broker's memory, and what it listed, as a source of a repair. */
#include <string.h>

#include "actions/repair/read_sources.h"
#include "actions/repair/repair.h"
#include "probes/base/format.h"
#include "probes/checks/mkahadb.h"
#include "probes/model/names.h"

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

static void note_durable(RecordIndex *index, RepairDestination *topic,
                         const ExportedDurable *listed, unsigned found_in)
{
    const char *key = subscription_key(index->arena, listed->client_id, listed->name);
    RepairDurable *durable = record_index_durable(index, topic, key);
    durable->listed = (Subscription){listed->client_id, listed->name, listed->topic,
                                     .selector = listed->selector};
    durable->listed_in |= found_in;
    durable->exports_listing += found_in != IN_BROWSE;
}

static void note_listing(RecordIndex *index, const MemoryExport *memory, unsigned found_in)
{
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        record_index_destination(index, DESTINATION_QUEUE, queue->name)->listed_in |= found_in;
    FOR_EACH (const ExportedDurable, listed, memory->durables) {
        if (!listed->topic)
            continue;
        RepairDestination *own = record_index_destination(index, DESTINATION_TOPIC, listed->topic);
        note_durable(index, own, listed, found_in);
        /* The store has a wildcard's subscription under each topic that it covers, too. */
        if (strpbrk(listed->topic, "*>,"))
            FOR_EACH (RepairDestination *const, destination, index->destinations)
                if (*destination != own && (*destination)->kind == DESTINATION_TOPIC &&
                    mkahadb_matches(listed->topic, (*destination)->name))
                    note_durable(index, *destination, listed, found_in);
    }
}

bool repair_read_memory(Task *task, const ContainRecord *record, const ContainedProcess *process,
                        unsigned found_in)
{
    Repair *repair = task->state;
    if (!process->broker)
        return true;
    const char *what = describe_memory(task->arena, process);
    note_listing(repair->index, &process->memory, found_in);
    if (process->memory.saved > 0) {
        step_status(task, "Reading %s", what);
        const char *path = contain_fetch_export(task, record, process);
        if (!path || !repair_read_export(repair->index, path, found_in, &task->error)) {
            repair_add_unreadable(task,
                                  arena_printf(task->arena, "the export of %s", process->broker));
            return false;
        }
    }
    *ARRAY_PUSH(task->arena, repair->sources) = what;
    return true;
}

void repair_note_figures(RecordIndex *index, const MemoryExport *memory, unsigned found_in,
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
