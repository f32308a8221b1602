/* What happened, from the timeline: it tells of the time in which amqtop was not running too. */
#include <math.h>

#include "probes/base/format.h"
#include "probes/checks/dispute.h"
#include "probes/checks/groups.h"

enum { QUOTED = 5 };

static const char REPAIR_ADVICE[] =
    "Restart no broker by hand. `amqtop repair --dry-run` shows what "
    "can be got back, and `amqtop repair` does it.";
static const char CONTAIN_ADVICE[] =
    "Start and stop no broker by hand, and do not delete the lock file. Run `amqtop contain` now: "
    "it saves what only a broker's memory holds, copies and marks the store, and keeps the other "
    "broker down, so that a repair can follow.";
static const char SEPARATE_STORES_ADVICE[] =
    "The two hosts do not share one store, so each has messages that the other lacks. Let "
    "consumers "
    "empty the broker whose mount is wrong, stop it, and mend the mount.";

typedef ARRAY(const Event *) Incidents; /* newest first */

static const char *name_of(const Audit *audit, size_t broker)
{
    return broker < PAIR_SIZE ? audit->facts->snapshot->brokers[broker].name : "the pair";
}

/* Those of the last `window` that `fits` takes. */
static Incidents find(const Audit *audit, Millis window, bool (*fits)(const Event *event))
{
    const Snapshot *snapshot = audit->facts->snapshot;
    Incidents found = {0};
    for (size_t i = snapshot->timeline ? snapshot->timeline->events.count : 0; i--;) {
        const Event *event = &snapshot->timeline->events.items[i];
        bool span = event->kind == EVENT_BOTH_ACTIVE;
        if (fits(event) && ((span && !known(event->took)) ||
                            snapshot->wall_at - event->at - (span ? event->took : 0) <= window))
            *ARRAY_PUSH(audit->arena, found) = event;
    }
    return found;
}

static Incidents of_broker(const Audit *audit, Incidents all, size_t broker)
{
    Incidents own = {0};
    FOR_EACH (const Event *, event, all)
        if ((*event)->broker == broker)
            *ARRAY_PUSH(audit->arena, own) = *event;
    return own;
}

static bool is_gap(const Event *event)
{
    return event->kind == EVENT_LOG_GAP;
}

/* True if both logs were read; otherwise it reports the gap. */
static bool has_logs(Audit *audit)
{
    const Timeline *timeline = audit->facts->snapshot->timeline;
    if (!timeline) {
        audit_blind(audit, "the logs have not been read yet");
        return false;
    }
    bool both = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        if (known(timeline->hosts[i].reaches_back))
            continue;
        const char *note = timeline->hosts[i].note;
        audit_blind(audit, "%s: %s", name_of(audit, i), note ? note : "its log was not read");
        both = false;
    }
    Incidents gaps = find(audit, audit->limits->incidents_within, is_gap);
    if (gaps.count)
        audit_blind(audit,
                    "%s: lines of its log were dropped before %s; set LogRateLimitIntervalSec=0 in "
                    "its unit, or log to a file",
                    name_of(audit, gaps.items[0]->broker), audit_date(audit, gaps.items[0]->at));
    return both && !gaps.count;
}

static void tell_reach(Audit *audit, Finding *finding)
{
    const Timeline *timeline = audit->facts->snapshot->timeline;
    for (size_t i = 0; timeline && i < PAIR_SIZE; i++)
        if (known(timeline->hosts[i].reaches_back))
            audit_evidence(audit, finding, "the log of %s reaches back to %s", name_of(audit, i),
                           audit_date(audit, timeline->hosts[i].reaches_back));
        else
            audit_evidence(audit, finding, "the log of %s was not read", name_of(audit, i));
}

static const char *length_of(Audit *audit, const Event *event)
{
    if (event->kind != EVENT_BOTH_ACTIVE || !known(event->took) || event->took < SECOND)
        return "";
    return arena_printf(audit->arena, ", for %s or more", audit_duration(audit, event->took));
}

