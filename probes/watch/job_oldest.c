/* The jobs that give OldestMessages. */
#include <sys/param.h>

#include "probes/base/shared.h"
#include "probes/base/sort.h"
#include "probes/messages/oldest.h"
#include "probes/model/oldest_messages.h"
#include "probes/watch/job.h"
#include "probes/watch/job_run.h"

enum {
    /* The index lacks what came after the broker's last checkpoint, so a second reading follows
     * soon. */
    FIRST_INTERVAL = 6 * SECOND,
    INTERVAL = 30 * SECOND,
    IDLE_RATIO = 10, /* with thousands of queues, rest this many times as long as a reading took */
    MOST_READINGS = 4,
    TURN_POLL_INTERVAL = 200,
    TURN_LIMIT = 45 * SECOND, /* with INTERVAL, well under the age at which fresh.c drops a value */
};

/* How many repeated readings are running, in all pairs together. */
static _Atomic int readings;

typedef struct {
    Job *job;
    const Catalog *catalog; /* owns the queues' names */
    bool shows_progress;
    OldestMessages found; /* the array is on the heap */
} OldestReading;

static void publish(const OldestReading *reading)
{
    OldestMessages *oldest = SHARED_NEW(OldestMessages);
    Arena *arena = shared_arena(oldest);
    oldest->error = reading->found.error;
    oldest->read_at = clock_now();
    oldest->queues.items = arena_alloc(arena, reading->found.queues.count, sizeof(OldestMessage));
    /* The names are copied, since this value outlives several catalogs, which may be large. */
    FOR_EACH (const OldestMessage, queue, reading->found.queues) {
        OldestMessage *copy = &oldest->queues.items[oldest->queues.count++];
        *copy = *queue;
        copy->queue = arena_strdup(arena, queue->queue);
    }
    SORT(oldest->queues, oldest_messages_compare);
    job_publish(reading->job, oldest);
}

static void add_queue(void *context, OldestMessage message)
{
    OldestReading *reading = context;
    *HEAP_PUSH(reading->found.queues) = message;
    if (reading->shows_progress && job_progress_is_due(reading->job))
        publish(reading);
}

static void read_oldest(Job *job, bool may_browse, bool shows_progress)
{
    JobAccess access;
    job_access_open(job, &access, NULL, NULL);
    OldestReading reading = {job, access.pair.snapshot->catalog, .shows_progress = shows_progress};
    const OldestMessages *earlier = job_value(job);
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Error error = {0};
        if (reading.catalog->inventories[i] &&
            !oldest_read(&access.pair, i, earlier, may_browse, add_queue, &reading, &error))
            reading.found.error = error;
    }
    publish(&reading);
    shared_release(earlier);
    free(reading.found.queues.items);
    job_access_close(&access);
}

/* A reading holds over a megabyte, and a watcher's pairs start together. The wait is limited, since
 * another pair's reading may be stuck on a hung mount. */
static void await_turn(Job *job)
{
    Deadline limit = deadline_in(TURN_LIMIT, NULL);
    while (readings >= MOST_READINGS && deadline_left(limit) &&
           wait_for(-1, 0, deadline_in(TURN_POLL_INTERVAL, &job->cancel)) != WAIT_CANCELLED)
        continue;
}

static void read_repeatedly(Job *job)
{
    for (bool first = true;; first = false) {
        await_turn(job);
        Millis started_at = clock_now();
        readings++;
        read_oldest(job, false, first);
        readings--;
        Millis rest =
            MAX(first ? FIRST_INTERVAL : INTERVAL, (clock_now() - started_at) * IDLE_RATIO);
        if (wait_for(-1, 0, deadline_in(rest, &job->cancel)) == WAIT_CANCELLED)
            return;
    }
}

const JobKind JOB_OLDEST = {read_repeatedly};

static void read_once(Job *job)
{
    read_oldest(job, false, false);
}

const JobKind JOB_OLDEST_ONCE = {read_once};

static void read_for_dlqs(Job *job)
{
    read_oldest(job, true, true);
}

const JobKind JOB_OLDEST_DEAD_LETTERS = {read_for_dlqs};
