#include "actions/common/heartbeat.h"

#include "actions/common/shared_state.h"

enum { BEAT_INTERVAL = 2 * SECOND, BEAT_LIMIT = 4 * SECOND, OUTPUT_POLL_INTERVAL = 20 };

typedef struct {
    Ssh *ssh; /* NULL if this host cannot write to the store */
    ExecUser exec_user;
    const char *store;
} HeartbeatHost;

struct Heartbeat {
    const char *run;
    HeartbeatHost hosts[PAIR_SIZE];
    size_t count, current;
    RemoteExec *exec;
    Wakeup stop;
    pthread_t thread;
};

/* The script prints a line for each beat. */
static bool await_beat(RemoteExec *exec, Deadline deadline)
{
    Buf *output = remote_exec_output(exec);
    while (!output->length && deadline_left(deadline) && !wakeup_is_signalled(*deadline.cancel))
        if (remote_exec_await(exec, deadline_in(OUTPUT_POLL_INTERVAL, deadline.cancel)))
            return false;
    bool written = output->length > 0;
    buf_clear(output);
    return written;
}

static void beat(Heartbeat *heartbeat)
{
    const HeartbeatHost *host = &heartbeat->hosts[heartbeat->current];
    Deadline deadline =
        deadline_in(host->ssh ? ssh_limit(host->ssh, BEAT_LIMIT) : 0, &heartbeat->stop);
    Error ignored;
    if (heartbeat->exec)
        remote_exec_feed(heartbeat->exec, "\n", 1, deadline, &ignored);
    else if (host->ssh)
        heartbeat->exec =
            remote_exec_start(host->ssh, host->exec_user, &SHARED_STATE_SCRIPT,
                              ARGUMENTS(host->store, "beat", heartbeat->run), deadline, &ignored);
    /* A script that is stuck on the mount keeps its SSH session, so do not start another. Only a
     * script that has ended is replaced, on the other host. */
    if (heartbeat->exec && (await_beat(heartbeat->exec, deadline) ||
                            !remote_exec_await(heartbeat->exec, deadline_in(0, NULL))))
        return;
    remote_exec_free(heartbeat->exec);
    heartbeat->exec = NULL;
    heartbeat->current = (heartbeat->current + 1) % heartbeat->count;
}

static void *keep_beating(void *argument)
{
    Heartbeat *heartbeat = argument;
    while (wait_for(-1, 0, deadline_in(BEAT_INTERVAL, &heartbeat->stop)) != WAIT_CANCELLED)
        beat(heartbeat);
    return NULL;
}

Heartbeat *heartbeat_start(Task *task, const char *run)
{
    Error before = task->error;
    Heartbeat *heartbeat = ARENA_NEW(task->arena, Heartbeat);
    *heartbeat = (Heartbeat){run, .count = BROKER_COUNT(task->pair),
                             .current = shared_state_host(task) % PAIR_SIZE, .stop = wakeup_open()};
    for (size_t i = 0; i < BROKER_COUNT(task->pair); i++) {
        HeartbeatHost *host = &heartbeat->hosts[i];
        host->store = task_store_path(task, i);
        if (host->store && shared_state_user(task, i, &host->exec_user))
            host->ssh = task->links[i].ssh;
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
