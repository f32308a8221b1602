/* Whether a failover would work now. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/findings/check_util.h"
#include "probes/checks/roles/store_access.h"
#include "probes/checks/shared_directories.h"

enum {
    SERVER_LEASE = 90 * SECOND, /* for which a file server keeps the lock of a dead host */
    HANDOVER_SLACK = 2 * SECOND,
};

/* What keeps the broker from its store, as its role has it. */
static StoreFailure store_failure(CheckRun *run, size_t broker)
{
    BrokerFacts c = setup_case(run, broker), peer = setup_case(run, pair_peer(broker));
    Role role = run->input->snapshot->brokers[broker].role;
    if (role == ROLE_STANDBY)
        return store_failure_of_waiter(&c, &peer);
    return role == ROLE_HUNG || role == ROLE_ACTIVE ? store_failure_of_holder(&c)
                                                    : (StoreFailure){0};
}

/* What has to be put right before a broker that is down would stay up, or "". The fix for a cause
 * is part of its summary. */
static const char *before_start(CheckRun *run, const Broker *broker)
{
    const Diagnosis *diagnosis = broker->diagnosis;
    const HoldMarker *hold = markers_find_hold(&run->input->snapshot->markers, broker->name);
    if (hold)
        return arena_printf(run->arena, "%s; see first that this is no longer needed. ",
                            hold_marker_describe(run->arena, hold));
    if (!diagnosis || str_equal(diagnosis->cause, "killed") ||
        str_equal(diagnosis->cause, "lock-lost") || !diagnosis->attempts)
        return "";
    return arena_printf(run->arena, "%s %s. ", broker->name, diagnosis->summary);
}

static const char *advise_on_damage(CheckRun *run, size_t index)
{
    const Broker *broker = &run->input->snapshot->brokers[index];
    const RecoveryOption *best = broker->diagnosis->recovery_options.items;
    const char *command =
        str_starts(best->instructions, "amqtop rebuild-index") ? "Run `amqtop rebuild-index`. "
        : str_starts(best->instructions, "amqtop repair")      ? "Run `amqtop repair`. "
                                                               : "";
    return arena_printf(
        run->arena, "%s will fail again on this store, and the least loss is to %s. %s",
        broker->name, best->title,
        setup_advise(run, index,
                     arena_printf(run->arena, "%sThe Recovery view has each way out.", command)));
}

static const char *advise_on_down(CheckRun *run, size_t index)
{
    const Broker *brokers = run->input->snapshot->brokers, *broker = &brokers[index];
    BrokerFacts c = setup_case(run, index);
    if (brokers[pair_peer(index)].lockless)
        return arena_printf(run->arena,
                            "Do not start %s: no lock would keep it from serving beside %s.",
                            broker->name, brokers[pair_peer(index)].name);
    if (c.store && c.store->directory_exists == NO)
        return arena_printf(run->arena,
                            "Mount the store on %s before it starts. It does not find %s, and "
                            "would make an empty store there.",
                            broker->name, c.store->path);
    if (broker->diagnosis && broker->diagnosis->recovery_options.count)
        return advise_on_damage(run, index);
    const char *first = before_start(run, broker);
    return arena_printf(
        run->arena, "%s%s", first,
        setup_advise(run, index,
                     *first ? "Then run `amqtop start NAME`." : "Run `amqtop start NAME`."));
}

