#include "probes/watch/observation_store.h"

#include <poll.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/judge.h"
#include "probes/history/scan_summaries.h"
#include "probes/model/clients.h"

enum { SUSPEND_THRESHOLD = 2 * SECOND }; /* the mutex is taken at least once a second */

/* Takes over the reference to `scans`. */
static void replace_scans(ObservationStore *observations, const ScanSummaries *scans)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        REPLACE_SHARED(observations->observed[i].scans, shared_retain(scans));
    shared_release(scans);
}

void observations_init(ObservationStore *observations, const PairConfig *pair)
{
    *observations =
        (ObservationStore){.pair = pair, .news = wakeup_open(), .locked_at = clock_now()};
    observations->history_read = wakeup_open();
    pthread_mutex_init(&observations->mutex, NULL);
    replace_scans(observations, scan_summaries_read(pair->name));
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBE_COUNT; probe++)
            observations->wake[i][probe] = wakeup_open();
}

void observations_destroy(ObservationStore *observations)
{
    observations_release(observations->observed);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBE_COUNT; probe++)
            wakeup_close(observations->wake[i][probe]);
    wakeup_close(observations->news);
    wakeup_close(observations->history_read);
    shared_release(observations->last_poll);
    pthread_mutex_destroy(&observations->mutex);
}

static void for_each_part(const Observations *observed, void (*visit)(const void *part))
{
    for (const Observations *each = observed; each < observed + PAIR_SIZE; each++) {
        const void *parts[] = {each->table,    each->store, each->log,       each->listing,
                               each->journals, each->stats, each->inventory, each->scans};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            visit(parts[i]);
    }
}

static void retain(const void *part)
{
    shared_retain(part);
}

void observations_wake_all(ObservationStore *observations)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBE_COUNT; probe++)
            wakeup_signal(observations->wake[i][probe]);
}

/* The time for which amqtop was suspended must not make a pending request look hung. */
static void restart_timers(Observations *observed, Millis now)
{
    Millis *pending[] = {&observed->store_asked, &observed->log_asked, &observed->stats_asked};
    for (size_t i = 0; i < COUNT_OF(pending); i++)
        *pending[i] = *pending[i] ? now : 0;
    observed->resumed_at = now;
}

/* Takes the mutex. No signal reports a laptop's sleep or a SIGSTOP, so both are detected here,
 * as a long gap since the mutex was last taken. */
static void lock(ObservationStore *observations)
{
    pthread_mutex_lock(&observations->mutex);
    Millis now = clock_now();
    if (now - observations->locked_at > SUSPEND_THRESHOLD) {
        for (size_t i = 0; i < PAIR_SIZE; i++)
            restart_timers(&observations->observed[i], now);
        observations_wake_all(observations);
    }
    observations->locked_at = now;
}

void observations_copy(ObservationStore *observations, Observations observed[PAIR_SIZE])
{
    lock(observations);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        observed[i] = observations->observed[i];
    for_each_part(observed, retain);
    pthread_mutex_unlock(&observations->mutex);
}

void observations_release(const Observations observed[PAIR_SIZE])
{
    for_each_part(observed, shared_release);
}

const Review *observations_await_last_poll(ObservationStore *observations, const Wakeup *cancel)
{
    wait_for(observations->history_read.fd, POLLIN, deadline_in(MINUTE, cancel));
    lock(observations);
    const Review *last_poll = observations->last_poll;
    pthread_mutex_unlock(&observations->mutex);
    return last_poll;
}

void observations_set_last_poll(ObservationStore *observations, const Review *last_poll)
{
    lock(observations);
    observations->last_poll = shared_retain(last_poll);
    pthread_mutex_unlock(&observations->mutex);
    wakeup_signal(observations->history_read);
}

Observations *observations_begin_update(ObservationStore *observations, size_t broker)
{
    lock(observations);
    return &observations->observed[broker];
}

/* An inventory is kept while Jolokia does not answer, but not once its broker is known to have
 * stopped, restarted or become a standby. */
