#include "probes/host/choose_broker.h"

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/processes.h"

static bool has_posix_lock(const ProcessTable *table, const Process *process)
{
    FOR_EACH (const FileLock, lock, table->locks)
        if (lock->pid == process->pid && !lock->whole_file)
            return true;
    return false;
}

/* Two processes can lock the same file if they reach it through mounts that do not share locks. */
static bool lock_same_inode(const ProcessTable *table, const Process *a, const Process *b)
{
    FOR_EACH (const FileLock, one, table->locks)
        if (one->pid == a->pid)
            FOR_EACH (const FileLock, other, table->locks)
                if (other->pid == b->pid && str_equal(one->inode, other->inode))
                    return true;
    return false;
}

static bool is_store_lock(const Process *process, const OpenLock *lock)
{
    const Installation *installation = process->id->installation;
    if (str_equal(lock->directory, installation->xml.scheduler))
        return false;
    if (process->store_file && path_below(process->store_file, lock->directory))
        return true;
    /* Karaf locks a file of the same name in its own directory. */
    return lock->name != LOCK_RENAMED &&
           (!installation->karaf || str_equal(lock->directory, installation->paths.store));
}

/* A standby opens `lock` for an instant at each attempt, so an open lock file is not enough. */
static const OpenLock *find_store_lock(const ProcessTable *table, const Process *process)
{
    if (!has_posix_lock(table, process) && !process->store_file)
        return NULL;
    const OpenLock *best = NULL;
    FOR_EACH (const OpenLock, lock, process->open_locks)
        if (is_store_lock(process, lock) && (!best || lock->name < best->name))
            best = lock;
    return best;
}

static bool is_classic(const Process *process)
{
    return process_is_broker(process) && process->id->installation->product == PRODUCT_CLASSIC;
}

static bool matches_config(const ProcessTable *table, const Process *process,
                           const BrokerConfig *config)
{
    if (!process_is_broker(process))
        return false;
    if (config->base)
        return process->id->installation->chosen;
    FOR_EACH (const Process, other, table->processes)
        if (is_classic(other))
            return is_classic(process);
    return true;
}

static bool has_lock_in_place(const Process *process)
{
    return process->store_lock && process->store_lock->name == LOCK_IN_PLACE;
}

/* Two processes that share a store are one broker, started twice. Paths do not settle that: a base
 * can have several stores, and containers of one image use one path for different stores. */
static bool share_a_store(const ProcessTable *table, const Process *a, const Process *b)
{
    const BrokerPaths *one = &a->id->installation->paths, *other = &b->id->installation->paths;
    if (has_lock_in_place(a) && has_lock_in_place(b))
        return a == b || lock_same_inode(table, a, b);
    if (!one->store || !other->store)
        return str_equal(one->base, other->base);
    return str_equal(one->store, other->store) || str_equal(process_store(a), process_store(b));
}

static bool uses_store(const Process *process, const char *store)
{
    return store && (str_equal(process_store(process), store) ||
                     str_equal(process->id->installation->paths.store, store));
}

/* The config's `store` narrows the choice, unless it matches none of the processes. */
static void narrow_by_store(ProcessTable *table, const char *store)
{
    bool fits = false;
    FOR_EACH (const Process, process, table->processes)
        fits = fits || (process->own && uses_store(process, store));
    FOR_EACH (Process, process, table->processes)
        process->own = process->own && (!fits || uses_store(process, store));
}

static void set_ambiguous(ProcessTable *table)
{
    Arena *arena = shared_arena(table);
    Strings bases = {0};
    FOR_EACH (Process, process, table->processes) {
        const char *base = process->own ? process->id->installation->paths.base : NULL;
        strings_add_once(arena, &bases, base);
        process->own = false;
    }
    table->own = NULL;
    table->ambiguity = arena_printf(
        arena,
        bases.count > 1 ? "several brokers run on its host; set `base` to one of %s"
                        : "several brokers run from the `base` %s; set `store` to pick one",
        str_join(arena, bases, ", "));
}

static bool has_same_resources(const Process *now, const Process *before)
{
    if (!before || now->stopped != before->stopped || now->id != before->id ||
        !now->store_lock != !before->store_lock || !now->store_file != !before->store_file)
        return false;
    size_t ports = 0;
    FOR_EACH (const Listener, listener, now->listeners)
        ports += listener->owned || !now->files_visible;
    FOR_EACH (const Listener, listener, before->listeners)
        ports -= listener->owned || !before->files_visible;
    return ports == 0;
}

static size_t count_own(const ProcessTable *table)
{
    size_t count = 0;
    FOR_EACH (const Process, process, table->processes)
        count += process->own;
    return count;
}

static bool has_changed(const ProcessTable *table, const ProcessTable *previous)
{
    if (!previous || count_own(table) != count_own(previous))
        return true;
    FOR_EACH (const Process, process, table->processes)
        if (process->own && !has_same_resources(process, processes_find(previous, process)))
            return true;
    return false;
}

static bool listens_for_clients(const Process *process)
{
    Ports ports = process->id->installation->xml.ports;
    FOR_EACH (const Listener, listener, process->listeners)
        if (ports.count ? ports_contain(ports, listener->port) &&
                              (listener->owned || !process->files_visible)
                        : listener->owned)
            return true;
    return false;
}

static Millis opening_since(const ProcessTable *table, const ProcessTable *previous)
{
    const Process *own = table->own;
    if (!own || listens_for_clients(own))
        return 0;
    if (!own->store_file &&
        !(own->files_visible ? own->store_lock != NULL : has_posix_lock(table, own)))
        return 0;
    bool continues =
        previous && previous->opening_since && processes_find(previous, own) == previous->own;
    return continues ? previous->opening_since : table->reading.answered;
}

void choose_broker(ProcessTable *table, const BrokerConfig *config, const ProcessTable *previous)
{
    FOR_EACH (Process, process, table->processes) {
        if (process_is_broker(process))
            process->store_lock = find_store_lock(table, process);
        process->own = matches_config(table, process, config);
    }
    narrow_by_store(table, config->store);
    FOR_EACH (const Process, process, table->processes)
        if (process->own && (!table->own || process->start_ticks < table->own->start_ticks))
            table->own = process;
    FOR_EACH (const Process, process, table->processes)
        if (table->own && process->own && !share_a_store(table, process, table->own))
            set_ambiguous(table);
    table->installation = table->own ? table->own->id->installation : NULL;
    table->changed_at =
        has_changed(table, previous) ? table->reading.answered : previous->changed_at;
    table->opening_since = opening_since(table, previous);
}

void choose_paths(ProcessTable *table, const BrokerConfig *config)
{
    const BrokerPaths *paths = table->installation ? &table->installation->paths : NULL;
    Arena *arena = shared_arena(table);
    const char *base = paths && paths->base ? paths->base : "/";
    table->store = path_resolve(arena, base, config->store);
    bool in_journald = config->log && str_starts(config->log, "journald:");
    table->log =
        in_journald ? arena_strdup(arena, config->log) : path_resolve(arena, base, config->log);
    if (!table->store && paths)
        table->store = table->own ? process_store(table->own) : paths->store;
    if (!table->log && paths)
        table->log = table->own && table->own->log ? table->own->log : paths->log;
}
