#include "probes/watch/sight.h"

#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/judge.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/timeline/overlap.h"
#include "probes/watch/inside.h"

enum { CHECK_EVERY = 15, HURRY_EVERY = 300 };

/* Each is past EVIDENCE_LIMIT, so what has not come by then no longer counts for a role. */
static const Millis PATIENCE[] = {[LOOK_ROLES] = 15 * SECOND, [LOOK_LISTS] = 75 * SECOND};

/* One broker, and the instant that its readings must follow. */
typedef struct {
    const Observations *seen;
    const BrokerConfig *config;
    Role role;
    Millis since;
} Wish;

static bool is_stuck(const Observations *seen, Millis asked)
{
    return asked && clock_now() - asked > observed_limit(seen, ANSWER_LIMIT);
}

static bool sees_host(const Wish *wish)
{
    return wish->seen->table && !wish->seen->table->reading.error.kind;
}

static bool has_host(const Wish *wish)
{
    const ProcessTable *table = wish->seen->table;
    return !wish->config->ssh ||
           (table &&
            (sees_host(wish) ? table->reading.asked : table->reading.answered) >= wish->since);
}

static bool has_store(const Wish *wish)
{
    const Observations *seen = wish->seen;
    return !sees_host(wish) || !observed_store(seen) || is_stuck(seen, seen->store_asked) ||
           (seen->store && seen->store->reading.asked >= wish->since);
}

static bool has_log(const Wish *wish)
{
    const Observations *seen = wish->seen;
    return !sees_host(wish) || !seen->table->log || is_stuck(seen, seen->log_asked) ||
           (seen->log && seen->log->reading.asked >= wish->since);
}

/* A hung broker would cost each look its time-out, and sshd logs each try at a closed port. */
static bool has_pulse(const Wish *wish)
{
    const Pulse *pulse = wish->seen->pulse;
    if (!wish->config->jolokia || !pulse)
        return !wish->config->jolokia;
    ErrorKind failure = pulse->reading.error.kind;
    return pulse->reading.asked >= wish->since || failure == ERROR_TIMEOUT ||
           (failure == ERROR_CLOSED && sees_host(wish) && wish->role != ROLE_ACTIVE);
}

static bool was_read(const Reading *reading, const ListAttempt *attempt, Millis since)
{
    return (reading && reading->asked >= since) ||
           (attempt->error.kind && attempt->tried_at >= since);
}

static bool has_listing(const Wish *wish)
{
    const Observations *seen = wish->seen;
    return !sees_host(wish) || !observed_store(seen) || is_stuck(seen, seen->store_asked) ||
           was_read(seen->listing ? &seen->listing->reading : NULL, &seen->listing_attempt,
                    wish->since);
}

static const Reading *whole_reading(const Inventory *inventory)
{
    return inventory && inventory->detail == DETAIL_WHOLE ? &inventory->reading : NULL;
}

/* A broker whose mount hangs may never give its lists, which include the sizes of its stores. */
static bool has_inventory(const Wish *wish)
{
    const Observations *seen = wish->seen;
    return !seen->pulse || !seen->pulse->serving_since ||
           (wish->role == ROLE_HUNG && is_stuck(seen, wish->since)) ||
           was_read(whole_reading(seen->inventory), &seen->inventory_attempt, wish->since);
}

static const struct {
    bool (*is_fresh)(const Wish *wish);
    LookDepth depth;
} PARTS[PROBES] = {
    [PROBE_HOST] = {has_host, LOOK_ROLES},       [PROBE_STORE] = {has_store, LOOK_ROLES},
    [PROBE_LOG] = {has_log, LOOK_ROLES},         [PROBE_PULSE] = {has_pulse, LOOK_ROLES},
    [PROBE_LISTING] = {has_listing, LOOK_LISTS}, [PROBE_INVENTORY] = {has_inventory, LOOK_LISTS},
};

/* True if no probe is behind. Waking one that is already at work would make it run twice, so each
 * is woken only now and then. */
static bool hurry(Board *board, const Observations *seen, const Snapshot *snapshot, LookDepth depth,
                  Millis since, Millis woken_at[PAIR_SIZE][PROBES])
{
    bool fresh = true;
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Wish wish = {&seen[i], &board->pair->brokers[i], snapshot->brokers[i].role, since};
        for (Probe probe = 0; probe < PROBES; probe++) {
            if (PARTS[probe].depth > depth || PARTS[probe].is_fresh(&wish))
                continue;
            fresh = false;
            if (snapshot->at - woken_at[i][probe] >= observed_limit(&seen[i], HURRY_EVERY)) {
                woken_at[i][probe] = snapshot->at;
                bell_ring(board->wake[i][probe]);
            }
        }
    }
    return fresh;
}

/* The board keeps a list while reading it fails, which suits a screen but not a guard. */
static void drop_old_lists(Observations *seen, Millis since)
{
    for (Observations *one = seen; one < seen + PAIR_SIZE; one++) {
        if (!whole_reading(one->inventory) || one->inventory->reading.asked < since)
            BOARD_PUT(one->inventory, NULL);
        if (one->listing && one->listing->reading.asked < since)
            BOARD_PUT(one->listing, NULL);
    }
}

static void complete(Watch *watch, Snapshot *snapshot, const Observations *seen)
{
    const Snapshot *usual = watch_snapshot(watch);
    catalog_attach(snapshot, seen, usual->catalog);
    snapshot->timeline = shared_keep(snapshot, usual->timeline);
    snapshot->review = shared_keep(snapshot, usual->review);
    overlap_set_contested(watch->board.pair, snapshot);
    split_brain_resolve_lock(watch->board.pair, snapshot, seen);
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

static Millis patience(const Observations seen[PAIR_SIZE], LookDepth depth)
{
    Millis delay = MAX(seen[0].delay, seen[1].delay);
    return MAX(PATIENCE[depth], limit_for_delay(PATIENCE[LOOK_ROLES], delay));
}

bool sight_take(Watch *watch, LookDepth depth, const Bell *cancel, Sight *sight)
{
    Millis since = clock_now(), waiting_since = since, woken_at[PAIR_SIZE][PROBES] = {0};
    do {
        watch->board.acting_at = clock_now();
        Sight next;
        board_copy(&watch->board, next.seen);
        Snapshot *snapshot = judge_pair(watch->board.pair, next.seen, clock_now(), clock_wall());
        next.snapshot = snapshot;
        if (is_operator_asked(watch))
            waiting_since = snapshot->at;
        if ((hurry(&watch->board, next.seen, snapshot, depth, since, woken_at) &&
             snapshot->settled && has_timeline(watch)) ||
            snapshot->at - waiting_since > patience(next.seen, depth)) {
            if (depth == LOOK_LISTS)
                drop_old_lists(next.seen, since);
            complete(watch, snapshot, next.seen);
            sight_release(sight);
            *sight = next;
            return true;
        }
        sight_release(&next);
    } while (wait_for(-1, 0, deadline_in(CHECK_EVERY, cancel)) != WAIT_CANCELLED);
    return false;
}

bool sight_store_lags(const Sight *sight, size_t broker)
{
    const Observations *seen = &sight->seen[broker];
    return !seen->store || seen->store->reading.error.kind ||
           (seen->store_asked &&
            sight->snapshot->at - seen->store_asked > observed_limit(seen, ANSWER_LIMIT) / 3);
}

void sight_release(Sight *sight)
{
    shared_release(sight->snapshot);
    observations_release(sight->seen);
    *sight = (Sight){0};
}

const Links *watch_links(const Watch *watch)
{
    return watch->links;
}