/* NULL if there is nothing to do about that broker. */
static const char *advise_on(CheckRun *run, size_t index)
{
    const Broker *broker = &run->input->snapshot->brokers[index];
    StoreFailure failure = store_failure(run, index);
    if (failure.what)
        return arena_strdup(run->arena, failure.advice);
    /* Beside a hung holder it could only wait, or take a lease that has lapsed. */
    const Broker *peer = &run->input->snapshot->brokers[pair_peer(index)];
    if (broker->role == ROLE_DOWN)
        return peer->role == ROLE_HUNG && peer->has_store_open ? NULL : advise_on_down(run, index);
    if (broker->role == ROLE_HUNG)
        return arena_printf(run->arena, "See to %s, which %s.", broker->name,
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

/* Each broker that is in trouble adds its own advice. */
static Finding *raise_verdict(CheckRun *run, Severity severity, const char *summary)
{
    const Snapshot *snapshot = run->input->snapshot;
    Finding *finding = finding_raise(run, severity, NULL, "%s: %s", summary, snapshot->reason);
    Strings advice = {0};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Broker *broker = &snapshot->brokers[i];
        const char *line = advise_on(run, i), *cause = store_failure(run, i).cause;
        finding->cause = cause ? cause : finding->cause;
        finding_add_evidence(run, finding, "%s is %s", broker->name, role_name(broker->role));
        if (line && !strings_contain(advice, line))
            *ARRAY_PUSH(run->arena, advice) = line;
    }
    if (advice.count)
        finding->advice = str_join(run->arena, advice, " ");
    return finding;
}

static void check_active(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        check_unavailable(run, "%s", snapshot->reason);
    else if (snapshot->verdict == VERDICT_NO_ACTIVE)
        raise_verdict(run, SEVERITY_CRITICAL, "No broker serves");
    else if (snapshot->verdict == VERDICT_RECOVERING)
        raise_verdict(run, SEVERITY_WARNING, "No broker serves yet")->cause =
            "A broker opens its ports only once it has opened the store.";
}

static void raise_no_standby(CheckRun *run)
{
    const Broker *brokers = run->input->snapshot->brokers;
    const Broker *other = &brokers[brokers[0].role == ROLE_ACTIVE];
    Finding *finding = raise_verdict(run, SEVERITY_WARNING, "Nothing would take over safely");
    if (other->role != ROLE_STANDBY)
        finding->cause = arena_printf(run->arena, "%s is %s, and only a standby takes over.",
                                      other->name, role_name(other->role));
}

static void check_standby(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        check_unavailable(run, "%s", snapshot->reason);
    else if (snapshot->verdict == VERDICT_NO_STANDBY)
        raise_no_standby(run);
    else if (snapshot->verdict != VERDICT_HEALTHY)
        check_skip(run, "there is no one active broker to take over from");
}

static void cite(CheckRun *run, Finding *finding, size_t broker, EvidenceSource source)
{
    const char *text = run->input->snapshot->brokers[broker].evidence[source].text;
    if (text)
        finding_add_evidence(run, finding, "%s: %s", evidence_source_name(source), text);
}

static void check_store_usable(CheckRun *run)
{
    const Broker *brokers = run->input->snapshot->brokers;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        BrokerFacts c = setup_case(run, i);
        StoreFailure failure = setup_sees_host(run, &c) ? store_failure(run, i) : (StoreFailure){0};
        if (!failure.what)
            continue;
        bool is_spare =
            brokers[i].role == ROLE_STANDBY && brokers[pair_peer(i)].role == ROLE_ACTIVE;
        Finding *finding = finding_raise(run, is_spare ? SEVERITY_WARNING : SEVERITY_CRITICAL,
                                         brokers[i].name, "%s %s", brokers[i].name, failure.what);
        finding->cause = failure.cause;
        finding->advice = failure.advice;
        cite(run, finding, i, EVIDENCE_STORE);
        cite(run, finding, i, EVIDENCE_LOCK);
        cite(run, finding, i, EVIDENCE_LOG);
    }
}

/* The holder has to start again to lock a new file, and may do so only while the other is down. */
static const char *advise_on_deleted_lock(CheckRun *run, size_t has_store_open)
{
    const Broker *brokers = run->input->snapshot->brokers;
    const char *name = brokers[has_store_open].name,
               *peer = brokers[pair_peer(has_store_open)].name;
    const char *first =
        brokers[pair_peer(has_store_open)].role == ROLE_DOWN
            ? arena_printf(run->arena, "Keep %s down. %s", peer,
                           setup_advise(run, has_store_open,
                                        "Run `amqtop stop NAME`, which cuts its clients off."))
            : arena_printf(run->arena, "%s Then stop %s, which cuts its clients off.",
                           setup_advise(run, pair_peer(has_store_open),
                                        "Run `amqtop stop NAME --hold` now."),
                           name);
    return arena_printf(run->arena,
                        "%s Start %s again, so that it locks a new file, and start %s only once "
                        "%s serves. Do not put a `lock` file there by hand.",
                        first, name, peer, name);
}

