#include "actions/repair/state.h"

#include "actions/common/journals.h"
#include "probes/base/path.h"

const char *repair_path(Task *task, const char *name)
{
    return path_resolve(task->arena, ((Repair *)task->state)->directory, name);
}

/* A store that no mKahaDB filter leads to is left untouched. */
bool repair_list_files(Task *task)
{
    Repair *repair = task->state;
    StoreFiles *files = &repair->files;
    if (!store_files_find(task, files->broker, NULL, files))
        return false;
    size_t count = 0;
    FOR_EACH (const StorePart, part, files->parts)
        if (!part->disused)
            files->parts.items[count++] = *part;
        else
            *ARRAY_PUSH(task->arena, repair->disused) = part->directory;
    files->parts.count = count;
    return true;
}

static const char *part_path(Task *task, const StorePart *part, ReadPhase phase)
{
    return phase == READ_AFTER_SWAP
               ? store_part_path_in(task->arena, part, repair_path(task, "old"))
               : part->path;
}

KahaStore repair_store_of(Task *task, const StorePart *part, ReadPhase phase)
{
    const Repair *repair = task->state;
    const char *path = part_path(task, part, phase);
    KahaStore kaha_store = {part->directory, path,
                            phase == READ_AFTER_SWAP ? path : part->index_path, NULL};
    FOR_EACH (const StorePart, other, repair->files.parts)
        if (other->kind == STORE_TRANSACTIONS)
            kaha_store.tx_store = part_path(task, other, phase);
    return kaha_store;
}

KahaSource *repair_reader(Task *task, size_t broker)
{
    Repair *repair = task->state;
    if (!repair->readers[broker])
        repair->readers[broker] = journals_source(task, broker, &task->error);
    return repair->readers[broker];
}

void repair_disconnect_readers(Task *task)
{
    Repair *repair = task->state;
    for (size_t broker = 0; broker < PAIR_SIZE; broker++)
        if (repair->readers[broker])
            kaha_source_disconnect(repair->readers[broker]);
}
