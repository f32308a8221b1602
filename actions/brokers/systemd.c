/* A unit is held in the first of three ways that the SSH user is permitted:
 *
 * 1. A drop-in file that fails every start and turns Restart= off. It works wherever the unit's
 *    file is, and the unit keeps its stop command. Writing it needs more rights than `systemctl`
 *    does.
 * 2. A mask. That is impossible if the unit's file is in /etc/systemd/system, where the mask would
 *    go. systemd forgets the ExecStop and the time limit of a masked unit, so a stop first loads
 *    them again.
 * 3. `systemctl disable`, which only keeps the unit from starting at boot.
 *
 * A release undoes whichever of these it finds on the host, whoever put it there. The host does not
 * show that a disabled unit used to be enabled, so that fact is taken from the hold's marker
 * file. */
#include "actions/brokers/systemd.h"

#include <string.h>

#include "actions/common/procedure.h"
#include "probes/base/str.h"

static const char SYSTEMD_TEXT[] = {
#include "actions/brokers/systemd.sh.inc"
};
static const Script SYSTEMD_SCRIPT = {"systemd", SYSTEMD_TEXT, 64 << 10};

#define DROP_IN_DIRECTORY "/etc/systemd/system/"
#define DROP_IN_FILE ".d/zz-amqtop-hold.conf" /* Later names override earlier ones. */

static const char WRITE_DROP_IN[] =
    "printf '%s\\n' '# amqtop start removes this hold.' '[Unit]' "
    "'AssertPathExists=!" DROP_IN_DIRECTORY "%n" DROP_IN_FILE "' '[Service]' 'Restart=no' | ";

typedef enum {
    START,
    STOP,
    RESET,
    RELOAD,
    ADD_DROP_IN,
    REMOVE_DROP_IN,
    MASK,
    MASK_ON_DISK,
    UNMASK,
    DISABLE,
    ENABLE,
    COMMANDS,
} UnitCommand;

/* The unit's name goes between `before` and `after`, unless `after` is NULL. */
static const struct {
    const char *before, *after;
} TEXTS[COMMANDS] = {
    [START] = {"systemctl start ", ""},
    [STOP] = {"systemctl stop ", ""},
    [RESET] = {"systemctl reset-failed ", ""},
    [RELOAD] = {"systemctl daemon-reload", NULL},
    [ADD_DROP_IN] = {"install -D -m 644 /dev/stdin " DROP_IN_DIRECTORY, DROP_IN_FILE},
    [REMOVE_DROP_IN] = {"rm -f " DROP_IN_DIRECTORY, DROP_IN_FILE},
    [MASK] = {"systemctl mask ", ""},
    [MASK_ON_DISK] = {"systemctl mask --no-reload ", ""},
    [UNMASK] = {"systemctl unmask ", ""},
    [DISABLE] = {"systemctl disable ", ""},
    [ENABLE] = {"systemctl enable ", ""},
};

#define BIT(command) (1U << (command))
enum {
    DROP_IN_COMMANDS = BIT(ADD_DROP_IN) | BIT(REMOVE_DROP_IN) | BIT(RELOAD),
    MASK_COMMANDS = BIT(MASK) | BIT(UNMASK),
    DISABLE_COMMANDS = BIT(DISABLE) | BIT(ENABLE),
    HOLD_COMMANDS = DROP_IN_COMMANDS | MASK_COMMANDS | DISABLE_COMMANDS,
};

typedef enum { HOLD_NONE, HOLD_DROP_IN, HOLD_MASK, HOLD_DISABLE } HoldKind;

typedef struct {
    Task *task;
    ServiceCommand *service;
    const char *unit;
    bool by_sudo;
    /* The command is for the plan, in which an earlier step will have held the unit. */
    bool hold_is_planned;

    OutputWalk facts;
    const char *user;  /* the SSH user */
    unsigned allowed;  /* a bit for each UnitCommand that the user may run */
    Strings needed_by; /* other units that start this one, apart from its being enabled */

    Strings commands; /* the result, to be joined with && */
} CommandBuilder;

static const char *text_of(const CommandBuilder *builder, UnitCommand command, const char *unit)
{
    const char *after = TEXTS[command].after;
    return arena_printf(builder->task->arena, "%s%s%s", TEXTS[command].before, after ? unit : "",
                        after ? after : "");
}

static void allow_command(CommandBuilder *builder, const char *text)
{
    for (UnitCommand command = 0; command < COMMANDS; command++)
        if (str_equal(text, text_of(builder, command, builder->unit)))
            builder->allowed |= BIT(command);
}