/* Once two brokers have written, the findings about the split-brain say what to do. */
static void check_lock_in_place(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN || snapshot->contested == YES) {
        check_skip(run, "the split-brain comes first");
        return;
    }
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Broker *broker = &snapshot->brokers[i], *peer = &snapshot->brokers[pair_peer(i)];
        BrokerFacts c = setup_case(run, i);
        if (!setup_sees_host(run, &c) || !broker->lockless || c.locker != LOCKER_FILE)
            continue;
        Finding *finding = finding_raise(run, SEVERITY_CRITICAL, broker->name,
                                         "%s has the store open, and no lock keeps %s out",
                                         broker->name, peer->name);
        if (!c.main.lock_deleted)
            finding->cause = "The broker has lost its lock, or was started without one.";
        finding->advice = advise_on_deleted_lock(run, i);
        cite(run, finding, i, EVIDENCE_LOCK);
        finding_add_evidence(run, finding, "%s is %s", peer->name, role_name(peer->role));
    }
}

/* By its log, but no longer than it has lived, since the host's clock may have jumped. */
static Millis waited(const BrokerFacts *c)
{
    if (!c->table || !c->log || c->phase != LOG_WAITING)
        return UNKNOWN;
    Millis logged = number_add(c->table->clock, number_multiply(c->log->waited_at, -1));
    return MIN(logged, c->now - c->main.process->id->started_monotonic);
}

static Millis longest_failover(const BrokerFacts *c)
{
    const char *type = c->store ? c->store->filesystem.type : NULL;
    bool remote =
        !type || str_starts(type, "nfs") || str_equal(type, "cifs") || str_equal(type, "smb3");
    return 2 * locking_interval(&c->table->installation->xml.locking) +
           (remote ? SERVER_LEASE : 0) + HANDOVER_SLACK;
}

static void raise_stale_lock(CheckRun *run, const BrokerFacts *cases)
{
    Finding *finding = finding_raise(run, SEVERITY_CRITICAL, NULL,
                                     "Both brokers wait for a lock that neither of them holds");
    if (cases[0].locker == LOCKER_DATABASE) {
        finding->cause = "The database does not answer them, or a third broker or the session of "
                         "a dead host has the lock.";
        finding->advice = "Check that the database answers. Then look there for who has the row in "
                          "ACTIVEMQ_LOCK, and end that broker or session.";
    }
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        const FileLock *lock = case_store_lock(c);
        finding_add_evidence(run, finding, "%s has waited for %s", c->config->name,
                             audit_duration(run, waited(c)));
        if (!lock)
            continue;
        finding_add_evidence(run, finding, "another process on %s holds it: pid %" PRId64,
                             c->config->name, lock->pid);
        finding->cause = "A third process holds the lock.";
        finding->advice = arena_printf(run->arena,
                                       "See what it is with `ps -fp %" PRId64
                                       "` on %s, and end it. Never delete `lock`: if "
                                       "that process is a broker, two would write the store.",
                                       lock->pid, c->config->name);
    }
}

static void check_stale_lock(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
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
    BrokerFacts cases[PAIR_SIZE] = {setup_case(run, 0), setup_case(run, 1)};
    for (const BrokerFacts *c = cases; c < cases + PAIR_SIZE; c++) {
        if (!known(waited(c))) {
            check_unavailable(run, "both wait, and no log says since when for %s", c->config->name);
            return;
        }
        if (waited(c) <= longest_failover(c)) {
            check_skip(run, "both wait, but not yet for longer than a failover may take");
            return;
        }
    }
    raise_stale_lock(run, cases);
}

