#include "probes/host/processes.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char PROCESSES_TEXT[] = {
#include "probes/host/scripts/processes.sh.inc"
};
static const Script PROCESSES = {"processes", PROCESSES_TEXT, 16 << 20};

/* Counted from the state, which follows the name in /proc/PID/stat. */
enum { FIELDS_TO_THREADS = 17, FIELDS_TO_START = 19 };

/* Reading the kernel's socket tables is slow, so the script skips that while a process's stamp of
 * its open sockets is unchanged. The stamp does not cover the ports of other processes, so a list
 * of listeners is reused only for this long. */
enum { LISTENERS_MAX_AGE = 3500 };

enum { SECTOR = 512 };

typedef struct {
    ProcessTable *table;
    Arena *arena;
    const ProcessTable *previous;
    Process *process;      /* that the lines are about; a spare one before the first */
    const Process *before; /* the same in `previous`, or NULL */
} Parser;

const Process *processes_find(const ProcessTable *table, const Process *process)
{
    if (table)
        FOR_EACH (const Process, other, table->processes)
            if (other->pid == process->pid && other->start_ticks == process->start_ticks)
                return other;
    return NULL;
}

static void on_boot(void *target, char *id)
{
    Parser *parser = target;
    parser->table->boot_id = arena_strdup(parser->arena, id);
    if (parser->previous && !str_equal(parser->previous->boot_id, id))
        parser->previous = NULL;
}

static void on_clock(void *target, char *rest)
{
    ((Parser *)target)->table->clock = take_time(&rest);
}

static void on_uid(void *target, char *rest)
{
    ((Parser *)target)->table->uid = take_number(&rest);
}

static void on_user(void *target, char *name)
{
    Parser *parser = target;
    parser->table->user = arena_strdup(parser->arena, name);
}

static void on_lock(void *target, char *rest)
{
    Parser *parser = target;
    FileLock lock = {.pid = take_number(&rest), .since = parser->table->reading.answered};
    const char *file = take_word(&rest), *colon = strrchr(file, ':');
    lock.whole_file = str_equal(rest, "EOF");
    if (!colon)
        return;
    lock.device = arena_strndup(parser->arena, file, (size_t)(colon - file));
    lock.inode = arena_strdup(parser->arena, colon + 1);
    *ARRAY_PUSH(parser->arena, parser->table->locks) = lock;
}

static void on_process(void *target, char *stat)
{
    Parser *parser = target;
    Process process = {.pid = take_number(&stat)};
    /* The name is in brackets, and may contain anything. */
    char *fields = strrchr(stat, ')');
    fields = fields ? fields + 1 : stat;
    char state = *take_word(&fields);
    for (int i = 1; i <= FIELDS_TO_START; i++) {
        process.start_ticks = take_number(&fields);
        if (i == FIELDS_TO_THREADS)
            process.threads = process.start_ticks;
    }
    process.stopped = state == 'T' || state == 't';
    process.exiting = state == 'Z' || state == 'X';
    parser->process = ARRAY_PUSH(parser->arena, parser->table->processes);
    *parser->process = process;
    parser->before = processes_find(parser->previous, &process);
}

static void on_listener(void *target, char *rest)
{
    Parser *parser = target;
    Number port = take_number(&rest);
    if (port <= 0 || port > UINT16_MAX)
        return;
    Listener listener = {.port = (int)port, .since = parser->table->reading.answered};
    listener.uid = take_number(&rest);
    listener.owned = take_number(&rest) == 1;
    listener.clients = take_number(&rest);
    if (parser->before)
        FOR_EACH (const Listener, old, parser->before->listeners)
            if (old->port == listener.port && old->owned == listener.owned)
                listener.since = old->since;
    *ARRAY_PUSH(parser->arena, parser->process->listeners) = listener;
}

/* A socket is open a moment before it listens, so a stamp is trusted only once it is seen twice. */
static void on_sockets(void *target, char *stamp)
{
    Parser *parser = target;
    parser->process->sockets = arena_strdup(parser->arena, stamp);
    if (parser->before && str_equal(parser->before->sockets, stamp))
        parser->process->listeners_until = parser->table->reading.asked + LISTENERS_MAX_AGE;
}

