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
 * its open sockets is unchanged. A socket that begins to listen does not change the stamp, so the
 * tables are read again soon after a change, and then only now and then. */
enum { LISTENERS_FIRST_AGE = 3500, LISTENERS_MAX_AGE = 30 * SECOND };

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

static void read_boot_id(Parser *parser, const char *id)
{
    parser->table->boot_id = arena_strdup(parser->arena, id);
    if (parser->previous && !str_equal(parser->previous->boot_id, id))
        parser->previous = NULL;
}

static void read_lock(Parser *parser, char *rest)
{
    FileLock lock = {.pid = take_number(&rest), .since = parser->table->reading.answered};
    const char *file = take_word(&rest), *colon = strrchr(file, ':');
    lock.whole_file = str_equal(rest, "EOF");
    if (!colon)
        return;
    lock.device = arena_strndup(parser->arena, file, (size_t)(colon - file));
    lock.inode = arena_strdup(parser->arena, colon + 1);
    *ARRAY_PUSH(parser->arena, parser->table->locks) = lock;
}

static void read_process(Parser *parser, char *stat)
{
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

static void read_listener(Parser *parser, char *rest)
{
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
static void read_sockets(Parser *parser, const char *stamp)
{
    parser->process->sockets = arena_strdup(parser->arena, stamp);
    const Process *before = parser->before;
    if (before && str_equal(before->sockets, stamp))
        parser->process->listeners_until =
            parser->table->reading.asked +
            (before->listeners_until ? LISTENERS_MAX_AGE : LISTENERS_FIRST_AGE);
}

/* Without `before`, the pid now belongs to another process, about which nothing is known yet. */
static void reuse_listeners(Parser *parser, char *rest)
{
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

/* The scheduler and the temporary store take their locks later, and do not decide the role. */
static bool is_in_auxiliary_store(const char *path)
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

static void read_open_file(Parser *parser, char *path)
{
    bool deleted = str_ends(path, " (deleted)");
    if (deleted)
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    if (*path != '/' || is_in_auxiliary_store(path))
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

static void read_mount(Parser *parser, char *rest)
{
    Filesystem *mount = &parser->table->mount;
    const char **fields[] = {&mount->type, &mount->source, &mount->options, &mount->point};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = arena_strdup(parser->arena, take_word(&rest));
    mount->total_bytes = mount->free_bytes = UNKNOWN;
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
static void read_disk(ProcessTable *table, char *line)
{
    skip_words(&line, 2); /* the device's numbers */
    table->io.source = arena_strdup(shared_arena(table), take_word(&line));
    table->reads = take_disk_totals(&line);
    table->writes = take_disk_totals(&line);
}

/* A mount of /proc/PID/mountstats, whose per-op statistics follow. */
static void read_nfs_mount(ProcessTable *table, const char *source)
{
    table->io.source = arena_printf(shared_arena(table), "nfs %s", source);
    table->reads = table->writes = (IoTotals){UNKNOWN, UNKNOWN, UNKNOWN};
}

static void read_nfs_operation(ProcessTable *table, char *line)
{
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

static void read_line(Parser *parser, OutputWalk *walk)
{
    ProcessTable *table = parser->table;
    if (output_is(walk, "boot"))
        read_boot_id(parser, walk->rest);
    else if (output_is(walk, "clock"))
        table->clock = take_time(&walk->rest);
    else if (output_is(walk, "uid"))
        table->uid = take_number(&walk->rest);
    else if (output_is(walk, "user"))
        table->user = arena_strdup(parser->arena, walk->rest);
    else if (output_is(walk, "lock"))
        read_lock(parser, walk->rest);
    else if (output_is(walk, "process"))
        read_process(parser, walk->rest);
    else if (output_is(walk, "files"))
        parser->process->files_visible = str_equal(take_word(&walk->rest), "visible");
    else if (output_is(walk, "file"))
        read_open_file(parser, walk->rest);
    else if (output_is(walk, "unmounted"))
        parser->process->unmounted = *take_word(&walk->rest);
    else if (output_is(walk, "sockets"))
        read_sockets(parser, walk->rest);
    else if (output_is(walk, "listener"))
        read_listener(parser, walk->rest);
    else if (output_is(walk, "listeners"))
        reuse_listeners(parser, walk->rest);
    else if (output_is(walk, "mount"))
        read_mount(parser, walk->rest);
    else if (output_is(walk, "disk"))
        read_disk(table, walk->rest);
    else if (output_is(walk, "nfs"))
        read_nfs_mount(table, walk->rest);
    else if (output_is(walk, "nfs-op"))
        read_nfs_operation(table, walk->rest);
}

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
    io->read_rate = trend_of_fast_counter(arena, previous->io.read_rate, previous->reads.bytes,
                                          table->reads.bytes, elapsed);
    io->write_rate = trend_of_fast_counter(arena, previous->io.write_rate, previous->writes.bytes,
                                           table->writes.bytes, elapsed);
}

/* A busy host has thousands of locks, so only those of a JVM keep their `since`. */
static void carry_lock_times(ProcessTable *table, const ProcessTable *previous)
{
    FOR_EACH (const Process, process, table->processes) {
        if (!previous || !processes_find(previous, process))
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
    OutputWalk walk = output_walk(parser.arena, output);
    while (output_next(&walk))
        read_line(&parser, &walk);
    carry_lock_times(table, parser.previous);
    compute_io_rates(table, parser.previous);
    table->others_hidden = output_has_flag(&walk, "hidepid") && table->uid != 0 &&
                           !output_has_flag(&walk, "sees-others");
    if (output_has_flag(&walk, "end") && table->boot_id && *table->boot_id)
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
