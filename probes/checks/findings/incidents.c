/* Checks for past incidents. The timeline also covers the time when amqtop was not running. */
#include <math.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/checks/findings/check.h"
#include "probes/checks/roles/split_brain.h"

enum { MAX_QUOTED = 5 };

static const char REPAIR_ADVICE[] =
    "Do not restart a broker by hand. `amqtop repair --dry-run` shows which messages can be "
    "recovered, and `amqtop repair` recovers them. See docs/runbooks/split-brain.md.";
static const char CONTAIN_ADVICE[] =
    "Do not start or stop a broker by hand, and do not delete the lock file. Run `amqtop contain` "
    "now: it saves the messages that exist only in a broker's memory, backs up the store, marks it "
    "as contested and keeps one broker down, so that a repair can follow. See "
    "docs/runbooks/split-brain.md.";
static const char SEPARATE_STORES_ADVICE[] =
    "The two hosts do not share one store, so each has messages that the other lacks. Let "
    "consumers empty the broker whose mount is wrong, stop it, and fix the mount.";

typedef ARRAY(const Event *) Incidents; /* newest first */

static const char *name_of(const CheckRun *run, size_t broker)
{
    if (broker == WHOLE_PAIR && !run->pair->single)
        return "the pair";
    return run->snapshot->brokers[broker == WHOLE_PAIR ? 0 : broker].name;
}

/* Returns the events of the last `window` for which `fits` is true. */
static Incidents find_incidents(const CheckRun *run, Millis window,
                                bool (*fits)(const Event *event))
{
    const Snapshot *snapshot = run->snapshot;
    Incidents found = {0};
    for (size_t i = snapshot->timeline ? snapshot->timeline->events.count : 0; i--;) {
        const Event *event = &snapshot->timeline->events.items[i];
        bool is_overlap = event->kind == EVENT_BOTH_ACTIVE;
        if (fits(event) &&
            ((is_overlap && !known(event->took)) ||
             snapshot->wall_at - event->at - (is_overlap ? event->took : 0) <= window))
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

/* Returns true if both logs were read in full. Otherwise reports the gap. */
static bool require_logs(CheckRun *run)
{
    const Timeline *timeline = run->snapshot->timeline;
    if (!timeline) {
        check_unavailable(run, "the logs have not been read yet");
        return false;
    }
    bool both = true;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        if (known(timeline->hosts[i].covered_since))
            continue;
        const char *note = timeline->hosts[i].note;
        check_unavailable(run, "%s: %s", name_of(run, i), note ? note : "its log was not read");
        both = false;
    }
    Incidents gaps = find_incidents(run, run->thresholds->incidents_within, is_gap);
    if (gaps.count)
        check_unavailable(run,
                          "%s: lines of its log were dropped before %s; set "
                          "LogRateLimitIntervalSec=0 in its unit, or log to a file",
                          name_of(run, gaps.items[0]->broker), date_text(run, gaps.items[0]->at));
    return both && !gaps.count;
}

static const char *length_of(CheckRun *run, const Event *event)
{
    if (event->kind != EVENT_BOTH_ACTIVE || !known(event->took) || event->took < SECOND)
        return "";
    return arena_printf(run->arena, ", for %s or more", duration_text(run, event->took));
}

static void add_incidents(CheckRun *run, Incidents incidents)
{
    for (size_t i = 0; i < incidents.count && i < MAX_QUOTED; i++) {
        const Event *event = incidents.items[i];
        add_evidence(run, "%s, %s: %.300s%s", date_text(run, event->at),
                     name_of(run, event->broker), event->text, length_of(run, event));
    }
    if (incidents.count > MAX_QUOTED)
        add_evidence(run, "and %zu earlier", incidents.count - MAX_QUOTED);
    const Timeline *timeline = run->snapshot->timeline;
    for (size_t i = 0; timeline && i < BROKER_COUNT(run->pair); i++)
        if (known(timeline->hosts[i].covered_since))
            add_evidence(run, "the log of %s reaches back to %s", name_of(run, i),
                         date_text(run, timeline->hosts[i].covered_since));
        else
            add_evidence(run, "the log of %s was not read", name_of(run, i));
}

static const char *times(const CheckRun *run, Incidents incidents)
{
    return incidents.count == 1 ? "once"
                                : format_plural(run->arena, (Number)incidents.count, "time");
}

static bool is_ongoing_overlap(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && !known(event->took);
}

/* Sets the cause that `contain` would report, if the evidence shows one. */
static void name_cause(CheckRun *run)
{
    StoreWriters writers = store_writers_find(run->arena, run->pair, run->snapshot, run->observed);
    if (writers.count < 2)
        return;
    const SplitBrainCause *cause =
        split_brain_cause(run->snapshot, &writers.items[0], &writers.items[1]);
    if (cause != split_brain_cause_named("unknown"))
        run->finding->cause = arena_printf(run->arena, "The likely cause: %s.", cause->description);
}

static void check_split_brain(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN) {
        finding_raise(run, SEVERITY_CRITICAL, snapshot->pair, "Both brokers are active at once");
        add_evidence(run, "%s", snapshot->reason);
        if (snapshot->contested == NO) {
            run->finding->cause =
                "A host lacks the store's mount, or its broker is set to another directory.";
            set_advice(run, SEPARATE_STORES_ADVICE);
        } else {
            name_cause(run);
        }
        if (snapshot->single)
            set_advice(
                run,
                "Do not start or stop a broker by hand, and do not delete the lock file. Name both "
                "brokers in `brokers`, each with its `base`, so that amqtop can contain the "
                "split-brain. See docs/runbooks/split-brain.md.");
        add_incidents(run, find_incidents(run, 0, is_ongoing_overlap));
        return;
    }
    if (snapshot->contested == YES && snapshot->markers.contested) {
        finding_raise(run, SEVERITY_CRITICAL, snapshot->pair,
                      "The store is marked as contested: two brokers wrote to it");
        add_evidence(run, ".amqtop/contested exists in the store directory");
        finding_advise(run, REPAIR_ADVICE);
    }
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++)
        if (snapshot->brokers[i].role == ROLE_UNKNOWN)
            check_unavailable(run, "the role of %s is unknown", name_of(run, i));
    if (snapshot->single && snapshot->verdict == VERDICT_UNKNOWN &&
        snapshot->brokers[0].role == ROLE_ACTIVE)
        check_unavailable(run, "%s", snapshot->reason);
    if (snapshot->wants_resample)
        check_skip(run, "the roles are changing; try again");
}