static bool query_host(CommandBuilder *builder, unsigned commands)
{
    Arena *arena = builder->task->arena;
    ScriptCall call = {builder->service->broker, &SYSTEMD_SCRIPT,
                       ARGUMENTS(builder->by_sudo ? "yes" : "no", builder->unit), AS_LOGIN,
                       .read_only = true};
    for (UnitCommand command = 0; command < COMMANDS; command++)
        if (commands & BIT(command))
            *ARRAY_PUSH(arena, call.arguments) = text_of(builder, command, builder->unit);
    char *output = script_run(builder->task, call);
    if (!output)
        return false;
    OutputWalk walk = output_walk(arena, output);
    while (output_next(&walk))
        if (output_is(&walk, "may"))
            allow_command(builder, walk.rest);
        else if (output_is(&walk, "user"))
            builder->user = arena_strdup(arena, walk.rest);
        else if (output_is(&walk, "needed-by"))
            *ARRAY_PUSH(arena, builder->needed_by) = arena_strdup(arena, walk.rest);
    builder->facts = walk;
    return true;
}

static bool has_fact(const CommandBuilder *builder, const char *fact)
{
    return output_has_flag(&builder->facts, fact);
}

static bool is_allowed(const CommandBuilder *builder, unsigned commands)
{
    return (builder->allowed & commands) == commands;
}

static const char *sudoers_line(const CommandBuilder *builder, unsigned commands)
{
    Arena *arena = builder->task->arena;
    Strings missing = {0};
    for (UnitCommand command = 0; command < COMMANDS; command++)
        if (commands & ~builder->allowed & BIT(command))
            *ARRAY_PUSH(arena, missing) =
                arena_printf(arena, "/usr/bin/%s", text_of(builder, command, builder->unit));
    return arena_printf(arena, "%sadd `%s ALL=(root) NOPASSWD: %s` to sudoers",
                        builder->by_sudo ? "" : "set `sudo = yes`, and ", builder->user,
                        str_join(arena, missing, ", "));
}

static bool require(const CommandBuilder *builder, unsigned commands)
{
    return is_allowed(builder, commands) ||
           TASK_FAIL(builder->task,
                     "the login user may not control %s; %s, or put the command in the config",
                     builder->unit, sudoers_line(builder, commands));
}

static const char *shell_command(const CommandBuilder *builder, UnitCommand command)
{
    Arena *arena = builder->task->arena;
    const char *unit = str_readable_word(arena, builder->unit);
    return arena_printf(arena, "%s%s%s", command == ADD_DROP_IN ? WRITE_DROP_IN : "",
                        builder->by_sudo ? "sudo -n " : "", text_of(builder, command, unit));
}

static bool add(CommandBuilder *builder, UnitCommand command)
{
    *ARRAY_PUSH(builder->task->arena, builder->commands) = shell_command(builder, command);
    return require(builder, BIT(command));
}

static HoldKind best_hold(const CommandBuilder *builder)
{
    if (is_allowed(builder, DROP_IN_COMMANDS))
        return HOLD_DROP_IN;
    if (!has_fact(builder, "unmaskable"))
        return HOLD_MASK;
    bool can_disable = has_fact(builder, "enabled") && has_fact(builder, "installable");
    return can_disable && is_allowed(builder, DISABLE_COMMANDS) ? HOLD_DISABLE : HOLD_NONE;
}

static HoldKind planned_hold(const CommandBuilder *builder)
{
    return builder->hold_is_planned ? best_hold(builder) : HOLD_NONE;
}

static bool was_disabled_by_hold(const CommandBuilder *builder)
{
    const HoldMarker *marker = task_hold(builder->task, builder->service->broker);
    return marker && marker->method && strstr(marker->method, TEXTS[DISABLE].before);
}

static void explain_partial_hold(const CommandBuilder *builder, bool stays_down_at_boot)
{
    ServiceCommand *service = builder->service;
    Arena *arena = builder->task->arena;
    bool is_needed = builder->needed_by.count > 0;
    service->survives_reboot = tristate(stays_down_at_boot && !is_needed);
    service->caveat = arena_printf(
        arena,
        "%s is in /etc/systemd/system and so cannot be masked, and %s may still start it. "
        "For a full hold, %s",
        builder->unit,
        is_needed ? str_join(arena, builder->needed_by, ", ") : "its Restart= or `systemctl start`",
        sudoers_line(builder, DROP_IN_COMMANDS));
}

static bool build_hold(CommandBuilder *builder)
{
    HoldKind kind = best_hold(builder);
    builder->service->survives_reboot = YES;
    /* The new marker replaces the old one, and must still record that the unit was enabled. */
    if (kind == HOLD_DISABLE ||
        (was_disabled_by_hold(builder) && is_allowed(builder, BIT(DISABLE))))
        add(builder, DISABLE);
    if (kind == HOLD_DROP_IN)
        return add(builder, ADD_DROP_IN) && add(builder, RELOAD);
    if (has_fact(builder, "drop-in"))
        return true;
    if (kind == HOLD_MASK)
        return require(builder, MASK_COMMANDS) && add(builder, MASK);
    bool is_known = has_fact(builder, "active") || has_fact(builder, "inactive") ||
                    has_fact(builder, "failed") || has_fact(builder, "activating") ||
                    has_fact(builder, "deactivating");
    explain_partial_hold(builder,
                         kind == HOLD_DISABLE || (is_known && !has_fact(builder, "enabled")));
    return true;
}

