#include "actions/contain/contain_record.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actions/common/script.h"
#include "actions/common/shared_state.h"
#include "actions/stores/store_files.h"
#include "probes/base/output.h"
#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

static const char RECORD[] = "contested-containments";

static void put_queue(JsonOut *out, const ExportedQueue *queue)
{
    json_begin_object(out, NULL);
    json_put_text(out, "name", queue->name);
    json_put_number(out, "depth", queue->depth);
    json_put_number(out, "dequeued", queue->dequeued);
    json_put_number(out, "consumers", queue->consumers);
    json_put_number(out, "saved", queue->saved);
    json_put_flag(out, "complete", tristate(queue->complete));
    json_put_text(out, "shortfall", queue->shortfall);
    json_end_object(out);
}

static ExportedQueue read_queue(const cJSON *json)
{
    return (ExportedQueue){
        .name = json_get_text(json, "name"),
        .depth = json_get_number(json, "depth"),
        .dequeued = json_get_number(json, "dequeued"),
        .consumers = json_get_number(json, "consumers"),
        .saved = json_get_number(json, "saved"),
        .complete = json_get_flag(json, "complete") == YES,
        .shortfall = json_get_text(json, "shortfall"),
    };
}

static void put_durable(JsonOut *out, const ExportedDurable *durable)
{
    json_begin_object(out, NULL);
    json_put_text(out, "topic", durable->topic);
    json_put_text(out, "client_id", durable->client_id);
    json_put_text(out, "name", durable->name);
    json_put_text(out, "selector", durable->selector);
    json_end_object(out);
}

static ExportedDurable read_durable(const cJSON *json)
{
    return (ExportedDurable){
        .topic = json_get_text(json, "topic"),
        .client_id = json_get_text(json, "client_id"),
        .name = json_get_text(json, "name"),
        .selector = json_get_text(json, "selector"),
    };
}

static void put_memory(JsonOut *out, const MemoryExport *memory)
{
    json_begin_object(out, "memory");
    json_put_number(out, "began_at", memory->began_at);
    json_put_number(out, "ended_at", memory->ended_at);
    json_put_text(out, "broker_id", memory->broker_id);
    json_put_number(out, "saved", memory->saved);
    json_put_text(out, "problem", memory->problem);
    json_begin_array(out, "queues");
    FOR_EACH (const ExportedQueue, queue, memory->queues)
        put_queue(out, queue);
    json_end_array(out);
    json_put_flag(out, "has_durables", tristate(memory->has_durables));
    json_begin_array(out, "durables");
    FOR_EACH (const ExportedDurable, durable, memory->durables)
        put_durable(out, durable);
    json_end_array(out);
    broker_counters_put(out, "counters", &memory->counters);
    json_end_object(out);
}

static MemoryExport read_memory(Arena *arena, const cJSON *json)
{
    Number saved = json_get_number(json, "saved");
    MemoryExport memory = {
        .began_at = json_get_number(json, "began_at"),
        .ended_at = json_get_number(json, "ended_at"),
        .broker_id = json_get_text(json, "broker_id"),
        .has_durables = json_get_flag(json, "has_durables") == YES,
        .saved = saved > 0 ? saved : 0,
        .problem = json_get_text(json, "problem"),
        .counters = broker_counters_read(arena, json_get(json, "counters")),
    };
    const cJSON *item = NULL, *queues = json_get(json, "queues"),
                *durables = json_get(json, "durables");
    cJSON_ArrayForEach(item, queues)
    {
        if (json_get_text(item, "name"))
            *ARRAY_PUSH(arena, memory.queues) = read_queue(item);
    }
    cJSON_ArrayForEach(item, durables)
    {
        if (json_get_text(item, "client_id") && json_get_text(item, "name"))
            *ARRAY_PUSH(arena, memory.durables) = read_durable(item);
    }
    return memory;
}

