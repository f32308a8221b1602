/* What happened, from the timeline: it tells of the time in which amqtop was not running too. */
#include <math.h>

#include "probes/base/format.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/roles/split_brain.h"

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

static const char *name_of(const CheckRun *run, size_t broker)
{
    return broker < PAIR_SIZE ? run->input->snapshot->brokers[broker].name : "the pair";
}

/* Those of the last `window` that `fits` takes. */
static Incidents find(const CheckRun *run, Millis window, bool (*fits)(const Event *event))
{
    const Snapshot *snapshot = run->input->snapshot;
    Incidents found = {0};
    for (size_t i = snapshot->timeline ? snapshot->timeline->events.count : 0; i--;) {
        const Event *event = &snapshot->timeline->events.items[i];
        bool span = event->kind == EVENT_BOTH_ACTIVE;
        if (fits(event) && ((span && !known(event->took)) ||
                            snapshot->wall_at - event->at - (span ? event->took : 0) <= window))
            *ARRAY_PUSH(run->arena, found) = event;
    }
    return found;
}

static Incidents of_broker(const CheckRun *run, Incidents all, size_t broker)
{
    Incidents own = {0};
    FOR_EACH (const Event *, event, all)
        if ((*event)->broker == broker)
            *ARRAY_PUSH(run->arena, own) = *event;
    return own;
}

static bool is_gap(const Event *event)
{
    return event->kind == EVENT_LOG_GAP;
}

/* True if both logs were read; otherwise it reports the gap. */
static bool has_logs(CheckRun *run)
{
    const Timeline *timeline = run->input->snapshot->timeline;
    if (!timeline) {
        check_unavailable(run, "the logs have not been read yet");
        return false;
    }
    bool both = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        if (known(timeline->hosts[i].covered_since))
            continue;
        const char *note = timeline->hosts[i].note;
        check_unavailable(run, "%s: %s", name_of(run, i), note ? note : "its log was not read");
        both = false;
    }
    Incidents gaps = find(run, run->thresholds->incidents_within, is_gap);
    if (gaps.count)
        check_unavailable(
            run,
            "%s: lines of its log were dropped before %s; set LogRateLimitIntervalSec=0 in "
            "its unit, or log to a file",
            name_of(run, gaps.items[0]->broker), audit_date(run, gaps.items[0]->at));
    return both && !gaps.count;
}

static void tell_reach(CheckRun *run, Finding *finding)
{
    const Timeline *timeline = run->input->snapshot->timeline;
    for (size_t i = 0; timeline && i < PAIR_SIZE; i++)
        if (known(timeline->hosts[i].covered_since))
            finding_add_evidence(run, finding, "the log of %s reaches back to %s", name_of(run, i),
                                 audit_date(run, timeline->hosts[i].covered_since));
        else
            finding_add_evidence(run, finding, "the log of %s was not read", name_of(run, i));
}

static const char *length_of(CheckRun *run, const Event *event)
{
    if (event->kind != EVENT_BOTH_ACTIVE || !known(event->took) || event->took < SECOND)
        return "";
    return arena_printf(run->arena, ", for %s or more", audit_duration(run, event->took));
}

static void quote(CheckRun *run, Finding *finding, Incidents incidents)
{
    for (size_t i = 0; i < incidents.count && i < QUOTED; i++) {
        const Event *event = incidents.items[i];
        finding_add_evidence(run, finding, "%s, %s: %.300s%s", audit_date(run, event->at),
                             name_of(run, event->broker), event->text, length_of(run, event));
    }
    if (incidents.count > QUOTED)
        finding_add_evidence(run, finding, "and %zu earlier", incidents.count - QUOTED);
    tell_reach(run, finding);
}

static const char *times(const CheckRun *run, Incidents incidents)
{
    return incidents.count == 1 ? "once"
                                : format_plural(run->arena, (Number)incidents.count, "time");
}

static const char *window_of(CheckRun *run)
{
    return audit_duration(run, run->thresholds->incidents_within);
}

static bool is_present_span(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && !known(event->took);
}

/* The one that `contain` gives, if there is one to be seen. */
static void name_cause(CheckRun *run, Finding *finding)
{
    const CheckInput *input = run->input;
    StoreWriters writers =
        store_writers_find(run->arena, input->pair, input->snapshot, input->observed);
    if (writers.count < 2)
        return;
    const SplitBrainCause *cause =
        split_brain_cause(input->snapshot, &writers.items[0], &writers.items[1]);
    if (cause != split_brain_cause_named("unknown"))
        finding->cause = arena_printf(run->arena, "The likely cause: %s.", cause->description);
}

