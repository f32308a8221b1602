#include "probes/checks/roles/peer_signs.h"

#include <inttypes.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/recovery/runs.h"
#include "probes/checks/roles/store_access.h"

enum {
    LOCK_REACHED_WITHIN = 5 * MINUTE, /* by a JVM that does not have to wait */
    DATABASE_ANSWERS_WITHIN = 10 * SECOND,
};

static const char INDEX_IN_USE[] =
    "it found the store's index open, and its log shows no crash that left it so";

static const Filesystem *mount_of(const BrokerFacts *facts)
{
    return facts->store && facts->store->filesystem.type ? &facts->store->filesystem
                                                         : &facts->table->mount;
}

/* The lock file has the time at which it was last locked, by the clock of the broker that did so.
 * If it cannot be read, its mtime stands in, which is by the file server's clock. */
static bool was_locked_after(const BrokerFacts *facts, WallTime at)
{
    return facts->store->lock_taken_at > at + (facts->store->content_stamp ? SECOND : MINUTE);
}

/* The first line that the run logged with the lock, or NULL. */
static const Event *first_line_with_lock(BrokerRun run)
{
    FOR_EACH (const Event, event, run)
        if (event->kind == EVENT_OPENING || event->kind == EVENT_REPLAY_BEGAN ||
            event->kind == EVENT_STARTED || event->kind == EVENT_STOPPING)
            return event;
    return NULL;
}

/* The line at which the running broker began to wait for another's lock, or NULL. A database's
 * locker logs such a line at every start, and after a crash waits once for its own lease. */
static const Event *wait_for_peer(const BrokerFacts *facts)
{
    BrokerRun run = runs_current(facts);
    const Event *waited = run_first(run, EVENT_WAITING), *locked = first_line_with_lock(run);
    if (!waited || facts->locker != LOCKER_DATABASE)
        return waited;
    Millis alone = locking_interval(&facts_xml(facts)->locking) + DATABASE_ANSWERS_WITHIN;
    return locked && locked->at - waited->at > alone ? waited : NULL;
}

/* The latest time at which the running broker can have taken the lock, by its host's clock. */
static WallTime locked_by(const BrokerFacts *facts)
{
    BrokerRun run = runs_current(facts);
    if (first_line_with_lock(run))
        return first_line_with_lock(run)->at;
    /* The host's clock is read in whole seconds. */
    WallTime seen =
        facts->table->clock + SECOND - (facts->table->reading.asked - facts->main.open_since);
    return run_first(run, EVENT_WAITING)
               ? seen
               : MIN(seen, facts->main.process->id->started_at + LOCK_REACHED_WITHIN);
}

static const char *lock_retaken(const BrokerFacts *facts)
{
    const StoreSample *store = facts->store;
    if (facts->main.lock_deleted && store->lock_exists == YES)
        return "its lock file has been replaced";
    /* One kernel never grants a lock twice. */
    if (!facts->main.has_lock || filesystem_is_private(mount_of(facts)) ||
        !known(store->lock_taken_at) || !known(facts->table->clock) ||
        !known(facts->main.process->id->started_at))
        return NULL;
    /* The other host's clock may be behind. An older sample still has the previous run's time. */
    bool too_early = store->content_stamp && store->reading.asked >= facts->main.open_since &&
                     facts->main.listening.count &&
                     !logged_since_start(facts, store->lock_taken_at);
    if (!too_early && !was_locked_after(facts, locked_by(facts)))
        return NULL;
    return arena_printf(facts->arena, "the lock was taken on %s, which is not when it started",
                        format_date(facts->arena, store->lock_taken_at));
}

/* Whether the last of the earlier runs that opened the store also closed it; unknown if the log has
 * no such run. */
static Tristate closed_last_time(const BrokerFacts *facts)
{
    BrokerRun earlier = runs_all(facts);
    runs_take_last(&earlier);
    for (BrokerRun run; (run = runs_take_last(&earlier)).count;) {
        const Event *locked = first_line_with_lock(run);
        bool failed = run_first(run, EVENT_START_FAILED) || run_first(run, EVENT_STORE_IO_ERROR);
        if (locked && locked->kind != EVENT_STOPPING)
            return tristate(run_first(run, EVENT_STOPPED) && !failed);
    }
    return TRI_UNKNOWN;
}

/* Whether another broker had the index open when this one started. Unknown if this one may have
 * left it so in a crash that its log no longer shows. */
