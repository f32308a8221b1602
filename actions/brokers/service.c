#include "actions/brokers/service.h"

#include <inttypes.h>
#include <string.h>

#include "actions/brokers/systemd.h"
#include "actions/common/procedure.h"
#include "actions/common/shared_state.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"
#include "probes/base/versioned.h"

static const char SERVICE_TEXT[] = {
#include "actions/brokers/service.sh.inc"
};
const Script SERVICE_SCRIPT = {"service", SERVICE_TEXT, 4096};

enum { UNIT_START_LIMIT = 20 * SECOND };

/* These are also the names of the config keys. */
static const char *const VERBS[] = {
    [VERB_START] = "start", [VERB_STOP] = "stop", [VERB_HOLD] = "hold", [VERB_RELEASE] = "release"};

typedef struct {
    Task *task;
    ServiceVerb verb;
    const BrokerConfig *config;
    const Installation *installation; /* never NULL */
    ServiceCommand *service;
} CommandSearch;

static char *check_on_host(const CommandSearch *search, RunAs as, Strings arguments)
{
    return script_run(search->task, (ScriptCall){search->service->broker, &SERVICE_SCRIPT,
                                                 arguments, as, .read_only = true});
}

static bool use_command(const CommandSearch *search, ServiceMethod by, const char *command,
                        RunAs as)
{
    *search->service = (ServiceCommand){search->service->broker, by,
                                        arena_strdup(search->task->arena, command), .as = as};
    return true;
}

static const char *configured(const CommandSearch *search)
{
    const BrokerConfig *config = search->config;
    const char *commands[] = {config->start, config->stop, config->hold, config->release};
    return commands[search->verb];
}

static const char *first_word(Arena *arena, const char *command)
{
    return arena_strndup(arena, command, strcspn(command, " \t"));
}

/* A configured command runs as the SSH user, as if typed after logging in. The exception is the
 * broker's own script, which would then start the broker as that user, who may be root. */
static bool by_config(const CommandSearch *search)
{
    Task *task = search->task;
    const char *command = configured(search);
    bool is_own = search->verb <= VERB_STOP &&
                  (str_ends(first_word(task->arena, command), "bin/activemq") ||
                   str_equal(command, search->installation->paths.start)) &&
                  !str_starts(command, "systemctl ") && !str_starts(command, "/etc/");
    ExecUser owner;
    RunAs as = is_own && script_owner(task, search->service->broker, &owner) ? AS_OWNER : AS_LOGIN;
    task->error = (Error){0};
    if (search->config->link == LINK_COMMAND)
        as = AS_OUTSIDE;
    if (!check_on_host(search, as, ARGUMENTS("check-command", command)))
        return false;
    use_command(search, BY_CONFIG, command, as);
    search->service->survives_reboot = strstr(command, "--runtime")        ? NO
                                       : strstr(command, "systemctl mask") ? YES
                                                                           : TRI_UNKNOWN;
    /* The command may be `systemctl stop`, which needs special care on a masked unit. */
    bool may_stop_unit = search->verb == VERB_STOP && as == AS_LOGIN && search->installation->unit;
    return !may_stop_unit || systemd_find_command(task, VERB_STOP, search->service);
}

static bool by_init_script(const CommandSearch *search, const Launcher *launcher)
{
    Arena *arena = search->task->arena;
    bool by_sudo = search->config->sudo;
    const char *verb = VERBS[search->verb];
    return check_on_host(search, AS_LOGIN,
                         ARGUMENTS("check-root", by_sudo ? "yes" : "no", launcher->name, verb)) &&
           use_command(search, BY_INIT_SCRIPT,
                       arena_printf(arena, "%s%s", by_sudo ? "sudo -n " : "",
                                    launcher_command(arena, launcher, verb)),
                       AS_LOGIN);
}

static bool by_script(const CommandSearch *search, const Launcher *launcher)
{
    const char *command = launcher_command(search->task->arena, launcher, VERBS[search->verb]);
    return check_on_host(search, AS_OWNER, ARGUMENTS("check-command", command, launcher->name)) &&
           use_command(search, launcher->kind == LAUNCHER_WRAPPER ? BY_WRAPPER : BY_SCRIPT, command,
                       AS_OWNER);
}

/* `kind` is "launch" for the JVM's command line, and "launcher" for what ran that. */
static const char *record_name(Task *task, const char *kind, size_t broker)
{
    return arena_printf(task->arena, "%s.%s", kind, task_broker_name(task, broker));
}

/* Returns NULL if there is no such record, or the store is unreachable. */
static const char *load_record(Task *task, const char *kind, size_t broker)
{
    char *text = NULL;
    shared_state_load_record(task, record_name(task, kind, broker), &text);
    task->error = (Error){0};
    return text;
}

