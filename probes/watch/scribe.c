#include "probes/watch/scribe.h"

#include <poll.h>
#include <stdlib.h>

#include "probes/base/shared.h"
#include "probes/checks/catalog.h"
#include "probes/checks/judge.h"
#include "probes/checks/review.h"
#include "probes/checks/timeline.h"

enum { LOOK_INTERVAL = SECOND, REVIEW_INTERVAL = 5 * SECOND, SHORTEST_GAP = 10 };

struct Scribe {
    Board *board;
    const Bell *stop;
    WatchOptions options;
    Bell wake;
    pthread_t thread;
    Millis reviewed_at; /* 0 until the first look has settled */

    /* Never held across I/O or a review. */
    pthread_mutex_t mutex;
    const Catalog *catalog; /* the latest, or NULL */
    const Snapshot *posted; /* the thread's latest, or NULL; only the thread replaces it */
};

/* Judged here and now, so that a snapshot is never older than the screen that shows it. */
static Snapshot *judge(Scribe *scribe, Observations seen[PAIR_SIZE])
{
    pthread_mutex_lock(&scribe->mutex);
    board_copy(scribe->board, seen);
    Snapshot *snapshot = judge_pair(scribe->board->pair, seen, clock_now(), clock_wall());
    catalog_attach(snapshot, seen, scribe->catalog);
    shared_release(scribe->catalog);
    scribe->catalog = shared_retain(snapshot->catalog);
    pthread_mutex_unlock(&scribe->mutex);
    return snapshot;
}

static bool same_standing(const Snapshot *a, const Snapshot *b)
{
    for (size_t i = 0; i < PAIR_SIZE; i++)
        if (a->brokers[i].role != b->brokers[i].role)
            return false;
    return a->verdict == b->verdict && a->contested == b->contested;
}

/* Hands the caller's reference to `part` over to the snapshot. */
static const void *adopt(Snapshot *snapshot, const void *part)
{
    shared_keep(snapshot, part);
    shared_release(part);
    return part;
}

static bool is_review_due(const Scribe *scribe, const Snapshot *snapshot)
{
    const Snapshot *before = scribe->posted;
    if (!scribe->reviewed_at)
        return snapshot->settled;
    return snapshot->at - scribe->reviewed_at >= REVIEW_INTERVAL ||
           !same_standing(before, snapshot) || before->catalog != snapshot->catalog ||
           before->timeline != snapshot->timeline;
}

static void add_timeline_and_review(Scribe *scribe, Snapshot *snapshot, const Observations *seen)
{
    const Snapshot *before = scribe->posted;
    const Past *past = &(Past){.reaches_back = UNKNOWN};
    if (is_review_due(scribe, snapshot)) {
        Facts facts = {scribe->board->pair, snapshot, seen, past};
        snapshot->review = adopt(snapshot, review_run(&facts));
        scribe->reviewed_at = snapshot->at;
    } else if (before) {
        snapshot->review = shared_keep(snapshot, before->review);
    }
}

static void post(Scribe *scribe, const Snapshot *snapshot)
{
    pthread_mutex_lock(&scribe->mutex);
    const Snapshot *before = scribe->posted;
    scribe->posted = snapshot;
    pthread_mutex_unlock(&scribe->mutex);
    shared_release(before);
    bell_ring(scribe->board->news);
}

static void look(Scribe *scribe)
{
    Observations seen[PAIR_SIZE];
    Snapshot *snapshot = judge(scribe, seen);
    add_timeline_and_review(scribe, snapshot, seen);
    observations_release(seen);
    post(scribe, snapshot);
}

static bool is_final(const Scribe *scribe, const Snapshot *posted)
{
    return scribe->options.once && posted && posted->review;
}

static void *run(void *argument)
{
    Scribe *scribe = argument;
    Deadline next = deadline_in(0, scribe->stop);
    while (!is_final(scribe, scribe->posted) &&
           wait_for(scribe->wake.fd, POLLIN, next) != WAIT_CANCELLED) {
        bell_clear(scribe->wake);
        next.at = clock_now() + LOOK_INTERVAL;
        look(scribe);
        wait_for(-1, 0, deadline_in(SHORTEST_GAP, scribe->stop));
    }
    return NULL;
}

Scribe *scribe_start(Board *board, const Bell *stop, WatchOptions options)
{
    Scribe *scribe = xcalloc(1, sizeof *scribe);
    *scribe = (Scribe){board, stop, options, .wake = bell_open()};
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
    bell_close(scribe->wake);
    free(scribe);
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
    return !same_standing(posted, snapshot);
}

const Snapshot *scribe_snapshot(Scribe *scribe)
{
    const Snapshot *posted = latest_posted(scribe);
    if (is_final(scribe, posted))
        return posted;
    Observations seen[PAIR_SIZE];
    Snapshot *snapshot = judge(scribe, seen);
    observations_release(seen);
    if (is_news_to_scribe(posted, snapshot))
        bell_ring(scribe->wake);
    if (posted) {
        snapshot->timeline = shared_keep(snapshot, posted->timeline);
        snapshot->review = shared_keep(snapshot, posted->review);
        snapshot->history_problem = arena_strdup(shared_arena(snapshot), posted->history_problem);
    }
    snapshot->settled = snapshot->settled && !scribe->options.once;
    shared_release(posted);
    return snapshot;
}
