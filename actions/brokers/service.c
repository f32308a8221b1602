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

/* They are the config's keys too. */
static const char *const VERBS[] = {
    [VERB_START] = "start", [VERB_STOP] = "stop", [VERB_HOLD] = "hold", [VERB_RELEASE] = "release"};

typedef struct {
    Task *task;
    ServiceVerb verb;
    const BrokerConfig *config;
    const Installation *installation; /* never NULL */
    ServiceCommand *order;
} Search;

static char *ask(const Search *search, RunAs as, Strings arguments)
{
    return script_run(search->task, (ScriptCall){search->order->broker, &SERVICE_SCRIPT, arguments,
                                                 as, .read_only = true});
}

static bool settle_on(const Search *search, ServiceMethod by, const char *command, RunAs as)
{
    *search->order = (ServiceCommand){search->order->broker, by,
                                      arena_strdup(search->task->arena, command), .as = as};
    return true;
}

static const char *configured(const Search *search)
{
    const BrokerConfig *config = search->config;
    const char *commands[] = {config->start, config->stop, config->hold, config->release};
    return commands[search->verb];
}

static const char *first_word(Arena *arena, const char *command)
{
    return arena_strndup(arena, command, strcspn(command, " \t"));
}

/* A configured command is run as it would be typed after logging in. But the broker's own script
 * would then start it as that user, who may be root. */
static bool by_config(const Search *search)
{
    Task *task = search->task;
    const char *command = configured(search);
    bool is_own = search->verb <= VERB_STOP &&
                  (str_ends(first_word(task->arena, command), "bin/activemq") ||
                   str_equal(command, search->installation->paths.start)) &&
                  !str_starts(command, "systemctl ") && !str_starts(command, "/etc/");
    ExecUser owner;
    RunAs as = is_own && script_owner(task, search->order->broker, &owner) ? AS_OWNER : AS_LOGIN;
    task->error = (Error){0};
    if (!ask(search, as, ARGUMENTS("check-command", command)))
        return false;
    settle_on(search, BY_CONFIG, command, as);
    search->order->survives_reboot = strstr(command, "--runtime")        ? NO
                                     : strstr(command, "systemctl mask") ? YES
                                                                         : TRI_UNKNOWN;
    /* It may well be `systemctl stop`, to which a mask matters. */
    bool may_stop_unit = search->verb == VERB_STOP && as == AS_LOGIN && search->installation->unit;
    return !may_stop_unit || systemd_find_command(task, VERB_STOP, search->order);
}

static bool by_init_script(const Search *search, const Launcher *launcher)
{
    Arena *arena = search->task->arena;
    bool by_sudo = search->config->sudo;
    const char *verb = VERBS[search->verb];
    return ask(search, AS_LOGIN,
               ARGUMENTS("check-root", by_sudo ? "yes" : "no", launcher->name, verb)) &&
           settle_on(search, BY_INIT_SCRIPT,
                     arena_printf(arena, "%s%s", by_sudo ? "sudo -n " : "",
                                  launcher_command(arena, launcher, verb)),
                     AS_LOGIN);
}

static bool by_script(const Search *search, const Launcher *launcher)
{
    const char *command = launcher_command(search->task->arena, launcher, VERBS[search->verb]);
    return ask(search, AS_OWNER, ARGUMENTS("check-command", command, launcher->name)) &&
           settle_on(search, launcher->kind == LAUNCHER_WRAPPER ? BY_WRAPPER : BY_SCRIPT, command,
                     AS_OWNER);
}

/* `kind` is "launch" for the JVM's command line, and "launcher" for what ran that. */
static const char *record_name(Task *task, const char *kind, size_t broker)
{
    return arena_printf(task->arena, "%s.%s", kind, task_broker_name(task, broker));
}

/* NULL if there is none, or the store is out of reach. */
static const char *load_record(Task *task, const char *kind, size_t broker)
{
    char *text = NULL;
    shared_state_load_record(task, record_name(task, kind, broker), &text);
    task->error = (Error){0};
    return text;
}

