/* All that a task has to tell so far. A shared value, from which every view of it is made. */
#ifndef AMQTOP_ACTIONS_ENGINE_ACTION_STATUS_H
#define AMQTOP_ACTIONS_ENGINE_ACTION_STATUS_H

#include "actions/engine/request.h"
#include "probes/base/json_out.h"
#include "probes/model/tone.h"

typedef enum { STAGE_PLANNING, STAGE_PLANNED, STAGE_RUNNING, STAGE_ENDED } Stage;

typedef enum {
    RESULT_NONE,    /* it has not ended */
    RESULT_PLANNED, /* a dry run that nothing would refuse */
    RESULT_DONE,
    RESULT_FAILED,
    RESULT_REFUSED,
    RESULT_USAGE,
    RESULT_UNKNOWN,
} Result;

typedef struct {
    Tone tone;
    const char *label, *text;
} ReportLine;
typedef ARRAY(ReportLine) ReportLines;

typedef enum { STEP_NOT_RUN, STEP_RUNNING, STEP_DONE, STEP_DONE_BEFORE, STEP_FAILED } StepState;

typedef struct {
    Step step;
    StepState state;
    ReportLines notes;
} ListedStep;

/* What the task is busy with. */
typedef struct {
    char status[256];
    const char *unit; /* NULL if nothing is being counted */
    Number done, total;
} StepProgress;

/* What the task waits to be told. */
typedef struct {
    const char *text; /* NULL if nothing is asked; no two questions of a task share the address */
    const char *word; /* that has to be typed, "" for Enter alone; or NULL, with */
    Strings choices;  /* one of which is the answer, */
    const char *default_choice; /* and the one that Enter takes, or NULL */
} Prompt;

typedef struct {
    const Request *request;
    const char *pair; /* NULL if it has none */
    Stage stage;
    ReportLines plan, report;
    ARRAY(ListedStep) steps;
    StepProgress progress;
    Prompt prompt;
    bool cancelling;
    Strings overridden; /* the guards that failed and were overridden */

    /* Once it has ended. */
    Result result;
    const char *error;   /* NULL unless it went wrong */
    const char *guard;   /* that refused, or NULL */
    const char *details; /* the action's own JSON object */
} ActionStatus;

const char *result_name(Result result); /* "done", as the JSON and the audit log have it */
Tone result_tone(Result result);
int action_status_exit_code(const ActionStatus *status);

/* Members of an open object: what is to be done, and how it went. */
void action_status_put_intent(JsonOut *out, const ActionStatus *status);
void action_status_put_outcome(JsonOut *out, const ActionStatus *status);

#endif
