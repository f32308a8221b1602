/* The state of a `contain`, which the contain_* modules share. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_STATE_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_STATE_H

#include "actions/contain/contain_record.h"
#include "probes/checks/roles/split_brain.h"

/* The survivor or the loser. */
typedef struct {
    size_t broker;
    const char *name;           /* as in StoreWriter */
    ContainedProcess *recorded; /* points into ContainState.record */
    bool replaced;              /* its pid has gone to another process since an interrupted run */
    Millis export_timeout;      /* for the export of its memory; 0 skips the export */
} ContainSide;

typedef struct {
    ContainRecord record;
    ContainSide survivor, loser;
    bool is_new;       /* the sides were chosen in this run, so anything saved earlier is stale */
    bool had_ended;    /* the loser had closed the store before the plan was made */
    bool none_active;  /* so had the survivor, which is then just the broker that `repair` starts */
    bool by_pid;       /* the loser is an extra process, so it is signalled and cannot be held */
    bool cut_off;      /* the loser gets no answer from its store */
    Tristate lockless; /* whether the survivor runs without the store lock */
    Millis keep_alive; /* the survivor's lockKeepAlivePeriod; 0 if it is off */
    bool marked;       /* the store has been marked as contested */
    bool verified;
} ContainState;

/* The side's process at the latest refresh; NULL if it has ended or its host is unreachable. */
const Process *contain_process_of(const Task *task, const ContainSide *side);

/* Whether the loser was killed, and its process still waits in the kernel for its mount. */
bool contain_loser_is_stuck(const Task *task);

/* Turns the task's error into a warning that starts with `what`, because an optional step must not
 * leave two brokers writing. Returns false only if the task was cancelled. */
bool contain_warn_and_continue(Task *task, const char *what);

/* Saves the record, or warns that it could not. Returns false only if the task was cancelled. */
bool contain_save_record(Task *task);

#endif
