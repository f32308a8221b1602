/* Whether a failover would work now. */
#include <inttypes.h>
#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/checks/filesystem.h"
#include "probes/checks/groups.h"
#include "probes/checks/setup.h"
#include "probes/checks/shared_folders.h"

enum {
    USUAL_ACQUIRE_INTERVAL = 10 * SECOND,
    SERVER_LEASE = 90 * SECOND, /* for which a file server keeps the lock of a dead host */
    HANDOVER_SLACK = 2 * SECOND,
};

static void raise_verdict(Audit *audit, Severity severity, const char *summary)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    Finding *finding = audit_raise(audit, severity, NULL, "%s: %s", summary, snapshot->reason);
    for (const Broker *broker = snapshot->brokers; broker < snapshot->brokers + PAIR_SIZE; broker++)
        audit_evidence(audit, finding, "%s is %s", broker->name, role_name(broker->role));
}

static void check_active(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        audit_blind(audit, "%s", snapshot->reason);
    else if (snapshot->verdict == VERDICT_NO_ACTIVE)
        raise_verdict(audit, SEVERITY_CRITICAL, "No broker serves");
    else if (snapshot->verdict == VERDICT_RECOVERING)
        raise_verdict(audit, SEVERITY_WARNING, "No broker serves yet");
}

static void check_standby(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        audit_blind(audit, "%s", snapshot->reason);
    else if (snapshot->verdict == VERDICT_NO_STANDBY)
        raise_verdict(audit, SEVERITY_WARNING, "Nothing would take over");
    else if (snapshot->verdict != VERDICT_HEALTHY)
        audit_skip(audit, "there is no one active broker to take over from");
}

/* By its log; or UNKNOWN. */
static Millis waited(const Case *c)
{
    bool told = c->table && c->log && c->phase == LOG_WAITING;
    return told ? number_add(c->table->clock, number_multiply(c->log->waited_at, -1)) : UNKNOWN;
}

static Millis longest_failover(const Case *c)
{
    const Locking *locking = &c->table->installation->xml.locking;
    Millis interval = locking->acquire_interval > 0 && locking->acquire_interval < DAY
                          ? locking->acquire_interval
                          : USUAL_ACQUIRE_INTERVAL;
    const char *type = c->store ? c->store->filesystem.type : NULL;
    bool remote =
        !type || str_starts(type, "nfs") || str_equal(type, "cifs") || str_equal(type, "smb3");
    return 2 * interval + (remote ? SERVER_LEASE : 0) + HANDOVER_SLACK;
}

static void raise_stale_lock(Audit *audit, const Case *cases)
{
    Finding *finding = audit_raise(audit, SEVERITY_CRITICAL, NULL,
                                   "Both brokers wait for a lock that neither of them holds");
    for (const Case *c = cases; c < cases + PAIR_SIZE; c++) {
        const FileLock *lock = case_store_lock(c);
        audit_evidence(audit, finding, "%s has waited for %s", c->config->name,
                       audit_duration(audit, waited(c)));
        if (lock)
            audit_evidence(audit, finding, "another process on %s holds it: pid %" PRId64,
                           c->config->name, lock->pid);
    }
}

static void check_stale_lock(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    const Broker *a = &snapshot->brokers[0], *b = &snapshot->brokers[1];
    if (a->holder || b->holder)
        return;
    if (snapshot->verdict == VERDICT_UNKNOWN)
        audit_blind(audit, "%s", snapshot->reason);
    if (a->role != ROLE_STANDBY || b->role != ROLE_STANDBY)
        return;
    Case cases[PAIR_SIZE] = {setup_case(audit, 0), setup_case(audit, 1)};
    for (const Case *c = cases; c < cases + PAIR_SIZE; c++) {
        if (!known(waited(c))) {
            audit_blind(audit, "both wait, and no log says since when for %s", c->config->name);
            return;
        }
        if (waited(c) <= longest_failover(c)) {
            audit_skip(audit, "both wait, but not yet for longer than a failover may take");
            return;
        }
    }
    raise_stale_lock(audit, cases);
}

static void judge_lock_in_use(const Setup *setup)
{
    if (setup->xml->locker != LOCKER_NONE)
        return;
    Finding *finding =
        audit_raise(setup->audit, SEVERITY_CRITICAL, setup->name,
                    "%s takes no lock, so it can serve beside its peer", setup->name);
    if (setup->xml->adapter == ADAPTER_MEMORY) {
        finding->cause = "<broker persistent=\"false\"> has no store, and so no lock.";
        finding->advice = "Remove that attribute, and give both brokers the same store.";
    }
    setup_cite(setup, finding);
}

static void check_lock_in_use(Audit *audit)
{
    setup_check_each(audit, judge_lock_in_use);
}