static bool by_command_line(const CommandSearch *search, const Launcher *launcher)
{
    Task *task = search->task;
    const char *line = search->installation->command, *environment = launcher->environment;
    if (!line)
        line = load_record(task, "launch", search->service->broker);
    if (!line)
        return TASK_FAIL(task,
                         "no way to start %s is known: it has no unit, no script, and no saved "
                         "command line (one that contains a secret is not saved); set `start`",
                         search->config->name);
    const char *command =
        arena_printf(task->arena, "(%s%s%s%s) >/dev/null 2>&1 &", environment ? "export " : "",
                     environment ? environment : "", environment ? "; " : "", line);
    return check_on_host(search, AS_OWNER, ARGUMENTS("check-command", command)) &&
           use_command(search, BY_COMMAND_LINE, command, AS_OWNER);
}

bool service_find_signal(Task *task, size_t broker, ServiceCommand *service)
{
    ExecUser owner;
    if (!script_owner(task, broker, &owner))
        return false;
    bool is_root = task_host(task, broker)->uid == 0;
    *service =
        (ServiceCommand){broker, BY_SIGNAL, .as = is_root && !owner.by_sudo ? AS_LOGIN : AS_OWNER};
    return true;
}

/* Returns the more recent of the launcher that the host shows and the one saved in `.amqtop/`. The
 * broker's user can write that record, so it must never name something new for root to run. The
 * record also wins for a wrapper, whose log dates a run by its end and lacks the environment. */
static Launcher last_launcher(const CommandSearch *search)
{
    Task *task = search->task;
    Launcher current = launcher_copy(task->arena, &search->installation->launcher);
    size_t broker = search->service->broker;
    const char *text = task_host(task, broker)->own ? NULL : load_record(task, "launcher", broker);
    Launcher saved =
        launcher_from_json(task->arena, versioned_parse(task->arena, text, LAUNCHER_VERSION).root);
    bool saved_has_more =
        saved.kind == LAUNCHER_WRAPPER && current.kind == saved.kind && !current.environment;
    if (saved.used_at <= current.used_at && !saved_has_more)
        return current;
    if (launcher_is_manual(&saved))
        return saved;
    const char *unit = search->installation->unit;
    if (unit && str_equal(saved.name, unit))
        return (Launcher){LAUNCHER_UNIT, .name = saved.name};
    if (saved.name && !str_equal(saved.name, current.name))
        current.problem = arena_printf(
            task->arena, "it was last started by %s, which is not known to belong to this broker",
            saved.name);
    return current;
}

/* Debian's init script starts and stops all of its instances together. */
static bool runs_no_other_broker(const CommandSearch *search, const char *name)
{
    FOR_EACH (const Process, process, task_host(search->task, search->service->broker)->processes)
        if (!process->own && process_is_broker(process) &&
            str_equal(process->id->installation->launcher.name, name))
            return TASK_FAIL(search->task,
                             "%s also runs another broker, pid %" PRId64
                             ", which would be stopped too; set `stop` and `start`",
                             name, process->pid);
    return true;
}

/* A script that this user cannot run counts as no script, but a failed connection is an error. */
static bool can_skip_script(Task *task)
{
    if (task->error.kind && task->error.kind != ERROR_FAILED)
        return false;
    task->error = (Error){0};
    return true;
}

static bool find_start(const CommandSearch *search)
{
    Launcher launcher = last_launcher(search);
    if (launcher.problem)
        return TASK_FAIL(search->task, "%s. Set `start` to the command that starts it",
                         launcher.problem);
    if (!launcher_is_manual(&launcher))
        return runs_no_other_broker(search, launcher.name) &&
               (launcher.kind == LAUNCHER_UNIT
                    ? systemd_find_command(search->task, VERB_START, search->service)
                    : by_init_script(search, &launcher));
    if (launcher.name && by_script(search, &launcher))
        return true;
    /* A JVM that the wrapper started cannot run without the wrapper. */
    return launcher.kind != LAUNCHER_WRAPPER && can_skip_script(search->task) &&
           by_command_line(search, &launcher);
}

/* `bin/activemq stop` is not used: it sends SIGKILL at once whenever it cannot reach the broker by
 * JMX, and SIGTERM runs the same shutdown. */
static bool find_stop(const CommandSearch *search)
{
    Task *task = search->task;
    const Installation *installation = search->installation;
    const Launcher *launcher = &installation->launcher;
    bool has_script = launcher->name && (launcher->kind == LAUNCHER_WRAPPER || installation->karaf);
    if (!launcher_is_manual(launcher)) {
        if (runs_no_other_broker(search, launcher->name))
            return launcher->kind == LAUNCHER_UNIT
                       ? systemd_find_command(task, VERB_STOP, search->service)
                       : by_init_script(search, launcher);
        if (!procedure_is_urgent(task))
            return false;
    } else if (has_script && by_script(search, launcher)) {
        return true;
    }
    return can_skip_script(task) &&
           service_find_signal(task, search->service->broker, search->service);
}

