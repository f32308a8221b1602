/* The plan, steps, prompt and result of one run of an action. engine_status() hands out immutable,
 * reference-counted copies, and every view of the run is drawn from such a copy. */
#ifndef AMQTOP_ACTIONS_ENGINE_ACTION_STATUS_H
#define AMQTOP_ACTIONS_ENGINE_ACTION_STATUS_H

#include "actions/engine/request.h"
#include "probes/base/json_out.h"
#include "probes/model/tone.h"

typedef enum { STAGE_PLANNING, STAGE_PLANNED, STAGE_RUNNING, STAGE_ENDED } Stage;

typedef enum {
    RESULT_NONE,    /* The run has not ended. */
    RESULT_PLANNED, /* a dry run that nothing would refuse */
    RESULT_DONE,
    RESULT_FAILED,
    RESULT_REFUSED, /* Nothing was changed. */
    RESULT_USAGE,
    RESULT_UNKNOWN, /* A change may have been made, or was made and could not be verified. */
} Result;

/* A plan and a report show their lines in this order, but with the details last. */
typedef enum {
    PART_DETAIL,
    PART_EFFECT,
    PART_OUTAGE,
    PART_RISK,
    PART_RESULT,
    PART_NEXT
} ReportPart;

/* One line of a plan or a report, or a note under a step. */
typedef struct {
    Tone tone;
    const char *label, *text;
    ReportPart part;
} ReportLine;
typedef ARRAY(ReportLine) ReportLines;

typedef enum { STEP_NOT_RUN, STEP_RUNNING, STEP_DONE, STEP_DONE_BEFORE, STEP_FAILED } StepState;

typedef struct {
    Step step; /* must be first, for task_step_number() */
    StepState state;
    ReportLines notes;
    bool fell_short; /* It let the action go on, but did not achieve or verify what it was for. */
} ListedStep;

/* What the task is doing at the moment. */
typedef struct {
    char status[256];
    const char *unit; /* NULL if nothing is being counted */
    Number done, total;
} StepProgress;

/* A question that the task is waiting on: a confirmation, a choice, or a file to edit. */
typedef struct {
    const char *text;         /* NULL if nothing is asked; its address identifies the question */
    const char *confirmation; /* the text to type, or "" for Enter alone; NULL for a choice */
    Strings choices;
    const char *default_choice; /* the choice that Enter takes, or NULL */
    const char *does;           /* what confirming does: "stop mq-a and keep mq-b"; or NULL */
    /* If set, the operator edits this file. The answer is "", or else why the editor failed. */
    const char *file;
} Prompt;

typedef struct {
    const Request *request;
    const char *pair; /* NULL if the task has no pair */
    Stage stage;
    ReportLines plan, report;
    Millis outage; /* expected; 0 for none, or UNKNOWN */
    ARRAY(ListedStep) steps;
    StepProgress progress;
    Prompt prompt;
    bool cancelling;
    Strings overridden; /* the names of the guards that failed and were overridden */

    /* These are valid at STAGE_ENDED. */
    Result result;
    const char *error;        /* NULL on success */
    const char *guard;        /* the name of the guard that refused, or NULL */
    const Request *next;      /* the next step, if it is an action */
    const char *next_command; /* the same, as a command that runs as it is */
    const char *details;      /* the action's own JSON object */
} ActionStatus;

const ReportLine *report_lines_find(ReportLines lines, ReportPart part); /* the first, or NULL */

const char *result_name(Result result); /* as in the JSON and the audit log, such as "done" */
Tone result_tone(Result result);
int action_status_exit_code(const ActionStatus *status);

/* These add members to an open JSON object: what is to be done, and how it went. */
void action_status_put_intent(JsonOut *out, const ActionStatus *status);
void action_status_put_outcome(JsonOut *out, const ActionStatus *status);

#endif
