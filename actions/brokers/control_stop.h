/* The step that stops a broker, as control_stop_plan.c plans it and control_stop.c runs it. */
#ifndef AMQTOP_ACTIONS_CONTROL_STOP_H
#define AMQTOP_ACTIONS_CONTROL_STOP_H

#include "actions/brokers/control.h"
#include "actions/brokers/service.h"

enum { TIDY_PATIENCE = 10 * SECOND }; /* for the command to end, once the process has */

typedef struct {
    Number pid, start_ticks;
    const char *boot;
    bool frozen;
} Victim;

typedef struct {
    size_t broker;
    const char *name;
    Number only_pid; /* 0 for every process of the broker */
    ServiceOrder order;
    Millis patience, watch;
    bool may_kill;

    ARRAY(Victim) victims; /* the first is the one that the command stops */
    Errand *errand;
    Millis began;
} Stopping;

/* By the latest look, in which the host is seen. */
void stopping_find_victims(Task *task, Stopping *stopping);

/* Those that give false set the task's error. */
bool stopping_confirm_frozen(Task *task, Stopping *stopping); /* that SIGKILL may end such a one */
bool stopping_run(Task *task, void *argument);

#endif
