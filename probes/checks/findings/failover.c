/* Checks whether a failover would work now. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/shared_directories.h"

enum {
    SERVER_LEASE = 90 * SECOND, /* how long a file server keeps a dead host's lock */
    FAILOVER_MARGIN = 2 * SECOND,
};

/* Why the broker cannot use its store, by the test that applies to its role. */
static StoreFailure store_failure(CheckRun *run, size_t i)
{
    BrokerFacts facts = broker_facts_for(run, i);
    Role role = run->snapshot->brokers[i].role;
    if (role == ROLE_STANDBY && run->pair->single)
        return store_failure_while_waiting(&facts, NULL);
    if (role == ROLE_STANDBY) {
        BrokerFacts peer = broker_facts_for(run, PEER_OF(run->pair, i));
        return store_failure_while_waiting(&facts, &peer);
    }
    return role == ROLE_HUNG || role == ROLE_ACTIVE ? store_failure_while_open(&facts)
                                                    : (StoreFailure){0};
}

/* Returns a sentence on what must be fixed before the broker is started, or "". A diagnosis's
 * summary includes its fix. */
static const char *before_start(CheckRun *run, const Broker *broker)
{
    const Diagnosis *diagnosis = broker->diagnosis;
    const HoldMarker *hold = markers_find_hold(&run->snapshot->markers, broker->name);
    if (hold)
        return arena_printf(run->arena, "%s; first make sure that the hold is no longer needed. ",
                            hold_marker_describe(run->arena, hold));
    if (!diagnosis || str_equal(diagnosis->cause, "killed") ||
        str_equal(diagnosis->cause, "lock-lost") || !diagnosis->attempts)
        return "";
    return arena_printf(run->arena, "%s %s. ", broker->name, diagnosis->summary);
}

static const char *advise_on_damage(CheckRun *run, size_t index)
{
    const Broker *broker = &run->snapshot->brokers[index];
    const RecoveryOption *best = broker->diagnosis->recovery_options.items;
    const char *command = "";
    if (strstr(best->instructions, "amqtop rebuild-index"))
        command = "Run `amqtop rebuild-index`. ";
    else if (strstr(best->instructions, "amqtop repair"))
        command = "Run `amqtop repair`. ";
    const char *next = arena_printf(
        run->arena,
        "%sThe Recovery view lists all options. See docs/runbooks/broker-will-not-start.md.",
        command);
    return arena_printf(
        run->arena,
        "%s will fail again on this store. The option that loses the least is to %s. %s",
        broker->name, best->title, broker_advice(run, index, next));
}

static const char *advise_on_down(CheckRun *run, size_t index)
{
    const Broker *broker = &run->snapshot->brokers[index],
                 *peer = snapshot_peer(run->snapshot, index);
    BrokerFacts facts = broker_facts_for(run, index);
    if (peer && peer->lockless)
        return arena_printf(
            run->arena,
            "Do not start %s: no lock would keep it from becoming active at the same time as %s.",
            broker->name, peer->name);
    if (facts.store && facts.store->directory_exists == NO)
        return arena_printf(run->arena,
                            "Mount the store on %s before it starts. It does not find %s, and "
                            "would create an empty store there.",
                            broker->name, facts.store->path);
    if (broker->diagnosis && broker->diagnosis->recovery_options.count)
        return advise_on_damage(run, index);
    const char *first = before_start(run, broker);
    const char *start = *first ? "Then run `amqtop start NAME`." : "Run `amqtop start NAME`.";
    return arena_printf(run->arena, "%s%s", first, broker_advice(run, index, start));
}

