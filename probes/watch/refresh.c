#include "probes/watch/refresh.h"

#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/judge.h"
#include "probes/checks/roles/broker_facts.h"

enum { POLL_INTERVAL = 15, WAKE_INTERVAL = 300 };

/* Both exceed EVIDENCE_MAX_AGE, so an observation that was not renewed by then no longer counts
 * for a role. */
static const Millis TIMEOUTS[] = {[REFRESH_ROLES] = 15 * SECOND, [REFRESH_LISTS] = 75 * SECOND};

/* One broker, and the time after which its readings must have been requested. Each has_*()
 * function below is true if its probe has such a reading, or if waiting for one is pointless. */
typedef struct {
    const Observations *observed;
    const BrokerConfig *config;
    Role role;
    Millis since;
} Freshness;

static bool is_stuck(const Observations *observed, Millis asked)
{
    return asked && clock_now() - asked > observed_limit(observed, ANSWER_LIMIT);
}

static bool is_host_reachable(const Freshness *wanted)
{
    return wanted->observed->table && !wanted->observed->table->reading.error.kind;
}

static bool has_host(const Freshness *wanted)
{
    const ProcessTable *table = wanted->observed->table;
    return !wanted->config->ssh ||
           (table && (is_host_reachable(wanted) ? table->reading.asked : table->reading.answered) >=
                         wanted->since);
}

static bool has_store(const Freshness *wanted)
{
    const Observations *observed = wanted->observed;
    return !is_host_reachable(wanted) || !observed_store(observed) ||
           is_stuck(observed, observed->store_asked) ||
           (observed->store && observed->store->reading.asked >= wanted->since);
}

static bool has_log(const Freshness *wanted)
{
    const Observations *observed = wanted->observed;
    return !is_host_reachable(wanted) || !observed->table->log ||
           is_stuck(observed, observed->log_asked) ||
           (observed->log && observed->log->reading.asked >= wanted->since);
}

/* Do not wait for a hung broker, which would cost every refresh a timeout. Do not retry a closed
 * port either, since sshd logs each attempt. */
static bool has_stats(const Freshness *wanted)
{
    const BrokerStats *stats = wanted->observed->stats;
    if (!wanted->config->jolokia || !stats)
        return !wanted->config->jolokia;
    ErrorKind failure = stats->reading.error.kind;
    return stats->reading.asked >= wanted->since || failure == ERROR_TIMEOUT ||
           (failure == ERROR_CLOSED && is_host_reachable(wanted) && wanted->role != ROLE_ACTIVE);
}

static bool was_read(const Reading *reading, const ListAttempt *attempt, Millis since)
{
    return (reading && reading->asked >= since) ||
           (attempt->error.kind && attempt->tried_at >= since);
}

static bool has_listing(const Freshness *wanted)
{
    const Observations *observed = wanted->observed;
    return !is_host_reachable(wanted) || !observed_store(observed) ||
           is_stuck(observed, observed->store_asked) ||
           was_read(observed->listing ? &observed->listing->reading : NULL,
                    &observed->listing_attempt, wanted->since);
}

static const Reading *full_reading(const Inventory *inventory)
{
    return inventory && inventory->detail == DETAIL_FULL ? &inventory->reading : NULL;
}

/* A broker whose mount hangs may never return its inventory, which includes the sizes of its
 * stores. */
static bool has_inventory(const Freshness *wanted)
{
    const Observations *observed = wanted->observed;
    return !observed->stats || !observed->stats->active_since ||
           (wanted->role == ROLE_HUNG && is_stuck(observed, wanted->since)) ||
           was_read(full_reading(observed->inventory), &observed->inventory_attempt, wanted->since);
}

static const struct {
    bool (*is_fresh)(const Freshness *wanted);
    RefreshScope scope;
} PROBE_CHECKS[PROBE_COUNT] = {
    [PROBE_HOST] = {has_host, REFRESH_ROLES},
    [PROBE_STORE] = {has_store, REFRESH_ROLES},
    [PROBE_LOG] = {has_log, REFRESH_ROLES},
    [PROBE_STATS] = {has_stats, REFRESH_ROLES},
    [PROBE_LISTING] = {has_listing, REFRESH_LISTS},
    [PROBE_INVENTORY] = {has_inventory, REFRESH_LISTS},
};