/* Without `before`, the pid now belongs to another process, about which nothing is known yet. */
static void on_same_listeners(void *target, char *rest)
{
    Parser *parser = target;
    if (!parser->before || !str_equal(take_word(&rest), "unchanged"))
        return;
    parser->process->listeners_until = parser->before->listeners_until;
    FOR_EACH (const Listener, old, parser->before->listeners)
        *ARRAY_PUSH(parser->arena, parser->process->listeners) = *old;
}

static bool is_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, path_name(path), 0) == 0;
}

/* The locks of the scheduler and the temporary store are taken later, and do not decide the
 * role. */
static bool is_auxiliary_store(const char *path)
{
    return strstr(path, "/scheduler/") || strstr(path, "/tmp_storage/");
}

static void add_open_lock(Parser *parser, const char *path, LockName name)
{
    *ARRAY_PUSH(parser->arena, parser->process->open_locks) =
        (OpenLock){path_parent(parser->arena, path), name};
}

static void set_store_file(Parser *parser, const char *path)
{
    const Process *before = parser->before;
    if (parser->process->store_file && !is_named(path, "db-*.log"))
        return;
    parser->process->store_file = arena_strdup(parser->arena, path);
    parser->process->store_file_since =
        before && before->store_file ? before->store_file_since : parser->table->reading.answered;
}

