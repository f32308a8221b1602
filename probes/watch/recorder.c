#include "probes/watch/recorder.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/findings/review.h"
#include "probes/checks/judge.h"
#include "probes/checks/timeline/overlap.h"
#include "probes/checks/timeline/timeline.h"
#include "probes/history/changes.h"
#include "probes/history/history.h"
#include "probes/watch/backups.h"
#include "probes/watch/journal_check.h"

enum {
    UPDATE_INTERVAL = SECOND,
    REVIEW_INTERVAL = 5 * SECOND,
    MIN_GAP = 10,
    BACKUP_INTERVAL = MINUTE,
    JOURNAL_CHECK_INTERVAL = MINUTE
};

struct Recorder {
    ObservationStore *observations;
    const BrokerLinks *links; /* one for each broker */
    const Wakeup *stop;
    bool once, reviewing; /* as in WatchOptions */
    Wakeup wake;
    pthread_t thread;
    History *history;
    Millis reviewed_at;        /* 0 until the first review */
    JournalCheck *check;       /* the running check, or NULL */
    Millis checked_at;         /* when the last check began; else 0 */
    const BackupList *backups; /* on this machine; or NULL */
    Millis backups_at;

    /* Guards the members below. It is never held across I/O or a review, and is taken before the
     * mutex of the observations. */
    pthread_mutex_t mutex;
    const Catalog *catalog;    /* the latest, or NULL */
    const Snapshot *published; /* or NULL; only the recorder's thread replaces it */
    Events *pending;           /* not yet saved; a shared value, or NULL */
};

/* Judges the pair on the caller's thread, so that a snapshot is never older than the screen that
 * shows it. The caller releases the snapshot and `observed`. */
static Snapshot *take_snapshot(Recorder *recorder, Observations observed[PAIR_SIZE])
{
    pthread_mutex_lock(&recorder->mutex);
    observations_copy(recorder->observations, observed);
    Snapshot *snapshot =
        judge_pair(recorder->observations->pair, observed, clock_now(), clock_wall());
    catalog_attach(snapshot, observed, recorder->catalog);
    shared_release(recorder->catalog);
    recorder->catalog = shared_retain(snapshot->catalog);
    pthread_mutex_unlock(&recorder->mutex);
    return snapshot;
}

static bool is_review_due(const Recorder *recorder, const Snapshot *snapshot)
{
    const Snapshot *before = recorder->published;
    return !recorder->reviewed_at || snapshot->at - recorder->reviewed_at >= REVIEW_INTERVAL ||
           !same_pair_state(before, snapshot) || before->catalog != snapshot->catalog ||
           before->timeline != snapshot->timeline;
}

static void add_timeline(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    const RecentHistory *recent = history_recent(recorder->history, snapshot->wall_at);
    const Timeline *before = recorder->published ? recorder->published->timeline : NULL;
    snapshot->timeline =
        shared_adopt(snapshot, timeline_build(snapshot, observed, &recent->events, before));
    judge_with_timeline(recorder->observations->pair, snapshot, observed);
}

/* Starts a journal check if one is due. True while a check runs, and also in the update in which
 * it ends, because that update's timeline lacks the result. */
static bool check_journals(Recorder *recorder, const Snapshot *snapshot,
                           const Observations *observed)
{
    const PairConfig *pair = recorder->observations->pair;
    if (recorder->check) {
        if (!journal_check_is_done(recorder->check))
            return true;
        if (journal_check_result(recorder->check))
            recorder_add_event(recorder, *journal_check_result(recorder->check));
        journal_check_free(recorder->check);
        recorder->check = NULL;
        wakeup_signal(recorder->wake);
        return true;
    }
    if (recorder->checked_at && snapshot->at - recorder->checked_at < JOURNAL_CHECK_INTERVAL)
        return false;
    WallTime lock_taken_at = UNKNOWN;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        lock_taken_at =
            MAX(lock_taken_at, observed[i].store ? observed[i].store->lock_taken_at : UNKNOWN);
    WallTime since = overlap_unchecked_since(pair, snapshot, lock_taken_at);
    if (!known(since))
        return false;
    recorder->checked_at = snapshot->at;
    recorder->check = journal_check_start(pair, recorder->links, observed, since, recorder->wake);
    return recorder->check;
}

static void add_review(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    if (!is_review_due(recorder, snapshot)) {
        snapshot->review = shared_keep(snapshot, recorder->published->review);
        return;
    }
    if ((!recorder->once || recorder->reviewing) &&
        (!recorder->backups || snapshot->at - recorder->backups_at >= BACKUP_INTERVAL)) {
        shared_release(recorder->backups);
        recorder->backups = backups_read_local(snapshot->pair);
        recorder->backups_at = snapshot->at;
    }
    RecentHistory recent = *history_recent(recorder->history, snapshot->wall_at);
    recent.backups = recorder->backups;
    snapshot->review = shared_adopt(
        snapshot,
        review_run(&(CheckInput){recorder->observations->pair, snapshot, observed, &recent}));
    recorder->reviewed_at = snapshot->at;
}

