#include "actions/engine/run_state.h"

#include "probes/base/shared.h"

ActionStatus *run_begin_change(RunState *run)
{
    pthread_mutex_lock(&run->mutex);
    return &run->status;
}

void run_end_change(RunState *run)
{
    shared_release(run->copy);
    run->copy = NULL;
    pthread_mutex_unlock(&run->mutex);
    if (run->has_thread)
        wakeup_signal(run->changed);
}
