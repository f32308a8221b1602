#include "probes/notify/verdict_notices.h"

#include <sys/param.h>

#include "probes/base/str.h"

enum {
    /* The finding, which has the advice, normally follows the verdict within milliseconds. */
    SPLIT_BRAIN_WAIT = 200,
    USUAL_WAIT = 5 * SECOND,
    RESTART_WAIT = 10 * SECOND, /* for a supervisor to start the broker that was active */
    UNKNOWN_WAIT = 15 * SECOND, /* for a broken connection to come back */
    TRANSITION_WAIT = 30 * SECOND,
    RELAPSE_WINDOW = 15 * MINUTE,
    FREE_RELAPSES = 2, /* maintenance, too, stops a broker more than once */
};

static const struct {
    int rank;            /* higher is worse */
    const char *finding; /* the id of the finding that restates the verdict, or NULL */
} VERDICTS[] = {
    [VERDICT_HEALTHY] = {0, NULL},
    [VERDICT_SINGLE] = {0, NULL},
    [VERDICT_UNKNOWN] = {1, NULL},
    [VERDICT_NO_STANDBY] = {2, "no-standby"},
    [VERDICT_RECOVERING] = {3, "no-active"},
    [VERDICT_NO_ACTIVE] = {4, "no-active"},
    [VERDICT_SPLIT_BRAIN] = {5, "split-brain"},
};

VerdictTracker verdict_tracker_new(void)
{
    return (VerdictTracker){.reported = {VERDICT_HEALTHY, .active = NO_BROKER, .pid = UNKNOWN}};
}

bool verdict_state_equal(VerdictState a, VerdictState b)
{
    return a.verdict == b.verdict && a.contested == b.contested && a.active == b.active &&
           a.pid == b.pid;
}

static const Finding *find(const Snapshot *snapshot, const char *id)
{
    if (snapshot->review)
        FOR_EACH (const Finding, finding, snapshot->review->findings)
            if (str_equal(finding->id, id))
                return finding;
    return NULL;
}

static VerdictState state_of(const Snapshot *snapshot, VerdictState earlier)
{
    VerdictState state = earlier;
    state.verdict = snapshot->verdict;
    /* The logs, too, can show that the store is contested, and the first review has read them. */
    if (snapshot->contested == YES || (snapshot->contested == NO && snapshot->review))
        state.contested = snapshot->contested == YES;
    if (state.verdict == VERDICT_SPLIT_BRAIN || snapshot_active(snapshot) == NO_BROKER)
        return state;
    state.active = snapshot_active(snapshot);
    /* Without SSH the pid is Jolokia's, which is another number in a container. */
    Number pid = state.verdict == VERDICT_UNKNOWN ? UNKNOWN : snapshot->brokers[state.active].pid;
    if (known(pid) || state.active != earlier.active)
        state.pid = pid;
    return state;
}

static bool clients_moved(VerdictState was, VerdictState is)
{
    return verdict_state_is_takeover(was, is) || verdict_state_is_restart(was, is);
}

/* A mute of `no-standby` or `no-active` covers the verdict, but never hides a split-brain, a
 * takeover, or the end of a state that was reported. */
static bool is_muted(const Snapshot *snapshot, VerdictState was, VerdictState is)
{
    const Finding *finding = find(snapshot, VERDICTS[is.verdict].finding);
    return finding && finding->muted_because && verdict_is_good(was.verdict) &&
           is.verdict != VERDICT_SPLIT_BRAIN && was.contested == is.contested &&
           !clients_moved(was, is);
}

static bool needs_notice(VerdictState was, VerdictState is)
{
    if (was.verdict != is.verdict)
        return true;
    return is.verdict != VERDICT_SPLIT_BRAIN &&
           (was.contested != is.contested || clients_moved(was, is));
}

static bool is_in_transition(const Snapshot *snapshot)
{
    FOR_EACH (const ProcedureMarker, procedure, snapshot->markers.procedures)
        if (procedure->running)
            return true;
    bool awaits_takeover = snapshot_count_role(snapshot, ROLE_STANDBY) &&
                           !snapshot_count_role(snapshot, ROLE_ACTIVE) &&
                           !snapshot_count_role(snapshot, ROLE_HUNG);
    return awaits_takeover || snapshot_count_role(snapshot, ROLE_STARTING) ||
           snapshot_count_role(snapshot, ROLE_STOPPING) ||
           snapshot_count_role(snapshot, ROLE_RECOVERING);
}