static bool by_command_line(const Search *search, const Launcher *launcher)
{
    Task *task = search->task;
    const char *line = search->installation->command, *environment = launcher->environment;
    if (!line)
        line = load_record(task, "launch", search->order->broker);
    if (!line)
        return TASK_FAIL(task,
                         "nothing is known to start %s: no unit, no script, and no command line "
                         "without a secret in it; set `start`",
                         search->config->name);
    const char *command =
        arena_printf(task->arena, "(%s%s%s%s) >/dev/null 2>&1 &", environment ? "export " : "",
                     environment ? environment : "", environment ? "; " : "", line);
    return ask(search, AS_OWNER, ARGUMENTS("check-command", command)) &&
           settle_on(search, BY_COMMAND_LINE, command, AS_OWNER);
}

bool service_find_signal(Task *task, size_t broker, ServiceCommand *order)
{
    ExecUser owner;
    if (!script_owner(task, broker, &owner))
        return false;
    bool is_root = task_host(task, broker)->uid == 0;
    *order =
        (ServiceCommand){broker, BY_SIGNAL, .as = is_root && !owner.by_sudo ? AS_LOGIN : AS_OWNER};
    return true;
}

/* The broker's user may write the record, so it can name nothing new for root to run. The wrapper's
 * log dates its last run by the end, and says nothing of its environment. */
static Launcher last_launcher(const Search *search)
{
    Task *task = search->task;
    Launcher observed = launcher_copy(task->arena, &search->installation->launcher);
    size_t broker = search->order->broker;
    const char *text = task_host(task, broker)->own ? NULL : load_record(task, "launcher", broker);
    Launcher kept =
        launcher_from_json(task->arena, versioned_parse(task->arena, text, LAUNCHER_VERSION).root);
    bool tells_more =
        kept.kind == LAUNCHER_WRAPPER && observed.kind == kept.kind && !observed.environment;
    if (kept.used_at <= observed.used_at && !tells_more)
        return observed;
    if (launcher_is_manual(&kept))
        return kept;
    const char *unit = search->installation->unit;
    if (unit && str_equal(kept.name, unit))
        return (Launcher){LAUNCHER_UNIT, .name = kept.name};
    if (kept.name && !str_equal(kept.name, observed.name))
        observed.problem = arena_printf(
            task->arena, "it was last started by %s, which is not seen to be its own", kept.name);
    return observed;
}

/* Debian's init script starts and stops all of its instances together. */
static bool serves_no_other_broker(const Search *search, const char *service)
{
    FOR_EACH (const Process, process, task_host(search->task, search->order->broker)->processes)
        if (!process->own && process_is_broker(process) &&
            str_equal(process->id->installation->launcher.name, service))
            return TASK_FAIL(search->task,
                             "%s also runs another broker, pid %" PRId64 ", which that would "
                             "stop; set `stop` and `start`",
                             service, process->pid);
    return true;
}

/* A script that this user cannot run is as good as none; a failed link is not. */
static bool may_do_without_script(Task *task)
{
    if (task->error.kind && task->error.kind != ERROR_FAILED)
        return false;
    task->error = (Error){0};
    return true;
}

static bool find_start(const Search *search)
{
    Launcher launcher = last_launcher(search);
    if (launcher.problem)
        return TASK_FAIL(search->task, "%s. Set `start` to the command that starts it",
                         launcher.problem);
    if (!launcher_is_manual(&launcher))
        return serves_no_other_broker(search, launcher.name) &&
               (launcher.kind == LAUNCHER_UNIT
                    ? systemd_find_command(search->task, VERB_START, search->order)
                    : by_init_script(search, &launcher));
    if (launcher.name && by_script(search, &launcher))
        return true;
    /* The wrapper's JVM cannot run without it. */
    return launcher.kind != LAUNCHER_WRAPPER && may_do_without_script(search->task) &&
           by_command_line(search, &launcher);
}

