#include "probes/watch/observation_store.h"

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/checks/judge.h"
#include "probes/history/scan_summaries.h"

enum { LONGEST_LULL = 2 * SECOND }; /* somebody comes to the board at least once a second */

/* Takes over the reference. */
static void put_scans(ObservationStore *board, const ScanSummaries *scans)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        BOARD_PUT(board->observed[i].scans, shared_retain(scans));
    shared_release(scans);
}

void board_init(ObservationStore *board, const PairConfig *pair)
{
    *board = (ObservationStore){.pair = pair, .news = wakeup_open(), .visited_at = clock_now()};
    pthread_mutex_init(&board->mutex, NULL);
    put_scans(board, scan_summaries_read(pair->name));
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBES; probe++)
            board->wake[i][probe] = wakeup_open();
}

void board_done(ObservationStore *board)
{
    observations_release(board->observed);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBES; probe++)
            wakeup_close(board->wake[i][probe]);
    wakeup_close(board->news);
    pthread_mutex_destroy(&board->mutex);
}

static void for_each_part(const Observations *observed, void (*visit)(const void *part))
{
    for (const Observations *one = observed; one < observed + PAIR_SIZE; one++) {
        const void *parts[] = {one->table,    one->store, one->log,       one->listing,
                               one->journals, one->stats, one->inventory, one->scans};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            visit(parts[i]);
    }
}

static void retain(const void *part)
{
    shared_retain(part);
}

void board_wake_all(ObservationStore *board)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        for (size_t probe = 0; probe < PROBES; probe++)
            wakeup_signal(board->wake[i][probe]);
}

/* The time away is not held against a request that was under way. */
static void note_resume(Observations *observed, Millis now)
{
    Millis *pending[] = {&observed->store_asked, &observed->log_asked, &observed->stats_asked};
    for (size_t i = 0; i < COUNT_OF(pending); i++)
        *pending[i] = *pending[i] ? now : 0;
    observed->resumed_at = now;
}

/* No signal tells of a laptop's sleep, so that and a stop are both known by the lull. */
static void lock(ObservationStore *board)
{
    pthread_mutex_lock(&board->mutex);
    Millis now = clock_now();
    if (now - board->visited_at > LONGEST_LULL) {
        for (size_t i = 0; i < PAIR_SIZE; i++)
            note_resume(&board->observed[i], now);
        board_wake_all(board);
    }
    board->visited_at = now;
}

void board_copy(ObservationStore *board, Observations observed[PAIR_SIZE])
{
    lock(board);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        observed[i] = board->observed[i];
    for_each_part(observed, retain);
    pthread_mutex_unlock(&board->mutex);
}

void observations_release(const Observations observed[PAIR_SIZE])
{
    for_each_part(observed, shared_release);
}

Observations *board_begin(ObservationStore *board, size_t broker)
{
    lock(board);
    return &board->observed[broker];
}

/* Figures outlive a silence, but not the word that the broker which gave them no longer serves. */
static bool is_inventory_void(const Observations *observed, const Broker *broker, Millis now)
{
    const BrokerStats *stats = observed->stats;
    if (!stats || now - stats->reading.asked > EVIDENCE_MAX_AGE)
        return false;
    if (stats->reading.error.kind)
        return stats->reading.error.kind == ERROR_CLOSED;
    return !broker->stats || !stats->active_since ||
           (observed->inventory && !str_equal(observed->inventory->broker_id, stats->broker_id));
}

Detail board_detail(const ObservationStore *board)
{
    Millis acting_at = board->acting_at;
    return acting_at && clock_now() - acting_at < MINUTE ? DETAIL_FULL : board->shown;
}

static bool is_inventory_due(const ObservationStore *board, const Observations *observed)
{
    return !observed->inventory_attempt.tried_at ||
           (observed->inventory && !observed->inventory_attempt.error.kind &&
            observed->inventory->detail < board_detail(board));
}

static void follow_up(ObservationStore *board, const Snapshot *snapshot, size_t i)
{
    Observations *observed = &board->observed[i];
    const Broker *broker = &snapshot->brokers[i];
    if (broker->waits != TRI_UNKNOWN)
        observed->waits = broker->waits;
    if (is_inventory_void(observed, broker, snapshot->at)) {
        BOARD_PUT(observed->inventory, NULL);
        observed->inventory_attempt = (ListAttempt){0};
    }
    if (broker->stats && broker->stats->active_since && is_inventory_due(board, observed))
        wakeup_signal(board->wake[i][PROBE_INVENTORY]);
    if (snapshot->wants_resample) {
        wakeup_signal(board->wake[i][PROBE_HOST]);
        wakeup_signal(board->wake[i][PROBE_STORE]);
        wakeup_signal(board->wake[i][PROBE_LOG]);
        if (!observed->table || observed->table->reading.error.kind || !observed->table->own)
            wakeup_signal(board->wake[i][PROBE_STATS]);
    }
}

void board_end(ObservationStore *board)
{
    Snapshot *snapshot = judge_pair(board->pair, board->observed, clock_now(), clock_wall());
    board->healthy = snapshot->verdict == VERDICT_HEALTHY;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        follow_up(board, snapshot, i);
    shared_release(snapshot);
    pthread_mutex_unlock(&board->mutex);
    wakeup_signal(board->news);
}

void board_note_scans(ObservationStore *board, const ScanSummaries *scans)
{
    board_begin(board, 0);
    put_scans(board, scans);
    board_end(board);
}

/* The two brokers may share one login, and then both wait for it. */
static void note_login_asked(ObservationStore *board, bool asked)
{
    Observations *observed = board_begin(board, 0);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        observed[i].login_asked = asked;
    board_end(board);
}

static char *ask_for_login(void *context, const char *prompt, bool secret, const Wakeup *cancel)
{
    ObservationStore *board = context;
    note_login_asked(board, true);
    char *answer = board->login_asker.ask(board->login_asker.context, prompt, secret, cancel);
    note_login_asked(board, false);
    return answer;
}

Asker board_login_asker(ObservationStore *board, Asker asker)
{
    if (!asker.ask)
        return asker;
    if (!board->login_asker.ask) /* by a second call, a worker may be reading it */
        board->login_asker = asker;
    return (Asker){ask_for_login, board};
}
