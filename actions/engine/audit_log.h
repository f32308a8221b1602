/* The audit log, `audit.jsonl` in the pair's state directory. It gets one line before an action's
 * first step and one line after its last. Each line is synced to disk, and also appears in the
 * timeline. A function that returns false sets the task's error. */
#ifndef AMQTOP_ACTIONS_AUDIT_LOG_H
#define AMQTOP_ACTIONS_AUDIT_LOG_H

#include "actions/engine/action_status.h"
#include "actions/engine/task.h"
#include "probes/link/socket.h"

/* Ties an outcome to its intent. */
typedef struct {
    char id[TOKEN_SIZE];
} AuditEntry;

bool audit_log_check(Task *task); /* Checks that the log is writable, and writes nothing. */
bool audit_log_intent(Task *task, const ActionStatus *status, AuditEntry *entry);
bool audit_log_outcome(Task *task, const ActionStatus *status, const AuditEntry *entry);

/* The backup file of the latest purge or delete in the last megabyte of the log, in the arena; or
 * NULL. */
const char *audit_log_last_backup(Arena *arena, const char *pair);

#endif