static bool has_lock_times(const Setup *setup)
{
    const Locking *locking = &setup->xml->locking;
    if (!known(locking->keep_alive))
        setup_unresolved(setup, "lockKeepAlivePeriod");
    else if (!known(locking->acquire_interval))
        setup_unresolved(setup, "lockAcquireSleepInterval");
    return known(locking->keep_alive) && known(locking->acquire_interval);
}

static void add_lock_times(const Setup *setup, Finding *finding)
{
    const Locking *locking = &setup->xml->locking;
    audit_evidence(setup->audit, finding,
                   "lockKeepAlivePeriod is %" PRId64 " ms, lockAcquireSleepInterval %" PRId64 " ms",
                   locking->keep_alive, locking->acquire_interval);
    setup_cite(setup, finding);
}

static void judge_keep_alive_on(const Setup *setup)
{
    const BrokerXml *xml = setup->xml;
    if (xml->locker != LOCKER_FILE || !has_lock_times(setup) || xml->locking.keep_alive > 0)
        return;
    Finding *finding = audit_raise(setup->audit, SEVERITY_WARNING, setup->name,
                                   "%s never checks that it still has the lock", setup->name);
    finding->advice = arena_printf(
        setup->audit->arena,
        "Set lockKeepAlivePeriod=\"%" PRId64 "\" on %s, and restart the standby first.",
        xml->locking.acquire_interval / 2,
        xml->adapter == ADAPTER_MKAHADB ? "<mKahaDB> (its stores ignore it)" : "<kahaDB>");
    add_lock_times(setup, finding);
}

static void check_keep_alive_on(Audit *audit)
{
    setup_check_each(audit, judge_keep_alive_on);
}

static void judge_keep_alive_pace(const Setup *setup)
{
    const Locking *locking = &setup->xml->locking;
    if ((setup->xml->locker != LOCKER_FILE && !locking->lease) || !has_lock_times(setup) ||
        locking->keep_alive <= locking->acquire_interval / 2)
        return;
    add_lock_times(setup, audit_raise(setup->audit, SEVERITY_INFO, setup->name,
                                      "%s checks its lock less than twice in an acquire interval",
                                      setup->name));
}

static void check_keep_alive_pace(Audit *audit)
{
    setup_check_each(audit, judge_keep_alive_pace);
}

static bool has_lease(const Setup *setup)
{
    return setup->xml->locker == LOCKER_DATABASE && setup->xml->locking.lease;
}

static void judge_renewal(const Setup *setup)
{
    const Locking *locking = &setup->xml->locking;
    if (!has_lease(setup) || !has_lock_times(setup) ||
        (locking->keep_alive > 0 && locking->keep_alive < locking->acquire_interval))
        return;
    add_lock_times(setup, audit_raise(setup->audit, SEVERITY_CRITICAL, setup->name,
                                      locking->keep_alive > 0
                                          ? "The lease of %s runs out before it is renewed"
                                          : "%s never renews its lease",
                                      setup->name));
}

static void judge_holders(const Setup *a, const Setup *b)
{
    const char *holder = a->xml->locking.lease_holder, *other = b->xml->locking.lease_holder;
    if (!holder || !other)
        setup_unresolved(holder ? b : a, "leaseHolderId or brokerName");
    if (!holder || !str_equal(holder, other))
        return;
    Finding *finding = audit_raise(a->audit, SEVERITY_CRITICAL, NULL,
                                   "Both brokers hold the lease under one name, %s", holder);
    finding->cause = "leaseHolderId defaults to brokerName. With one name, each broker renews the "
                     "other's lease as its own, and neither learns that it has lost it.";
    finding->advice = "Give each <lease-database-locker> its own leaseHolderId.";
    setup_cite(a, finding);
    setup_cite(b, finding);
}

static void check_lease(Audit *audit)
{
    Setup a, b;
    setup_check_each(audit, judge_renewal);
    if (setup_open(audit, 0, &a) && setup_open(audit, 1, &b) && has_lease(&a) && has_lease(&b))
        judge_holders(&a, &b);
}

static void judge_stop(Audit *audit, const char *name, const Installation *installation)
{
    Finding *finding = NULL;
    if (!installation->stop_limits.count)
        audit_skip(audit, "%s: no unit or script was found that limits its stop", name);
    FOR_EACH (const StopLimit, stop, installation->stop_limits) {
        if (!known(stop->limit))
            audit_skip(audit, "%s: %s in %s was not understood", name, stop->setting, stop->place);
        if (!known(stop->limit) || stop->limit >= audit->limits->stop_within)
            continue;
        if (!finding)
            finding = audit_raise(audit, SEVERITY_WARNING, name,
                                  "%s is given less than %s to stop before it is killed", name,
                                  audit_duration(audit, audit->limits->stop_within));
        audit_evidence(audit, finding, "%s is %s in %s, as read at %s", stop->setting,
                       audit_duration(audit, stop->limit), stop->place,
                       audit_date(audit, installation->read_at));
    }
}