/* Returns NULL if nothing needs to be done about that broker. */
static const char *advise_on(CheckRun *run, size_t index)
{
    const Broker *broker = &run->snapshot->brokers[index];
    StoreFailure failure = store_failure(run, index);
    if (failure.what)
        return arena_strdup(run->arena, failure.advice);
    /* While the peer hangs with the store open, a started broker could only wait, or take a lease
     * that has expired. */
    const Broker *peer = snapshot_peer(run->snapshot, index);
    if (broker->role == ROLE_DOWN)
        return peer && peer->role == ROLE_HUNG && peer->has_store_open ? NULL
                                                                       : advise_on_down(run, index);
    if (broker->role == ROLE_HUNG)
        return arena_printf(run->arena, "Check %s, which %s.", broker->name,
                            str_after(broker->why, broker->name) + 1);
    if (broker->recovery && broker->recovery->state == RECOVERY_STALLED)
        return arena_printf(run->arena, "Check the store's mount on %s, and take a thread dump. %s",
                            broker->name, "A restart would begin the recovery again.");
    if (broker->role == ROLE_RECOVERING)
        return arena_printf(run->arena, "Let %s finish: a restart would begin its recovery again.",
                            broker->name);
    if (broker->role == ROLE_STARTING || broker->role == ROLE_STOPPING)
        return arena_printf(run->arena, "Give %s a moment. If it is still %s then, read its log.",
                            broker->name, role_name(broker->role));
    return NULL;
}

/* Raises a finding about the verdict, with the advice for each broker that needs any. */
static void raise_verdict(CheckRun *run, Severity severity, const char *summary)
{
    const Snapshot *snapshot = run->snapshot;
    finding_raise(run, severity, NULL, "%s: %s", summary, snapshot->reason);
    if (snapshot->single)
        run->finding->cause = "The broker is down or hung, or is starting or stopping.";
    Strings advice = {0};
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        const Broker *broker = &snapshot->brokers[i];
        const char *line = advise_on(run, i), *cause = store_failure(run, i).cause;
        run->finding->cause = cause ? cause : run->finding->cause;
        add_evidence(run, "%s is %s", broker->name, role_name(broker->role));
        strings_add_once(run->arena, &advice, line);
    }
    if (snapshot->single)
        set_advice(run, "The Recovery view shows what the broker is doing.");
    if (advice.count)
        set_advice(run, str_join(run->arena, advice, " "));
}

static void check_active(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        check_unavailable(run, "%s", snapshot->reason);
    else if (snapshot->verdict == VERDICT_NO_ACTIVE)
        raise_verdict(run, SEVERITY_CRITICAL, "No broker is active");
    if (snapshot->verdict != VERDICT_RECOVERING)
        return;
    raise_verdict(run, SEVERITY_WARNING, "No broker is active yet");
    run->finding->cause = "A broker opens its ports only once it has opened the store.";
}

static void check_standby(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;

    if (snapshot->verdict == VERDICT_UNKNOWN) {
        check_unavailable(run, "%s", snapshot->reason);
    } else if (snapshot->verdict == VERDICT_NO_STANDBY) {
        raise_verdict(run, SEVERITY_WARNING, "Nothing would take over safely");
        const Broker *other = snapshot_peer(snapshot, snapshot_active(snapshot));
        if (other->role != ROLE_STANDBY)
            run->finding->cause =
                arena_printf(run->arena, "%s is %s, and only a standby takes over.", other->name,
                             role_name(other->role));
    } else if (snapshot->verdict != VERDICT_HEALTHY) {
        check_skip(run, "there is no single active broker to take over from");
    }
}

static void cite_evidence(CheckRun *run, size_t broker, EvidenceSource source)
{
    const char *text = run->snapshot->brokers[broker].evidence[source].text;
    if (text)
        add_evidence(run, "%s: %s", evidence_source_name(source), text);
}

static void check_store_usable(CheckRun *run)
{
    const Broker *brokers = run->snapshot->brokers;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        BrokerFacts facts = broker_facts_for(run, i);
        StoreFailure failure =
            require_host(run, &facts) ? store_failure(run, i) : (StoreFailure){0};
        if (!failure.what)
            continue;
        bool is_standby_of_active =
            brokers[i].role == ROLE_STANDBY && snapshot_active(run->snapshot) != NO_BROKER;
        finding_raise(run, is_standby_of_active ? SEVERITY_WARNING : SEVERITY_CRITICAL,
                      brokers[i].name, "%s %s", brokers[i].name, failure.what);
        run->finding->cause = failure.cause;
        set_advice(run, failure.advice);
        cite_evidence(run, i, EVIDENCE_STORE);
        cite_evidence(run, i, EVIDENCE_LOCK);
        cite_evidence(run, i, EVIDENCE_LOG);
    }
}

