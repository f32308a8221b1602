/* The state. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_STATE_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_STATE_H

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

const Process *contain_process_of(const Task *task, const ContainSide *side);
bool contain_loser_lingers(const Task *task);
bool contain_go_on_without(Task *task, const char *what);
bool contain_save_record(Task *task);

#endif
