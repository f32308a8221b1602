#include "actions/brokers/service.h"

#include <string.h>

#include "actions/common/marks.h"
#include "probes/base/path.h"
#include "probes/base/redact.h"
#include "probes/base/str.h"

static const char SERVICE_TEXT[] = {
#include "actions/brokers/service.sh.inc"
};
const Script SERVICE_SCRIPT = {"service", SERVICE_TEXT, 4096};

static const struct {
    const char *key;     /* in the config */
    const char *of_unit; /* systemctl's verb */
} VERBS[] = {
    [VERB_START] = {"start", "start"},
    [VERB_STOP] = {"stop", "stop"},
    [VERB_HOLD] = {"hold", "mask"},
    [VERB_RELEASE] = {"release", "unmask"},
};

typedef struct {
    Task *task;
    ServiceVerb verb;
    const BrokerConfig *config;
    const Installation *installation; /* never NULL */
    ServiceOrder *order;
} Search;

static char *ask(const Search *search, RunAs as, Strings arguments)
{
    return script_run(search->task, (ScriptCall){search->order->broker, &SERVICE_SCRIPT, arguments,
                                                 as, .only_looks = true});
}

static bool settle_on(const Search *search, ServiceMeans by, const char *command, RunAs as)
{
    *search->order = (ServiceOrder){search->order->broker, by,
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
                   str_equal(command, search->installation->where.start)) &&
                  !str_starts(command, "systemctl ") && !str_starts(command, "/etc/");
    Persona owner;
    RunAs as = is_own && script_owner(task, search->order->broker, &owner) ? AS_OWNER : AS_LOGIN;
    task->error = (Error){0};
    return ask(search, as, ARGUMENTS("check-command", command)) &&
           settle_on(search, BY_CONFIG, command, as);
}

static bool as_root(const Search *search, ServiceMeans by, Strings words)
{
    bool by_sudo = search->config->sudo;
    Strings arguments = {0};
    *ARRAY_PUSH(search->task->arena, arguments) = "check-root";
    *ARRAY_PUSH(search->task->arena, arguments) = by_sudo ? "yes" : "no";
    Buf command = {0};
    buf_add_text(&command, by_sudo ? "sudo -n" : "");
    FOR_EACH (const char *, word, words) {
        *ARRAY_PUSH(search->task->arena, arguments) = *word;
        buf_add_text(&command, command.length ? " " : "");
        buf_add_typed_word(&command, *word);
    }
    const char *text = buf_finish(&command, search->task->arena);
    return ask(search, AS_LOGIN, arguments) && settle_on(search, by, text, AS_LOGIN);
}

static bool by_unit(const Search *search, const char *unit)
{
    const char *state =
        search->verb >= VERB_HOLD ? ask(search, AS_LOGIN, ARGUMENTS("unit", unit)) : "";
    if (!state)
        return false;
    if (search->verb == VERB_HOLD && strstr(state, "unmaskable")) {
        search->order->remark =
            arena_printf(search->task->arena,
                         "systemd cannot mask %s, whose file is in /etc/systemd/system", unit);
        return true;
    }
    const HoldMark *hold = task_hold(search->task, search->order->broker);
    if (search->verb == VERB_RELEASE && !strstr(state, "masked") && !(hold && hold->means))
        return true;
    return as_root(search, BY_UNIT, ARGUMENTS("systemctl", VERBS[search->verb].of_unit, unit));
}

/* Karaf has a script for each verb, and ActiveMQ one that takes it. */
static const char *script_command(const Search *search, const char *start)
{
    Arena *arena = search->task->arena;
    if (search->verb == VERB_START)
        return start;
    int stem = (int)(strlen(start) - strlen("start"));
    return str_ends(start, "start") ? arena_printf(arena, "%.*sstop", stem, start) : NULL;
}

/* A script in a home that several brokers share would start, or stop, the default one. */
static bool is_own_script(const Installation *installation)
{
    const char *start = installation->where.start, *base = installation->where.base;
    return start && base && path_below(start + (*start == '\''), base);
}

static const char *unit_of(const Installation *installation)
{
    const char *start = installation->where.start;
    return start ? str_after(start, "systemctl start ") : NULL;
}