/* The broker must restart to lock a new file, and may do so only while its peer is down. */
static const char *advise_on_deleted_lock(CheckRun *run, size_t index)
{
    const Broker *brokers = run->snapshot->brokers;
    size_t other = PEER_OF(run->pair, index);
    const char *name = brokers[index].name, *peer = brokers[other].name;
    const char *first =
        brokers[other].role == ROLE_DOWN
            ? arena_printf(run->arena, "Keep %s down. %s", peer,
                           broker_advice(run, index,
                                         "Run `amqtop stop NAME`, which disconnects its clients."))
            : arena_printf(run->arena, "%s Then stop %s, which disconnects its clients.",
                           broker_advice(run, other, "Run `amqtop stop NAME --hold` now."), name);
    return arena_printf(run->arena,
                        "%s Start %s again, so that it locks a new file, and start %s only once %s "
                        "is active. Do not put a `lock` file there by hand.",
                        first, name, peer, name);
}

/* Once two brokers have written, the findings about the split-brain say what to do. */
static void check_lock_in_place(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN || snapshot->contested == YES) {
        check_skip(run, "the split-brain comes first");
        return;
    }
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        const Broker *broker = &snapshot->brokers[i], *peer = snapshot_peer(snapshot, i);
        BrokerFacts facts = broker_facts_for(run, i);
        if (!require_host(run, &facts) || !broker->lockless || facts.locker != LOCKER_FILE)
            continue;
        finding_raise(run, SEVERITY_CRITICAL, broker->name,
                      "%s has the store open, and no lock keeps %s out", broker->name, peer->name);
        if (!facts.main.lock_deleted)
            run->finding->cause = "The broker has lost its lock, or was started without one.";
        set_advice(run, advise_on_deleted_lock(run, i));
        cite_evidence(run, i, EVIDENCE_LOCK);
        add_evidence(run, "%s is %s", peer->name, role_name(peer->role));
    }
}

/* How long the broker has waited according to its log. The result is capped at the age of the
 * process, because the host's clock may have jumped. */
static Millis time_waited(const BrokerFacts *facts)
{
    if (!facts->table || !facts->log || facts->phase != LOG_WAITING)
        return UNKNOWN;
    Millis logged = number_subtract(facts->table->clock, facts->log->waited_at);
    return MIN(logged, facts->now - facts->main.process->id->started_monotonic);
}

static Millis longest_failover(const BrokerFacts *facts)
{
    const char *type = facts->store ? facts->store->filesystem.type : NULL;
    bool remote =
        !type || str_starts(type, "nfs") || str_equal(type, "cifs") || str_equal(type, "smb3");
    return 2 * locking_interval(&facts_xml(facts)->locking) + (remote ? SERVER_LEASE : 0) +
           FAILOVER_MARGIN;
}

static void raise_stale_lock(CheckRun *run, const BrokerFacts *both)
{
    finding_raise(run, SEVERITY_CRITICAL, NULL,
                  "Both brokers wait for a lock that neither of them holds");
    if (both[0].locker == LOCKER_DATABASE) {
        run->finding->cause = "The database does not answer them, or a third broker or the session "
                              "of a dead host has the lock.";
        set_advice(run, "Check that the database answers. Then find out who has the row in "
                        "ACTIVEMQ_LOCK, and end that broker or session.");
    }
    for (const BrokerFacts *facts = both; facts < both + PAIR_SIZE; facts++) {
        const FileLock *lock = facts_store_lock(facts);
        add_evidence(run, "%s has waited for %s", facts->config->name,
                     duration_text(run, time_waited(facts)));
        if (!lock)
            continue;
        add_evidence(run, "another process on %s holds it: pid %" PRId64, facts->config->name,
                     lock->pid);
        run->finding->cause = "A third process holds the lock.";
        set_advice(run, arena_printf(run->arena,
                                     "Identify the process with `ps -fp %" PRId64
                                     "` on %s, and end it. Never delete `lock`: if that process "
                                     "is a broker, two would write the store.",
                                     lock->pid, facts->config->name));
    }
}