static Millis wait_for_state(const Snapshot *snapshot, VerdictState was, VerdictState is)
{
    if (verdict_is_good(is.verdict))
        return USUAL_WAIT;
    if (is_in_transition(snapshot))
        return TRANSITION_WAIT;
    /* A split-brain that is merely out of sight must not be reported twice. */
    if (is.verdict == VERDICT_UNKNOWN)
        return was.verdict == VERDICT_SPLIT_BRAIN ? VERDICT_WAIT_LIMIT : UNKNOWN_WAIT;
    return clients_moved(was, is) ? RESTART_WAIT : USUAL_WAIT;
}

static bool is_improvement(VerdictState was, VerdictState is)
{
    return VERDICTS[is.verdict].rank < VERDICTS[was.verdict].rank &&
           was.verdict != VERDICT_SPLIT_BRAIN && was.contested == is.contested &&
           !clients_moved(was, is);
}

static bool is_damped(const VerdictTracker *tracker, Millis now)
{
    int excess = tracker->relapses - FREE_RELAPSES;
    return excess >= 0 && is_improvement(tracker->reported, tracker->current) &&
           now - tracker->current_since < MIN((Millis)MINUTE << MIN(excess, 8), RELAPSE_WINDOW);
}

static bool is_due(const VerdictTracker *tracker, const Snapshot *snapshot)
{
    Millis lasted = snapshot->at - tracker->current_since;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN)
        return lasted >= SPLIT_BRAIN_WAIT ||
               (find(snapshot, "split-brain") && !snapshot->wants_resample);
    return snapshot->at - tracker->differs_since >= VERDICT_WAIT_LIMIT ||
           (snapshot->settled && snapshot->review &&
            lasted >= wait_for_state(snapshot, tracker->reported, tracker->current));
}

static const Finding *explanation(const Snapshot *snapshot, VerdictState is)
{
    const Finding *marked = is.contested ? find(snapshot, "split-brain") : NULL;
    if (marked || !is.contested || is.verdict == VERDICT_SPLIT_BRAIN)
        return marked ? marked : find(snapshot, VERDICTS[is.verdict].finding);
    /* The advice for the verdict might be to start a broker, on a store that needs a repair. */
    return find(snapshot, "was-split-brain");
}

static Notice report(VerdictTracker *tracker, const Snapshot *snapshot)
{
    VerdictState was = tracker->reported, is = tracker->current;
    Notice notice = {NOTICE_VERDICT, explanation(snapshot, is), was, is,
                     .is_first = !tracker->has_reported};
    bool improved = is_improvement(was, is);
    if (tracker->improved_at && !improved)
        tracker->relapses =
            snapshot->at - tracker->improved_at < RELAPSE_WINDOW ? tracker->relapses + 1 : 0;
    tracker->improved_at = improved ? snapshot->at : 0;
    if (clients_moved(was, is))
        tracker->clients_moved_at = snapshot->at;
    tracker->reported = is;
    tracker->has_reported = true;
    tracker->differs_since = 0;
    return notice;
}

bool verdict_tracker_update(VerdictTracker *tracker, const Snapshot *snapshot, Notice *notice)
{
    Millis now = snapshot->at;
    /* A first verdict that is good needs no notice. */
    if (!tracker->has_reported && snapshot->single)
        tracker->reported.verdict = VERDICT_SINGLE;
    VerdictState is = state_of(snapshot, tracker->reported);
    /* Time in which amqtop was suspended shows nothing about the pair. */
    bool was_away = !tracker->updated_at || now - tracker->updated_at > USUAL_WAIT;
    if (was_away)
        tracker->differs_since = 0;
    if (was_away || !verdict_state_equal(is, tracker->current))
        tracker->current_since = now;
    tracker->updated_at = now;
    tracker->current = is;
    if (!needs_notice(tracker->reported, is)) {
        tracker->reported = is;
        tracker->has_reported = true;
        if (now - tracker->current_since >= USUAL_WAIT)
            tracker->differs_since = 0;
        return false;
    }
    if (is_muted(snapshot, tracker->reported, is) || is_damped(tracker, now)) {
        tracker->differs_since = 0;
        return false;
    }
    if (!tracker->differs_since)
        tracker->differs_since = now;
    if (!is_due(tracker, snapshot))
        return false;
    *notice = report(tracker, snapshot);
    return true;
}

bool verdict_tracker_is_busy(const VerdictTracker *tracker, const Snapshot *snapshot)
{
    return snapshot->verdict == VERDICT_SPLIT_BRAIN ||
           (tracker->differs_since && needs_notice(tracker->reported, tracker->current));
}

bool verdict_covers(const VerdictTracker *tracker, const Finding *finding)
{
    for (size_t i = 0; i < COUNT_OF(VERDICTS); i++)
        if (str_equal(finding->id, VERDICTS[i].finding))
            return true;
    return tracker->current.contested && str_equal(finding->id, "was-split-brain");
}
