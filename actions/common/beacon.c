#include "actions/common/beacon.h"

#include "actions/common/marks.h"
#include "actions/common/marks_folder.h"

enum { BEAT_EVERY = 2 * SECOND, BEAT_LIMIT = 4 * SECOND, GLANCE = 20 };

typedef struct {
    Ssh *ssh; /* NULL if this host will not do */
    Persona persona;
    const char *store;
} Post;

struct Beacon {
    const char *run;
    Post posts[PAIR_SIZE];
    size_t at;
    Errand *errand;
    Bell stop;
    pthread_t thread;
};

/* The script prints a line for each beat. */
static bool await_beat(Errand *errand, Deadline deadline)
{
    Buf *output = errand_output(errand);
    while (!output->length && deadline_left(deadline) && !bell_is_rung(*deadline.cancel))
        if (errand_await(errand, deadline_in(GLANCE, deadline.cancel)))
            return false;
    bool beaten = output->length > 0;
    buf_clear(output);
    return beaten;
}

static void beat(Beacon *beacon)
{
    const Post *post = &beacon->posts[beacon->at];
    Deadline deadline =
        deadline_in(post->ssh ? ssh_limit(post->ssh, BEAT_LIMIT) : 0, &beacon->stop);
    Error ignored;
    if (beacon->errand)
        errand_feed(beacon->errand, "\n", 1, deadline, &ignored);
    else if (post->ssh)
        beacon->errand =
            errand_start(post->ssh, post->persona, &MARKS_SCRIPT,
                         ARGUMENTS(post->store, "beat", beacon->run), deadline, &ignored);
    /* A script that is stuck on the mount keeps its SSH session, so no other is started. */
    if (beacon->errand && (await_beat(beacon->errand, deadline) ||
                           !errand_await(beacon->errand, deadline_in(0, NULL))))
        return;
    errand_free(beacon->errand);
    beacon->errand = NULL;
    beacon->at = (beacon->at + 1) % PAIR_SIZE;
}

static void *keep_beating(void *argument)
{
    Beacon *beacon = argument;
    while (wait_for(-1, 0, deadline_in(BEAT_EVERY, &beacon->stop)) != WAIT_CANCELLED)
        beat(beacon);
    return NULL;
}

Beacon *beacon_start(Task *task, const char *run)
{
    Error before = task->error;
    Beacon *beacon = ARENA_NEW(task->arena, Beacon);
    *beacon = (Beacon){run, .at = marks_host(task) % PAIR_SIZE, .stop = bell_open()};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Post *post = &beacon->posts[i];
        post->store = task_store_path(task, i);
        if (post->store && marks_persona(task, i, &post->persona))
            post->ssh = task->links[i].ssh;
    }
    task->error = before;
    beat(beacon);
    beacon->thread = thread_start(keep_beating, beacon);
    return beacon;
}

void beacon_stop(Beacon *beacon)
{
    if (!beacon)
        return;
    bell_ring(beacon->stop);
    pthread_join(beacon->thread, NULL);
    Error ignored;
    if (beacon->errand)
        errand_finish(beacon->errand, deadline_in(SECOND, NULL), &ignored);
    errand_free(beacon->errand);
    bell_close(beacon->stop);
}