void contained_process_add_counters(Arena *arena, ContainedProcess *process,
                                    BrokerCounters counters)
{
    if (!known(counters.read_at))
        return;
    size_t count = process->counters.count;
    BrokerCounters *last = count ? &process->counters.items[count - 1] : NULL;
    /* A brokerId that activemq.xml sets never changes, so the times are compared too. */
    bool same_start = last && str_equal(last->broker_id, counters.broker_id) &&
                      !(known(last->opened_at) && counters.opened_at > last->read_at);
    *(same_start ? last : ARRAY_PUSH(arena, process->counters)) = counters;
}

static void put_process(JsonOut *out, const char *key, const ContainedProcess *process)
{
    json_begin_object(out, key);
    json_put_text(out, "broker", process->broker);
    json_put_number(out, "pid", process->pid);
    json_put_number(out, "started_at", process->started_at);
    json_put_text(out, "export", process->store_file);
    json_put_text(out, "local", process->local);
    json_put_number(out, "opened_at", process->opened_at);
    put_memory(out, &process->memory);
    json_begin_array(out, "counters");
    FOR_EACH (const BrokerCounters, counters, process->counters)
        broker_counters_put(out, NULL, counters);
    json_end_array(out);
    json_end_object(out);
}

static ContainedProcess read_process(Arena *arena, const cJSON *json)
{
    ContainedProcess process = {
        .broker = json_get_text(json, "broker"),
        .pid = json_get_number(json, "pid"),
        .started_at = json_get_number(json, "started_at"),
        .memory = read_memory(arena, json_get(json, "memory")),
        .store_file = json_get_text(json, "export"),
        .local = json_get_text(json, "local"),
        .opened_at = json_get_number(json, "opened_at"),
    };
    const cJSON *item = NULL, *readings = json_get(json, "counters");
    cJSON_ArrayForEach(item, readings)
    {
        contained_process_add_counters(arena, &process, broker_counters_read(arena, item));
    }
    return process;
}

static void put_backup(JsonOut *out, const ContainBackup *backup)
{
    json_begin_object(out, NULL);
    json_put_text(out, "path", backup->path);
    json_put_text(out, "broker", backup->broker);
    json_put_number(out, "at", backup->at);
    json_end_object(out);
}

static ContainBackup read_backup(const cJSON *json)
{
    return (ContainBackup){
        .path = json_get_text(json, "path"),
        .broker = json_get_text(json, "broker"),
        .at = json_get_number(json, "at"),
    };
}

static void put_record(JsonOut *out, const ContainRecord *record)
{
    json_begin_object(out, NULL);
    json_put_text(out, "id", record->id);
    json_put_text(out, "by", record->by);
    json_put_text(out, "cause", record->cause);
    json_put_number(out, "overlap_began_at", record->overlap_began_at);
    json_put_number(out, "began_at", record->began_at);
    json_put_number(out, "loser_stopped_at", record->loser_stopped_at);
    put_process(out, "survivor", &record->survivor);
    put_process(out, "loser", &record->loser);
    json_begin_array(out, "kept");
    FOR_EACH (const ContainBackup, backup, record->kept)
        put_backup(out, backup);
    json_end_array(out);
    json_end_object(out);
}

static ContainRecord read_record(Arena *arena, const cJSON *json)
{
    ContainRecord record = {
        .id = json_get_text(json, "id"),
        .by = json_get_text(json, "by"),
        .cause = json_get_text(json, "cause"),
        .overlap_began_at = json_get_number(json, "overlap_began_at"),
        .began_at = json_get_number(json, "began_at"),
        .loser_stopped_at = json_get_number(json, "loser_stopped_at"),
        .survivor = read_process(arena, json_get(json, "survivor")),
        .loser = read_process(arena, json_get(json, "loser")),
    };
    const cJSON *item = NULL, *backups = json_get(json, "kept");
    cJSON_ArrayForEach(item, backups)
    {
        if (json_get_text(item, "path"))
            *ARRAY_PUSH(arena, record.kept) = read_backup(item);
    }
    return record;
}

