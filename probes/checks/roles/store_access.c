#include "probes/checks/roles/store_access.h"

#include "probes/base/str.h"
#include "probes/checks/roles/database.h"

/* A store that stays broken fails again at each checkpoint, by default every 5 s. */
enum { FAILURE_LASTS = 15 * SECOND };

/* NULL unless the sample is of this process's own store, as that process sees it. */
static const StoreSample *own_store(const BrokerFacts *c)
{
    const Process *process = c->main.process;
    const StoreSample *store = c->store;
    return process && store && store->pid == process->pid &&
                   str_equal(store->path, process_store(process))
               ? store
               : NULL;
}

static const char *user_of(const BrokerFacts *c)
{
    const char *account = c->main.process->id->installation->account;
    return account ? arena_printf(c->arena, "user %s", account) : "its user";
}

/* An NFS export that is mounted again is the same filesystem, and the lock on it still holds. */
static bool is_unmounted(const BrokerFacts *c)
{
    if (!c->main.process->unmounted)
        return false;
    const FileLock *lock = case_store_lock(c);
    if (c->locker == LOCKER_FILE)
        return !lock || lock->pid != c->main.process->pid;
    return !c->store || !c->store->content_stamp;
}

/* Without its open files, the path is only what activemq.xml says today. */
static bool lacks_directory(const BrokerFacts *c)
{
    return own_store(c) && c->store->directory_exists == NO && c->main.process->store_lock;
}

/* The sample goes through /proc/PID/root, so one that is taken as the process ends finds no folder
 * either. The process must have been seen since. */
bool store_may_have_gone(const BrokerFacts *c)
{
    return lacks_directory(c) && c->store->stamp_since > c->table->reading.asked;
}

static bool is_read_only(const BrokerFacts *c)
{
    const char *options = own_store(c) ? c->store->filesystem.options : NULL;
    return options && strings_contain(str_split(c->arena, options, ","), "ro");
}

static StoreFailure by_mount(const BrokerFacts *c)
{
    Arena *arena = c->arena;
    const char *name = c->config->name, *path = process_store(c->main.process);
    path = path ? path : "its folder";
    if (is_unmounted(c))
        return (StoreFailure){
            arena_printf(arena, "has lost the mount of its store, %s", path), "mount it again",
            "The filesystem was unmounted while the broker had it open. The broker keeps its lock "
            "and the files that are open, but can open no other, and fails at its next journal "
            "file.",
            arena_printf(arena,
                         "Mount the filesystem again on %s, where it was. Do not restart %s before "
                         "that: it would make an empty store in the bare mount point.",
                         name, name)};
    if (lacks_directory(c) && !store_may_have_gone(c))
        return (StoreFailure){
            arena_printf(arena, "can no longer open its store, %s", path), "check its mount",
            "The mount under the store has failed or gone stale, or the folder was removed.",
            arena_printf(arena,
                         "Look at %s and its mount on %s. Start neither broker until the store is "
                         "there again: each would make an empty one.",
                         path, name)};
    if (is_read_only(c))
        return (StoreFailure){
            arena_printf(arena, "has its store, %s, mounted read-only", path), "check its mount",
            "The kernel makes a filesystem read-only after an I/O error, unless somebody did.",
            arena_printf(arena,
                         "Read the kernel's log on %s, repair what it names, and mount the store "
                         "read-write again.",
                         name)};
    return (StoreFailure){0};
}

static StoreFailure by_database(const BrokerFacts *c)
{
    Proof proof = database_answers_holder(c);
    if (proof.holds != NO)
        return (StoreFailure){0};
    return (StoreFailure){
        proof.text, "check the database",
        "The database is down or frozen, or the network between it and this host is. Every "
        "persistent send waits or fails meanwhile.",
        arena_printf(c->arena,
                     "Check the database, and the way to it from %s. A restart does not help: the "
                     "other broker needs the same database.",
                     c->config->name)};
}

/* The handler logs this at INFO. At a higher level, it shows as a broker that calls itself the
 * master with its ports closed. */
static bool awaits_store(const BrokerFacts *c)
{
    if (c->phase == LOG_AWAITING_STORE)
        return true;
    return c->phase == LOG_SILENT && c->main.process->id->installation->xml.closes_ports &&
           c->main.ports.count && !c->main.listening.count && c->stats && c->stats->active_since &&
           c->stats->reading.asked >= c->table->changed_at;
}

static bool has_just_failed(const BrokerFacts *c)
{
    const LogTail *log = c->log;
    return log && log->store_failure && c->locker != LOCKER_DATABASE &&
           (c->phase == LOG_SILENT ||
            (c->phase == LOG_STARTED && log->store_failed_at > log->at)) &&
           case_is_logged_within(c, log->store_failed_at, FAILURE_LASTS);
}