static void review_and_record(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    History *history = recorder->history;
    /* The saved roles include whether the store is contested, which depends on the timeline. */
    if (recorder->reviewed_at) {
        snapshot->timeline = shared_keep(snapshot, recorder->published->timeline);
        overlap_set_contested(recorder->observations->pair, snapshot);
    } else {
        add_timeline(recorder, snapshot, observed);
    }
    /* Commands and actions wait for the first review, so delay it until the journal check ends. */
    if (check_journals(recorder, snapshot, observed) && !recorder->reviewed_at)
        return;
    history_save_roles(history, snapshot);
    add_timeline(recorder, snapshot, observed);
    history_save_timeline(history, snapshot);
    add_review(recorder, snapshot, observed);
    history_save_review(history, snapshot, recorder->reviewing);
    history_save_snapshot(history, snapshot);
}

static void publish(Recorder *recorder, const Snapshot *snapshot)
{
    pthread_mutex_lock(&recorder->mutex);
    const Snapshot *before = recorder->published;
    recorder->published = snapshot;
    pthread_mutex_unlock(&recorder->mutex);
    shared_release(before);
    wakeup_signal(recorder->observations->news);
}

static void save_pending_events(Recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    const Events *pending = recorder->pending;
    recorder->pending = NULL;
    pthread_mutex_unlock(&recorder->mutex);
    if (pending)
        history_save_events(recorder->history, *pending);
    shared_release(pending);
}

static void update(Recorder *recorder)
{
    save_pending_events(recorder);
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = take_snapshot(recorder, observed);
    /* Just after the start everything is unknown, and that must not be saved as the pair's
     * state. */
    if (snapshot->settled || recorder->reviewed_at)
        review_and_record(recorder, snapshot, observed);
    else if (!recorder->once)
        add_timeline(recorder, snapshot, observed);
    snapshot->history_problem =
        arena_strdup(shared_arena(snapshot), history_problem(recorder->history));
    observations_release(observed);
    publish(recorder, snapshot);
}

static bool is_final(const Recorder *recorder, const Snapshot *published)
{
    return recorder->once && published && published->review;
}

static void *run(void *argument)
{
    Recorder *recorder = argument;
    recorder->history = history_open(recorder->observations->pair, clock_wall());
    observations_set_last_poll(recorder->observations,
                               history_recent(recorder->history, clock_wall())->last_poll);
    Deadline next = deadline_in(0, recorder->stop);
    while (wait_for(recorder->wake.fd, POLLIN, next) != WAIT_CANCELLED) {
        wakeup_clear(recorder->wake);
        next.at = clock_now() + UPDATE_INTERVAL;
        if (!is_final(recorder, recorder->published))
            update(recorder);
        wait_for(-1, 0, deadline_in(MIN_GAP, recorder->stop));
    }
    journal_check_free(recorder->check);
    save_pending_events(recorder);
    history_close(recorder->history);
    return NULL;
}

Recorder *recorder_start(ObservationStore *observations, const BrokerLinks *links,
                         const Wakeup *stop, bool once, bool reviewing)
{
    Recorder *recorder = xcalloc(1, sizeof *recorder);
    *recorder = (Recorder){observations, links, stop, once, reviewing, .wake = wakeup_open()};
    pthread_mutex_init(&recorder->mutex, NULL);
    recorder->thread = thread_start(run, recorder);
    return recorder;
}

void recorder_join(Recorder *recorder)
{
    pthread_join(recorder->thread, NULL);
    shared_release(recorder->published);
    shared_release(recorder->catalog);
    shared_release(recorder->backups);
    pthread_mutex_destroy(&recorder->mutex);
    wakeup_close(recorder->wake);
    free(recorder);
}

void recorder_add_event(Recorder *recorder, Event event)
{
    pthread_mutex_lock(&recorder->mutex);
    if (!recorder->pending)
        recorder->pending = SHARED_NEW(Events);
    Arena *arena = shared_arena(recorder->pending);
    *ARRAY_PUSH(arena, *recorder->pending) = event_copy(arena, &event);
    pthread_mutex_unlock(&recorder->mutex);
    wakeup_signal(recorder->wake);
}

static bool needs_update(const Snapshot *published, const Snapshot *snapshot)
{
    /* A settled snapshot without a review waits for the journal check, which wakes the recorder. */
    if (!published || !published->review)
        return snapshot->settled && !(published && published->settled);
    return !same_pair_state(published, snapshot);
}

const Snapshot *recorder_snapshot(Recorder *recorder, bool needs_review)
{
    pthread_mutex_lock(&recorder->mutex);
    const Snapshot *published = shared_retain(recorder->published);
    pthread_mutex_unlock(&recorder->mutex);
    if (is_final(recorder, published))
        return published;
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = take_snapshot(recorder, observed);
    if (published) {
        snapshot->timeline = shared_keep(snapshot, published->timeline);
        snapshot->review = needs_review ? shared_keep(snapshot, published->review) : NULL;
        snapshot->history_problem =
            arena_strdup(shared_arena(snapshot), published->history_problem);
        judge_with_timeline(recorder->observations->pair, snapshot, observed);
    }
    observations_release(observed);
    if (needs_update(published, snapshot))
        wakeup_signal(recorder->wake);
    snapshot->settled = snapshot->settled && !recorder->once;
    shared_release(published);
    return snapshot;
}