static bool is_broker_log(const char *path)
{
    static const char *const NAMES[] = {"activemq*.log", "amq.log", "fuse.log", "karaf.log"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (is_named(path, NAMES[i]))
            return !is_named(path, "*gc*") && !is_named(path, "*audit*");
    return false;
}

static void on_file(void *target, char *path)
{
    Parser *parser = target;
    bool deleted = str_ends(path, " (deleted)");
    if (deleted)
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    if (*path != '/' || is_auxiliary_store(path))
        return;
    if (is_named(path, "lock"))
        add_open_lock(parser, path, deleted ? LOCK_DELETED : LOCK_IN_PLACE);
    else if (is_named(path, ".nfs*") || is_named(path, ".fuse_hidden*"))
        add_open_lock(parser, path, LOCK_RENAMED);
    else if (is_named(path, "db.data") || is_named(path, "db-[0-9]*.log"))
        set_store_file(parser, path);
    else if (is_broker_log(path) && !deleted)
        parser->process->log = arena_strdup(parser->arena, path);
}

static void on_files(void *target, char *rest)
{
    ((Parser *)target)->process->files_visible = str_equal(take_word(&rest), "visible");
}

static void on_mount(void *target, char *rest)
{
    Parser *parser = target;
    Filesystem *mount = &parser->table->mount;
    const char **fields[] = {&mount->type, &mount->source, &mount->options, &mount->point};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = arena_strdup(parser->arena, take_word(&rest));
    mount->total_bytes = mount->free_bytes = UNKNOWN;
}

static void on_unmounted(void *target, char *mount)
{
    ((Parser *)target)->process->unmounted = *take_word(&mount);
}

static IoTotals take_disk_totals(char **rest)
{
    IoTotals totals = {.requests = take_number(rest)};
    skip_words(rest, 1); /* merged requests */
    totals.bytes = number_multiply(take_number(rest), SECTOR);
    totals.spent = take_number(rest);
    return totals;
}

/* A line of /proc/diskstats. */
static void on_disk(void *target, char *line)
{
    ProcessTable *table = ((Parser *)target)->table;
    skip_words(&line, 2); /* the device's numbers */
    table->io.source = arena_strdup(shared_arena(table), take_word(&line));
    table->reads = take_disk_totals(&line);
    table->writes = take_disk_totals(&line);
}

/* A mount of /proc/PID/mountstats, whose per-op statistics follow. */
static void on_nfs(void *target, char *source)
{
    ProcessTable *table = ((Parser *)target)->table;
    table->io.source = arena_printf(shared_arena(table), "nfs %s", source);
    table->reads = table->writes = (IoTotals){UNKNOWN, UNKNOWN, UNKNOWN};
}

static void on_nfs_operation(void *target, char *line)
{
    ProcessTable *table = ((Parser *)target)->table;
    const char *name = take_word(&line);
    Number requests = take_number(&line);
    skip_words(&line, 2); /* transmissions and timeouts */
    Number sent = take_number(&line), received = take_number(&line);
    skip_words(&line, 2); /* the time queued and the round trip, which the next includes */
    Millis spent = take_number(&line);
    if (str_equal(name, "READ:"))
        table->reads = (IoTotals){requests, received, spent};
    else if (str_equal(name, "WRITE:"))
        table->writes = (IoTotals){requests, sent, spent};
    else /* A write is not safe until its COMMIT, which is listed after it. */
        table->writes.spent = number_add(table->writes.spent, spent);
}

static const OutputHandler HANDLERS[] = {
    {"boot", on_boot},
    {"clock", on_clock},
    {"uid", on_uid},
    {"lock", on_lock},
    {"file", on_file},
    {"listener", on_listener},
    {"sockets", on_sockets},
    {"listeners", on_same_listeners},
    {"process", on_process},
    {"files", on_files},
    {"unmounted", on_unmounted},
    {"user", on_user},
    {"mount", on_mount},
    {"disk", on_disk},
    {"nfs", on_nfs},
    {"nfs-op", on_nfs_operation},
    {0},
};

static double latency(IoTotals from, IoTotals to)
{
    if (from.requests < 0 || from.spent < 0 || to.requests <= from.requests ||
        to.spent < from.spent)
        return NAN;
    return (double)(to.spent - from.spent) / (double)(to.requests - from.requests);
}

/* Turns the kernel's totals into rates and latencies. `previous` may be NULL. */
static void compute_io_rates(ProcessTable *table, const ProcessTable *previous)
{
    StoreIo *io = &table->io;
    io->read_ms = io->write_ms = NAN;
    if (!io->source || !previous || !str_equal(io->source, previous->io.source))
        return;
    Arena *arena = shared_arena(table);
    Millis elapsed = table->reading.answered - previous->reading.answered;
    io->read_ms = latency(previous->reads, table->reads);
    io->write_ms = latency(previous->writes, table->writes);
    io->read_rate = trend_of_counter(arena, previous->io.read_rate, previous->reads.bytes,
                                     table->reads.bytes, elapsed);
    io->write_rate = trend_of_counter(arena, previous->io.write_rate, previous->writes.bytes,
                                      table->writes.bytes, elapsed);
}

/* A busy host has thousands of locks, so only those of a JVM keep their `since`. */
static void carry_lock_times(ProcessTable *table, const ProcessTable *previous)
{
    FOR_EACH (const Process, process, table->processes) {
        if (!processes_find(previous, process))
            continue;
        FOR_EACH (FileLock, lock, table->locks) {
            if (lock->pid != process->pid)
                continue;
            FOR_EACH (const FileLock, old, previous->locks)
                if (old->pid == lock->pid && str_equal(old->inode, lock->inode))
                    lock->since = old->since;
        }
    }
}

void processes_parse(ProcessTable *table, char *output, const ProcessTable *previous)
{
    table->clock = table->uid = UNKNOWN;
    Process spare = {0};
    Parser parser = {table, shared_arena(table), previous, .process = &spare};
    ParsedOutput parsed = output_parse(parser.arena, output, HANDLERS, &parser);
    carry_lock_times(table, parser.previous);
    compute_io_rates(table, parser.previous);
    table->others_hidden = output_has_flag(parsed, "hidepid") && table->uid != 0 &&
                           !output_has_flag(parsed, "sees-others");
    if (output_has_flag(parsed, "end") && table->boot_id && *table->boot_id)
        return;
    *table = (ProcessTable){.reading = table->reading};
    error_set(&table->reading.error, ERROR_MALFORMED,
              "the host did not list its processes; it needs Linux's /proc, grep, ls and awk");
}

static const char *trusted_stamps(Arena *arena, const ProcessTable *previous)
{
    Strings stamps = {0};
    if (previous)
        FOR_EACH (const Process, process, previous->processes)
            if (clock_now() < process->listeners_until)
                *ARRAY_PUSH(arena, stamps) = process->sockets;
    return str_join(arena, stamps, " ");
}

ProcessTable *processes_read(Remote *remote, const ProcessTable *previous, const char *store_path,
                             Deadline deadline)
{
    ProcessTable *table = SHARED_NEW(ProcessTable);
    Arena *arena = shared_arena(table);
    const char *pid = previous ? pid_argument(arena, previous) : NULL;
    Strings arguments = ARGUMENTS(store_path, pid, trusted_stamps(arena, previous));
    if (previous)
        FOR_EACH (const Process, process, previous->processes)
            *ARRAY_PUSH(arena, arguments) = number_argument(arena, process->pid);
    Buf *output = remote_run(remote, &PROCESSES, arguments, deadline, &table->reading);
    if (output)
        processes_parse(table, output->data, previous);
    return table;
}