static void check_stale_lock(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    const Broker *a = &snapshot->brokers[0], *b = &snapshot->brokers[1];
    if (a->has_store_open || b->has_store_open)
        return;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        check_unavailable(run, "%s", snapshot->reason);
    if (a->role != ROLE_STANDBY || b->role != ROLE_STANDBY)
        return;
    if (store_failure(run, 0).what && store_failure(run, 1).what) {
        check_skip(run, "neither broker can open the lock file");
        return;
    }
    BrokerFacts both[PAIR_SIZE] = {broker_facts_for(run, 0), broker_facts_for(run, 1)};
    for (const BrokerFacts *facts = both; facts < both + PAIR_SIZE; facts++) {
        if (!known(time_waited(facts))) {
            check_unavailable(run, "both wait, and no log says since when for %s",
                              facts->config->name);
            return;
        }
        if (time_waited(facts) <= longest_failover(facts)) {
            check_skip(run, "both wait, but not yet for longer than a failover may take");
            return;
        }
    }
    raise_stale_lock(run, both);
}

static void check_start_async(const CheckedBroker *broker)
{
    if (broker->xml->start_async == TRI_UNKNOWN)
        skip_unresolved(broker, "startAsync");
    if (!installation_limits_wait(broker->installation))
        return;
    finding_raise(broker->run, SEVERITY_WARNING, broker->name,
                  "%s exits after 10 minutes as a standby", broker->name);
    advise_config_edit(broker, "remove startAsync from <broker>");
    add_evidence(broker->run, "startAsync=\"true\"");
    cite_config(broker);
}

static void check_fail_if_locked(const CheckedBroker *broker)
{
    if (broker->xml->locking.fail_if_locked == TRI_UNKNOWN && broker->xml->locker == LOCKER_FILE)
        skip_unresolved(broker, "failIfLocked");
    if (broker->xml->locking.fail_if_locked != YES)
        return;
    finding_raise(broker->run, SEVERITY_WARNING, broker->name, "%s can never be a standby",
                  broker->name);
    advise_config_edit(broker, "remove failIfLocked from <shared-file-locker>");
    add_evidence(broker->run, "failIfLocked=\"true\"");
    cite_config(broker);
}

static void check_locking_on(const CheckedBroker *broker)
{
    if (broker->xml->locker != LOCKER_NONE)
        return;
    finding_raise(broker->run, SEVERITY_CRITICAL, broker->name,
                  "%s takes no lock, so it can be active at the same time as its peer",
                  broker->name);
    if (broker->xml->adapter == ADAPTER_MEMORY) {
        broker->run->finding->cause = "<broker persistent=\"false\"> has no store, and so no lock.";
        advise_config_edit(broker, "remove persistent=\"false\", and give the broker the other "
                                   "broker's persistence adapter");
    } else {
        advise_config_edit(broker, "remove useLock=\"false\"");
    }
    cite_config(broker);
}

static bool has_lock_times(const CheckedBroker *broker)
{
    const Locking *locking = &broker->xml->locking;
    if (!known(locking->keep_alive))
        skip_unresolved(broker, "lockKeepAlivePeriod");
    else if (!known(locking->acquire_interval))
        skip_unresolved(broker, "lockAcquireSleepInterval");
    return known(locking->keep_alive) && known(locking->acquire_interval);
}

/* Adds the two intervals as evidence, and the advice to correct them. */
static void add_lock_times(const CheckedBroker *broker)
{
    const Locking *locking = &broker->xml->locking;
    add_evidence(broker->run,
                 "lockKeepAlivePeriod is %" PRId64 " ms, lockAcquireSleepInterval %" PRId64 " ms",
                 locking->keep_alive, locking->acquire_interval);
    cite_config(broker);
    Adapter adapter = broker->xml->adapter;
    advise_config_edit(broker, "set lockKeepAlivePeriod=\"%" PRId64 "\" on %s",
                       MAX(locking_interval(locking) / 2, 1),
                       adapter == ADAPTER_MKAHADB ? "<mKahaDB> (its stores ignore it)"
                       : adapter == ADAPTER_JDBC  ? "<jdbcPersistenceAdapter>"
                                                  : "<kahaDB>");
}

