#include "actions/engine/audit_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/base/path.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"
#include "probes/history/action_records.h"

enum { RECENT_BYTES = 1024 * 1024 };

static const char *log_path(Task *task)
{
    const char *path = state_path(task->arena, task->pair->name, AUDIT_LOG_NAME, &task->error);
    if (!path)
        (void)error_wrap(&task->error, "no action runs without the audit log: %s",
                         task->error.text);
    return path;
}

static bool fail_to_write(Task *task, const char *path)
{
    return TASK_FAIL(task, "cannot write the audit log %s: %s; fix that, or set XDG_STATE_HOME",
                     path, strerror(errno));
}

bool audit_log_check(Task *task)
{
    const char *path = log_path(task);
    return path && (access(path, R_OK | W_OK) == 0 ||
                    (errno == ENOENT && access(path_parent(task->arena, path), W_OK) == 0) ||
                    fail_to_write(task, path));
}

/* A full disk or a crash may have left half a line. The next entry must not be joined to it. */
static bool ends_in_mid_line(int fd)
{
    char last = '\n';
    off_t size = lseek(fd, 0, SEEK_END);
    return size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

static bool append(Task *task, const char *line)
{
    const char *path = log_path(task);
    if (!path)
        return false;
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return fail_to_write(task, path);
    /* A long line takes several writes, and another amqtop may be writing too. */
    flock(fd, LOCK_EX);
    bool written = (dprintf(fd, "%s%s\n", ends_in_mid_line(fd) ? "\n" : "", line) > 0 &&
                    fsync(fd) == 0 && state_sync_directory(path)) ||
                   fail_to_write(task, path);
    close(fd);
    return written;
}

static bool write_entry(Task *task, const ActionStatus *status, const AuditEntry *entry, bool ended)
{
    JsonOut out = {0};
    versioned_begin(&out, AUDIT_VERSION);
    json_put_text(&out, "event", ended ? "outcome" : "intent");
    json_put_text(&out, "id", entry->id);
    json_put_time(&out, "at", clock_wall());
    json_put_text(&out, "operator", task_operator(task));
    json_put_text(&out, "command", request_command(task->arena, task->request));
    json_put_text(&out, "verdict", verdict_name(task->now.snapshot->verdict));
    action_status_put_intent(&out, status);
    if (ended)
        action_status_put_outcome(&out, status);
    return append(task, versioned_finish(&out, task->arena));
}

bool audit_log_intent(Task *task, const ActionStatus *status, AuditEntry *entry)
{
    token_make(entry->id);
    if (!write_entry(task, status, entry, false))
        return false;
    watch_note_action(task->watch, WHOLE_PAIR,
                      arena_printf(task->arena, "begun: %s, by %s",
                                   request_command(task->arena, task->request),
                                   task_operator(task)));
    return true;
}

bool audit_log_outcome(Task *task, const ActionStatus *status, const AuditEntry *entry)
{
    watch_note_action(task->watch, WHOLE_PAIR,
                      arena_printf(task->arena, "%s: %s%s%s", result_name(status->result),
                                   request_command(task->arena, task->request),
                                   status->error ? ": " : "", status->error ? status->error : ""));
    return write_entry(task, status, entry, true);
}

const char *audit_log_last_backup(Arena *arena, const char *pair)
{
    const char *path = state_path(arena, pair, AUDIT_LOG_NAME, &(Error){0}), *backup = NULL;
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        return NULL;
    fseek(file, -RECENT_BYTES, SEEK_END); /* If this fails, the log is short and is read whole. */
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        cJSON *entry = json_parse(json_span(line));
        const char *action = json_get_text(entry, "action");
        if ((str_equal(action, "purge") || str_equal(action, "delete")) &&
            json_get_text(entry, "backup"))
            backup = arena_strdup(arena, json_get_text(entry, "backup"));
        cJSON_Delete(entry);
    }
    free(line);
    fclose(file);
    return backup;
}