static void split_brain(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN) {
        Finding *finding = finding_raise(run, SEVERITY_CRITICAL, snapshot->pair,
                                         "Both brokers are active at once");
        finding_add_evidence(run, finding, "%s", snapshot->reason);
        if (snapshot->contested == NO) {
            finding->cause =
                "A host lacks the store's mount, or its broker is set to another folder.";
            finding->advice = SEPARATE_STORES_ADVICE;
        } else {
            name_cause(run, finding);
        }
        quote(run, finding, find(run, 0, is_present_span));
        return;
    }
    if (snapshot->contested == YES && snapshot->markers.contested) {
        Finding *finding =
            finding_raise(run, SEVERITY_CRITICAL, snapshot->pair,
                          "The store is marked as contested: two brokers wrote to it");
        finding_add_evidence(run, finding, ".amqtop/contested exists in the store's folder");
        finding_advise(run, finding, REPAIR_ADVICE, (Strings){0});
    }
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (snapshot->brokers[i].role == ROLE_UNKNOWN)
            check_unavailable(run, "the role of %s is unknown", name_of(run, i));
    if (snapshot->wants_resample)
        check_skip(run, "the roles are changing; look again");
}

static bool is_past_span(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && known(event->took);
}

static bool is_past_overlap(const Event *event)
{
    return is_past_span(event) || event->kind == EVENT_JOURNALS_OVERWRITTEN;
}

static void was_split_brain(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    if (has_logs(run) && !snapshot->timeline->comparable)
        check_skip(run, "the two logs' times cannot be compared; see Timeline");
    Incidents signs = find(run, run->thresholds->incidents_within, is_past_overlap);
    if (!signs.count)
        return;
    Incidents spans = find(run, run->thresholds->incidents_within, is_past_span);
    const char *what =
        spans.count
            ? arena_printf(run->arena, "Both brokers were active at once on %s%s",
                           audit_date(run, spans.items[0]->at), length_of(run, spans.items[0]))
            : "The journals show the writes of two brokers";
    bool repaired = signs.items[0]->at <= snapshot->markers.repaired_at;
    Finding *finding = finding_raise(
        run, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair, "%s, %s", what,
        repaired ? "and the store has been replaced since" : "so the store may be damaged");
    finding->measure = (double)spans.count;
    if (repaired)
        finding->advice = "Remove the cause of the split-brain, and set lockKeepAlivePeriod.";
    else if (snapshot->contested == YES && !snapshot_needs_containment(snapshot))
        finding_advise(run, finding, REPAIR_ADVICE, (Strings){0});
    else if (snapshot->stores_differ)
        finding->advice = SEPARATE_STORES_ADVICE;
    quote(run, finding, signs);
}

