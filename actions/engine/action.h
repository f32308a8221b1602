/* actions/engine/ runs actions, such as `purge` or `failover`. The console and the command line
 * both go through it, so both get the same safety checks and the same audit log.
 *
 * An action is a constant Action. It declares its operands, its options and its guards (the safety
 * checks), and has a function that makes a plan of steps. One run of an action is a Task. The
 * engine takes every task through the same sequence, on a thread of its own:
 *
 * 1. Parse the request, and check that the pair's `allow` setting permits the action.
 * 2. Poll the pair, and check the guards.
 * 3. Make the plan. A dry run ends here.
 * 4. Have the operator confirm the plan.
 * 5. Poll again and check every guard again, because the operator may have taken a long time.
 * 6. Write the intent to the audit log.
 * 7. Run the steps, until one fails.
 * 8. Poll once more, make the report, and write the outcome to the audit log.
 *
 * A failure before 7 is a refusal: nothing has been changed. A task never prints. It adds to its
 * ActionStatus, and the console or the command line shows copies of that.
 *
 * To add an action, define it in a file of its own and list it in actions/actions.c. */
#ifndef AMQTOP_ACTIONS_ACTION_H
#define AMQTOP_ACTIONS_ACTION_H

#include <stdbool.h>

#include "actions/engine/target.h"
#include "probes/config/pair.h"

typedef struct Action Action;
typedef struct Task Task; /* see task.h */

typedef struct {
    const char *name;  /* "--selector" */
    const char *value; /* the name of its value in the help, or NULL for a flag */
    const char *help;  /* what it does, with its unit and default */
    bool repeats;
    bool required;       /* The engine refuses a request without it, and the console asks for it. */
    bool is_private;     /* The value may be a secret, so it is never shown or logged. */
    bool is_variant;     /* The console's menu has an item for each such flag of the action. */
    bool answers_prompt; /* The console shows a prompt instead of offering this option. */
    bool replaces_pair;  /* With this option, the task has no pair and no connections. */
} ActionOption;

typedef enum {
    /* Checks a connection or a permission. It must not need operands: `doctor` tries it too. */
    GUARD_ABILITY,
    /* Checks the state of the pair, before the plan is made. */
    GUARD_STATE,
    /* Checks the plan, or compares the pair's state with the state that the plan was made on. */
    GUARD_PLAN,
} GuardKind;

typedef struct {
    const char *name; /* as in `--override`, the JSON and the audit log */
    GuardKind kind;
    bool (*passes)(Task *task); /* Changes nothing. Sets the task's error if it returns false. */
    bool overridable;
} Guard;

/* One step of a plan. The strings last as long as the task. */
typedef struct {
    const char *id;      /* unique in its plan; saved procedures store it, so never change it */
    const char *title;   /* "Stop mq-b" */
    const char *why;     /* may be NULL */
    const char *command; /* the exact calls or commands, one on each line; may be NULL */
    const char *check;   /* how success is recognised; may be NULL */
    /* On failure, sets the task's error to a text that says what state the pair is left in. */
    bool (*run)(Task *task, void *argument);
    void *argument;
} Step;

/* Loads and saves which steps are done, for an action that can be resumed (a procedure). Except for
 * `was_done`, a function that returns false sets the task's error. */
typedef struct {
    bool (*load)(Task *task); /* called after the first poll; changes nothing */
    bool (*was_done)(Task *task, const Step *step);
    bool (*note_start)(Task *task, const Step *step);
    bool (*note_done)(Task *task, const Step *step);
    void (*close)(Task *task, bool finished); /* called after the steps, however they ended */
} ResumeOps;

struct Action {
    const char *name;    /* the command, and its entry in `allow` */
    const char *help;    /* 53 characters at most */
    const char *example; /* what follows "amqtop " */
    OperandKind operand;
    bool many_operands;
    bool read_only;  /* It needs no `allow` and no confirmation, and is not audited. */
    bool not_in_all; /* `allow = all` leaves it out, because it destroys data without a backup. */
    bool needs_peer; /* It is refused, and not offered, for a single broker. */
    const ActionOption *options; /* ends with a NULL name; may be NULL */
    const Guard *const *guards;  /* ends with NULL; may be NULL */
    const ResumeOps *resume;     /* NULL unless the action is a procedure */
    size_t state_size;           /* the size of `task->state`, which starts zeroed */

    /* Only `plan` is required. A function that returns false sets the task's error. */
    bool (*parse)(Task *task);  /* Reads the request, with no I/O. False means bad usage. */
    bool (*plan)(Task *task);   /* Changes nothing. False means a refusal. */
    void (*report)(Task *task); /* called after the steps, however they ended */

    /* For the console's menu: why the action makes no sense on this row, or else NULL. */
    const char *(*why_not_on)(const Target *target);
};

/* In the order of the help. Ends with NULL. */
extern const Action *const ACTIONS[];

AllowWords action_allow_words(Arena *arena); /* for config_load() */

const Action *action_find(const char *name);                               /* or NULL */
const ActionOption *action_option(const Action *action, const char *name); /* or NULL */
const char *action_operand_help(const Action *action);                     /* "QUEUE..." */

/* Returns NULL if the pair's `allow` setting has `name`, which is an action or a permission such as
 * "no-backup". Otherwise returns the reason and the fix, in the arena. */
const char *action_why_not_allowed(Arena *arena, const PairConfig *pair, const char *name);

#endif