/* True if every probe is fresh. Waking a probe that is already running makes it run twice, so
 * each probe is woken at most once in WAKE_INTERVAL. */
static bool wake_stale_probes(ObservationStore *observations, const Observations *observed,
                              const Snapshot *snapshot, RefreshScope scope, Millis since,
                              Millis woken_at[PAIR_SIZE][PROBE_COUNT])
{
    bool fresh = true;
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        Freshness wanted = {&observed[i], &observations->pair->brokers[i],
                            snapshot->brokers[i].role, since};
        for (Probe probe = 0; probe < PROBE_COUNT; probe++) {
            if (PROBE_CHECKS[probe].scope > scope || PROBE_CHECKS[probe].is_fresh(&wanted))
                continue;
            fresh = false;
            if (snapshot->at - woken_at[i][probe] >= observed_limit(&observed[i], WAKE_INTERVAL)) {
                woken_at[i][probe] = snapshot->at;
                wakeup_signal(observations->wake[i][probe]);
            }
        }
    }
    return fresh;
}

/* The observations keep the last good list while reading it fails. That suits a screen, but not
 * a guard. */
static void drop_old_lists(Observations *observed, Millis since)
{
    for (Observations *each = observed; each < observed + PAIR_SIZE; each++) {
        if (!full_reading(each->inventory) || each->inventory->reading.asked < since)
            REPLACE_SHARED(each->inventory, NULL);
        if (each->listing && each->listing->reading.asked < since)
            REPLACE_SHARED(each->listing, NULL);
    }
}

static void complete_snapshot(Watch *watch, Snapshot *snapshot, const Observations *observed)
{
    const Snapshot *latest = watch_snapshot(watch);
    catalog_attach(snapshot, observed, latest->catalog);
    snapshot->timeline = shared_keep(snapshot, latest->timeline);
    snapshot->review = shared_keep(snapshot, latest->review);
    judge_with_timeline(watch_observations(watch)->pair, snapshot, observed);
    shared_release(latest);
}

static bool has_timeline(Watch *watch)
{
    const Snapshot *latest = watch_snapshot(watch);
    bool has = latest->timeline && latest->review;
    shared_release(latest);
    return has;
}

static bool is_operator_asked(Watch *watch)
{
    const Question *question = watch_question(watch);
    shared_release(question);
    return question;
}

static Millis timeout_for(const Observations observed[PAIR_SIZE], RefreshScope scope)
{
    Millis delay = MAX(observed[0].delay, observed[1].delay);
    return MAX(TIMEOUTS[scope], limit_for_delay(TIMEOUTS[REFRESH_ROLES], delay));
}

bool pair_state_refresh(Watch *watch, RefreshScope scope, const Wakeup *cancel, PairState *state)
{
    ObservationStore *observations = watch_observations(watch);
    Millis since = clock_now(), waiting_since = since, woken_at[PAIR_SIZE][PROBE_COUNT] = {0};
    do {
        observations->refreshed_at = clock_now();
        PairState next;
        observations_copy(observations, next.observed);
        Snapshot *snapshot =
            judge_pair(observations->pair, next.observed, clock_now(), clock_wall());
        next.snapshot = snapshot;
        if (is_operator_asked(watch))
            waiting_since = snapshot->at;
        if ((wake_stale_probes(observations, next.observed, snapshot, scope, since, woken_at) &&
             snapshot->settled && has_timeline(watch)) ||
            snapshot->at - waiting_since > timeout_for(next.observed, scope)) {
            if (scope == REFRESH_LISTS)
                drop_old_lists(next.observed, since);
            complete_snapshot(watch, snapshot, next.observed);
            pair_state_release(state);
            *state = next;
            return true;
        }
        pair_state_release(&next);
    } while (wait_for(-1, 0, deadline_in(POLL_INTERVAL, cancel)) != WAIT_CANCELLED);
    return false;
}

bool pair_state_store_lags(const PairState *state, size_t broker)
{
    const Observations *observed = &state->observed[broker];
    return !observed->store || observed->store->reading.error.kind ||
           (observed->store_asked && state->snapshot->at - observed->store_asked >
                                         observed_limit(observed, ANSWER_LIMIT) / 3);
}

void pair_state_release(PairState *state)
{
    shared_release(state->snapshot);
    observations_release(state->observed);
    *state = (PairState){0};
}