static bool has_init_script(const Installation *installation)
{
    return installation->where.start && str_starts(installation->where.start, "/etc/init.d/");
}

static bool by_script(const Search *search)
{
    const Installation *installation = search->installation;
    const char *command =
        is_own_script(installation) ? script_command(search, installation->where.start) : NULL;
    return command && ask(search, AS_OWNER, ARGUMENTS("check-command", command)) &&
           settle_on(search, BY_SCRIPT, command, AS_OWNER);
}

static const char *launch_record(Task *task, size_t broker)
{
    return arena_printf(task->arena, "launch.%s", task_name_of(task, broker));
}

static bool by_command_line(const Search *search)
{
    Task *task = search->task;
    size_t broker = search->order->broker;
    const char *line = search->installation->command;
    char *kept = NULL;
    if (!line && marks_load_record(task, launch_record(task, broker), &kept))
        line = kept;
    if (!line)
        return TASK_FAIL(task,
                         "nothing is known to start %s: no unit, no script, and no command line "
                         "without a secret in it; set `start`",
                         search->config->name);
    const char *command = arena_printf(task->arena, "(%s) >/dev/null 2>&1 &", line);
    return ask(search, AS_OWNER, ARGUMENTS("check-command", command)) &&
           settle_on(search, BY_COMMAND_LINE, command, AS_OWNER);
}

bool service_signal_order(Task *task, size_t broker, ServiceOrder *order)
{
    Persona owner;
    if (!script_owner(task, broker, &owner))
        return false;
    bool is_root = task_host(task, broker)->uid == 0;
    *order =
        (ServiceOrder){broker, BY_SIGNAL, .as = is_root && !owner.by_sudo ? AS_LOGIN : AS_OWNER};
    return true;
}

static bool find_order(const Search *search)
{
    Task *task = search->task;
    const char *start = search->installation->where.start;
    const char *unit = unit_of(search->installation);
    if (configured(search))
        return by_config(search);
    if (unit)
        return by_unit(search, unit);
    if (search->verb >= VERB_HOLD)
        return true;
    if (has_init_script(search->installation))
        return as_root(search, BY_INIT_SCRIPT,
                       ARGUMENTS(first_word(task->arena, start), VERBS[search->verb].key));
    if (by_script(search))
        return true;
    /* A script that this user cannot run is as good as none; a failed link is not. */
    if (task->error.kind && task->error.kind != ERROR_FAILED)
        return false;
    task->error = (Error){0};
    return search->verb == VERB_START
               ? by_command_line(search)
               : service_signal_order(task, search->order->broker, search->order);
}

bool service_order(Task *task, size_t broker, ServiceVerb verb, ServiceOrder *order)
{
    *order = (ServiceOrder){.broker = broker};
    if (!task_sees_host(task, broker))
        return false;
    const BrokerConfig *config = &task->pair->brokers[broker];
    task->error = (Error){0};
    return find_order(&(Search){task, verb, config, task_installation(task, broker), order}) ||
           FAIL(&task->error, task->error.kind, "cannot %s %s: %s", VERBS[verb].key, config->name,
                task->error.text);
}

const char *service_show(Task *task, const ServiceOrder *order, const char *command)
{
    const char *owner = order->as == AS_OWNER ? script_owner_name(task, order->broker) : NULL;
    return arena_printf(task->arena, "on %s%s%s: %s", task_name_of(task, order->broker),
                        owner ? ", as " : "", owner ? owner : "", redact(task->arena, command));
}

ScriptCall service_call(Task *task, const ServiceOrder *order)
{
    ScriptCall call = {order->broker, &SERVICE_SCRIPT, .as = order->as};
    *ARRAY_PUSH(task->arena, call.arguments) = "run";
    *ARRAY_PUSH(task->arena, call.arguments) = order->command;
    return call;
}

void service_keep_command_line(Task *task, size_t broker)
{
    const Installation *installation = task_installation(task, broker);
    if (task->pair->brokers[broker].start || !installation->command || unit_of(installation) ||
        has_init_script(installation) || is_own_script(installation) ||
        marks_save_record(task, launch_record(task, broker), installation->command))
        return;
    step_say(task, TONE_WARNING, "Its command line is remembered only on this machine: %s",
             task->error.text);
    task->error = (Error){0};
}