/* While two brokers write, a signal is better than no stop. */
static bool without_container_command(const CommandSearch *search)
{
    Task *task = search->task;
    if (search->verb == VERB_RELEASE && !search->config->hold)
        return true;
    if (search->verb == VERB_STOP && procedure_is_urgent(task))
        return service_find_signal(task, search->service->broker, search->service);
    return TASK_FAIL(task,
                     "it is reached through `shell_command`, so set `%s` to a command on this "
                     "machine that does that",
                     VERBS[search->verb]);
}

static bool find_command(const CommandSearch *search)
{
    if (configured(search))
        return by_config(search);
    if (search->config->link == LINK_COMMAND)
        return without_container_command(search);
    if (search->verb < VERB_HOLD)
        return search->verb == VERB_START ? find_start(search) : find_stop(search);
    return !search->installation->unit ||
           systemd_find_command(search->task, search->verb, search->service);
}

bool service_find_command(Task *task, size_t broker, ServiceVerb verb, ServiceCommand *service)
{
    *service = (ServiceCommand){broker, .survives_reboot = NO};
    if (!task_host_is_gone(task, broker) && !task_require_host(task, broker))
        return false;
    const BrokerConfig *config = &task->pair->brokers[broker];
    task->error = (Error){0};
    CommandSearch search = {task, verb, config, task_installation(task, broker), service};
    return find_command(&search) || error_wrap(&task->error, "cannot %s %s: %s", VERBS[verb],
                                               config->name, task->error.text);
}

bool service_update_command(Task *task, ServiceVerb verb, ServiceCommand *service)
{
    ServiceCommand now;
    if (!task_installation(task, service->broker)->unit)
        return true;
    if (!service_find_command(task, service->broker, verb, &now))
        return false;
    if (now.command && !str_equal(now.command, service->command))
        step_note(task, TONE_PLAIN, "The unit's state has changed, so the command is now: %s",
                  redact(task->arena, now.command));
    *service = now;
    return true;
}

const char *service_show(Task *task, const ServiceCommand *service, const char *command)
{
    const char *owner = service->as == AS_OWNER ? script_owner_name(task, service->broker) : NULL;
    return arena_printf(task->arena, "on %s%s%s: %s",
                        script_place(task, service->broker, service->as), owner ? ", as " : "",
                        owner ? owner : "", redact(task->arena, command));
}

ScriptCall service_call(Task *task, const ServiceCommand *service)
{
    ScriptCall call = {service->broker, &SERVICE_SCRIPT, .as = service->as};
    *ARRAY_PUSH(task->arena, call.arguments) = "run";
    *ARRAY_PUSH(task->arena, call.arguments) = service->command;
    return call;
}

void service_await_unit_start(Task *task, size_t broker)
{
    const char *unit = task_installation(task, broker)->unit;
    if (!unit || procedure_is_urgent(task))
        return;
    Strings arguments = ARGUMENTS("await-unit-start", unit,
                                  number_argument(task->arena, UNIT_START_LIMIT / SECOND));
    script_run(task, (ScriptCall){broker, &SERVICE_SCRIPT, arguments, AS_LOGIN, .read_only = true});
    task->error = (Error){0};
}

/* Whether the installation alone shows how to start the broker, once its process is gone. */
static bool launcher_is_evident(const Installation *installation)
{
    const Launcher *launcher = &installation->launcher;
    return launcher->kind == LAUNCHER_INIT_SCRIPT || launcher->kind == LAUNCHER_UNKNOWN ||
           (launcher->kind == LAUNCHER_SCRIPT && !installation->unit && !launcher->environment &&
            !launcher->arguments && !launcher->problem);
}

/* An existing record is always replaced, because it is out of date. An urgent stop does not wait
 * for the store, unless nothing on the host would show how to start the broker. */
void service_save_launcher(Task *task, size_t broker)
{
    const Installation *installation = task_installation(task, broker);
    const Launcher *launcher = &installation->launcher;
    bool is_needed = !launcher_is_evident(installation);
    if (task->pair->brokers[broker].start ||
        (procedure_is_urgent(task) && !(is_needed && launcher_is_manual(launcher))) ||
        !(is_needed || load_record(task, "launcher", broker)))
        return;
    if (shared_state_save_record(task, record_name(task, "launcher", broker),
                                 launcher_to_json(task->arena, launcher)) &&
        (launcher->name || !installation->command ||
         shared_state_save_record(task, record_name(task, "launch", broker),
                                  installation->command)))
        return;
    step_note(task, TONE_WARNING, "How the broker was started is saved only on this machine: %s",
              task_take_error(task));
}