static void check_keep_alive_set(const CheckedBroker *broker)
{
    const BrokerXml *xml = broker->xml;
    if (xml->locker != LOCKER_FILE || !has_lock_times(broker) || xml->locking.keep_alive > 0)
        return;
    finding_raise(broker->run, SEVERITY_WARNING, broker->name,
                  "%s never checks that it still has the lock", broker->name);
    add_lock_times(broker);
}

static void check_keep_alive_period(const CheckedBroker *broker)
{
    const Locking *locking = &broker->xml->locking;
    if ((broker->xml->locker != LOCKER_FILE && !locking->lease) || !has_lock_times(broker) ||
        locking->keep_alive <= locking->acquire_interval / 2)
        return;
    finding_raise(broker->run, SEVERITY_INFO, broker->name,
                  "%s checks its lock less than twice in an acquire interval", broker->name);
    add_lock_times(broker);
}

static bool has_lease(const CheckedBroker *broker)
{
    return broker->xml->locker == LOCKER_DATABASE && broker->xml->locking.lease;
}

static void check_lease_renewal(const CheckedBroker *broker)
{
    const Locking *locking = &broker->xml->locking;
    if (!has_lease(broker) || !has_lock_times(broker) ||
        (locking->keep_alive > 0 && locking->keep_alive < locking->acquire_interval))
        return;
    finding_raise(broker->run, SEVERITY_CRITICAL, broker->name,
                  locking->keep_alive > 0 ? "The lease of %s runs out before it is renewed"
                                          : "%s never renews its lease",
                  broker->name);
    add_lock_times(broker);
}

static void check_lease(CheckRun *run)
{
    CheckedBroker a, b;
    for_each_config(run, check_lease_renewal);
    if (!require_config(run, 0, &a) || !require_config(run, 1, &b) || !has_lease(&a) ||
        !has_lease(&b))
        return;
    const char *holder = a.xml->locking.lease_holder, *other = b.xml->locking.lease_holder;
    if (!holder || !other)
        skip_unresolved(holder ? &b : &a, "leaseHolderId or brokerName");
    if (!holder || !str_equal(holder, other))
        return;
    finding_raise(run, SEVERITY_CRITICAL, NULL,
                  "Both brokers hold the lease under the same name, %s", holder);
    run->finding->cause =
        "leaseHolderId defaults to brokerName. With the same name, each broker renews the other's "
        "lease as its own, and neither learns that it has lost it.";
    set_advice(run, "Give each <lease-database-locker> its own leaseHolderId. It takes "
                    "effect at each broker's next start.");
    cite_config(&a);
    cite_config(&b);
}

static void check_stop_timeout(CheckRun *run, const char *name, const Installation *installation)
{
    bool raised = false;
    if (!installation->stop_limits.count)
        check_skip(run, "%s: no unit or script was found that limits its stop", name);
    FOR_EACH (const StopLimit, stop, installation->stop_limits) {
        if (!known(stop->limit))
            check_skip(run, "%s: %s in %s was not understood", name, stop->setting, stop->place);
        if (!known(stop->limit) || stop->limit >= run->thresholds->stop_within)
            continue;
        if (!raised)
            finding_raise(run, SEVERITY_WARNING, name,
                          "%s is given less than %s to stop before it is killed", name,
                          duration_text(run, run->thresholds->stop_within));
        raised = true;
        add_evidence(run, "%s is %s in %s, as read at %s", stop->setting,
                     duration_text(run, stop->limit), stop->place,
                     date_text(run, installation->read_at));
    }
}

static void check_stop(CheckRun *run)
{
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        const Installation *installation = require_installation(run, i);
        if (installation)
            check_stop_timeout(run, run->pair->brokers[i].name, installation);
    }
}

