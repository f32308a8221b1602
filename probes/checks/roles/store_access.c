#include "probes/checks/roles/store_access.h"

#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/roles/database.h"

/* A store that stays broken fails again at each checkpoint, by default every 5 s. */
enum { FAILURE_LASTS = 15 * SECOND };

/* The store sample, if it shows the main process's store through that process's mounts. */
static const StoreSample *own_store(const BrokerFacts *facts)
{
    const Process *process = facts->main.process;
    const StoreSample *store = facts->store;
    bool same_process = process && store && store->pid == process->pid;
    return same_process && str_equal(store->path, process_store(process)) ? store : NULL;
}

static const char *user_of(const BrokerFacts *facts)
{
    const char *account = facts->main.process->id->installation->account;
    return account ? arena_printf(facts->arena, "user %s", account) : "its user";
}

/* An NFS export that is mounted again is the same filesystem, and the lock on it still holds. */
static bool is_unmounted(const BrokerFacts *facts)
{
    if (!facts->main.process->unmounted)
        return false;
    const FileLock *lock = facts_store_lock(facts);
    if (facts->locker == LOCKER_FILE)
        return !lock || lock->pid != facts->main.process->pid;
    return !facts->store || !facts->store->content_stamp;
}

/* This needs the process's open lock file. Otherwise the path comes from activemq.xml, which may
 * have been edited. */
static bool lacks_directory(const BrokerFacts *facts)
{
    return own_store(facts) && facts->store->directory_exists == NO &&
           facts->main.process->store_lock;
}

/* The sample is read through /proc/PID/root, so a sample taken while the process exits finds no
 * directory either. The store has failed only if a later poll still shows the process. */
bool store_may_have_gone(const BrokerFacts *facts)
{
    return lacks_directory(facts) && facts->store->stamp_since > facts->table->reading.asked;
}

static StoreFailure by_mount(const BrokerFacts *facts)
{
    Arena *arena = facts->arena;
    const char *name = facts->config->name, *path = process_store(facts->main.process);
    path = path ? path : "its directory";
    if (is_unmounted(facts))
        return (StoreFailure){
            arena_printf(arena, "has lost the mount of its store, %s", path), "mount it again",
            "The filesystem was unmounted while the broker had it open. The broker keeps its lock "
            "and the files that are open, but can open no other, and fails at its next journal "
            "file.",
            arena_printf(arena,
                         "Mount the filesystem again on %s, where it was. Do not restart %s before "
                         "that: it would create an empty store in the bare mount point.",
                         name, name)};
    if (lacks_directory(facts) && !store_may_have_gone(facts))
        return (StoreFailure){
            arena_printf(arena, "can no longer open its store, %s", path), "check its mount",
            "The mount under the store has failed or gone stale, or the directory was removed.",
            arena_printf(arena,
                         "Check %s and its mount on %s. Do not start a broker until the store "
                         "is back: it would create an empty store.",
                         path, name)};
    if (own_store(facts) && filesystem_has_option(arena, &facts->store->filesystem, "ro"))
        return (StoreFailure){arena_printf(arena, "has its store, %s, mounted read-only", path),
                              "check its mount",
                              "The kernel remounted the filesystem read-only after an I/O error, "
                              "or somebody mounted it read-only.",
                              arena_printf(arena,
                                           "Read the kernel's log on %s, fix the error that it "
                                           "reports, and mount the store read-write again.",
                                           name)};
    return (StoreFailure){0};
}

static StoreFailure by_database(const BrokerFacts *facts)
{
    Proof proof = database_answers_active(facts);
    if (proof.result != NO)
        return (StoreFailure){0};
    return (StoreFailure){
        proof.text, "check the database",
        "The database is down or frozen, or the network between it and this host is. Every "
        "persistent send waits or fails meanwhile.",
        arena_printf(facts->arena,
                     "Check the database, and the network path to it from %s. A restart does not "
                     "help: a broker cannot start without its database.",
                     facts->config->name)};
}

/* Whether the ioExceptionHandler has stopped the transport connectors. The handler logs that at
 * INFO. If the log omits INFO, the sign is a broker that reports Slave=false with closed ports. */
static bool awaits_store(const BrokerFacts *facts)
{
    if (facts->phase == LOG_AWAITING_STORE)
        return true;
    return facts->phase == LOG_SILENT && facts->main.process->id->installation->xml.closes_ports &&
           facts->main.ports.count && !facts->main.listening.count && facts->stats &&
           facts->stats->active_since && facts->stats->reading.asked >= facts->table->changed_at;
}

static bool has_just_failed(const BrokerFacts *facts)
{
    const LogTail *log = facts->log;
    return log && log->store_failure && facts->locker != LOCKER_DATABASE &&
           (facts->phase == LOG_SILENT ||
            (facts->phase == LOG_STARTED && log->store_failed_at > log->at)) &&
           logged_within(facts, log->store_failed_at, FAILURE_LASTS);
}

