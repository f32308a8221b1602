#include "actions/stores/store_work.h"

#include "actions/brokers/control.h"
#include "actions/common/procedure.h"
#include "probes/base/format.h"
#include "probes/base/path.h"

/* A backup within the store is saved as a relative path, so that either host can reach it. */
static void note_backup(Task *task, const StoreWork *work)
{
    const char *within = path_below(work->backup, work->files.root);
    procedure_set(task, "host", task_broker_name(task, work->files.broker));
    procedure_set(task, "backup", within ? within : work->backup);
}

void store_work_take_new_backup(Task *task, StoreWork *work)
{
    work->backup = store_backup_name(task, &work->files);
    note_backup(task, work);
}

static size_t noted_host(Task *task, const char *host, const char *backup)
{
    size_t broker = task_broker_named(task, host);
    if (broker == NO_BROKER || !control_is_fenced(task, broker))
        return broker;
    if (*backup != '/' && !task->pair->single)
        return PEER_OF(task->pair, broker);
    error_set(&task->error, ERROR_FAILED,
              "the backup is in %s on %s, which is fenced; resume once that host is back", backup,
              host);
    return NO_BROKER;
}

static bool list_stores(Task *task, size_t broker, StoreFiles *files)
{
    const char *name = task->request->operands.count ? task->request->operands.items->name : NULL;
    if (!store_files_find(task, broker, name, files))
        return false;
    size_t kept = 0, stores = 0;
    FOR_EACH (const StorePart, part, files->parts) {
        if (part->disused && !name)
            continue;
        stores += part->kind != STORE_TRANSACTIONS;
        files->parts.items[kept++] = *part;
    }
    files->parts.count = kept;
    if (files->through_process)
        return TASK_FAIL(task, "the store is inside a container, and cannot be reached once the "
                               "container has stopped; mount it at the same path on the host");
    if (!stores && name)
        return TASK_FAIL(task, "txStore holds only the outcomes of transactions, and must be left "
                               "alone; name another store");
    return stores || TASK_FAIL(task, "there is no store in %s", files->root);
}

bool store_work_choose(Task *task, size_t broker, StoreWork *work)
{
    const char *host = procedure_get(task, "host"), *backup = procedure_get(task, "backup");
    if (procedure_rolls_back(task) && !procedure_is_resumed(task))
        return TASK_FAIL(task, "no %s is unfinished, so there is nothing to roll back",
                         task->request->action->name);
    if (host && backup)
        broker = noted_host(task, host, backup);
    if (broker == NO_BROKER || !list_stores(task, broker, &work->files))
        return false;
    work->backup = backup ? path_resolve(task->arena, work->files.root, backup)
                          : store_backup_name(task, &work->files);
    note_backup(task, work);
    return true;
}

bool store_work_list_again(Task *task, StoreWork *work)
{
    StoreFiles files;
    if (!list_stores(task, work->files.broker, &files))
        return false;
    work->files = files;
    return true;
}

const char *store_work_name(Arena *arena, const StoreWork *work)
{
    Number count = 0;
    const StorePart *last = NULL;
    FOR_EACH_STORE (part, work->files) {
        count++;
        last = part;
    }
    if (count != 1)
        return format_plural(arena, count, "store");
    return last->kind == STORE_KAHADB ? "the store"
                                      : arena_printf(arena, "the store '%s'", last->label);
}

void store_work_report_pair(Task *task)
{
    control_report_next(task);
    control_report_verdict(task);
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++)
        if (task_hold(task, i))
            report_note(task, TONE_WARNING, "", "%s is held down until `amqtop start %s`",
                        task_broker_name(task, i), task_broker_name(task, i));
}