/* A clock was read during its round trip, so the midpoint is wrong by at most half of that. */
static void compare_clocks(CheckRun *run, const BrokerFacts *a, const BrokerFacts *b)
{
    const Reading *one = &a->table->reading, *other = &b->table->reading;
    Millis ahead = (a->table->clock - (one->asked + one->answered) / 2) -
                   (b->table->clock - (other->asked + other->answered) / 2);
    Millis uncertainty = (one->answered - one->asked + other->answered - other->asked) / 2;
    Millis skew = llabs(ahead), limit = run->thresholds->skew_over;
    if (skew - uncertainty <= limit) {
        if (skew + uncertainty > limit && !str_equal(a->table->boot_id, b->table->boot_id))
            check_skip(run, "the hosts answered too slowly to compare their clocks that closely");
        return;
    }
    finding_raise(run, SEVERITY_WARNING, NULL, "The clock of %s is %s ahead of %s",
                  (ahead > 0 ? a : b)->config->name, duration_text(run, skew),
                  (ahead > 0 ? b : a)->config->name);
    run->finding->measure = (double)skew;
    add_evidence(run, "%s ms apart, give or take %s ms for the round trips", count_text(run, skew),
                 count_text(run, uncertainty));
}

static void check_clocks(CheckRun *run)
{
    BrokerFacts a = broker_facts_for(run, 0), b = broker_facts_for(run, 1);
    if (!require_host(run, &a) || !require_host(run, &b))
        return;
    if (known(a.table->clock) && known(b.table->clock))
        compare_clocks(run, &a, &b);
    else
        check_skip(run, "a host did not report its time");
}

static const char *scheduler_directory(const BrokerXml *xml)
{
    return xml->scheduler ? xml->scheduler : xml->has_scheduler ? "an unknown directory" : NULL;
}

static const char *index_directory(const BrokerXml *xml)
{
    FOR_EACH (const StoreFilter, filter, xml->filters)
        if (filter->index)
            return filter->index;
    return xml->index;
}

/* Data that activemq.xml can place outside the store directory. */
typedef struct {
    const char *what, *setting;
    const char *(*directory)(const BrokerXml *xml); /* returns NULL if none is configured */
    Tristate (*is_shared)(const Observations *observed);
    Severity severity;
} OutsideDirectory;

static void check_outside_directory(CheckRun *run, OutsideDirectory outside)
{
    CheckedBroker brokers[PAIR_SIZE];
    if (!require_config(run, 0, &brokers[0]) || !require_config(run, 1, &brokers[1]))
        return;
    const char *directories[] = {outside.directory(brokers[0].xml),
                                 outside.directory(brokers[1].xml)};
    if (!directories[0] && !directories[1])
        return;
    Tristate shared = directories[0] && directories[1] ? outside.is_shared(run->observed) : NO;
    if (shared == TRI_UNKNOWN)
        check_skip(run, "the hosts did not both show the files of %s", outside.what);
    if (shared != NO)
        return;
    finding_raise(run, outside.severity, NULL, "%s and %s do not share %s", brokers[0].name,
                  brokers[1].name, outside.what);
    if (!directories[0] || !directories[1])
        run->finding->cause = arena_printf(
            run->arena, "Only %s sets %s, so the other looks for %s elsewhere or not at all.",
            brokers[!directories[0]].name, outside.setting, outside.what);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        add_evidence(run, "the directory of %s on %s: %s", outside.what, brokers[i].name,
                     directories[i] ? directories[i] : "none is set");
        cite_config(&brokers[i]);
    }
}

static void check_scheduler(CheckRun *run)
{
    check_outside_directory(run, (OutsideDirectory){"the scheduler's store", "schedulerSupport",
                                                    scheduler_directory, scheduler_is_shared,
                                                    SEVERITY_WARNING});
}

static void check_indexes(CheckRun *run)
{
    check_outside_directory(run, (OutsideDirectory){"the index", "indexDirectory", index_directory,
                                                    indexes_are_shared, SEVERITY_CRITICAL});
}

