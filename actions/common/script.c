#include "actions/common/script.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"

enum { START_LIMIT = 30 * SECOND };

const char *script_owner_name(Task *task, size_t broker)
{
    const Observations *observed = &task->now.observed[broker];
    const Installation *installation = observed->table ? observed->table->installation : NULL;
    const char *name = installation ? installation->account : NULL;
    return arena_strdup(task->arena, name ? name : observed->store ? observed->store->owner : NULL);
}

static bool is_logged_in_as(Task *task, const ProcessTable *table, const char *owner)
{
    if (table->own)
        return table->own->id->uid == table->uid;
    if (!owner)
        return table->uid != 0;
    return str_equal(owner, table->user) ||
           str_equal(owner, arena_printf(task->arena, "#%" PRId64, table->uid));
}

bool script_owner(Task *task, size_t broker, ExecUser *exec_user)
{
    if (!task_require_host(task, broker))
        return false;
    const ProcessTable *table = task_host(task, broker);
    const BrokerConfig *config = &task->pair->brokers[broker];
    const char *owner = script_owner_name(task, broker);
    *exec_user = (ExecUser){arena_strdup(task->arena, table->sudo_user), .by_sudo = true};
    if (table->sudo_user || is_logged_in_as(task, table, owner))
        return true;
    *exec_user = (ExecUser){owner, .by_sudo = table->uid != 0};
    if (!owner)
        return FAIL(&task->error, ERROR_FORBIDDEN,
                    "the user who runs %s is unknown; log in as that user, or set `sudo_user`",
                    config->name);
    if (table->uid == 0 || (config->sudo && !table->sudo_problem))
        return true;
    return FAIL(&task->error, ERROR_FORBIDDEN, "user %s may not act as %s on %s: %s", table->user,
                owner, config->name,
                table->sudo_problem ? table->sudo_problem
                                    : "log in as that user, or set `sudo = yes`");
}

const char *script_place(const Task *task, size_t broker, RunAs as)
{
    return as == AS_OUTSIDE ? "this machine" : task_broker_name(task, broker);
}

static void add_host_to_error(Task *task, const ScriptCall *call)
{
    (void)error_wrap(&task->error, "on %s: %s", script_place(task, call->broker, call->as),
                     task->error.text);
}

RemoteExec *script_start(Task *task, ScriptCall call)
{
    ExecUser exec_user = {0};
    if ((call.as != AS_OUTSIDE && !task_require_host(task, call.broker)) ||
        (call.as == AS_OWNER && !script_owner(task, call.broker, &exec_user)))
        return NULL;
    Ssh *ssh = task->links[call.broker].ssh;
    if (call.as == AS_OUTSIDE)
        ssh = ssh_outside(ssh);
    RemoteExec *exec =
        remote_exec_start(ssh, exec_user, call.script, call.arguments,
                          task_deadline(task, ssh_limit(ssh, START_LIMIT)), &task->error);
    if (!exec)
        add_host_to_error(task, &call);
    return exec;
}

static char *take_output(Task *task, RemoteExec *exec)
{
    const Buf *output = remote_exec_output(exec);
    char *copy = arena_alloc(task->arena, output->length + 1, 1);
    return memcpy(copy, buf_text(output), output->length);
}

char *script_run(Task *task, ScriptCall call)
{
    if (call.status)
        *call.status = -1;
    RemoteExec *exec = script_start(task, call);
    if (!exec)
        return NULL;
    Deadline deadline = task_deadline(
        task, ssh_limit(task->links[call.broker].ssh, call.limit ? call.limit : MINUTE));
    const char *input = call.input ? call.input : "";
    bool done = remote_exec_feed(exec, input, strlen(input), deadline, &task->error) &&
                remote_exec_finish(exec, deadline, &task->error);
    char *output = done ? take_output(task, exec) : NULL;
    if (call.status)
        *call.status = remote_exec_status(exec);
    remote_exec_free(exec);
    if (done)
        return output;
    if (call.read_only && task->error.kind == ERROR_UNCERTAIN && !task_is_cancelled(task))
        task->error.kind = ERROR_UNREACHABLE;
    add_host_to_error(task, &call);
    return NULL;
}