static void judge_start_async(const CheckedBroker *setup)
{
    if (setup->xml->start_async == TRI_UNKNOWN)
        setup_unresolved(setup, "startAsync");
    if (!installation_limits_wait(setup->installation))
        return;
    Finding *finding = finding_raise(setup->run, SEVERITY_WARNING, setup->name,
                                     "%s exits after 10 minutes as a standby", setup->name);
    finding->advice = setup_advise_edit(setup, "remove startAsync from <broker>");
    finding_add_evidence(setup->run, finding, "startAsync=\"true\"");
    setup_cite(setup, finding);
}

static void check_start_async(CheckRun *run)
{
    setup_check_each(run, judge_start_async);
}

static void judge_fail_if_locked(const CheckedBroker *setup)
{
    if (setup->xml->locking.fail_if_locked == TRI_UNKNOWN && setup->xml->locker == LOCKER_FILE)
        setup_unresolved(setup, "failIfLocked");
    if (setup->xml->locking.fail_if_locked != YES)
        return;
    Finding *finding = finding_raise(setup->run, SEVERITY_WARNING, setup->name,
                                     "%s can never be a standby", setup->name);
    finding->advice = setup_advise_edit(setup, "remove failIfLocked from <shared-file-locker>");
    finding_add_evidence(setup->run, finding, "failIfLocked=\"true\"");
    setup_cite(setup, finding);
}

static void check_fail_if_locked(CheckRun *run)
{
    setup_check_each(run, judge_fail_if_locked);
}

static void judge_lock_in_use(const CheckedBroker *setup)
{
    if (setup->xml->locker != LOCKER_NONE)
        return;
    Finding *finding =
        finding_raise(setup->run, SEVERITY_CRITICAL, setup->name,
                      "%s takes no lock, so it can serve beside its peer", setup->name);
    if (setup->xml->adapter == ADAPTER_MEMORY) {
        finding->cause = "<broker persistent=\"false\"> has no store, and so no lock.";
        finding->advice = setup_advise_edit(
            setup, "remove that attribute, and give it the other broker's persistence adapter");
    } else {
        finding->advice = setup_advise_edit(setup, "remove that attribute");
    }
    setup_cite(setup, finding);
}

static void check_lock_in_use(CheckRun *run)
{
    setup_check_each(run, judge_lock_in_use);
}

static bool has_lock_times(const CheckedBroker *setup)
{
    const Locking *locking = &setup->xml->locking;
    if (!known(locking->keep_alive))
        setup_unresolved(setup, "lockKeepAlivePeriod");
    else if (!known(locking->acquire_interval))
        setup_unresolved(setup, "lockAcquireSleepInterval");
    return known(locking->keep_alive) && known(locking->acquire_interval);
}

/* Adds the two times as evidence, and the advice to put them right. */
static void add_lock_times(const CheckedBroker *setup, Finding *finding)
{
    const Locking *locking = &setup->xml->locking;
    finding_add_evidence(setup->run, finding,
                         "lockKeepAlivePeriod is %" PRId64 " ms, lockAcquireSleepInterval %" PRId64
                         " ms",
                         locking->keep_alive, locking->acquire_interval);
    setup_cite(setup, finding);
    Adapter adapter = setup->xml->adapter;
    finding->advice =
        setup_advise_edit(setup, "set lockKeepAlivePeriod=\"%" PRId64 "\" on %s",
                          MAX(locking_interval(locking) / 2, 1),
                          adapter == ADAPTER_MKAHADB ? "<mKahaDB> (its stores ignore it)"
                          : adapter == ADAPTER_JDBC  ? "<jdbcPersistenceAdapter>"
                                                     : "<kahaDB>");
}

static void judge_keep_alive_on(const CheckedBroker *setup)
{
    const BrokerXml *xml = setup->xml;
    if (xml->locker != LOCKER_FILE || !has_lock_times(setup) || xml->locking.keep_alive > 0)
        return;
    Finding *finding = finding_raise(setup->run, SEVERITY_WARNING, setup->name,
                                     "%s never checks that it still has the lock", setup->name);
    add_lock_times(setup, finding);
}