static void check_stop(Audit *audit)
{
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        const Installation *installation = audit_installation(audit, i);
        if (installation)
            judge_stop(audit, audit->facts->pair->brokers[i].name, installation);
    }
}

/* Each clock was read at some instant of its round trip, so the middle is off by half at most. */
static void judge_clocks(Audit *audit, const Case *a, const Case *b)
{
    const Reading *one = &a->table->reading, *other = &b->table->reading;
    Millis ahead = (a->table->clock - (one->asked + one->answered) / 2) -
                   (b->table->clock - (other->asked + other->answered) / 2);
    Millis doubt = (one->answered - one->asked + other->answered - other->asked) / 2;
    Millis skew = llabs(ahead), limit = audit->limits->skew_over;
    if (skew - doubt <= limit) {
        if (skew + doubt > limit && !str_equal(a->table->boot_id, b->table->boot_id))
            audit_skip(audit, "the hosts answered too slowly to compare their clocks that closely");
        return;
    }
    Finding *finding =
        audit_raise(audit, SEVERITY_WARNING, NULL, "The clock of %s is %s ahead of %s",
                    (ahead > 0 ? a : b)->config->name, audit_duration(audit, skew),
                    (ahead > 0 ? b : a)->config->name);
    finding->measure = (double)skew;
    audit_evidence(audit, finding, "%s ms apart, give or take %s ms for the round trips",
                   audit_count(audit, skew), audit_count(audit, doubt));
}

static void check_clocks(Audit *audit)
{
    Case a = setup_case(audit, 0), b = setup_case(audit, 1);
    if (!setup_sees_host(audit, &a) || !setup_sees_host(audit, &b))
        return;
    if (known(a.table->clock) && known(b.table->clock))
        judge_clocks(audit, &a, &b);
    else
        audit_skip(audit, "a host did not tell its time");
}

static const char *scheduler_folder(const BrokerXml *xml)
{
    return xml->scheduler ? xml->scheduler : xml->has_scheduler ? "an unknown folder" : NULL;
}

static const char *index_folder(const BrokerXml *xml)
{
    FOR_EACH (const StoreFilter, filter, xml->filters)
        if (filter->index)
            return filter->index;
    return xml->index;
}

/* Something that activemq.xml can place outside the store's folder. */
typedef struct {
    const char *what;
    const char *(*folder)(const BrokerXml *xml); /* NULL if the broker has no such folder */
    Seen (*is_shared)(const Observations *seen);
    Severity severity;
} OutsideFolder;

static void judge_outside_folder(Audit *audit, OutsideFolder outside)
{
    Setup setups[PAIR_SIZE];
    if (!setup_open(audit, 0, &setups[0]) || !setup_open(audit, 1, &setups[1]))
        return;
    const char *folders[] = {outside.folder(setups[0].xml), outside.folder(setups[1].xml)};
    if (!folders[0] && !folders[1])
        return;
    Seen shared = folders[0] && folders[1] ? outside.is_shared(audit->facts->seen) : NO;
    if (shared == UNSEEN)
        audit_skip(audit, "the hosts did not both show the files of %s", outside.what);
    if (shared != NO)
        return;
    Finding *finding = audit_raise(audit, outside.severity, NULL, "%s and %s do not share %s",
                                   setups[0].name, setups[1].name, outside.what);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        audit_evidence(audit, finding, "the folder of %s on %s: %s", outside.what, setups[i].name,
                       folders[i] ? folders[i] : "none is set");
        setup_cite(&setups[i], finding);
    }
}

static void check_scheduler(Audit *audit)
{
    judge_outside_folder(audit, (OutsideFolder){"the scheduler's store", scheduler_folder,
                                                scheduler_is_shared, SEVERITY_WARNING});
}

static void check_indexes(Audit *audit)
{
    judge_outside_folder(
        audit, (OutsideFolder){"the index", index_folder, indexes_are_shared, SEVERITY_CRITICAL});
}

static const Check CHECKS[] = {
    {"no-active", check_active,
     "Both brokers are down, hung or waiting, or one is still opening the store.",
     "Run `amqtop status` for each broker's evidence; the Recovery view says why one is down, or "
     "how long its recovery will take."},
    {"no-standby", check_standby,
     "The other broker is down, or cannot reach the store or its lock.",
     "Start or mend it before the active one fails; `amqtop status` shows what stands in its way."},
    {"unsafe-filesystem", filesystem_check,
     "One disk mounted on two hosts is corrupted by both, and its lock holds on neither. Two "
     "separate disks share no messages.",
     "Stop the standby and unmount the store there. Put the store on NFSv4.1 or GFS2."},
    {"stale-lock", check_stale_lock,
     "A third process holds the lock, or the server still keeps it for a host that died.",
     "Find the holder, on these hosts or in the server's list of locks. End it there, or bring the "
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
     "Stop "
     "both, copy the active broker's scheduler folder there, and start them."},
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