static bool is_inventory_obsolete(const Observations *observed, const Broker *broker, Millis now)
{
    const BrokerStats *stats = observed->stats;
    if (!stats || now - stats->reading.asked > EVIDENCE_MAX_AGE)
        return false;
    if (stats->reading.error.kind)
        return stats->reading.error.kind == ERROR_CLOSED;
    return !broker->stats || !stats->active_since ||
           (observed->inventory && !str_equal(observed->inventory->broker_id, stats->broker_id));
}

Detail observations_detail(const ObservationStore *observations)
{
    Millis refreshed_at = observations->refreshed_at;
    return refreshed_at && clock_now() - refreshed_at < MINUTE ? DETAIL_FULL
                                                               : observations->shown_detail;
}

static bool is_inventory_due(const ObservationStore *observations, const Observations *observed)
{
    const Inventory *inventory = observed->inventory;
    if (!observed->inventory_attempt.tried_at)
        return true;
    if (!inventory || observed->inventory_attempt.error.kind)
        return false;
    bool has_clients = inventory->clients && inventory->clients->scope.everything;
    return inventory->detail < observations_detail(observations) ||
           (observations->shows_clients && !has_clients);
}

static void schedule_probes(ObservationStore *observations, const Snapshot *snapshot, size_t i)
{
    Observations *observed = &observations->observed[i];
    const Broker *broker = &snapshot->brokers[i];
    if (broker->waits != TRI_UNKNOWN)
        observed->waits = broker->waits;
    if (is_inventory_obsolete(observed, broker, snapshot->at)) {
        REPLACE_SHARED(observed->inventory, NULL);
        observed->inventory_attempt = (ListAttempt){0};
    }
    if (broker->stats && broker->stats->active_since && is_inventory_due(observations, observed))
        wakeup_signal(observations->wake[i][PROBE_INVENTORY]);
    if (snapshot->wants_resample) {
        wakeup_signal(observations->wake[i][PROBE_HOST]);
        wakeup_signal(observations->wake[i][PROBE_STORE]);
        wakeup_signal(observations->wake[i][PROBE_LOG]);
        if (!observed->table || observed->table->reading.error.kind || !observed->table->own)
            wakeup_signal(observations->wake[i][PROBE_STATS]);
    }
}

void observations_end_update(ObservationStore *observations)
{
    Snapshot *snapshot =
        judge_pair(observations->pair, observations->observed, clock_now(), clock_wall());
    /* An unattended pair's lists are read less often while it is healthy. */
    if (observations->unattended && observations->healthy && !verdict_is_good(snapshot->verdict))
        for (size_t i = 0; i < PAIR_SIZE; i++) {
            wakeup_signal(observations->wake[i][PROBE_LISTING]);
            wakeup_signal(observations->wake[i][PROBE_INVENTORY]);
        }
    observations->healthy = verdict_is_good(snapshot->verdict);
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        schedule_probes(observations, snapshot, i);
    shared_release(snapshot);
    pthread_mutex_unlock(&observations->mutex);
    wakeup_signal(observations->news);
}

void observations_set_scans(ObservationStore *observations, const ScanSummaries *scans)
{
    observations_begin_update(observations, 0);
    replace_scans(observations, scans);
    observations_end_update(observations);
}

/* The two brokers may share one login, and then both wait for the prompt. */
static void set_login_asked(ObservationStore *observations, bool asked)
{
    Observations *observed = observations_begin_update(observations, 0);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        observed[i].login_asked = asked;
    observations_end_update(observations);
}

static char *ask_for_login(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    ObservationStore *observations = context;
    set_login_asked(observations, true);
    char *answer =
        observations->login_asker.ask(observations->login_asker.context, prompt, secret, cancel);
    set_login_asked(observations, false);
    return answer;
}

Asker observations_login_asker(ObservationStore *observations, Asker asker)
{
    if (!asker.ask)
        return asker;
    if (!observations->login_asker.ask) /* at the second call, a worker may be reading it */
        observations->login_asker = asker;
    return (Asker){ask_for_login, observations};
}