static void check_keep_alive_on(CheckRun *run)
{
    setup_check_each(run, judge_keep_alive_on);
}

static void judge_keep_alive_pace(const CheckedBroker *setup)
{
    const Locking *locking = &setup->xml->locking;
    if ((setup->xml->locker != LOCKER_FILE && !locking->lease) || !has_lock_times(setup) ||
        locking->keep_alive <= locking->acquire_interval / 2)
        return;
    add_lock_times(setup, finding_raise(setup->run, SEVERITY_INFO, setup->name,
                                        "%s checks its lock less than twice in an acquire interval",
                                        setup->name));
}

static void check_keep_alive_pace(CheckRun *run)
{
    setup_check_each(run, judge_keep_alive_pace);
}

static bool has_lease(const CheckedBroker *setup)
{
    return setup->xml->locker == LOCKER_DATABASE && setup->xml->locking.lease;
}

static void judge_renewal(const CheckedBroker *setup)
{
    const Locking *locking = &setup->xml->locking;
    if (!has_lease(setup) || !has_lock_times(setup) ||
        (locking->keep_alive > 0 && locking->keep_alive < locking->acquire_interval))
        return;
    add_lock_times(setup, finding_raise(setup->run, SEVERITY_CRITICAL, setup->name,
                                        locking->keep_alive > 0
                                            ? "The lease of %s runs out before it is renewed"
                                            : "%s never renews its lease",
                                        setup->name));
}

static void judge_holders(const CheckedBroker *a, const CheckedBroker *b)
{
    const char *has_store_open = a->xml->locking.lease_holder,
               *other = b->xml->locking.lease_holder;
    if (!has_store_open || !other)
        setup_unresolved(has_store_open ? b : a, "leaseHolderId or brokerName");
    if (!has_store_open || !str_equal(has_store_open, other))
        return;
    Finding *finding =
        finding_raise(a->run, SEVERITY_CRITICAL, NULL,
                      "Both brokers hold the lease under one name, %s", has_store_open);
    finding->cause = "leaseHolderId defaults to brokerName. With one name, each broker renews the "
                     "other's lease as its own, and neither learns that it has lost it.";
    finding->advice = "Give each <lease-database-locker> its own leaseHolderId. It takes effect at "
                      "each broker's next start.";
    setup_cite(a, finding);
    setup_cite(b, finding);
}

static void check_lease(CheckRun *run)
{
    CheckedBroker a, b;
    setup_check_each(run, judge_renewal);
    if (setup_open(run, 0, &a) && setup_open(run, 1, &b) && has_lease(&a) && has_lease(&b))
        judge_holders(&a, &b);
}

static void judge_stop(CheckRun *run, const char *name, const Installation *installation)
{
    Finding *finding = NULL;
    if (!installation->stop_limits.count)
        check_skip(run, "%s: no unit or script was found that limits its stop", name);
    FOR_EACH (const StopLimit, stop, installation->stop_limits) {
        if (!known(stop->limit))
            check_skip(run, "%s: %s in %s was not understood", name, stop->setting, stop->place);
        if (!known(stop->limit) || stop->limit >= run->thresholds->stop_within)
            continue;
        if (!finding)
            finding = finding_raise(run, SEVERITY_WARNING, name,
                                    "%s is given less than %s to stop before it is killed", name,
                                    audit_duration(run, run->thresholds->stop_within));
        finding_add_evidence(run, finding, "%s is %s in %s, as read at %s", stop->setting,
                             audit_duration(run, stop->limit), stop->place,
                             audit_date(run, installation->read_at));
    }
}

static void check_stop(CheckRun *run)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Installation *installation = audit_installation(run, i);
        if (installation)
            judge_stop(run, run->input->pair->brokers[i].name, installation);
    }
}