/* `bin/activemq stop` is not used: it sends SIGKILL at once whenever it cannot reach the broker by
 * JMX, and SIGTERM runs the same shutdown. */
static bool find_stop(const Search *search)
{
    Task *task = search->task;
    const Installation *installation = search->installation;
    const Launcher *launcher = &installation->launcher;
    bool has_script = launcher->name && (launcher->kind == LAUNCHER_WRAPPER || installation->karaf);
    if (!launcher_is_manual(launcher)) {
        if (serves_no_other_broker(search, launcher->name))
            return launcher->kind == LAUNCHER_UNIT
                       ? systemd_find_command(task, VERB_STOP, search->order)
                       : by_init_script(search, launcher);
        if (!procedure_is_urgent(task))
            return false;
    } else if (has_script && by_script(search, launcher)) {
        return true;
    }
    return may_do_without_script(task) &&
           service_find_signal(task, search->order->broker, search->order);
}

static bool find_order(const Search *search)
{
    if (configured(search))
        return by_config(search);
    if (search->verb < VERB_HOLD)
        return search->verb == VERB_START ? find_start(search) : find_stop(search);
    return !search->installation->unit ||
           systemd_find_command(search->task, search->verb, search->order);
}

bool service_find_command(Task *task, size_t broker, ServiceVerb verb, ServiceCommand *order)
{
    *order = (ServiceCommand){broker, .survives_reboot = NO};
    if (!task_require_host(task, broker))
        return false;
    const BrokerConfig *config = &task->pair->brokers[broker];
    task->error = (Error){0};
    return find_order(&(Search){task, verb, config, task_installation(task, broker), order}) ||
           FAIL(&task->error, task->error.kind, "cannot %s %s: %s", VERBS[verb], config->name,
                task->error.text);
}

bool service_update_command(Task *task, ServiceVerb verb, ServiceCommand *order)
{
    ServiceCommand now;
    if (!task_installation(task, order->broker)->unit)
        return true;
    if (!service_find_command(task, order->broker, verb, &now))
        return false;
    if (now.command && !str_equal(now.command, order->command))
        step_note(task, TONE_PLAIN, "As the unit now stands, it runs: %s",
                  redact(task->arena, now.command));
    *order = now;
    return true;
}

const char *service_show(Task *task, const ServiceCommand *order, const char *command)
{
    const char *owner = order->as == AS_OWNER ? script_owner_name(task, order->broker) : NULL;
    return arena_printf(task->arena, "on %s%s%s: %s", task_broker_name(task, order->broker),
                        owner ? ", as " : "", owner ? owner : "", redact(task->arena, command));
}

ScriptCall service_call(Task *task, const ServiceCommand *order)
{
    ScriptCall call = {order->broker, &SERVICE_SCRIPT, .as = order->as};
    *ARRAY_PUSH(task->arena, call.arguments) = "run";
    *ARRAY_PUSH(task->arena, call.arguments) = order->command;
    return call;
}

static bool is_evident(const Installation *installation)
{
    const Launcher *launcher = &installation->launcher;
    return launcher->kind == LAUNCHER_INIT_SCRIPT || launcher->kind == LAUNCHER_UNKNOWN ||
           (launcher->kind == LAUNCHER_SCRIPT && !installation->unit && !launcher->environment &&
            !launcher->arguments && !launcher->problem);
}

/* An earlier record is replaced in any case, since it is no longer true. A stop that is urgent
 * does not wait for the store, unless nothing on the host would tell how to start the broker. */
void service_save_launcher(Task *task, size_t broker)
{
    const Installation *installation = task_installation(task, broker);
    const Launcher *launcher = &installation->launcher;
    bool is_needed = !is_evident(installation);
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
    step_note(task, TONE_WARNING, "How it was started is remembered only on this machine: %s",
              task->error.text);
    task->error = (Error){0};
}
