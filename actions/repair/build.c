#include "actions/repair/build.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "actions/brokers/control.h"
#include "actions/common/procedure.h"
#include "actions/common/script.h"
#include "actions/repair/scans.h"
#include "actions/repair/sources.h"
#include "actions/repair/write_journal.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"

static const char STAGE_TEXT[] = {
#include "actions/repair/stage.sh.inc"
};
static const Script STAGE = {"repair_stage", STAGE_TEXT, 4096};

enum { FILE_LIMIT = 10 * MINUTE };

typedef struct {
    Task *task;
    ARRAY(const RepairStore *) stores; /* the stores that have new files */
    Number files, bytes;
} Staging;

static const char *staged_directory(Task *task, const RepairStore *store)
{
    return path_resolve(task->arena, repair_path(task, "new"), store->directory);
}

static const char *store_directory(Task *task, const RepairStore *store)
{
    const Repair *repair = task->state;
    FOR_EACH (const StorePart, part, repair->files.parts)
        if (str_equal(part->directory, store->directory))
            return part->path;
    return path_resolve(task->arena, repair->files.root, store->directory);
}

/* Saves the time that the script printed, rounded up. Any file in the store with a later time has
 * been written by a broker. */
static void save_build_time(Task *task, char *printed)
{
    printed[strcspn(printed, "\n")] = '\0';
    procedure_set_number(task, "built_at", number_add(take_time(&printed), SECOND - 1));
}

bool repair_was_opened(const Task *task)
{
    const Repair *repair = task->state;
    WallTime built_at = procedure_get_number(task, "built_at");
    /* mKahaDB opens txStore last, and the swap has left txStore empty. */
    FOR_EACH (const StorePart, part, repair->files.parts)
        if (part->kind == STORE_KAHADB || part->kind == STORE_TRANSACTIONS)
            FOR_EACH (const JournalEntry, journal, part->journals)
                if (journal->written_at > built_at)
                    return true;
    return false;
}

static bool put_file(void *context, const RepairStore *store, Number id, const Buf *bytes,
                     Error *error)
{
    Staging *staging = context;
    Task *task = staging->task;
    const Repair *repair = task->state;
    const char *path =
        arena_printf(task->arena, "%s/db-%" PRId64 ".log", staged_directory(task, store), id);
    Strings arguments = ARGUMENTS(repair->files.root, "put", path,
                                  number_argument(task->arena, (Number)bytes->length),
                                  store_directory(task, store));
    step_status(task, "Writing %s", path);
    RemoteExec *exec =
        script_start(task, (ScriptCall){repair->files.broker, &STAGE, .arguments = arguments});
    Deadline deadline = task_timeout(task, FILE_LIMIT);
    bool put = exec && remote_exec_feed(exec, bytes->data, bytes->length, deadline, error) &&
               remote_exec_finish(exec, deadline, error);
    if (put)
        save_build_time(task, arena_strdup(task->arena, buf_text(remote_exec_output(exec))));
    remote_exec_free(exec);
    if (!staging->stores.count || staging->stores.items[staging->stores.count - 1] != store)
        *ARRAY_PUSH(task->arena, staging->stores) = store;
    staging->files++;
    staging->bytes += (Number)bytes->length;
    return put;
}

static FILE *open_spool(Task *task)
{
    char *path = state_path(task->arena, task->pair->name, "repair-spool-XXXXXX", &task->error);
    if (!path)
        return NULL;
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *spool = fd < 0 || unlink(path) ? NULL : fdopen(fd, "w+");
    if (!spool)
        error_set(&task->error, ERROR_FAILED, "cannot create %s: %s", path, strerror(errno));
    return spool;
}

static bool stage(Task *task, Staging *staging)
{
    Repair *repair = task->state;
    Strings arguments = ARGUMENTS(repair->files.root, "clear", repair_path(task, "new"));
    char *printed =
        script_run(task, (ScriptCall){repair->files.broker, &STAGE, .arguments = arguments});
    FILE *spool = printed ? open_spool(task) : NULL;
    if (!spool)
        return false;
    save_build_time(task, printed);
    step_status(task, "Copying %s",
                format_plural(task->arena, (Number)repair->merge.messages.count, "message"));
    JournalOutput output = {repair->readers, spool, put_file, staging};
    bool staged = repair_write_journals(repair->index, &repair->merge, output, &task->error);
    fclose(spool);
    return staged;
}

static bool scan_staged(Task *task, const Staging *staging)
{
    step_status(task, "Scanning the new store");
    FOR_EACH (const RepairStore *const, store, staging->stores)
        if (!repair_scan_new(task, *store, staged_directory(task, *store)))
            return false;
    return true;
}

static bool build(Task *task, Staging *staging)
{
    const Repair *repair = task->state;
    if (!check_store_unused(task) || !repair_read_and_merge(task, READ_FOR_BUILD))
        return false;
    if (repair->unreadable.count && !strings_contain(task->request->overrides, "sources"))
        return TASK_FAIL(task, "%s", repair->unreadable.items[0]);
    bool built =
        repair_check_shortfalls(task) && stage(task, staging) && scan_staged(task, staging);
    repair_disconnect_readers(task);
    return built;
}

bool repair_build(Task *task, void *unused)
{
    (void)unused;
    Repair *repair = task->state;
    Staging staging = {.task = task};
    if (!build(task, &staging))
        return error_wrap(&task->error,
                          "%s. The store's own files are unchanged: to use them again, run `amqtop "
                          "repair --rollback` and `amqtop start %s`",
                          task->error.text, task_broker_name(task, repair->survivor));
    repair->built = true;
    step_note(task, TONE_GOOD, "%s in %s, %s, and a scan finds them all",
              format_plural(task->arena, (Number)repair->merge.messages.count, "message"),
              format_plural(task->arena, staging.files, "journal file"),
              format_bytes(task->arena, figure_of(staging.bytes)));
    return true;
}

const char *repair_build_command(Task *task)
{
    return arena_printf(task->arena, "cat >%s/db-N.log",
                        str_readable_word(task->arena, repair_path(task, "new")));
}