/* Each clock was read at some instant of its round trip, so the middle is off by half at most. */
static void judge_clocks(CheckRun *run, const BrokerFacts *a, const BrokerFacts *b)
{
    const Reading *one = &a->table->reading, *other = &b->table->reading;
    Millis ahead = (a->table->clock - (one->asked + one->answered) / 2) -
                   (b->table->clock - (other->asked + other->answered) / 2);
    Millis doubt = (one->answered - one->asked + other->answered - other->asked) / 2;
    Millis skew = llabs(ahead), limit = run->thresholds->skew_over;
    if (skew - doubt <= limit) {
        if (skew + doubt > limit && !str_equal(a->table->boot_id, b->table->boot_id))
            check_skip(run, "the hosts answered too slowly to compare their clocks that closely");
        return;
    }
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, NULL, "The clock of %s is %s ahead of %s",
                      (ahead > 0 ? a : b)->config->name, audit_duration(run, skew),
                      (ahead > 0 ? b : a)->config->name);
    finding->measure = (double)skew;
    finding_add_evidence(run, finding, "%s ms apart, give or take %s ms for the round trips",
                         audit_count(run, skew), audit_count(run, doubt));
}

static void check_clocks(CheckRun *run)
{
    BrokerFacts a = setup_case(run, 0), b = setup_case(run, 1);
    if (!setup_sees_host(run, &a) || !setup_sees_host(run, &b))
        return;
    if (known(a.table->clock) && known(b.table->clock))
        judge_clocks(run, &a, &b);
    else
        check_skip(run, "a host did not tell its time");
}

static const char *scheduler_directory(const BrokerXml *xml)
{
    return xml->scheduler ? xml->scheduler : xml->has_scheduler ? "an unknown folder" : NULL;
}

static const char *index_directory(const BrokerXml *xml)
{
    FOR_EACH (const StoreFilter, filter, xml->filters)
        if (filter->index)
            return filter->index;
    return xml->index;
}

/* Something that activemq.xml can place outside the store's folder. */
typedef struct {
    const char *what, *setting;
    const char *(*directory)(const BrokerXml *xml); /* NULL if the broker has no such folder */
    Tristate (*is_shared)(const Observations *observed);
    Severity severity;
} OutsideDirectory;

static void judge_outside_directory(CheckRun *run, OutsideDirectory outside)
{
    CheckedBroker setups[PAIR_SIZE];
    if (!setup_open(run, 0, &setups[0]) || !setup_open(run, 1, &setups[1]))
        return;
    const char *directories[] = {outside.directory(setups[0].xml),
                                 outside.directory(setups[1].xml)};
    if (!directories[0] && !directories[1])
        return;
    Tristate shared =
        directories[0] && directories[1] ? outside.is_shared(run->input->observed) : NO;
    if (shared == TRI_UNKNOWN)
        check_skip(run, "the hosts did not both show the files of %s", outside.what);
    if (shared != NO)
        return;
    Finding *finding = finding_raise(run, outside.severity, NULL, "%s and %s do not share %s",
                                     setups[0].name, setups[1].name, outside.what);
    if (!directories[0] || !directories[1]) {
        finding->cause = arena_printf(run->arena,
                                      "Only %s sets %s, so the other looks for %s "
                                      "elsewhere or not at all.",
                                      setups[!directories[0]].name, outside.setting, outside.what);
    }
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        finding_add_evidence(run, finding, "the folder of %s on %s: %s", outside.what,
                             setups[i].name, directories[i] ? directories[i] : "none is set");
        setup_cite(&setups[i], finding);
    }
}

static void check_scheduler(CheckRun *run)
{
    judge_outside_directory(run, (OutsideDirectory){"the scheduler's store", "schedulerSupport",
                                                    scheduler_directory, scheduler_is_shared,
                                                    SEVERITY_WARNING});
}

static void check_indexes(CheckRun *run)
{
    judge_outside_directory(run, (OutsideDirectory){"the index", "indexDirectory", index_directory,
                                                    indexes_are_shared, SEVERITY_CRITICAL});
}