static void quote(Audit *audit, Finding *finding, Incidents incidents)
{
    for (size_t i = 0; i < incidents.count && i < QUOTED; i++) {
        const Event *event = incidents.items[i];
        audit_evidence(audit, finding, "%s, %s: %.300s%s", audit_date(audit, event->at),
                       name_of(audit, event->broker), event->text, length_of(audit, event));
    }
    if (incidents.count > QUOTED)
        audit_evidence(audit, finding, "and %zu earlier", incidents.count - QUOTED);
    tell_reach(audit, finding);
}

static const char *times(const Audit *audit, Incidents incidents)
{
    return incidents.count == 1 ? "once"
                                : format_plural(audit->arena, (Number)incidents.count, "time");
}

static const char *window_of(Audit *audit)
{
    return audit_duration(audit, audit->limits->incidents_within);
}

static bool is_present_span(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && !known(event->took);
}

/* The one that `contain` gives, if there is one to be seen. */
static void name_cause(Audit *audit, Finding *finding)
{
    const Facts *facts = audit->facts;
    Rivals rivals = rivals_find(audit->arena, facts->pair, facts->snapshot, facts->seen);
    if (rivals.count < 2)
        return;
    const SplitCause *cause = dispute_cause(facts->snapshot, &rivals.items[0], &rivals.items[1]);
    if (cause != dispute_cause_named("unknown"))
        finding->cause = arena_printf(audit->arena, "The likely cause: %s.", cause->story);
}

static void split_brain(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN) {
        Finding *finding = audit_raise(audit, SEVERITY_CRITICAL, snapshot->pair,
                                       "Both brokers are active at once");
        audit_evidence(audit, finding, "%s", snapshot->reason);
        if (snapshot->contested == NO) {
            finding->cause =
                "A host lacks the store's mount, or its broker is set to another folder.";
            finding->advice = SEPARATE_STORES_ADVICE;
        } else {
            name_cause(audit, finding);
        }
        quote(audit, finding, find(audit, 0, is_present_span));
        return;
    }
    if (snapshot->contested == YES && snapshot->marks.contested) {
        Finding *finding = audit_raise(audit, SEVERITY_CRITICAL, snapshot->pair,
                                       "The store is marked as contested: two brokers wrote to it");
        audit_evidence(audit, finding, ".amqtop/contested exists in the store's folder");
        audit_advise(audit, finding, REPAIR_ADVICE, (Strings){0});
    }
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (snapshot->brokers[i].role == ROLE_UNKNOWN)
            audit_blind(audit, "the role of %s is unknown", name_of(audit, i));
    if (snapshot->wants_resample)
        audit_skip(audit, "the roles are changing; look again");
}

static bool is_past_span(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && known(event->took);
}

static bool is_past_overlap(const Event *event)
{
    return is_past_span(event) || event->kind == EVENT_JOURNALS_OVERWRITTEN;
}

static void was_split_brain(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    if (has_logs(audit) && !snapshot->timeline->comparable)
        audit_skip(audit, "the two logs' times cannot be compared; see Timeline");
    Incidents signs = find(audit, audit->limits->incidents_within, is_past_overlap);
    if (!signs.count)
        return;
    Incidents spans = find(audit, audit->limits->incidents_within, is_past_span);
    const char *what =
        spans.count
            ? arena_printf(audit->arena, "Both brokers were active at once on %s%s",
                           audit_date(audit, spans.items[0]->at), length_of(audit, spans.items[0]))
            : "The journals show the writes of two brokers";
    bool repaired = signs.items[0]->at <= snapshot->marks.repaired_at;
    Finding *finding = audit_raise(
        audit, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair, "%s, %s", what,
        repaired ? "and the store has been replaced since" : "so the store may be damaged");
    finding->measure = (double)spans.count;
    if (repaired)
        finding->advice = "Remove the cause of the split-brain, and set lockKeepAlivePeriod.";
    else if (snapshot->contested == YES && !snapshot_needs_containment(snapshot))
        audit_advise(audit, finding, REPAIR_ADVICE, (Strings){0});
    else if (snapshot->stores_differ)
        finding->advice = SEPARATE_STORES_ADVICE;
    quote(audit, finding, signs);
}

