/* What the actions of one operator have left on record: the audit log, and the repairs' reports.
 * docs/reference/json.md lists the keys of both. */
#ifndef AMQTOP_MODEL_ACTION_RECORDS_H
#define AMQTOP_MODEL_ACTION_RECORDS_H

#include "probes/base/clock.h"
#include "probes/base/json.h"

typedef struct {
    const char *action, *command, *by; /* never NULL */
    WallTime began_at, ended_at;       /* to the second; `ended_at` is UNKNOWN without an outcome */
    const char *outcome;               /* NULL if amqtop was killed, or is still running */
    const cJSON *entry;                /* the outcome, or else the intent */
    const char *line;                  /* the same as text */
} AuditedAction;

typedef struct {
    const char *name; /* of the file */
    WallTime at;
    const cJSON *report;
} SavedRepair;

typedef struct {
    ARRAY(AuditedAction) actions; /* oldest first */
    ARRAY(SavedRepair) repairs;   /* oldest first */
    bool has_audit_log;
    Strings missing; /* what could not be read, and why */
} ActionRecords;

#endif
