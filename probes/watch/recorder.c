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
#include "probes/watch/journal_check.h"

enum {
    LOOK_INTERVAL = SECOND,
    REVIEW_INTERVAL = 5 * SECOND,
    SHORTEST_GAP = 10,
    CHECK_INTERVAL = MINUTE
};

/* A shared value. */
typedef struct {
    Events events;
} Notes;

struct Recorder {
    ObservationStore *board;
    const BrokerLinks *links; /* one for each broker */
    const Wakeup *stop;
    bool once, reviewing; /* as in WatchOptions */
    Wakeup wake;
    pthread_t thread;
    History *history;
    Millis reviewed_at;  /* 0 until the first look has settled */
    JournalCheck *check; /* that is under way, or NULL */
    Millis checked_at;   /* when the last one began; else 0 */

    /* Never held across I/O or a review. */
    pthread_mutex_t mutex;
    const Catalog *catalog; /* the latest, or NULL */
    const Snapshot *posted; /* the thread's latest, or NULL; only the thread replaces it */
    Notes *notes;           /* that have yet to be stored, or NULL */
};

/* Judged here and now, so that a snapshot is never older than the screen that shows it. */
static Snapshot *judge(Recorder *recorder, Observations observed[PAIR_SIZE])
{
    pthread_mutex_lock(&recorder->mutex);
    board_copy(recorder->board, observed);
    Snapshot *snapshot = judge_pair(recorder->board->pair, observed, clock_now(), clock_wall());
    catalog_attach(snapshot, observed, recorder->catalog);
    shared_release(recorder->catalog);
    recorder->catalog = shared_retain(snapshot->catalog);
    pthread_mutex_unlock(&recorder->mutex);
    return snapshot;
}

static bool is_review_due(const Recorder *recorder, const Snapshot *snapshot)
{
    const Snapshot *before = recorder->posted;
    return !recorder->reviewed_at || snapshot->at - recorder->reviewed_at >= REVIEW_INTERVAL ||
           !changes_none_in_standing(before, snapshot) || before->catalog != snapshot->catalog ||
           before->timeline != snapshot->timeline;
}

static void add_timeline(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    const RecentHistory *recent = history_recent(recorder->history, snapshot->wall_at);
    const Timeline *before = recorder->posted ? recorder->posted->timeline : NULL;
    snapshot->timeline =
        shared_adopt(snapshot, timeline_build(snapshot, observed, &recent->events, before));
    judge_with_timeline(recorder->board->pair, snapshot, observed);
}

/* True while a check runs, and at the look at which it ends, whose timeline lacks the result. */
static bool check_journals(Recorder *recorder, const Snapshot *snapshot,
                           const Observations *observed)
{
    const PairConfig *pair = recorder->board->pair;
    if (recorder->check) {
        if (!journal_check_is_done(recorder->check))
            return true;
        if (journal_check_result(recorder->check))
            recorder_note(recorder, *journal_check_result(recorder->check));
        journal_check_free(recorder->check);
        recorder->check = NULL;
        wakeup_signal(recorder->wake);
        return true;
    }
    if (recorder->checked_at && snapshot->at - recorder->checked_at < CHECK_INTERVAL)
        return false;
    WallTime lock_taken_at = UNKNOWN;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        lock_taken_at =
            MAX(lock_taken_at, observed[i].store ? observed[i].store->lock_taken_at : UNKNOWN);
    WallTime since = overlap_unchecked_since(pair, snapshot, lock_taken_at);
    if (!known(since))
        return false;
    recorder->checked_at = snapshot->at;
    recorder->check = journal_check_start(recorder->links, observed, pair->thresholds.journal_rate,
                                          since, recorder->wake);
    return recorder->check;
}

static void add_review(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    if (!is_review_due(recorder, snapshot)) {
        snapshot->review = shared_keep(snapshot, recorder->posted->review);
        return;
    }
    const RecentHistory *recent = history_recent(recorder->history, snapshot->wall_at);
    snapshot->review = shared_adopt(
        snapshot, review_run(&(CheckInput){recorder->board->pair, snapshot, observed, recent}));
    recorder->reviewed_at = snapshot->at;
}

static void review_and_record(Recorder *recorder, Snapshot *snapshot, const Observations *observed)
{
    History *history = recorder->history;
    /* Whether the store is contested is part of the standing, and depends on the timeline. */
    if (recorder->reviewed_at) {
        snapshot->timeline = shared_keep(snapshot, recorder->posted->timeline);
        overlap_set_contested(recorder->board->pair, snapshot);
    } else {
        add_timeline(recorder, snapshot, observed);
    }
    /* Commands and actions wait for the first review, and so for what the journals show. */
    if (check_journals(recorder, snapshot, observed) && !recorder->reviewed_at)
        return;
    history_save_roles(history, snapshot);
    add_timeline(recorder, snapshot, observed);
    history_save_timeline(history, snapshot);
    add_review(recorder, snapshot, observed);
    history_save_review(history, snapshot, recorder->reviewing);
    history_save_snapshot(history, snapshot);
}

