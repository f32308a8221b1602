/* The files of a containment, on this machine and in the store's folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actions/common/script.h"
#include "actions/contain/contain_record.h"
#include "actions/stores/store_files.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"

static const char PUT_TEXT[] = {
#include "actions/contain/put_file.sh.inc"
};
static const char GET_TEXT[] = {
#include "actions/contain/get_file.sh.inc"
};

enum {
    CHUNK = 64 * 1024,
    HELD_BACK = 1024, /* the end of an errand's output may be its trailer */
    POLL = 20,
    SILENCE_LIMIT = MINUTE,
};

static const Script PUT = {"containment_put", PUT_TEXT, 4096};
static const Script GET = {"containment_get", GET_TEXT, 1 << 30};

ContainRecord contain_record_new(Task *task, const char *cause)
{
    WallTime now = clock_wall();
    ContainedProcess nobody = {
        .pid = UNKNOWN,
        .started_at = UNKNOWN,
        .opened_at = UNKNOWN,
        .memory = {.began_at = UNKNOWN,
                   .ended_at = UNKNOWN,
                   .counters = broker_counters_of(task->arena, NULL, UNKNOWN)}};
    return (ContainRecord){
        .id = arena_printf(task->arena, "%s-%d", output_timestamp(task->arena, now), getpid()),
        .by = task_operator(task),
        .cause = cause,
        .overlap_began_at = UNKNOWN,
        .began_at = now,
        .loser_stopped_at = UNKNOWN,
        .survivor = nobody,
        .loser = nobody,
    };
}

static const char *local_path(Task *task, const ContainRecord *record,
                              const ContainedProcess *contender)
{
    const char *name = arena_printf(task->arena, "contained-%s-%s.jsonl", record->id,
                                    contender == &record->loser ? "loser" : "survivor");
    return state_path(task->arena, task->pair->name, name, &task->error);
}

bool contain_export_memory(Task *task, const ContainRecord *record, ContainedProcess *contender,
                           MemoryExportOptions order)
{
    contender->store_file = contender->local = NULL;
    order.path = local_path(task, record, contender);
    /* A run that was killed may have left part of it. */
    if (order.path)
        rename(order.path, arena_printf(task->arena, "%s.%d.cut", order.path, getpid()));
    bool done = order.path && memory_export_run(task, order, &contender->memory);
    contained_process_add_counters(task->arena, contender, contender->memory.counters);
    if (contender->memory.saved)
        contender->local = order.path;
    return done;
}

/* The path of something within the store's folder, on a host that sees it. */
static const char *in_store(Task *task, const char *path, size_t *broker)
{
    *broker = store_files_host(task);
    const char *store = *broker == NO_BROKER ? NULL : task_store_path(task, *broker);
    if (!store)
        error_set(&task->error, ERROR_UNREACHABLE, "no host shows the store; see amqtop doctor");
    return store ? path_resolve(task->arena, store, path) : NULL;
}

static bool cannot_read(Task *task, const char *path)
{
    return TASK_FAIL(task, "cannot read %s: %s", path, strerror(errno));
}

static bool feed(Task *task, RemoteExec *exec, FILE *file, Number size, Deadline deadline)
{
    char chunk[CHUNK];
    Number sent = 0;
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, file)); sent += (Number)length) {
        step_progress(task, sent, size, "bytes");
        if (!remote_exec_feed(exec, chunk, length, deadline, &task->error))
            return false;
    }
    return remote_exec_finish(exec, deadline, &task->error);
}

static bool upload(Task *task, const char *from, const char *to, Millis limit)
{
    size_t broker;
    const char *remote = in_store(task, to, &broker);
    struct stat status;
    FILE *file = remote && stat(from, &status) == 0 ? fopen(from, "re") : NULL;
    if (!file)
        return remote && cannot_read(task, from);
    Strings arguments = ARGUMENTS(remote, number_argument(task->arena, status.st_size));
    RemoteExec *exec = script_start(task, (ScriptCall){broker, &PUT, .arguments = arguments});
    bool done = exec && feed(task, exec, file, status.st_size, task_deadline(task, limit));
    remote_exec_free(exec);
    fclose(file);
    return done;
}

