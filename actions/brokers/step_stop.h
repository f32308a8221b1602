/* The step that stops a broker, as control_stop_plan.c plans it and step_stop.c runs it. */
#ifndef AMQTOP_ACTIONS_BROKERS_STEP_STOP_H
#define AMQTOP_ACTIONS_BROKERS_STEP_STOP_H

#include "actions/brokers/control.h"
#include "actions/brokers/service.h"

enum { TIDY_PATIENCE = 10 * SECOND }; /* for the command to end, once the process has */

typedef struct {
    Number pid, start_ticks;
    const char *boot;
    WallTime started_at; /* by the host's clock */
    bool frozen;
} Victim;

typedef struct {
    size_t broker;
    const char *name;
    Number only_pid; /* 0 for every process of the broker */
    ServiceCommand order;
    Millis patience, watch;
    bool store_hangs;   /* so a clean stop would hang too, or write long after */
    bool kills_in_time; /* as its script would: SIGKILL once `patience` is over, without asking */
    bool may_kill;

    ARRAY(Victim) victims; /* the first is the one that the command stops */
    RemoteExec *exec;
    Millis began;
    bool was_active, sent_term, sent_kill;
} Stopping;

/* By the latest look, in which the host is seen. */
void stopping_find_victims(Task *task, Stopping *stopping);

bool stopping_kills_at_once(const Stopping *stopping, const Victim *victim);

/* Those that give false set the task's error. */
bool stopping_confirm_kill_at_once(Task *task, Stopping *stopping);
bool stopping_run(Task *task, void *argument);

#endif
