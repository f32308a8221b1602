/* What the files of `contain` share. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_CONTAIN_H
#define AMQTOP_ACTIONS_CONTAIN_H

#include "actions/contain/contain_record.h"
#include "probes/checks/roles/split_brain.h"

/* The survivor or the loser. */
typedef struct {
    size_t broker;
    const char *name;            /* as a Rival's */
    ContainedProcess *contender; /* within the record */
    bool replaced;               /* since an interruption, its pid has gone to another process */
    Millis memory_limit;         /* 0 skips its memory */
} ContainSide;

/* The task's state. */
typedef struct {
    ContainRecord record;
    ContainSide survivor, loser;
    bool afresh;       /* the two still hold the store, so whatever was saved before is stale */
    bool had_ended;    /* the loser had given up the store before the plan was made */
    bool none_serves;  /* so had the survivor, which is then only the one that `repair` starts */
    bool by_pid;       /* the loser is not all of a broker, so it is signalled and cannot be held */
    bool cut_off;      /* the loser gets no answer from its store */
    Tristate lockless; /* the survivor */
    Millis keep_alive; /* the survivor's; 0 is off */
    bool marked, verified;
} ContainState;

/* Chooses the sides, or takes them from an interrupted run. */
bool contain_plan_sides(Task *task);
void contain_plan_cause(Task *task);

/* The steps that save things: before the loser's stop, and after it. */
bool contain_plan_saving(Task *task);
void contain_plan_saving_again(Task *task);

/* Says so, and goes on, if it cannot. False only if the task was cancelled. */
bool contain_save_record(Task *task);

/* Notes what the loser's clients have sent and taken, as of the latest look. */
void contain_note_traffic(Task *task);

/* Reads that side's counters into the record, if Jolokia answers for its process. */
void contain_read_counters(Task *task, const ContainSide *side);

/* Stops the loser's connectors, so that a last reading of its counters misses nothing. */
Step contain_connectors_step(Task *task);

/* Whether an earlier run has done that to this broker, and left it running. */
bool contain_has_disconnected(const Task *task, size_t broker);
Step contain_reconnect_step(Task *task); /* starts the survivor's again */

/* Whether the loser was killed, and its process still waits in the kernel for its mount. */
bool contain_loser_lingers(const Task *task);

void contain_report(Task *task);

#endif