bool contain_upload_export(Task *task, ContainedProcess *contender, Millis limit)
{
    if (!contender->local || contender->store_file)
        return true;
    const char *store_file =
        arena_printf(task->arena, ".amqtop/contained/%s", path_name(contender->local));
    if (upload(task, contender->local, store_file, limit))
        contender->store_file = store_file;
    else if (!task_is_cancelled(task))
        (void)error_wrap(&task->error, "%s was not copied to the store: %s", contender->local,
                         task->error.text);
    return contender->store_file;
}

static size_t spill(Buf *output, size_t held_back, FILE *file)
{
    size_t length = output->length > held_back ? output->length - held_back : 0;
    if (length) {
        fwrite(output->data, 1, length, file);
        buf_drop_front(output, length);
    }
    return length;
}

static bool drain(Task *task, RemoteExec *exec, FILE *file)
{
    Deadline silence = task_deadline(task, SILENCE_LIMIT);
    while (!remote_exec_await(exec, task_deadline(task, POLL)) && !task_is_cancelled(task) &&
           deadline_left(silence)) {
        if (spill(remote_exec_output(exec), HELD_BACK, file))
            silence = task_deadline(task, SILENCE_LIMIT);
        step_progress(task, ftell(file), UNKNOWN, "bytes");
    }
    if (!remote_exec_finish(exec, task_deadline(task, 0), &task->error))
        return false;
    spill(remote_exec_output(exec), 0, file);
    return true;
}

/* The file gets its name only when it is whole. */
static bool download(Task *task, const char *from, const char *to)
{
    size_t broker;
    const char *remote = in_store(task, from, &broker);
    char *draft = arena_printf(task->arena, "%s.XXXXXX", to);
    int fd = remote ? mkostemp(draft, O_CLOEXEC) : -1;
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!file)
        return remote && output_fail(to, &task->error);
    RemoteExec *exec =
        script_start(task, (ScriptCall){broker, &GET, .arguments = ARGUMENTS(remote)});
    bool fetched = exec && drain(task, exec, file), written = !ferror(file);
    remote_exec_free(exec);
    written = fclose(file) == 0 && written;
    if (fetched && written && rename(draft, to) == 0)
        return true;
    if (fetched)
        output_fail(to, &task->error);
    else if (!task_is_cancelled(task))
        (void)error_wrap(&task->error, "cannot fetch %s: %s", remote, task->error.text);
    unlink(draft);
    return false;
}

const char *contain_fetch_export(Task *task, const ContainRecord *record,
                                 const ContainedProcess *contender)
{
    const char *path = local_path(task, record, contender);
    if (!path || access(path, R_OK) == 0)
        return path;
    if (contender->store_file)
        return download(task, contender->store_file, path) ? path : NULL;
    if (contender->local && access(contender->local, R_OK) == 0)
        return contender->local;
    error_set(&task->error, ERROR_FAILED,
              "only %s has the messages saved from %s; copy their %s to %s", record->by,
              contender->broker, contender->local, path);
    return NULL;
}

void contain_add_backup(Task *task, ContainRecord *record, size_t broker, const char *directory)
{
    const char *store = task_store_path(task, broker),
               *below = store ? path_below(directory, store) : NULL;
    *ARRAY_PUSH(task->arena, record->kept) =
        (ContainBackup){below ? below : directory, task_broker_name(task, broker), clock_wall()};
}

const char *contain_find_backup(Task *task, const ContainBackup *kept, size_t *broker)
{
    if (*kept->path != '/')
        return in_store(task, kept->path, broker);
    for (*broker = 0; *broker < PAIR_SIZE; ++*broker)
        if (str_equal(task_broker_name(task, *broker), kept->broker) && task_host(task, *broker))
            return kept->path;
    return in_store(task, kept->path, broker);
}
