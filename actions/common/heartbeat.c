#include "actions/common/heartbeat.h"

#include "actions/common/marks_folder.h"
#include "actions/common/shared_state.h"

enum { BEAT_EVERY = 2 * SECOND, BEAT_LIMIT = 4 * SECOND, GLANCE = 20 };

typedef struct {
    Ssh *ssh; /* NULL if this host will not do */
    Persona persona;
    const char *store;
} Post;

struct Heartbeat {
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

static void beat(Heartbeat *heartbeat)
{
    const Post *post = &heartbeat->posts[heartbeat->at];
    Deadline deadline =
        deadline_in(post->ssh ? ssh_limit(post->ssh, BEAT_LIMIT) : 0, &heartbeat->stop);
    Error ignored;
    if (heartbeat->errand)
        errand_feed(heartbeat->errand, "\n", 1, deadline, &ignored);
    else if (post->ssh)
        heartbeat->errand =
            errand_start(post->ssh, post->persona, &SHARED_STATE_SCRIPT,
                         ARGUMENTS(post->store, "beat", heartbeat->run), deadline, &ignored);
    /* A script that is stuck on the mount keeps its SSH session, so no other is started. */
    if (heartbeat->errand && (await_beat(heartbeat->errand, deadline) ||
                              !errand_await(heartbeat->errand, deadline_in(0, NULL))))
        return;
    errand_free(heartbeat->errand);
    heartbeat->errand = NULL;
    heartbeat->at = (heartbeat->at + 1) % PAIR_SIZE;
}

static void *keep_beating(void *argument)
{
    Heartbeat *heartbeat = argument;
    while (wait_for(-1, 0, deadline_in(BEAT_EVERY, &heartbeat->stop)) != WAIT_CANCELLED)
        beat(heartbeat);
    return NULL;
}

Heartbeat *heartbeat_start(Task *task, const char *run)
{
    Error before = task->error;
    Heartbeat *heartbeat = ARENA_NEW(task->arena, Heartbeat);
    *heartbeat = (Heartbeat){run, .at = shared_state_host(task) % PAIR_SIZE, .stop = bell_open()};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Post *post = &heartbeat->posts[i];
        post->store = task_store_path(task, i);
        if (post->store && shared_state_user(task, i, &post->persona))
            post->ssh = task->links[i].ssh;
    }
    task->error = before;
    beat(heartbeat);
    heartbeat->thread = thread_start(keep_beating, heartbeat);
    return heartbeat;
}

void heartbeat_stop(Heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    bell_ring(heartbeat->stop);
    pthread_join(heartbeat->thread, NULL);
    Error ignored;
    if (heartbeat->errand)
        errand_finish(heartbeat->errand, deadline_in(SECOND, NULL), &ignored);
    errand_free(heartbeat->errand);
    bell_close(heartbeat->stop);
}