static StoreFailure by_own_word(const BrokerFacts *c)
{
    Arena *arena = c->arena;
    const char *name = c->config->name;
    const char *needed = c->locker == LOCKER_DATABASE ? "database" : "store";
    if (awaits_store(c))
        return (StoreFailure){
            arena_printf(arena, "has closed its ports, and waits for its %s", needed),
            arena_printf(arena, "check the %s", needed),
            "A write failed, and its ioExceptionHandler has stopped the transports. It tries again "
            "every few seconds, and opens them as soon as a write succeeds.",
            arena_printf(arena,
                         "Bring the %s back; the log of %s has the error. It needs no restart.",
                         needed, name)};
    if (has_just_failed(c))
        return (StoreFailure){
            "logs that it cannot write to its store", "see its log",
            "A write to the store has just failed, and its ioExceptionHandler lets it run on, as "
            "the default one does when the disk is full.",
            arena_printf(arena, "Correct what the log of %s says: %s", name,
                         c->log->store_failure)};
    return (StoreFailure){0};
}

StoreFailure store_failure_of_holder(const BrokerFacts *c)
{
    if (!c->main.process)
        return (StoreFailure){0};
    bool holds = c->main.since;
    StoreFailure failure = holds ? by_mount(c) : (StoreFailure){0};
    if (!failure.what && (holds || awaits_store(c)))
        failure = by_own_word(c);
    /* With only its lease in the database, it goes on storing. */
    if (!failure.what && c->main.listening.count &&
        c->main.process->id->installation->xml.adapter == ADAPTER_JDBC)
        failure = by_database(c);
    return failure;
}

static StoreFailure without_directory(const BrokerFacts *c, const BrokerFacts *peer)
{
    Arena *arena = c->arena;
    const StoreSample *store = c->store;
    const char *name = c->config->name;
    if (peer->store && peer->store->directory_exists == YES)
        return (StoreFailure){
            arena_printf(arena, "does not see the store, %s", store->path), "check its mount",
            "The other host has that folder, so the shared filesystem is not mounted here.",
            arena_printf(arena,
                         "Mount it on %s. Do not create the folder by hand: %s would then serve "
                         "from an empty store of its own.",
                         name, name)};
    const char *above = store->nearest_directory && store->nearest_permissions
                            ? arena_printf(arena, " in %s (%s)", store->nearest_directory,
                                           store->nearest_permissions)
                            : "";
    return (StoreFailure){
        arena_printf(arena, "cannot create its store, %s", store->path),
        arena_printf(arena, "%s may not write%s", user_of(c), *above ? above : " above it"),
        arena_printf(arena,
                     "A broker makes its store's folder, and %s may not do so%s. It logs that as "
                     "if another broker had the lock.",
                     user_of(c), above),
        arena_printf(arena,
                     "Make sure that the shared filesystem is mounted there on %s. Then create %s "
                     "on it, owned by %s. The broker needs no restart.",
                     name, store->path, user_of(c))};
}

StoreFailure store_failure_of_waiter(const BrokerFacts *c, const BrokerFacts *peer)
{
    const StoreSample *store = own_store(c);
    if (!store || c->locker != LOCKER_FILE || c->main.since)
        return (StoreFailure){0};
    Arena *arena = c->arena;
    if (store->directory_exists == NO)
        return without_directory(c, peer);
    const char *cause = "A broker opens `lock` for writing, and logs any failure to do so as if "
                        "another broker had the lock.";
    if (store->lock_writable == NO)
        return (StoreFailure){
            "cannot write the lock file", store->why_not_writable, cause,
            arena_printf(arena,
                         "Let %s write %s/lock on %s, and the files beside it. Do not delete or "
                         "replace it. The broker needs no restart.",
                         user_of(c), store->path, c->config->name)};
    /* Beside a holder, it has only yet to notice that the file was deleted. */
    if (store->lock_exists == NO && !peer->main.since)
        return (StoreFailure){
            arena_printf(arena, "has not been able to create %s/lock", store->path),
            arena_printf(arena, "check that %s may write there", user_of(c)), cause,
            arena_printf(arena,
                         "Make sure that the shared filesystem is mounted there on %s. Then let %s "
                         "write in %s, which belongs to %s. The broker needs no restart.",
                         c->config->name, user_of(c), store->path,
                         store->owner ? store->owner : "another")};
    return (StoreFailure){0};
}

bool store_is_unlocked(const BrokerFacts *c)
{
    const ProcessFacts *main = &c->main;
    /* What is missing from a mount that is gone says nothing about the file on the server. */
    if (!main->process || !main->since || c->locker == LOCKER_DATABASE || by_mount(c).what)
        return false;
    /* A broker that stops lets go of the lock before its last file. */
    return main->lock_deleted || (!main->has_lock && main->listening.count);
}