static bool is_unclean_takeover(const Event *event)
{
    return event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void unclean_takeover(CheckRun *run)
{
    has_logs(run);
    Incidents found = find(run, run->thresholds->incidents_within, is_unclean_takeover);
    if (!found.count)
        return;
    Finding *finding =
        finding_raise(run, SEVERITY_WARNING, run->input->snapshot->pair,
                      "A broker took over with no clean stop before it, %s in %s, last on %s",
                      times(run, found), window_of(run), audit_date(run, found.items[0]->at));
    finding->measure = (double)found.count;
    quote(run, finding, found);
}

static bool is_damage(const Event *event)
{
    return event->kind == EVENT_JOURNAL_DAMAGED || event->kind == EVENT_JOURNAL_MISSING ||
           event->kind == EVENT_STORE_DAMAGED;
}

/* A broker can skip a damaged stretch and serve, with nothing but a line in its log to show. */
static void store_damaged(CheckRun *run)
{
    has_logs(run);
    Incidents found = find(run, run->thresholds->incidents_within, is_damage);
    if (!found.count)
        return;
    const Snapshot *snapshot = run->input->snapshot;
    bool repaired = found.items[0]->at <= snapshot->markers.repaired_at;
    Finding *finding = finding_raise(
        run, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair,
        "A broker found its journal damaged or incomplete on %s, %s",
        audit_date(run, found.items[0]->at),
        repaired ? "and the store has been replaced since" : "so messages may be lost");
    if (repaired)
        finding->advice = "If it was repaired, the report of that says what was lost.";
    else if (snapshot->contested == YES)
        finding_advise(run, finding,
                       snapshot_needs_containment(snapshot) ? CONTAIN_ADVICE : REPAIR_ADVICE,
                       (Strings){0});
    if (snapshot->contested == YES)
        finding->cause = "Two brokers wrote to the store.";
    quote(run, finding, found);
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

static void repeated_crashes(CheckRun *run)
{
    has_logs(run);
    Incidents all = find(run, run->thresholds->incidents_within, is_crash);
    Incidents troubles = find(run, run->thresholds->incidents_within, is_crash_cause);
    for (size_t i = 0; i <= WHOLE_PAIR; i++) {
        Incidents crashes = of_broker(run, all, i), causes = of_broker(run, troubles, i);
        if ((Number)crashes.count <= run->thresholds->crashes_over)
            continue;
        Finding *finding = finding_raise(run, SEVERITY_WARNING, name_of(run, i),
                                         "%s crashed or failed to start %s in %s", name_of(run, i),
                                         times(run, crashes), window_of(run));
        finding->measure = (double)crashes.count;
        if (causes.count)
            finding->cause =
                arena_printf(run->arena, "Its latest trouble, on %s: %.300s",
                             audit_date(run, causes.items[0]->at), causes.items[0]->text);
        quote(run, finding, crashes);
    }
}

static bool is_takeover(const Event *event)
{
    return event->kind == EVENT_TAKEOVER || event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void failover_untested(CheckRun *run)
{
    const Snapshot *snapshot = run->input->snapshot;
    Millis every = run->thresholds->failover_every;
    if (find(run, every, is_takeover).count || !has_logs(run))
        return;
    WallTime a = snapshot->timeline->hosts[0].covered_since;
    WallTime b = snapshot->timeline->hosts[1].covered_since;
    Millis observed = snapshot->wall_at - (a > b ? a : b);
    Finding *finding = finding_raise(
        run, SEVERITY_INFO, snapshot->pair, "No takeover is on record in the last %s%s",
        audit_duration(run, observed < every ? observed : every),
        observed < every ? ", which is as far as both logs reach" : "");
    Incidents earlier = find(run, INT64_MAX, is_takeover);
    earlier.count = earlier.count ? 1 : 0;
    quote(run, finding, earlier);
}

static bool is_slowness(const Event *event)
{
    return event->kind == EVENT_STORE_SLOW && known(event->took);
}

/* The kernel's mean for one request, lately; 0 if it counted none. */
static Millis latency_of(const CheckRun *run, size_t broker)
{
    if (broker == WHOLE_PAIR || !run->input->snapshot->brokers[broker].io.source)
        return 0;
    const StoreIo *io = &run->input->snapshot->brokers[broker].io;
    return (Millis)fmin(fmax(fmax(io->read_ms, io->write_ms), 0), DAY);
}

static void judge_speed(CheckRun *run, size_t broker, Incidents logged)
{
    Millis limit = run->thresholds->slow_store_over, latency = latency_of(run, broker);
    Millis worst = latency;
    Incidents slow = {0};
    FOR_EACH (const Event *, event, logged) {
        worst = (*event)->took > worst ? (*event)->took : worst;
        if ((*event)->took > limit)
            *ARRAY_PUSH(run->arena, slow) = *event;
    }
    if (worst <= limit)
        return;
    Finding *finding = finding_raise(run, SEVERITY_WARNING, name_of(run, broker),
                                     "The store of %s has taken up to %s ms for one operation",
                                     name_of(run, broker), audit_count(run, worst));
    finding->measure = (double)worst;
    if (latency > limit)
        finding_add_evidence(run, finding, "a request to %s now takes %s ms",
                             run->input->snapshot->brokers[broker].io.source,
                             audit_count(run, latency));
    quote(run, finding, slow);
}

/* It takes two polls. */
static bool is_timed(const StoreIo *io)
{
    return io->source && (io->write_rate.count || !isnan(io->write_ms));
}

static void store_slow(CheckRun *run)
{
    const Broker *brokers = run->input->snapshot->brokers;
    bool timed = is_timed(&brokers[0].io) || is_timed(&brokers[1].io);
    if (has_logs(run) && !timed && !find(run, INT64_MAX, is_slowness).count)
        check_skip(run, "the kernel's timings take a running console and a disk or NFS, and "
                        "KahaDB logs its own only with "
                        "-Dorg.apache.activemq.store.kahadb.LOG_SLOW_ACCESS_TIME=500");
    Incidents all = find(run, run->thresholds->incidents_within, is_slowness);
    for (size_t i = 0; i <= WHOLE_PAIR; i++)
        judge_speed(run, i, of_broker(run, all, i));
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