static bool build_release(CommandBuilder *builder)
{
    HoldKind planned = planned_hold(builder);
    if ((has_fact(builder, "drop-in") || planned == HOLD_DROP_IN) &&
        !(add(builder, REMOVE_DROP_IN) && add(builder, RELOAD)))
        return false;
    if ((has_fact(builder, "masked") || planned == HOLD_MASK) && !add(builder, UNMASK))
        return false;
    if (has_fact(builder, "masked-until-reboot"))
        return TASK_FAIL(
            builder->task,
            "somebody has masked %s with --runtime; run `systemctl unmask --runtime` on it",
            builder->unit);
    return !(was_disabled_by_hold(builder) || planned == HOLD_DISABLE) || add(builder, ENABLE);
}

/* A masked unit is unmasked so that systemd loads its stop command. The mask is put back on disk
 * before the stop, without a reload, because the stop may hang until somebody reboots the host. */
static bool build_stop(CommandBuilder *builder)
{
    const char *configured = builder->service->command;
    bool runs = !has_fact(builder, "inactive") && !has_fact(builder, "failed");
    bool is_masked = has_fact(builder, "masked") || planned_hold(builder) == HOLD_MASK;
    /* In a split-brain, the hold matters more than the unit's own stop command. */
    bool must_stay_masked =
        procedure_is_urgent(builder->task) && !is_allowed(builder, BIT(MASK_ON_DISK));
    if (!runs || !is_masked || !is_allowed(builder, MASK_COMMANDS) || must_stay_masked)
        return configured || add(builder, STOP);
    Arena *arena = builder->task->arena;
    add(builder, UNMASK);
    if (is_allowed(builder, BIT(MASK_ON_DISK)))
        add(builder, MASK_ON_DISK);
    *ARRAY_PUSH(arena, builder->commands) = arena_printf(
        arena, "{ %s; stopped=$?; %s; exit $stopped; }",
        configured ? arena_printf(arena, "(%s\n)", configured) : shell_command(builder, STOP),
        shell_command(builder, MASK));
    return configured || require(builder, BIT(STOP));
}

/* `systemctl start` does nothing to a unit that counts as active, as the unit of an init script
 * still does after its JVM has died. It also refuses a unit that has failed too often. */
static bool build_start(CommandBuilder *builder)
{
    bool is_down = !task_host(builder->task, builder->service->broker)->own;
    if (is_down && has_fact(builder, "active") && !builder->hold_is_planned && !add(builder, STOP))
        return false;
    if (is_down && has_fact(builder, "failed") && is_allowed(builder, BIT(RESET)))
        add(builder, RESET);
    return add(builder, START);
}

static const struct {
    bool (*build)(CommandBuilder *builder);
    unsigned commands; /* the commands that it may use */
} VERBS[] = {
    [VERB_START] = {build_start, BIT(START) | BIT(STOP) | BIT(RESET)},
    [VERB_STOP] = {build_stop, BIT(STOP) | MASK_COMMANDS | BIT(MASK_ON_DISK)},
    [VERB_HOLD] = {build_hold, HOLD_COMMANDS},
    [VERB_RELEASE] = {build_release, HOLD_COMMANDS},
};

static bool holds_before_stop(const Task *task)
{
    return task->request->action->resume != &PROCEDURE_BRIEF ||
           request_has(task->request, "--hold");
}

bool systemd_find_command(Task *task, ServiceVerb verb, ServiceCommand *service)
{
    const BrokerConfig *config = &task->pair->brokers[service->broker];
    CommandBuilder builder = {
        task, service, arena_strdup(task->arena, task_installation(task, service->broker)->unit),
        config->sudo,
        .hold_is_planned = !task->confirmed_at && holds_before_stop(task) && !config->hold};
    bool mask_is_planned = verb == VERB_STOP && builder.hold_is_planned;
    if (!query_host(&builder, VERBS[verb].commands | (mask_is_planned ? DROP_IN_COMMANDS : 0)))
        return false;
    if (!has_fact(&builder, "systemd")) {
        service->caveat = "systemd does not run on its host";
        return verb >= VERB_HOLD || service->command ||
               TASK_FAIL(task, "%s; put the command in the config", service->caveat);
    }
    if (!VERBS[verb].build(&builder))
        return false;
    if (builder.commands.count) {
        service->by = service->by == BY_CONFIG ? BY_CONFIG : BY_UNIT;
        service->command = str_join(task->arena, builder.commands, " && ");
        service->as = AS_LOGIN;
    }
    return true;
}