static const Check CHECKS[] = {
    {"no-active", check_active, "Each broker is down, hung, waiting, or between two roles.",
     "A standby takes a free lock within lockAcquireSleepInterval, or on NFS once the server's "
     "lease is over. If both still wait after that, the stale-lock finding has the way."},
    {"no-standby", check_standby,
     "The other broker runs, but something would keep it from taking over, or let it do so too "
     "early.",
     "Do what the summary says, before the active broker fails."},
    {"store-unusable", check_store_usable, "The broker cannot write to its store.",
     "Check the store's mount and rights, or the database."},
    {"lock-deleted", check_lock_in_place,
     "The `lock` file was deleted or replaced. The broker holds its lock on the old file, so the "
     "other would lock a new one at once, and both would write the store.",
     "Keep the other broker down, and restart this one."},
    {"start-async", check_start_async,
     "With startAsync, ActiveMQ's start command waits 10 minutes for the broker to start, and then "
     "ends the JVM without logging why. A standby has not started.",
     "Remove startAsync from <broker>."},
    {"fail-if-locked", check_fail_if_locked,
     "With failIfLocked, a broker that finds the lock taken fails to start, where it should wait.",
     "Remove failIfLocked from the locker."},
    {"unsafe-filesystem", filesystem_check,
     "One disk mounted on two hosts is corrupted by both, and its lock holds on neither. Two "
     "separate disks share no messages.",
     "Stop the standby and unmount the store there. Put the store on NFSv4.1 or GFS2."},
    {"stale-lock", check_stale_lock,
     "No process on these hosts is seen to hold the lock. A third host has it, or the file server "
     "still keeps it for a host that died.",
     "Find the holder in the server's list of locks. End it there, or bring the "
     "dead host back. Never delete `lock`: if its holder lives, two brokers will write the store."},
    {"lock-disabled", check_lock_in_use, "useLock=\"false\" is set on its persistence adapter.",
     "Remove that attribute before this broker next starts beside the other."},
    {"keepalive-off", check_keep_alive_on,
     "lockKeepAlivePeriod is 0, the default. If `lock` is deleted or replaced, this broker serves "
     "on while the other starts.",
     "Set lockKeepAlivePeriod on the persistence adapter."},
    {"keepalive-too-slow", check_keep_alive_pace,
     "The longer lockKeepAlivePeriod is, the longer a broker serves on after it has lost the lock.",
     "Set lockKeepAlivePeriod to half of lockAcquireSleepInterval or less."},
    {"lease-misconfigured", check_lease,
     "A lease lasts lockAcquireSleepInterval and is renewed every lockKeepAlivePeriod. Once it "
     "lapses, the standby starts beside the active broker.",
     "Set lockKeepAlivePeriod on the persistence adapter to half of the locker's "
     "lockAcquireSleepInterval or less."},
    {"scheduler-not-shared", check_scheduler,
     "The scheduler keeps delayed messages, and those of the redeliveryPlugin, in a store of its "
     "own. By default that is under each host's dataDirectory, so after a failover they are not "
     "delivered until the same broker is active again.",
     "Give both brokers schedulerSupport, and one schedulerDirectory on the shared filesystem. "
     "Stop both, the standby first; copy the active broker's scheduler folder there; and start "
     "them."},
    {"index-not-shared", check_indexes,
     "indexDirectory is on each host's own disk. A broker that takes over opens the index as it "
     "last left it, which may name journal files that are gone. It may then fail to start, lose "
     "messages or deliver them again.",
     "Stop both brokers, the standby first. Move db.data, db.redo and db.free from the host that "
     "was active into the store's folder, and take indexDirectory out on both hosts."},
    {"stop-timeout-short", check_stop,
     "A stop writes the index out, which takes a while on a large store. SIGKILL in the middle "
     "makes the next start a recovery.",
     "Raise that setting; a few minutes cost nothing when the stop is quick."},
    {"clock-skew", check_clocks,
     "A host does not keep time. After a failover messages expire early or late, and a lease can "
     "be taken while it is still held.",
     "Run NTP on both hosts; `timedatectl` shows whether they are synchronised."},
};

const CheckGroup FAILOVER_CHECKS = CHECK_GROUP(CHECKS);
