#include "actions/common/heartbeat.h"

#include "actions/common/shared_state.h"

enum { BEAT_EVERY = 2 * SECOND, BEAT_LIMIT = 4 * SECOND, GLANCE = 20 };

typedef struct {
    Ssh *ssh; /* NULL if this host will not do */
    ExecUser exec_user;
    const char *store;
} Post;

struct Heartbeat {
    const char *run;
    Post posts[PAIR_SIZE];
    size_t at;
    RemoteExec *exec;
    Wakeup stop;
    pthread_t thread;
};

/* The script prints a line for each beat. */
static bool await_beat(RemoteExec *exec, Deadline deadline)
{
    Buf *output = remote_exec_output(exec);
    while (!output->length && deadline_left(deadline) && !wakeup_is_signalled(*deadline.cancel))
        if (remote_exec_await(exec, deadline_in(GLANCE, deadline.cancel)))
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
    if (heartbeat->exec)
        remote_exec_feed(heartbeat->exec, "\n", 1, deadline, &ignored);
    else if (post->ssh)
        heartbeat->exec =
            remote_exec_start(post->ssh, post->exec_user, &SHARED_STATE_SCRIPT,
                              ARGUMENTS(post->store, "beat", heartbeat->run), deadline, &ignored);
    /* A script that is stuck on the mount keeps its SSH session, so no other is started. */
    if (heartbeat->exec && (await_beat(heartbeat->exec, deadline) ||
                            !remote_exec_await(heartbeat->exec, deadline_in(0, NULL))))
        return;
    remote_exec_free(heartbeat->exec);
    heartbeat->exec = NULL;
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
    *heartbeat = (Heartbeat){run, .at = shared_state_host(task) % PAIR_SIZE, .stop = wakeup_open()};
    for (size_t i = 0; i < PAIR_SIZE; i++) {
        Post *post = &heartbeat->posts[i];
        post->store = task_store_path(task, i);
        if (post->store && shared_state_user(task, i, &post->exec_user))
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
    wakeup_signal(heartbeat->stop);
    pthread_join(heartbeat->thread, NULL);
    Error ignored;
    if (heartbeat->exec)
        remote_exec_finish(heartbeat->exec, deadline_in(SECOND, NULL), &ignored);
    remote_exec_free(heartbeat->exec);
    wakeup_close(heartbeat->stop);
}
