#include "probes/watch/refresh.h"

#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/judge.h"
#include "probes/checks/roles/broker_facts.h"

enum { CHECK_EVERY = 15, HURRY_EVERY = 300 };

/* Each is past EVIDENCE_MAX_AGE, so what has not come by then no longer counts for a role. */
static const Millis PATIENCE[] = {[REFRESH_ROLES] = 15 * SECOND, [REFRESH_LISTS] = 75 * SECOND};

/* One broker, and the instant that its readings must follow. */
typedef struct {
    const Observations *observed;
    const BrokerConfig *config;
    Role role;
    Millis since;
} Wish;

static bool is_stuck(const Observations *observed, Millis asked)
{
    return asked && clock_now() - asked > observed_limit(observed, ANSWER_LIMIT);
}

static bool sees_host(const Wish *wish)
{
    return wish->observed->table && !wish->observed->table->reading.error.kind;
}

static bool has_host(const Wish *wish)
{
    const ProcessTable *table = wish->observed->table;
    return !wish->config->ssh ||
           (table &&
            (sees_host(wish) ? table->reading.asked : table->reading.answered) >= wish->since);
}

static bool has_store(const Wish *wish)
{
    const Observations *observed = wish->observed;
    return !sees_host(wish) || !observed_store(observed) ||
           is_stuck(observed, observed->store_asked) ||
           (observed->store && observed->store->reading.asked >= wish->since);
}

static bool has_log(const Wish *wish)
{
    const Observations *observed = wish->observed;
    return !sees_host(wish) || !observed->table->log || is_stuck(observed, observed->log_asked) ||
           (observed->log && observed->log->reading.asked >= wish->since);
}

/* A hung broker would cost each look its time-out, and sshd logs each try at a closed port. */
static bool has_stats(const Wish *wish)
{
    const BrokerStats *stats = wish->observed->stats;
    if (!wish->config->jolokia || !stats)
        return !wish->config->jolokia;
    ErrorKind failure = stats->reading.error.kind;
    return stats->reading.asked >= wish->since || failure == ERROR_TIMEOUT ||
           (failure == ERROR_CLOSED && sees_host(wish) && wish->role != ROLE_ACTIVE);
}

static bool was_read(const Reading *reading, const ListAttempt *attempt, Millis since)
{
    return (reading && reading->asked >= since) ||
           (attempt->error.kind && attempt->tried_at >= since);
}

static bool has_listing(const Wish *wish)
{
    const Observations *observed = wish->observed;
    return !sees_host(wish) || !observed_store(observed) ||
           is_stuck(observed, observed->store_asked) ||
           was_read(observed->listing ? &observed->listing->reading : NULL,
                    &observed->listing_attempt, wish->since);
}

static const Reading *whole_reading(const Inventory *inventory)
{
    return inventory && inventory->detail == DETAIL_FULL ? &inventory->reading : NULL;
}

/* A broker whose mount hangs may never give its lists, which include the sizes of its stores. */
static bool has_inventory(const Wish *wish)
{
    const Observations *observed = wish->observed;
    return !observed->stats || !observed->stats->active_since ||
           (wish->role == ROLE_HUNG && is_stuck(observed, wish->since)) ||
           was_read(whole_reading(observed->inventory), &observed->inventory_attempt, wish->since);
}

static const struct {
    bool (*is_fresh)(const Wish *wish);
    RefreshScope depth;
} PARTS[PROBES] = {
    [PROBE_HOST] = {has_host, REFRESH_ROLES},
    [PROBE_STORE] = {has_store, REFRESH_ROLES},
    [PROBE_LOG] = {has_log, REFRESH_ROLES},
    [PROBE_STATS] = {has_stats, REFRESH_ROLES},
    [PROBE_LISTING] = {has_listing, REFRESH_LISTS},
    [PROBE_INVENTORY] = {has_inventory, REFRESH_LISTS},
};

/* True if no probe is behind. Waking one that is already at work would make it run twice, so each
 * is woken only now and then. */
static bool hurry(ObservationStore *board, const Observations *observed, const Snapshot *snapshot,
                  RefreshScope depth, Millis since, Millis woken_at[PAIR_SIZE][PROBES])
{
    bool fresh = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Wish wish = {&observed[i], &board->pair->brokers[i], snapshot->brokers[i].role, since};
        for (Probe probe = 0; probe < PROBES; probe++) {
            if (PARTS[probe].depth > depth || PARTS[probe].is_fresh(&wish))
                continue;
            fresh = false;
            if (snapshot->at - woken_at[i][probe] >= observed_limit(&observed[i], HURRY_EVERY)) {
                woken_at[i][probe] = snapshot->at;
                wakeup_signal(board->wake[i][probe]);
            }
        }
    }
    return fresh;
}

/* The board keeps a list while reading it fails, which suits a screen but not a guard. */
static void drop_old_lists(Observations *observed, Millis since)
{
    for (Observations *one = observed; one < observed + PAIR_SIZE; one++) {
        if (!whole_reading(one->inventory) || one->inventory->reading.asked < since)
            BOARD_PUT(one->inventory, NULL);
        if (one->listing && one->listing->reading.asked < since)
            BOARD_PUT(one->listing, NULL);
    }
}

static void complete(Watch *watch, Snapshot *snapshot, const Observations *observed)
{
    const Snapshot *usual = watch_snapshot(watch);
    catalog_attach(snapshot, observed, usual->catalog);
    snapshot->timeline = shared_keep(snapshot, usual->timeline);
    snapshot->review = shared_keep(snapshot, usual->review);
    judge_with_timeline(watch_observations(watch)->pair, snapshot, observed);
    shared_release(usual);
}

static bool has_timeline(Watch *watch)
{
    const Snapshot *usual = watch_snapshot(watch);
    bool has = usual->timeline && usual->review;
    shared_release(usual);
    return has;
}

static bool is_operator_asked(Watch *watch)
{
    const Question *question = watch_question(watch);
    shared_release(question);
    return question;
}

static Millis patience(const Observations observed[PAIR_SIZE], RefreshScope depth)
{
    Millis delay = MAX(observed[0].delay, observed[1].delay);
    return MAX(PATIENCE[depth], limit_for_delay(PATIENCE[REFRESH_ROLES], delay));
}

bool pair_state_refresh(Watch *watch, RefreshScope depth, const Wakeup *cancel, PairState *state)
{
    ObservationStore *board = watch_observations(watch);
    Millis since = clock_now(), waiting_since = since, woken_at[PAIR_SIZE][PROBES] = {0};
    do {
        board->acting_at = clock_now();
        PairState next;
        board_copy(board, next.observed);
        Snapshot *snapshot = judge_pair(board->pair, next.observed, clock_now(), clock_wall());
        next.snapshot = snapshot;
        if (is_operator_asked(watch))
            waiting_since = snapshot->at;
        if ((hurry(board, next.observed, snapshot, depth, since, woken_at) && snapshot->settled &&
             has_timeline(watch)) ||
            snapshot->at - waiting_since > patience(next.observed, depth)) {
            if (depth == REFRESH_LISTS)
                drop_old_lists(next.observed, since);
            complete(watch, snapshot, next.observed);
            pair_state_release(state);
            *state = next;
            return true;
        }
        pair_state_release(&next);
    } while (wait_for(-1, 0, deadline_in(CHECK_EVERY, cancel)) != WAIT_CANCELLED);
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