static bool is_unclean_takeover(const Event *event)
{
    return event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void unclean_takeover(Audit *audit)
{
    has_logs(audit);
    Incidents found = find(audit, audit->limits->incidents_within, is_unclean_takeover);
    if (!found.count)
        return;
    Finding *finding =
        audit_raise(audit, SEVERITY_WARNING, audit->facts->snapshot->pair,
                    "A broker took over with no clean stop before it, %s in %s, last on %s",
                    times(audit, found), window_of(audit), audit_date(audit, found.items[0]->at));
    finding->measure = (double)found.count;
    quote(audit, finding, found);
}

static bool is_damage(const Event *event)
{
    return event->kind == EVENT_JOURNAL_DAMAGED || event->kind == EVENT_JOURNAL_MISSING ||
           event->kind == EVENT_STORE_DAMAGED;
}

/* A broker can skip a damaged stretch and serve, with nothing but a line in its log to show. */
static void store_damaged(Audit *audit)
{
    has_logs(audit);
    Incidents found = find(audit, audit->limits->incidents_within, is_damage);
    if (!found.count)
        return;
    const Snapshot *snapshot = audit->facts->snapshot;
    bool repaired = found.items[0]->at <= snapshot->marks.repaired_at;
    Finding *finding =
        audit_raise(audit, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair,
                    "A broker found its journal damaged or incomplete on %s, %s",
                    audit_date(audit, found.items[0]->at),
                    repaired ? "and the store has been replaced since" : "so messages may be lost");
    if (repaired)
        finding->advice = "If it was repaired, the report of that says what was lost.";
    else if (snapshot->contested == YES)
        audit_advise(audit, finding,
                     snapshot_needs_containment(snapshot) ? CONTAIN_ADVICE : REPAIR_ADVICE,
                     (Strings){0});
    if (snapshot->contested == YES)
        finding->cause = "Two brokers wrote to the store.";
    quote(audit, finding, found);
}

static bool is_crash(const Event *event)
{
    return event->kind == EVENT_UNCLEAN_STOP || event->kind == EVENT_START_FAILED ||
           event->kind == EVENT_LOCK_LOST;
}

static bool is_crash_cause(const Event *event)
{
    return event_kind_tone(event->kind) == TONE_CRITICAL && !is_crash(event) &&
           event->source != FROM_AMQTOP && event->kind != EVENT_STORE_FULL;
}

static void repeated_crashes(Audit *audit)
{
    has_logs(audit);
    Incidents all = find(audit, audit->limits->incidents_within, is_crash);
    Incidents troubles = find(audit, audit->limits->incidents_within, is_crash_cause);
    for (size_t i = 0; i <= WHOLE_PAIR; i++) {
        Incidents crashes = of_broker(audit, all, i), causes = of_broker(audit, troubles, i);
        if ((Number)crashes.count <= audit->limits->crashes_over)
            continue;
        Finding *finding = audit_raise(audit, SEVERITY_WARNING, name_of(audit, i),
                                       "%s crashed or failed to start %s in %s", name_of(audit, i),
                                       times(audit, crashes), window_of(audit));
        finding->measure = (double)crashes.count;
        if (causes.count)
            finding->cause =
                arena_printf(audit->arena, "Its latest trouble, on %s: %.300s",
                             audit_date(audit, causes.items[0]->at), causes.items[0]->text);
        quote(audit, finding, crashes);
    }
}

static bool is_takeover(const Event *event)
{
    return event->kind == EVENT_TAKEOVER || event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void failover_untested(Audit *audit)
{
    const Snapshot *snapshot = audit->facts->snapshot;
    Millis every = audit->limits->failover_every;
    if (find(audit, every, is_takeover).count || !has_logs(audit))
        return;
    WallTime a = snapshot->timeline->hosts[0].reaches_back;
    WallTime b = snapshot->timeline->hosts[1].reaches_back;
    Millis seen = snapshot->wall_at - (a > b ? a : b);
    Finding *finding = audit_raise(audit, SEVERITY_INFO, snapshot->pair,
                                   "No takeover is on record in the last %s%s",
                                   audit_duration(audit, seen < every ? seen : every),
                                   seen < every ? ", which is as far as both logs reach" : "");
    Incidents earlier = find(audit, INT64_MAX, is_takeover);
    earlier.count = earlier.count ? 1 : 0;
    quote(audit, finding, earlier);
}

static bool is_slowness(const Event *event)
{
    return event->kind == EVENT_STORE_SLOW && known(event->took);
}

/* The kernel's mean for one request, lately; 0 if it counted none. */
static Millis latency_of(const Audit *audit, size_t broker)
{
    if (broker == WHOLE_PAIR || !audit->facts->snapshot->brokers[broker].io.source)
        return 0;
    const StoreIo *io = &audit->facts->snapshot->brokers[broker].io;
    return (Millis)fmin(fmax(fmax(io->read_ms, io->write_ms), 0), DAY);
}

static void judge_speed(Audit *audit, size_t broker, Incidents logged)
{
    Millis limit = audit->limits->slow_store_over, latency = latency_of(audit, broker);
    Millis worst = latency;
    Incidents slow = {0};
    FOR_EACH (const Event *, event, logged) {
        worst = (*event)->took > worst ? (*event)->took : worst;
        if ((*event)->took > limit)
            *ARRAY_PUSH(audit->arena, slow) = *event;
    }
    if (worst <= limit)
        return;
    Finding *finding = audit_raise(audit, SEVERITY_WARNING, name_of(audit, broker),
                                   "The store of %s has taken up to %s ms for one operation",
                                   name_of(audit, broker), audit_count(audit, worst));
    finding->measure = (double)worst;
    if (latency > limit)
        audit_evidence(audit, finding, "a request to %s now takes %s ms",
                       audit->facts->snapshot->brokers[broker].io.source,
                       audit_count(audit, latency));
    quote(audit, finding, slow);
}

/* It takes two polls. */
static bool is_timed(const StoreIo *io)
{
    return io->source && (io->write_rate.count || !isnan(io->write_ms));
}

static void store_slow(Audit *audit)
{
    const Broker *brokers = audit->facts->snapshot->brokers;
    bool timed = is_timed(&brokers[0].io) || is_timed(&brokers[1].io);
    if (has_logs(audit) && !timed && !find(audit, INT64_MAX, is_slowness).count)
        audit_skip(audit, "the kernel's timings take a running console and a disk or NFS, and "
                          "KahaDB logs its own only with "
                          "-Dorg.apache.activemq.store.kahadb.LOG_SLOW_ACCESS_TIME=500");
    Incidents all = find(audit, audit->limits->incidents_within, is_slowness);
    for (size_t i = 0; i <= WHOLE_PAIR; i++)
        judge_speed(audit, i, of_broker(audit, all, i));
}

static const Check CHECKS[] = {
    {"split-brain", split_brain,
     "The lock file was deleted or replaced, a host lost its lock in a storage outage, or a mount "
     "keeps locks within its host.",
     CONTAIN_ADVICE},
    {"was-split-brain", was_split_brain,
     "The lock file was deleted or replaced, a host lost its lock in a storage outage, or a mount "
     "kept locks within its host.",
     CONTAIN_ADVICE},
    {"unclean-takeover", unclean_takeover,
     "The active broker was killed or crashed, or its host went down.",
     "Look in Timeline at what came before it. If a stop script killed it, give it longer."},
    {"store-damaged", store_damaged,
     "Two writers, a storage fault, or a journal file that was removed by hand.",
     "`amqtop journal` shows whether the damage is still there, and a repair saves what is left "
     "around it. Check with the applications for lost messages. Mute this once the store is known "
     "to be sound."},
    {"repeated-crashes", repeated_crashes, "Something kills it, or keeps it from starting.",
     "Look in Timeline at what came before each, and in Recovery for the ways out."},
    {"failover-untested", failover_untested,
     "The standby has not had to take over, so nothing shows that it can.",
     "At a quiet time, run `amqtop failover` and see that the standby serves the clients."},
    {"store-slow", store_slow, "The disk or the file server is slow or busy.",
     "Compare the times with backups and snapshots, and with the kernel's lines in Timeline."},
};

const CheckGroup INCIDENT_CHECKS = CHECK_GROUP(CHECKS);