char *contain_records_to_text(Arena *arena, ContainRecords all)
{
    JsonOut out = {.multiline_depth = 3};
    versioned_begin(&out, CONTAIN_RECORD_VERSION);
    json_begin_array(&out, "containments");
    FOR_EACH (const ContainRecord, record, all)
        put_record(&out, record);
    json_end_array(&out);
    return versioned_finish(&out, arena);
}

bool contain_records_from_text(Arena *arena, const char *text, ContainRecords *all, Error *error)
{
    *all = (ContainRecords){0};
    Versioned json = versioned_parse(arena, text, CONTAIN_RECORD_VERSION);
    const cJSON *item = NULL, *list = json_get(json.root, "containments");
    if (json.version > CONTAIN_RECORD_VERSION)
        return FAIL(error, ERROR_MALFORMED,
                    "the record that contain saved has version %" PRId64 "; use a newer amqtop",
                    json.version);
    bool valid = cJSON_IsArray(list);
    cJSON_ArrayForEach(item, list)
    {
        *ARRAY_PUSH(arena, *all) = read_record(arena, item);
        valid = valid && json_get_text(item, "id");
    }
    return valid || FAIL(error, ERROR_MALFORMED,
                         "the record %s in the store's .amqtop/ is damaged; move it aside to "
                         "continue without what `contain` saved",
                         RECORD);
}

bool contain_records_load(Task *task, ContainRecords *all)
{
    char *text = NULL;
    *all = (ContainRecords){0};
    return shared_state_load_record(task, RECORD, &text) &&
           (!text || contain_records_from_text(task->arena, text, all, &task->error));
}

ContainRecord *contain_records_find(ContainRecords all, const char *id)
{
    FOR_EACH (ContainRecord, record, all)
        if (str_equal(record->id, id))
            return record;
    return NULL;
}

bool contain_record_save(Task *task, const ContainRecord *record)
{
    ContainRecords all;
    if (!contain_records_load(task, &all))
        return false;
    ContainRecord *place = contain_records_find(all, record->id);
    *(place ? place : ARRAY_PUSH(task->arena, all)) = *record;
    return shared_state_save_record(task, RECORD, contain_records_to_text(task->arena, all));
}

/* The files */

static const char PUT_TEXT[] = {
#include "actions/contain/put_file.sh.inc"
};
static const char GET_TEXT[] = {
#include "actions/contain/get_file.sh.inc"
};

enum {
    CHUNK = 64 * 1024,
    TRAILER_RESERVE = 1024, /* the end of a script's output may be remote_exec's trailer */
    POLL = 20,
    IDLE_TIMEOUT = MINUTE,
};

static const Script PUT = {"put_file", PUT_TEXT, 4096};
static const Script GET = {"get_file", GET_TEXT, 1 << 30};

ContainRecord contain_record_new(Task *task, const char *cause)
{
    WallTime now = clock_wall();
    ContainedProcess unknown_process = {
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
        .survivor = unknown_process,
        .loser = unknown_process,
    };
}

static const char *local_path(Task *task, const ContainRecord *record,
                              const ContainedProcess *process)
{
    assert(process == &record->survivor || process == &record->loser);
    const char *name = arena_printf(task->arena, "contained-%s-%s.jsonl", record->id,
                                    process == &record->loser ? "loser" : "survivor");
    return state_path(task->arena, task->pair->name, name, &task->error);
}

bool contain_export_memory(Task *task, const ContainRecord *record, ContainedProcess *process,
                           MemoryExportOptions options)
{
    process->store_file = process->local = NULL;
    options.path = local_path(task, record, process);
    /* A run that was killed may have left a partial export, which is renamed rather than lost. */
    if (options.path)
        rename(options.path, arena_printf(task->arena, "%s.%d.cut", options.path, getpid()));
    bool done = options.path && memory_export_run(task, options, &process->memory);
    contained_process_add_counters(task->arena, process, process->memory.counters);
    if (process->memory.saved)
        process->local = options.path;
    return done;
}