static const Check CHECKS[] = {
    {"no-active", .run = check_active,
     .cause = "Each broker is down, hung, waiting, or between two roles.",
     .advice =
         "A standby takes a free lock within lockAcquireSleepInterval, or on NFS once the server's "
         "lease is over. If both still wait after that, see the finding stale-lock."},
    {"no-standby", .run = check_standby, .needs_peer = true,
     .cause = "The other broker runs, but something would keep it from taking over, or let it do "
              "so too early.",
     .advice = "Do what the summary says, before the active broker fails."},
    {"store-unusable", .run = check_store_usable},
    {"lock-deleted", .run = check_lock_in_place, .needs_peer = true,
     .cause = "The `lock` file was deleted or replaced. The broker holds its lock on the old file, "
              "so the other would lock a new one at once, and both would write the store."},
    {"start-async", .each_config = check_start_async, .needs_peer = true,
     .cause = "With startAsync, ActiveMQ's start command waits 10 minutes for the broker to start, "
              "and then ends the JVM without logging why. A standby counts as not started."},
    {"fail-if-locked", .each_config = check_fail_if_locked, .needs_peer = true,
     .cause = "With failIfLocked, a broker that finds the lock taken fails to start instead of "
              "waiting."},
    {"unsafe-filesystem", .run = filesystem_check,
     .cause = "One disk mounted on two hosts is corrupted by both, and its lock holds on neither. "
              "Two separate disks share no messages.",
     .advice = "Stop the standby and unmount the store there. Put the store on NFSv4.1 or GFS2."},
    {"stale-lock", .run = check_stale_lock, .needs_peer = true,
     .cause = "No process on these hosts was found to hold the lock. A third host has it, or the "
              "file server still keeps it for a host that died.",
     .advice = "Find the lock's owner in the file server's list of locks. End that process, or "
               "bring the dead host back. Never delete `lock`: if its owner is still running, two "
               "brokers will write the store."},
    {"lock-disabled", .each_config = check_locking_on, .needs_peer = true,
     .cause = "useLock=\"false\" is set on its persistence adapter."},
    {"keepalive-off", .each_config = check_keep_alive_set, .needs_peer = true,
     .cause = "lockKeepAlivePeriod is 0, the default. If `lock` is deleted or replaced, this "
              "broker stays active while the other starts."},
    {"keepalive-too-slow", .each_config = check_keep_alive_period, .needs_peer = true,
     .cause = "The longer lockKeepAlivePeriod is, the longer a broker stays active after it has "
              "lost the lock."},
    {"lease-misconfigured", .run = check_lease, .needs_peer = true,
     .cause = "A lease lasts lockAcquireSleepInterval and is renewed every lockKeepAlivePeriod. "
              "Once the lease expires, the standby becomes active too."},
    {"scheduler-not-shared", .run = check_scheduler, .needs_peer = true,
     .cause = "The scheduler keeps delayed messages, and those of the redeliveryPlugin, in a store "
              "of its own. By default that is under each host's dataDirectory, so after a failover "
              "they are not delivered until the same broker is active again.",
     .advice = "Give both brokers schedulerSupport, and one schedulerDirectory on the shared "
               "filesystem. Stop both, the standby first; copy the active broker's scheduler "
               "directory there; and start them."},
    {"index-not-shared", .run = check_indexes, .needs_peer = true,
     .cause = "indexDirectory is on each host's own disk. A broker that takes over opens the index "
              "as it last left it, which may name journal files that are gone. It may then fail to "
              "start, lose messages or deliver them again.",
     .advice =
         "Stop both brokers, the standby first. Move db.data, db.redo and db.free from the host "
         "that was active into the store directory, and take indexDirectory out on both hosts."},
    {"stop-timeout-short", .run = check_stop,
     .cause = "A stop writes the index out, which takes a while on a large store. SIGKILL in the "
              "middle makes the next start a recovery.",
     .advice = "Raise that setting; a few minutes cost nothing when the stop is quick."},
    {"clock-skew", .run = check_clocks, .needs_peer = true,
     .cause = "A host's clock is wrong. After a failover messages expire early or late, and a "
              "lease can be taken while it is still held.",
     .advice = "Run NTP on both hosts; `timedatectl` shows whether they are synchronised."},
};

const CheckGroup FAILOVER_CHECKS = CHECK_GROUP(CHECKS);
