/* The record of every action: JSON Lines, only ever appended to. Each line is synced, and joins
 * the timeline. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_AUDIT_LOG_H
#define AMQTOP_ACTIONS_AUDIT_LOG_H

#include "actions/engine/action_status.h"
#include "actions/engine/task.h"
#include "probes/link/socket.h"

/* What ties an outcome to its intent. */
typedef struct {
    char id[TOKEN_SIZE];
} AuditEntry;

bool audit_log_check(Task *task); /* whether it looks writable; writes nothing */
bool audit_log_intent(Task *task, const ActionStatus *status, AuditEntry *entry);
bool audit_log_outcome(Task *task, const ActionStatus *status, const AuditEntry *entry);

/* The backup of the latest purge, if that was not long ago; else NULL. */
const char *audit_log_last_backup(Arena *arena, const char *pair);

#endif