static bool is_ended_overlap(const Event *event)
{
    return event->kind == EVENT_BOTH_ACTIVE && known(event->took);
}

static bool shows_past_split_brain(const Event *event)
{
    return is_ended_overlap(event) || event->kind == EVENT_JOURNALS_OVERWRITTEN;
}

static void check_past_split_brain(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    if (require_logs(run) && !snapshot->timeline->comparable && !snapshot->single)
        check_skip(run, "the two logs' times cannot be compared; see the Timeline view");
    Incidents signs =
        find_incidents(run, run->thresholds->incidents_within, shows_past_split_brain);
    if (!signs.count)
        return;
    Incidents overlaps = find_incidents(run, run->thresholds->incidents_within, is_ended_overlap);
    const char *what =
        overlaps.count
            ? arena_printf(run->arena, "Both brokers were active at once on %s%s",
                           date_text(run, overlaps.items[0]->at), length_of(run, overlaps.items[0]))
            : "The journals show the writes of two brokers";
    bool repaired = signs.items[0]->at <= snapshot->markers.repaired_at;
    finding_raise(run, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair, "%s, %s", what,
                  repaired ? "and the store has been replaced since"
                           : "so the store may be damaged");
    run->finding->measure = (double)overlaps.count;
    if (repaired)
        set_advice(run, "Remove the cause of the split-brain, and set lockKeepAlivePeriod.");
    else if (snapshot->contested == YES && !snapshot_needs_containment(snapshot))
        finding_advise(run, REPAIR_ADVICE);
    else if (snapshot->stores_differ)
        set_advice(run, SEPARATE_STORES_ADVICE);
    add_incidents(run, signs);
}

