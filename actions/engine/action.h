/* An action is a constant that says what it takes, what must hold, and how to plan it. The engine
 * does the rest, in this order, for the console and the command line alike:
 *
 *   parse, `allow`, a first look, the guards, plan, the word, a fresh look, every guard again,
 *   the audit log's intent, the steps, a last look, report, the audit log's outcome.
 *
 * To add one, define it in a file of its own and list it in actions.c. */
#ifndef AMQTOP_ACTIONS_ACTION_H
#define AMQTOP_ACTIONS_ACTION_H

#include <stdbool.h>

#include "probes/config/pair.h"

typedef struct Action Action;
typedef struct Task Task; /* one run of an action; see task.h */

typedef struct {
    const char *name;  /* "--selector" */
    const char *value; /* what the help calls its value, or NULL for a flag */
    const char *help;  /* what it does, with its unit and default */
    bool repeats;
    bool answers_prompt; /* it answers a question, which the console asks instead */
    bool replaces_pair;  /* with it, the task has no pair and no links */
} ActionOption;

typedef enum {
    GUARD_ABILITY, /* a link or a permission. It reads no request, since `doctor` tries it too */
    GUARD_STATE,   /* of the pair: unless it holds, nothing is planned */
    GUARD_PLAN,    /* compares what is there now with what was planned */
} GuardKind;

typedef struct {
    const char *name; /* as `--override`, the JSON and the audit log have it */
    GuardKind kind;
    bool (*passes)(Task *task); /* changes nothing; if false, it sets the task's error */
    bool overridable;
} Guard;

/* One line of the checklist. The strings last as long as the task. */
typedef struct {
    const char *id;      /* unique in its plan. Saved procedures hold it, so it never changes */
    const char *title;   /* "Stop mq-b" */
    const char *why;     /* may be NULL, as may the next two */
    const char *command; /* the exact calls or commands, a line each */
    const char *check;   /* how it is known to have worked */
    /* If false it sets the task's error, which says what state things are in. */
    bool (*run)(Task *task, void *argument);
    void *argument;
} Step;

/* How an action that can be resumed keeps its place. Those that give false set the task's error. */
typedef struct {
    bool (*load)(Task *task); /* after the first look; changes nothing */
    bool (*was_done)(Task *task, const Step *step);
    bool (*note_start)(Task *task, const Step *step);
    bool (*note_done)(Task *task, const Step *step);
    void (*close)(Task *task, bool finished); /* once any step has been started */
} ResumeOps;

typedef enum {
    OPERAND_NONE,
    OPERAND_QUEUE,
    OPERAND_DLQ,
    OPERAND_SUBSCRIPTION, /* two words: CLIENT NAME */
    OPERAND_FILE,
    OPERAND_BROKER,
    OPERAND_STORE, /* may be left out */
    OPERAND_KINDS,
} OperandKind;

struct Action {
    const char *name;    /* the command, and the word in `allow` */
    const char *help;    /* 53 characters at most */
    const char *example; /* what follows "amqtop " */
    OperandKind operand;
    bool many_operands; /* it takes more than one, as from marked rows */
    bool read_only;     /* it needs no `allow` and no word, and is not audited */
    bool not_in_all;    /* `allow = all` leaves it out, because it destroys data without a backup */
    const ActionOption *options; /* ends with a NULL name; may be NULL */
    const Guard *const *guards;  /* ends with NULL; may be NULL */
    const ResumeOps *resume;     /* NULL unless it is a procedure */
    size_t state_size;           /* of the zeroed `task->state` */

    /* Those that give false set the task's error. Only `plan` is required. */
    bool (*parse)(Task *task);  /* reads the request, with no I/O; false is bad usage */
    bool (*plan)(Task *task);   /* changes nothing; false is a refusal */
    void (*report)(Task *task); /* once a step has run, however that ended */
};

/* In the order of the help. Ends with NULL. */
extern const Action *const ACTIONS[];

AllowWords action_allow_words(Arena *arena); /* for config_load() */

const Action *action_find(const char *name);                               /* or NULL */
const ActionOption *action_option(const Action *action, const char *name); /* or NULL */
const char *action_operand_help(const Action *action);                     /* "QUEUE..." */

/* Why `allow` forbids the action, or its further `word`, and the mend; else NULL. */
const char *action_why_not_allowed(Arena *arena, const PairConfig *pair, const char *word);

#endif