/* Resolves a path in the store's directory, and sets `*broker` to one whose host can reach it. */
static const char *in_store(Task *task, const char *path, size_t *broker)
{
    *broker = store_files_host(task);
    const char *store = *broker == NO_BROKER ? NULL : task_store_path(task, *broker);
    if (!store)
        error_set(&task->error, ERROR_UNREACHABLE,
                  "the store cannot be read on either host; see amqtop doctor");
    return store ? path_resolve(task->arena, store, path) : NULL;
}

static bool cannot_read(Task *task, const char *path)
{
    return TASK_FAIL(task, "cannot read %s: %s", path, strerror(errno));
}

static bool send_file(Task *task, RemoteExec *exec, FILE *file, Number size, Deadline deadline)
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
    bool done = exec && send_file(task, exec, file, status.st_size, task_deadline(task, limit));
    remote_exec_free(exec);
    fclose(file);
    return done;
}

bool contain_upload_export(Task *task, ContainedProcess *process, Millis limit)
{
    if (!process->local || process->store_file)
        return true;
    const char *store_file =
        arena_printf(task->arena, ".amqtop/contained/%s", path_name(process->local));
    if (upload(task, process->local, store_file, limit))
        process->store_file = store_file;
    else if (!task_is_cancelled(task))
        (void)error_wrap(&task->error, "%s was not copied to the store: %s", process->local,
                         task->error.text);
    return process->store_file;
}

static size_t write_output(Buf *output, size_t reserve, FILE *file)
{
    size_t length = output->length > reserve ? output->length - reserve : 0;
    if (length) {
        fwrite(output->data, 1, length, file);
        buf_drop_front(output, length);
    }
    return length;
}

static bool receive_file(Task *task, RemoteExec *exec, FILE *file)
{
    Deadline idle = task_timeout(task, IDLE_TIMEOUT);
    while (!remote_exec_await(exec, task_deadline(task, POLL)) && !task_is_cancelled(task) &&
           deadline_left(idle)) {
        if (write_output(remote_exec_output(exec), TRAILER_RESERVE, file))
            idle = task_timeout(task, IDLE_TIMEOUT);
        step_progress(task, ftell(file), UNKNOWN, "bytes");
    }
    if (!remote_exec_finish(exec, task_deadline(task, 0), &task->error))
        return false;
    write_output(remote_exec_output(exec), 0, file);
    return true;
}

/* The file gets its final name only when it is complete. */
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
    bool fetched = exec && receive_file(task, exec, file), written = !ferror(file);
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
                                 const ContainedProcess *process)
{
    const char *path = local_path(task, record, process);
    if (!path || access(path, R_OK) == 0)
        return path;
    if (process->store_file)
        return download(task, process->store_file, path) ? path : NULL;
    if (process->local && access(process->local, R_OK) == 0)
        return process->local;
    error_set(&task->error, ERROR_FAILED,
              "only %s has the messages saved from %s; copy their %s to %s", record->by,
              process->broker, process->local, path);
    return NULL;
}

void contain_add_backup(Task *task, ContainRecord *record, size_t broker, const char *directory)
{
    const char *store = task_store_path(task, broker),
               *below = store ? path_below(directory, store) : NULL;
    *ARRAY_PUSH(task->arena, record->kept) =
        (ContainBackup){below ? below : directory, task_broker_name(task, broker), clock_wall()};
}

const char *contain_find_backup(Task *task, const ContainBackup *backup, size_t *broker)
{
    if (*backup->path != '/')
        return in_store(task, backup->path, broker);
    for (*broker = 0; *broker < BROKER_COUNT(task->pair); ++*broker)
        if (str_equal(task_broker_name(task, *broker), backup->broker) && task_host(task, *broker))
            return backup->path;
    return in_store(task, backup->path, broker);
}