static bool is_unclean_takeover(const Event *event)
{
    return event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void check_unclean_takeover(CheckRun *run)
{
    require_logs(run);
    Incidents found = find_incidents(run, run->thresholds->incidents_within, is_unclean_takeover);
    if (!found.count)
        return;
    finding_raise(run, SEVERITY_WARNING, run->snapshot->pair,
                  "A broker took over with no clean stop before it, %s in %s, last on %s",
                  times(run, found), duration_text(run, run->thresholds->incidents_within),
                  date_text(run, found.items[0]->at));
    run->finding->measure = (double)found.count;
    add_incidents(run, found);
}

static bool is_damage(const Event *event)
{
    return event->kind == EVENT_JOURNAL_DAMAGED || event->kind == EVENT_JOURNAL_MISSING ||
           event->kind == EVENT_STORE_DAMAGED;
}

/* A broker can skip a corrupt range and become active, and only a line in its log shows that. */
static void check_store_damage(CheckRun *run)
{
    require_logs(run);
    Incidents found = find_incidents(run, run->thresholds->incidents_within, is_damage);
    if (!found.count)
        return;
    const Snapshot *snapshot = run->snapshot;
    bool repaired = found.items[0]->at <= snapshot->markers.repaired_at;
    finding_raise(run, repaired ? SEVERITY_INFO : SEVERITY_CRITICAL, snapshot->pair,
                  "A broker found its journal damaged or incomplete on %s, %s",
                  date_text(run, found.items[0]->at),
                  repaired ? "and the store has been replaced since" : "so messages may be lost");
    if (repaired)
        set_advice(run, "If `repair` replaced the store, its report says what was lost.");
    else if (snapshot->contested == YES)
        finding_advise(run, snapshot_needs_containment(snapshot) ? CONTAIN_ADVICE : REPAIR_ADVICE);
    if (snapshot->contested == YES)
        run->finding->cause = "Two brokers wrote to the store.";
    add_incidents(run, found);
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

static void check_crashes(CheckRun *run)
{
    require_logs(run);
    Incidents all = find_incidents(run, run->thresholds->incidents_within, is_crash);
    Incidents errors = find_incidents(run, run->thresholds->incidents_within, is_crash_cause);
    for (size_t i = 0; i <= WHOLE_PAIR; i++) {
        Incidents crashes = of_broker(run, all, i), causes = of_broker(run, errors, i);
        if ((Number)crashes.count <= run->thresholds->crashes_over)
            continue;
        finding_raise(run, SEVERITY_WARNING, name_of(run, i),
                      "%s crashed or failed to start %s in %s", name_of(run, i),
                      times(run, crashes), duration_text(run, run->thresholds->incidents_within));
        run->finding->measure = (double)crashes.count;
        if (causes.count)
            run->finding->cause =
                arena_printf(run->arena, "Its latest error, on %s: %.300s",
                             date_text(run, causes.items[0]->at), causes.items[0]->text);
        add_incidents(run, crashes);
    }
}

static bool is_takeover(const Event *event)
{
    return event->kind == EVENT_TAKEOVER || event->kind == EVENT_UNCLEAN_TAKEOVER;
}

static void check_failover_tested(CheckRun *run)
{
    const Snapshot *snapshot = run->snapshot;
    Millis every = run->thresholds->failover_every;
    if (find_incidents(run, every, is_takeover).count || !require_logs(run))
        return;
    WallTime a = snapshot->timeline->hosts[0].covered_since;
    WallTime b = snapshot->timeline->hosts[1].covered_since;
    Millis observed = snapshot->wall_at - MAX(a, b);
    finding_raise(run, SEVERITY_INFO, snapshot->pair, "No takeover is on record in the last %s%s",
                  duration_text(run, MIN(observed, every)),
                  observed < every ? ", which is as far as both logs reach" : "");
    Incidents earlier = find_incidents(run, INT64_MAX, is_takeover);
    earlier.count = earlier.count ? 1 : 0;
    add_incidents(run, earlier);
}

static bool is_slowness(const Event *event)
{
    return event->kind == EVENT_STORE_SLOW && known(event->took);
}

/* The recent mean time of one request, as the kernel counts it; 0 if the kernel counted none. */
static Millis latency_of(const CheckRun *run, size_t broker)
{
    if (broker == WHOLE_PAIR || !run->snapshot->brokers[broker].io.source)
        return 0;
    const StoreIo *io = &run->snapshot->brokers[broker].io;
    return (Millis)fmin(fmax(fmax(io->read_ms, io->write_ms), 0), DAY);
}

static void check_store_speed(CheckRun *run, size_t broker, Incidents logged)
{
    Millis limit = run->thresholds->slow_store_over, latency = latency_of(run, broker);
    Millis worst = latency;
    Incidents slow = {0};
    FOR_EACH (const Event *, event, logged) {
        worst = MAX(worst, (*event)->took);
        if ((*event)->took > limit)
            *ARRAY_PUSH(run->arena, slow) = *event;
    }
    if (worst <= limit)
        return;
    finding_raise(run, SEVERITY_WARNING, name_of(run, broker),
                  "The store of %s has taken up to %s ms for one operation", name_of(run, broker),
                  count_text(run, worst));
    run->finding->measure = (double)worst;
    if (latency > limit)
        add_evidence(run, "a request to %s now takes %s ms",
                     run->snapshot->brokers[broker].io.source, count_text(run, latency));
    add_incidents(run, slow);
}

/* The kernel's timings need two polls. */
static bool is_timed(const StoreIo *io)
{
    return io->source && (io->write_rate.count || !isnan(io->write_ms));
}

static void check_slow_store(CheckRun *run)
{
    bool timed = false;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++)
        timed = timed || is_timed(&run->snapshot->brokers[i].io);
    if (require_logs(run) && !timed && !find_incidents(run, INT64_MAX, is_slowness).count)
        check_skip(run,
                   "the kernel's timings need a running console and a disk or NFS, and KahaDB logs "
                   "its own only with -Dorg.apache.activemq.store.kahadb.LOG_SLOW_ACCESS_TIME=500");
    Incidents all = find_incidents(run, run->thresholds->incidents_within, is_slowness);
    for (size_t i = 0; i <= WHOLE_PAIR; i++)
        check_store_speed(run, i, of_broker(run, all, i));
}

static const Check CHECKS[] = {
    {"split-brain", .run = check_split_brain,
     .cause = "The lock file was deleted or replaced, a host lost its lock in a storage outage, or "
              "a mount keeps locks within its host.",
     .advice = CONTAIN_ADVICE},
    {"was-split-brain", .run = check_past_split_brain,
     .cause = "The lock file was deleted or replaced, a host lost its lock in a storage outage, or "
              "a mount kept locks within its host.",
     .advice = CONTAIN_ADVICE},
    {"unclean-takeover", .run = check_unclean_takeover, .needs_peer = true,
     .cause = "The active broker was killed or crashed, or its host went down.",
     .advice = "See what came before it in the Timeline view. If a stop script killed the broker, "
               "raise the script's timeout."},
    {"store-damaged", .run = check_store_damage,
     .cause = "Two writers, a storage fault, or a journal file that was removed by hand.",
     .advice =
         "`amqtop journal` shows whether the damage is still there, and a repair saves what is "
         "left around it. Check with the applications for lost messages. Mute this finding once "
         "the store is known to be intact. See docs/runbooks/corrupt-journal.md."},
    {"repeated-crashes", .run = check_crashes,
     .cause = "Something kills the broker, or keeps it from starting.",
     .advice = "The Timeline view shows what came before each crash, and the Recovery view lists "
               "the options. See docs/runbooks/broker-will-not-start.md."},
    {"failover-untested", .run = check_failover_tested, .needs_peer = true,
     .cause = "The standby has not had to take over, so nothing shows that it can.",
     .advice = "At a quiet time, run `amqtop failover` and check that the clients reconnect to the "
               "standby. See docs/runbooks/maintenance.md."},
    {"store-slow", .run = check_slow_store, .cause = "The disk or the file server is slow or busy.",
     .advice = "Compare the times with backups and snapshots, and with the kernel's lines in the "
               "Timeline view."},
};

const CheckGroup INCIDENT_CHECKS = CHECK_GROUP(CHECKS);