static void post(Recorder *recorder, const Snapshot *snapshot)
{
    pthread_mutex_lock(&recorder->mutex);
    const Snapshot *before = recorder->posted;
    recorder->posted = snapshot;
    pthread_mutex_unlock(&recorder->mutex);
    shared_release(before);
    wakeup_signal(recorder->board->news);
}

static void store_notes(Recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    const Notes *notes = recorder->notes;
    recorder->notes = NULL;
    pthread_mutex_unlock(&recorder->mutex);
    if (notes)
        history_save_events(recorder->history, notes->events);
    shared_release(notes);
}

static void look(Recorder *recorder)
{
    store_notes(recorder);
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = judge(recorder, observed);
    /* In a run's first moments all is unknown, which says nothing about the pair. */
    if (snapshot->settled || recorder->reviewed_at)
        review_and_record(recorder, snapshot, observed);
    else if (!recorder->once)
        add_timeline(recorder, snapshot, observed);
    const char *problem = history_recent(recorder->history, snapshot->wall_at)->problem;
    snapshot->history_problem = arena_strdup(shared_arena(snapshot), problem);
    observations_release(observed);
    post(recorder, snapshot);
}

static bool is_final(const Recorder *recorder, const Snapshot *posted)
{
    return recorder->once && posted && posted->review;
}

static void *run(void *argument)
{
    Recorder *recorder = argument;
    recorder->history = history_open(recorder->board->pair, clock_wall());
    Deadline next = deadline_in(0, recorder->stop);
    while (wait_for(recorder->wake.fd, POLLIN, next) != WAIT_CANCELLED) {
        wakeup_clear(recorder->wake);
        next.at = clock_now() + LOOK_INTERVAL;
        if (!is_final(recorder, recorder->posted))
            look(recorder);
        wait_for(-1, 0, deadline_in(SHORTEST_GAP, recorder->stop));
    }
    journal_check_free(recorder->check);
    store_notes(recorder);
    history_close(recorder->history);
    return NULL;
}

Recorder *recorder_start(ObservationStore *board, const BrokerLinks *links, const Wakeup *stop,
                         bool once, bool reviewing)
{
    Recorder *recorder = xcalloc(1, sizeof *recorder);
    *recorder = (Recorder){board, links, stop, once, reviewing, .wake = wakeup_open()};
    pthread_mutex_init(&recorder->mutex, NULL);
    recorder->thread = thread_start(run, recorder);
    return recorder;
}

void recorder_join(Recorder *recorder)
{
    pthread_join(recorder->thread, NULL);
    shared_release(recorder->posted);
    shared_release(recorder->catalog);
    pthread_mutex_destroy(&recorder->mutex);
    wakeup_close(recorder->wake);
    free(recorder);
}

void recorder_note(Recorder *recorder, Event event)
{
    pthread_mutex_lock(&recorder->mutex);
    if (!recorder->notes)
        recorder->notes = SHARED_NEW(Notes);
    Arena *arena = shared_arena(recorder->notes);
    *ARRAY_PUSH(arena, recorder->notes->events) = event_copy(arena, &event);
    pthread_mutex_unlock(&recorder->mutex);
    wakeup_signal(recorder->wake);
}

static const Snapshot *latest_posted(Recorder *recorder)
{
    pthread_mutex_lock(&recorder->mutex);
    const Snapshot *posted = shared_retain(recorder->posted);
    pthread_mutex_unlock(&recorder->mutex);
    return posted;
}

static bool is_news_to_recorder(const Snapshot *posted, const Snapshot *snapshot)
{
    if (!posted || !posted->review)
        return snapshot->settled;
    return !changes_none_in_standing(posted, snapshot);
}

const Snapshot *recorder_snapshot(Recorder *recorder)
{
    const Snapshot *posted = latest_posted(recorder);
    if (is_final(recorder, posted))
        return posted;
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = judge(recorder, observed);
    if (posted) {
        snapshot->timeline = shared_keep(snapshot, posted->timeline);
        snapshot->review = shared_keep(snapshot, posted->review);
        snapshot->history_problem = arena_strdup(shared_arena(snapshot), posted->history_problem);
        judge_with_timeline(recorder->board->pair, snapshot, observed);
    }
    observations_release(observed);
    if (is_news_to_recorder(posted, snapshot))
        wakeup_signal(recorder->wake);
    snapshot->settled = snapshot->settled && !recorder->once;
    shared_release(posted);
    return snapshot;
}
