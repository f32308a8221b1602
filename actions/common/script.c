#include "actions/common/script.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/str.h"

enum { START_LIMIT = 30 * SECOND };

const char *script_owner_name(Task *task, size_t broker)
{
    const Observations *seen = &task->now.seen[broker];
    const Installation *installation = seen->table ? seen->table->installation : NULL;
    const char *name = installation ? installation->account : NULL;
    return arena_strdup(task->arena, name ? name : seen->store ? seen->store->owner : NULL);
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

bool script_owner(Task *task, size_t broker, Persona *persona)
{
    if (!task_require_host(task, broker))
        return false;
    const ProcessTable *table = task_host(task, broker);
    const BrokerConfig *config = &task->pair->brokers[broker];
    const char *owner = script_owner_name(task, broker);
    *persona = (Persona){arena_strdup(task->arena, table->sudo_user), .by_sudo = true};
    if (table->sudo_user || is_logged_in_as(task, table, owner))
        return true;
    *persona = (Persona){owner, .by_sudo = table->uid != 0};
    if (!owner)
        return FAIL(&task->error, ERROR_FORBIDDEN,
                    "it is not known who runs %s; log in as that user, or set `sudo_user`",
                    config->name);
    if (table->uid == 0 || (config->sudo && !table->sudo_problem))
        return true;
    return FAIL(&task->error, ERROR_FORBIDDEN, "user %s may not act for %s on %s: %s", table->user,
                owner, config->name,
                table->sudo_problem ? table->sudo_problem
                                    : "log in as that user, or set `sudo = yes`");
}

static void name_host(Task *task, size_t broker)
{
    error_set(&task->error, task->error.kind, "on %s: %s", task_broker_name(task, broker),
              task->error.text);
}

Errand *script_start(Task *task, ScriptCall call)
{
    Persona persona = {0};
    if (!task_require_host(task, call.broker) ||
        (call.as == AS_OWNER && !script_owner(task, call.broker, &persona)))
        return NULL;
    Ssh *ssh = task->links[call.broker].ssh;
    Errand *errand = errand_start(ssh, persona, call.script, call.arguments,
                                  task_deadline(task, ssh_limit(ssh, START_LIMIT)), &task->error);
    if (!errand)
        name_host(task, call.broker);
    return errand;
}

static char *take_output(Task *task, Errand *errand)
{
    const Buf *output = errand_output(errand);
    char *copy = arena_alloc(task->arena, output->length + 1, 1);
    return memcpy(copy, buf_text(output), output->length);
}

char *script_run(Task *task, ScriptCall call)
{
    if (call.status)
        *call.status = -1;
    Errand *errand = script_start(task, call);
    if (!errand)
        return NULL;
    Deadline deadline = task_deadline(
        task, ssh_limit(task->links[call.broker].ssh, call.limit ? call.limit : MINUTE));
    const char *input = call.input ? call.input : "";
    bool done = errand_feed(errand, input, strlen(input), deadline, &task->error) &&
                errand_finish(errand, deadline, &task->error);
    char *output = done ? take_output(task, errand) : NULL;
    if (call.status)
        *call.status = errand_status(errand);
    errand_free(errand);
    if (done)
        return output;
    if (call.read_only && task->error.kind == ERROR_UNCERTAIN && !task_is_cancelled(task))
        task->error.kind = ERROR_UNREACHABLE;
    name_host(task, call.broker);
    return NULL;
}
