#include "probes/watch/scribe.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/findings/review.h"
#include "probes/checks/judge.h"
#include "probes/checks/roles/split_brain.h"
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

struct Scribe {
    Board *board;
    const Links *links; /* one for each broker */
    const Wakeup *stop;
    WatchOptions options;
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
static Snapshot *judge(Scribe *scribe, Observations observed[PAIR_SIZE])
{
    pthread_mutex_lock(&scribe->mutex);
    board_copy(scribe->board, observed);
    Snapshot *snapshot = judge_pair(scribe->board->pair, observed, clock_now(), clock_wall());
    catalog_attach(snapshot, observed, scribe->catalog);
    shared_release(scribe->catalog);
    scribe->catalog = shared_retain(snapshot->catalog);
    pthread_mutex_unlock(&scribe->mutex);
    return snapshot;
}

static bool is_review_due(const Scribe *scribe, const Snapshot *snapshot)
{
    const Snapshot *before = scribe->posted;
    return !scribe->reviewed_at || snapshot->at - scribe->reviewed_at >= REVIEW_INTERVAL ||
           !changes_none_in_standing(before, snapshot) || before->catalog != snapshot->catalog ||
           before->timeline != snapshot->timeline;
}

static void add_timeline(Scribe *scribe, Snapshot *snapshot, const Observations *observed)
{
    const Past *past = history_past(scribe->history, snapshot->wall_at);
    const Timeline *before = scribe->posted ? scribe->posted->timeline : NULL;
    snapshot->timeline =
        shared_adopt(snapshot, timeline_build(snapshot, observed, &past->events, before));
    overlap_set_contested(scribe->board->pair, snapshot);
    split_brain_resolve_lock(scribe->board->pair, snapshot, observed);
}

/* True while a check runs, and at the look at which it ends, whose timeline lacks the result. */
static bool check_journals(Scribe *scribe, const Snapshot *snapshot, const Observations *observed)
{
    const PairConfig *pair = scribe->board->pair;
    if (scribe->check) {
        if (!journal_check_is_done(scribe->check))
            return true;
        if (journal_check_result(scribe->check))
            scribe_note(scribe, *journal_check_result(scribe->check));
        journal_check_free(scribe->check);
        scribe->check = NULL;
        wakeup_signal(scribe->wake);
        return true;
    }
    if (scribe->checked_at && snapshot->at - scribe->checked_at < CHECK_INTERVAL)
        return false;
    WallTime lock_taken_at = UNKNOWN;
    for (size_t i = 0; i < PAIR_SIZE; i++)
        lock_taken_at =
            MAX(lock_taken_at, observed[i].store ? observed[i].store->lock_taken_at : UNKNOWN);
    WallTime since = overlap_unchecked_since(pair, snapshot, lock_taken_at);
    if (!known(since))
        return false;
    scribe->checked_at = snapshot->at;
    scribe->check = journal_check_start(scribe->links, observed, pair->limits.journal_rate, since,
                                        scribe->wake);
    return scribe->check;
}

static void add_review(Scribe *scribe, Snapshot *snapshot, const Observations *observed)
{
    if (!is_review_due(scribe, snapshot)) {
        snapshot->review = shared_keep(snapshot, scribe->posted->review);
        return;
    }
    const Past *past = history_past(scribe->history, snapshot->wall_at);
    snapshot->review = shared_adopt(
        snapshot, review_run(&(CheckInput){scribe->board->pair, snapshot, observed, past}));
    scribe->reviewed_at = snapshot->at;
}

static void review_and_record(Scribe *scribe, Snapshot *snapshot, const Observations *observed)
{
    History *history = scribe->history;
    /* Whether the store is contested is part of the standing, and depends on the timeline. */
    if (scribe->reviewed_at) {
        snapshot->timeline = shared_keep(snapshot, scribe->posted->timeline);
        overlap_set_contested(scribe->board->pair, snapshot);
    } else {
        add_timeline(scribe, snapshot, observed);
    }
    /* Commands and actions wait for the first review, and so for what the journals show. */
    if (check_journals(scribe, snapshot, observed) && !scribe->reviewed_at)
        return;
    history_note_standing(history, snapshot);
    add_timeline(scribe, snapshot, observed);
    history_note_timeline(history, snapshot);
    add_review(scribe, snapshot, observed);
    history_note_review(history, snapshot, scribe->options.reviewing);
    history_note_snapshot(history, snapshot);
}

static void post(Scribe *scribe, const Snapshot *snapshot)
{
    pthread_mutex_lock(&scribe->mutex);
    const Snapshot *before = scribe->posted;
    scribe->posted = snapshot;
    pthread_mutex_unlock(&scribe->mutex);
    shared_release(before);
    wakeup_signal(scribe->board->news);
}

static void store_notes(Scribe *scribe)
{
    pthread_mutex_lock(&scribe->mutex);
    const Notes *notes = scribe->notes;
    scribe->notes = NULL;
    pthread_mutex_unlock(&scribe->mutex);
    if (notes)
        history_note_events(scribe->history, notes->events);
    shared_release(notes);
}

static void look(Scribe *scribe)
{
    store_notes(scribe);
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = judge(scribe, observed);
    /* In a run's first moments all is unknown, which says nothing about the pair. */
    if (snapshot->settled || scribe->reviewed_at)
        review_and_record(scribe, snapshot, observed);
    else if (!scribe->options.once)
        add_timeline(scribe, snapshot, observed);
    const char *problem = history_past(scribe->history, snapshot->wall_at)->problem;
    snapshot->history_problem = arena_strdup(shared_arena(snapshot), problem);
    observations_release(observed);
    post(scribe, snapshot);
}

static bool is_final(const Scribe *scribe, const Snapshot *posted)
{
    return scribe->options.once && posted && posted->review;
}

static void *run(void *argument)
{
    Scribe *scribe = argument;
    scribe->history = history_open(scribe->board->pair, clock_wall());
    Deadline next = deadline_in(0, scribe->stop);
    while (wait_for(scribe->wake.fd, POLLIN, next) != WAIT_CANCELLED) {
        wakeup_clear(scribe->wake);
        next.at = clock_now() + LOOK_INTERVAL;
        if (!is_final(scribe, scribe->posted))
            look(scribe);
        wait_for(-1, 0, deadline_in(SHORTEST_GAP, scribe->stop));
    }
    journal_check_free(scribe->check);
    store_notes(scribe);
    history_close(scribe->history);
    return NULL;
}

Scribe *scribe_start(Board *board, const Links *links, const Wakeup *stop, WatchOptions options)
{
    Scribe *scribe = xcalloc(1, sizeof *scribe);
    *scribe = (Scribe){board, links, stop, options, .wake = wakeup_open()};
    pthread_mutex_init(&scribe->mutex, NULL);
    scribe->thread = thread_start(run, scribe);
    return scribe;
}

void scribe_join(Scribe *scribe)
{
    pthread_join(scribe->thread, NULL);
    shared_release(scribe->posted);
    shared_release(scribe->catalog);
    pthread_mutex_destroy(&scribe->mutex);
    wakeup_close(scribe->wake);
    free(scribe);
}

void scribe_note(Scribe *scribe, Event event)
{
    pthread_mutex_lock(&scribe->mutex);
    if (!scribe->notes)
        scribe->notes = SHARED_NEW(Notes);
    Arena *arena = shared_arena(scribe->notes);
    *ARRAY_PUSH(arena, scribe->notes->events) = event_copy(arena, &event);
    pthread_mutex_unlock(&scribe->mutex);
    wakeup_signal(scribe->wake);
}

static const Snapshot *latest_posted(Scribe *scribe)
{
    pthread_mutex_lock(&scribe->mutex);
    const Snapshot *posted = shared_retain(scribe->posted);
    pthread_mutex_unlock(&scribe->mutex);
    return posted;
}

static bool is_news_to_scribe(const Snapshot *posted, const Snapshot *snapshot)
{
    if (!posted || !posted->review)
        return snapshot->settled;
    return !changes_none_in_standing(posted, snapshot);
}

const Snapshot *scribe_snapshot(Scribe *scribe)
{
    const Snapshot *posted = latest_posted(scribe);
    if (is_final(scribe, posted))
        return posted;
    Observations observed[PAIR_SIZE];
    Snapshot *snapshot = judge(scribe, observed);
    if (posted) {
        snapshot->timeline = shared_keep(snapshot, posted->timeline);
        snapshot->review = shared_keep(snapshot, posted->review);
        snapshot->history_problem = arena_strdup(shared_arena(snapshot), posted->history_problem);
        overlap_set_contested(scribe->board->pair, snapshot);
        split_brain_resolve_lock(scribe->board->pair, snapshot, observed);
    }
    observations_release(observed);
    if (is_news_to_scribe(posted, snapshot))
        wakeup_signal(scribe->wake);
    snapshot->settled = snapshot->settled && !scribe->options.once;
    shared_release(posted);
    return snapshot;
}