static StoreFailure by_broker_report(const BrokerFacts *facts)
{
    Arena *arena = facts->arena;
    const char *name = facts->config->name;
    const char *needed = facts->locker == LOCKER_DATABASE ? "database" : "store";
    if (awaits_store(facts))
        return (StoreFailure){
            arena_printf(arena, "has closed its ports, and waits for its %s", needed),
            arena_printf(arena, "check the %s", needed),
            "A write failed, and the broker's ioExceptionHandler has stopped the transport "
            "connectors. The handler retries every few seconds, and starts the connectors as soon "
            "as a write succeeds.",
            arena_printf(
                arena,
                "Bring the %s back; the log of %s has the error. The broker needs no restart.",
                needed, name)};
    if (has_just_failed(facts))
        return (StoreFailure){
            "logs that it cannot write to its store", "see its log",
            "A write to the store has just failed, and the ioExceptionHandler lets the broker keep "
            "running, as the default handler does when the disk is full.",
            arena_printf(arena, "Fix the error in the log of %s: %s", name,
                         facts->log->store_failure)};
    return (StoreFailure){0};
}

StoreFailure store_failure_while_open(const BrokerFacts *facts)
{
    if (!facts->main.process)
        return (StoreFailure){0};
    bool is_open = facts->main.open_since;
    StoreFailure failure = is_open ? by_mount(facts) : (StoreFailure){0};
    if (!failure.what && (is_open || awaits_store(facts)))
        failure = by_broker_report(facts);
    /* A broker that keeps only its lease in the database can still store messages. */
    if (!failure.what && facts->main.listening.count &&
        facts->main.process->id->installation->xml.adapter == ADAPTER_JDBC)
        failure = by_database(facts);
    return failure;
}

static StoreFailure without_directory(const BrokerFacts *facts, const BrokerFacts *peer)
{
    Arena *arena = facts->arena;
    const StoreSample *store = facts->store;
    const char *name = facts->config->name;
    if (peer && peer->store && peer->store->directory_exists == YES)
        return (StoreFailure){
            arena_printf(arena, "does not see the store, %s", store->path), "check its mount",
            "The other host has that directory, so the shared filesystem is not mounted on this "
            "host.",
            arena_printf(arena,
                         "Mount the shared filesystem on %s. Do not create the directory by hand: "
                         "%s would then become active with an empty store of its own.",
                         name, name)};
    const char *above = store->nearest_directory && store->nearest_permissions
                            ? arena_printf(arena, " in %s (%s)", store->nearest_directory,
                                           store->nearest_permissions)
                            : "";
    return (StoreFailure){
        arena_printf(arena, "cannot create its store, %s", store->path),
        arena_printf(arena, "%s may not write%s", user_of(facts), *above ? above : " above it"),
        arena_printf(arena,
                     "A broker creates its store directory, and %s may not do so%s. The broker "
                     "logs that failure as if another broker had the lock.",
                     user_of(facts), above),
        arena_printf(arena,
                     "Make sure that the shared filesystem is mounted there on %s. Then create %s "
                     "on it, owned by %s. The broker needs no restart.",
                     name, store->path, user_of(facts))};
}

StoreFailure store_failure_while_waiting(const BrokerFacts *facts, const BrokerFacts *peer)
{
    const StoreSample *store = own_store(facts);
    if (!store || facts->locker != LOCKER_FILE || facts->main.open_since)
        return (StoreFailure){0};
    Arena *arena = facts->arena;
    if (store->directory_exists == NO)
        return without_directory(facts, peer);
    const char *cause = "A broker opens `lock` for writing, and logs any failure to do so as if "
                        "another broker had the lock.";
    if (store->lock_writable == NO)
        return (StoreFailure){
            "cannot write the lock file", store->why_not_writable, cause,
            arena_printf(arena,
                         "Let %s write %s/lock on %s, and the files beside it. Do not delete or "
                         "replace it. The broker needs no restart.",
                         user_of(facts), store->path, facts->config->name)};
    /* If the peer has the store open, the file was deleted and this broker has yet to notice. */
    if (store->lock_exists == NO && !(peer && peer->main.open_since))
        return (StoreFailure){
            arena_printf(arena, "has not been able to create %s/lock", store->path),
            arena_printf(arena, "check that %s may write there", user_of(facts)), cause,
            arena_printf(arena,
                         "Make sure that the shared filesystem is mounted there on %s. Then let %s "
                         "write in %s, which belongs to %s. The broker needs no restart.",
                         facts->config->name, user_of(facts), store->path,
                         store->owner ? store->owner : "another user")};
    return (StoreFailure){0};
}

bool store_is_unlocked(const BrokerFacts *facts)
{
    const ProcessFacts *main = &facts->main;
    /* A file that is missing from a failed mount may still exist on the file server. */
    if (!main->process || !main->open_since || facts->locker == LOCKER_DATABASE ||
        by_mount(facts).what)
        return false;
    /* Only an open port counts: a stopping broker releases the lock before it closes the store. */
    return main->lock_deleted || (!main->has_lock && main->listening.count);
}