static Tristate found_index_in_use(const BrokerFacts *facts)
{
    BrokerRun run = runs_current(facts);
    if (!run_first(run, EVENT_UNCLEAN_INDEX))
        return NO;
    return wait_for_peer(facts) ? YES : closed_last_time(facts);
}

/* A broker that gets the lock while another has it overwrites the time in the file, and all that
 * shows the other is the open index. That other has exited if locks work here, and the lock file is
 * still the one that it had locked. */
static bool may_have_joined_a_writer(const BrokerFacts *facts)
{
    Tristate in_use = found_index_in_use(facts);
    bool is_private = filesystem_is_private(mount_of(facts));
    if (in_use == NO)
        return false;
    if (!is_private && !filesystem_locks_on_server(facts->arena, mount_of(facts)))
        return true;
    WallTime created_at = facts->store->lock_created_at;
    if (created_at > 0)
        return created_at + SECOND > facts->main.process->id->started_at;
    return in_use == YES || !is_private;
}

const char *peer_sign_of_writer(const BrokerFacts *facts)
{
    if (!facts->store || !facts->main.process || !facts->main.open_since ||
        facts->locker != LOCKER_FILE)
        return NULL;
    const char *retaken = lock_retaken(facts);
    return retaken || !may_have_joined_a_writer(facts) ? retaken : INDEX_IN_USE;
}

/* A broker logs nothing between its start and the lock, so a log that ends there proves nothing. */
static const char *locked_since_exit(const BrokerFacts *facts)
{
    BrokerRun earlier = runs_all(facts), run = runs_take_last(&earlier);
    const Event *last = run_last_line(run), *locked = first_line_with_lock(run);
    if (facts->locker != LOCKER_FILE || !facts->store || !facts->log ||
        facts->log->coverage != LOG_COMPLETE || !last || last->kind == EVENT_BOOT ||
        facts->table->last_process.started_at > last->at ||
        !was_locked_after(facts, (locked ? locked : last)->at))
        return NULL;
    return arena_printf(facts->arena, "the lock was taken on %s, after its last start",
                        format_date(facts->arena, facts->store->lock_taken_at));
}

const char *peer_sign_now(const BrokerFacts *facts)
{
    const char *writer = peer_sign_of_writer(facts);
    if (writer)
        return writer;
    FOR_EACH (const ProcessFacts, other, facts->others)
        if (!other->process->exiting)
            return arena_printf(facts->arena,
                                "pid %" PRId64 " on its host is another broker with the same store",
                                other->process->pid);
    /* A broker also waits if it cannot open the lock file, or reach its database. */
    if (facts->role == ROLE_STANDBY && facts->phase != LOG_DATABASE_FAILING &&
        !store_failure_while_waiting(facts, NULL).what)
        return "it does not get the lock";
    return facts->role == ROLE_DOWN ? locked_since_exit(facts) : NULL;
}

const char *peer_sign_earlier(const BrokerFacts *facts, const Markers *markers)
{
    FOR_EACH (const HoldMarker, hold, markers->holds)
        if (!str_equal(hold->broker, facts->config->name))
            return arena_printf(facts->arena, "its store has a hold on %.80s", hold->broker);
    const Event *waited = wait_for_peer(facts);
    if (waited)
        return arena_printf(facts->arena, "it had to wait for the lock on %s",
                            format_date(facts->arena, waited->at));
    return found_index_in_use(facts) == YES ? INDEX_IN_USE : NULL;
}

const char *why_peer_may_write(const BrokerFacts *facts)
{
    static const char UNSEEN[] = "a second broker on its store cannot be ruled out";
    Arena *arena = facts->arena;
    if (!facts->main.process)
        return arena_printf(
            arena, "%s without seeing its process; `amqtop doctor` says what is missing", UNSEEN);
    Adapter adapter = facts_adapter(facts);
    const Filesystem *mount = mount_of(facts);
    if (adapter == ADAPTER_MEMORY || facts->locker == LOCKER_DATABASE ||
        (adapter != ADAPTER_JDBC && filesystem_is_private(mount)))
        return NULL;
    if (!facts->main.has_lock)
        return arena_printf(arena, "it holds no lock, so %s; turn the lock on in its activemq.xml",
                            UNSEEN);
    const char *option = filesystem_local_lock_option(arena, mount);
    if (option)
        return arena_printf(arena, "its store is mounted with %s, so %s; remove that option",
                            option, UNSEEN);
    if (!facts->store || !mount->type || facts->store->lock_exists == TRI_UNKNOWN)
        return arena_printf(
            arena, "its lock file cannot be read, so %s; set `store`, or `sudo = yes`", UNSEEN);
    return NULL;
}
