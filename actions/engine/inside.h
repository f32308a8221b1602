/* An Engine, for the files that it is made of. Actions use task.h instead. */
#ifndef AMQTOP_ACTIONS_INSIDE_H
#define AMQTOP_ACTIONS_INSIDE_H

#include "actions/engine/engine.h"
#include "actions/engine/task.h"

typedef struct {
    void (*release)(void *thing);
    void *thing;
} Deferred;

typedef struct {
    const char *option, *word, *risk;
} Caution;

struct Engine {
    /* The engine is itself a shared value, and its arena is the task's. Accounts keep it alive. */
    Task task;
    pthread_t thread;
    bool started;
    Wakeup news, cancel, answered;

    ARRAY(Deferred) deferred;
    ARRAY(Caution) cautions; /* second confirmations that wait for the first */
    const char *guard;       /* that refused */
    Millis progress_told_at;

    /* Only the task's thread changes the account, and only under the mutex. */
    pthread_mutex_t mutex;
    ActionStatus status;
    ListedStep *running;
    const ActionStatus *copy; /* NULL once the account has changed */
    char *answer;
};

/* Around a change to the account. */
ActionStatus *engine_begin_change(Engine *engine);
void engine_end_change(Engine *engine);

/* The word, and then any second confirmations. */
bool engine_confirm(Engine *engine);

/* The whole task, on its thread. */
void engine_perform(Engine *engine);
void engine_end(Engine *engine, Result result);

#endif
