/* A unit is held in the first of three ways that the SSH user is allowed:
 *
 * 1. A drop-in that fails every start and turns Restart= off. It works wherever the unit's file
 *    is, and leaves the unit its stop command. Writing it takes more than `systemctl`.
 * 2. A mask, unless the unit's file is in /etc/systemd/system, where the mask would have to be.
 *    systemd forgets the ExecStop and time limit of a masked unit, so a stop first loads them
 * again.
 * 3. `systemctl disable`, which only keeps a boot from starting it.
 *
 * A release undoes whatever it finds on the host, whoever put it there. Only that the unit was
 * enabled has to be taken from the hold's mark. */
#include "actions/brokers/systemd.h"

#include <string.h>

#include "actions/common/procedure.h"
#include "probes/base/str.h"

static const char UNIT_ORDER_TEXT[] = {
#include "actions/brokers/systemd.sh.inc"
};
static const Script UNIT_ORDER = {"unit_order", UNIT_ORDER_TEXT, 64 << 10};

#define DROP_IN_DIRECTORY "/etc/systemd/system/"
#define DROP_IN_FILE ".d/zz-amqtop-hold.conf" /* later names overrule earlier ones */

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
} Command;

/* The unit's name goes between `before` and `after`; without `after` there is none. */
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

#define ONLY(command) (1U << (command))
enum {
    DROP_IN_COMMANDS = ONLY(ADD_DROP_IN) | ONLY(REMOVE_DROP_IN) | ONLY(RELOAD),
    MASK_COMMANDS = ONLY(MASK) | ONLY(UNMASK),
    DISABLE_COMMANDS = ONLY(DISABLE) | ONLY(ENABLE),
    HOLD_COMMANDS = DROP_IN_COMMANDS | MASK_COMMANDS | DISABLE_COMMANDS,
};

typedef enum { HOLD_NONE, HOLD_DROP_IN, HOLD_MASK, HOLD_DISABLE } HoldKind;

typedef struct {
    Task *task;
    ServiceCommand *order;
    const char *unit;
    bool by_sudo;
    bool foresees_hold; /* the plan is being made, and will have held the unit by this step */

    ParsedOutput facts;
    const char *user;  /* who logs in */
    unsigned allowed;  /* a bit for each Command */
    Strings needed_by; /* the units that start it, other than by its being enabled */

    Strings commands; /* of the order, each run if those before it worked */
} Draft;

static const char *text_of(const Draft *draft, Command command, const char *unit)
{
    const char *after = TEXTS[command].after;
    return arena_printf(draft->task->arena, "%s%s%s", TEXTS[command].before, after ? unit : "",
                        after ? after : "");
}

static void on_may(void *target, char *text)
{
    Draft *draft = target;
    for (Command command = 0; command < COMMANDS; command++)
        if (str_equal(text, text_of(draft, command, draft->unit)))
            draft->allowed |= ONLY(command);
}

static void on_user(void *target, char *name)
{
    Draft *draft = target;
    draft->user = arena_strdup(draft->task->arena, name);
}

static void on_needed_by(void *target, char *unit)
{
    Draft *draft = target;
    *ARRAY_PUSH(draft->task->arena, draft->needed_by) = arena_strdup(draft->task->arena, unit);
}

static bool inquire(Draft *draft, unsigned commands)
{
    static const OutputHandler HANDLERS[] = {
        {"may", on_may}, {"user", on_user}, {"needed-by", on_needed_by}, {0}};
    Arena *arena = draft->task->arena;
    ScriptCall call = {draft->order->broker, &UNIT_ORDER, .as = AS_LOGIN, .read_only = true};
    *ARRAY_PUSH(arena, call.arguments) = draft->by_sudo ? "yes" : "no";
    *ARRAY_PUSH(arena, call.arguments) = draft->unit;
    for (Command command = 0; command < COMMANDS; command++)
        if (commands & ONLY(command))
            *ARRAY_PUSH(arena, call.arguments) = text_of(draft, command, draft->unit);
    char *output = script_run(draft->task, call);
    if (output)
        draft->facts = output_parse(arena, output, HANDLERS, draft);
    return output;
}

static bool is(const Draft *draft, const char *fact)
{
    return output_has_flag(draft->facts, fact);
}

static bool may(const Draft *draft, unsigned commands)
{
    return (draft->allowed & commands) == commands;
}

static const char *sudoers_line(const Draft *draft, unsigned commands)
{
    Arena *arena = draft->task->arena;
    Strings missing = {0};
    for (Command command = 0; command < COMMANDS; command++)
        if (commands & ~draft->allowed & ONLY(command))
            *ARRAY_PUSH(arena, missing) =
                arena_printf(arena, "/usr/bin/%s", text_of(draft, command, draft->unit));
    return arena_printf(arena, "%sadd `%s ALL=(root) NOPASSWD: %s` to sudoers",
                        draft->by_sudo ? "" : "set `sudo = yes`, and ", draft->user,
                        str_join(arena, missing, ", "));
}

static bool require(const Draft *draft, unsigned commands)
{
    return may(draft, commands) ||
           TASK_FAIL(draft->task,
                     "the SSH user may not do that to %s; %s, or put the command in "
                     "the config",
                     draft->unit, sudoers_line(draft, commands));
}

static const char *typed(const Draft *draft, Command command)
{
    Buf unit = {0};
    buf_add_readable_word(&unit, draft->unit);
    Arena *arena = draft->task->arena;
    return arena_printf(arena, "%s%s%s", command == ADD_DROP_IN ? WRITE_DROP_IN : "",
                        draft->by_sudo ? "sudo -n " : "",
                        text_of(draft, command, buf_finish(&unit, arena)));
}

static bool add(Draft *draft, Command command)
{
    *ARRAY_PUSH(draft->task->arena, draft->commands) = typed(draft, command);
    return require(draft, ONLY(command));
}

static HoldKind best_hold(const Draft *draft)
{
    if (may(draft, DROP_IN_COMMANDS))
        return HOLD_DROP_IN;
    if (!is(draft, "unmaskable"))
        return HOLD_MASK;
    return is(draft, "enabled") && is(draft, "installable") && may(draft, DISABLE_COMMANDS)
               ? HOLD_DISABLE
               : HOLD_NONE;
}

static HoldKind foreseen_hold(const Draft *draft)
{
    return draft->foresees_hold ? best_hold(draft) : HOLD_NONE;
}

static bool was_disabled_by_hold(const Draft *draft)
{
    const HoldMarker *marker = task_hold(draft->task, draft->order->broker);
    return marker && marker->method && strstr(marker->method, TEXTS[DISABLE].before);
}

static void explain_partial_hold(const Draft *draft, bool stays_down_at_boot)
{
    ServiceCommand *order = draft->order;
    Arena *arena = draft->task->arena;
    bool is_needed = draft->needed_by.count > 0;
    order->survives_reboot = tristate(stays_down_at_boot && !is_needed);
    order->remark = arena_printf(
        arena,
        "%s is in /etc/systemd/system and so cannot be masked, and %s may still start it. "
        "For a full hold, %s",
        draft->unit,
        is_needed ? str_join(arena, draft->needed_by, ", ") : "its Restart= or `systemctl start`",
        sudoers_line(draft, DROP_IN_COMMANDS));
}

static bool draft_hold(Draft *draft)
{
    HoldKind kind = best_hold(draft);
    draft->order->survives_reboot = YES;
    /* The new mark replaces the old, and has to go on saying that the unit was enabled. */
    if (kind == HOLD_DISABLE || (was_disabled_by_hold(draft) && may(draft, ONLY(DISABLE))))
        add(draft, DISABLE);
    if (kind == HOLD_DROP_IN)
        return add(draft, ADD_DROP_IN) && add(draft, RELOAD);
    if (is(draft, "drop-in"))
        return true;
    if (kind == HOLD_MASK)
        return require(draft, MASK_COMMANDS) && add(draft, MASK);
    bool is_known = is(draft, "active") || is(draft, "inactive") || is(draft, "failed") ||
                    is(draft, "activating") || is(draft, "deactivating");
    explain_partial_hold(draft, kind == HOLD_DISABLE || (is_known && !is(draft, "enabled")));
    return true;
}

static bool draft_release(Draft *draft)
{
    HoldKind foreseen = foreseen_hold(draft);
    if ((is(draft, "drop-in") || foreseen == HOLD_DROP_IN) &&
        !(add(draft, REMOVE_DROP_IN) && add(draft, RELOAD)))
        return false;
    if ((is(draft, "masked") || foreseen == HOLD_MASK) && !add(draft, UNMASK))
        return false;
    if (is(draft, "masked-until-reboot"))
        return TASK_FAIL(draft->task,
                         "somebody has masked %s with --runtime; unmask it the same way",
                         draft->unit);
    return !(was_disabled_by_hold(draft) || foreseen == HOLD_DISABLE) || add(draft, ENABLE);
}

/* The mask is back on disk before the stop, which may last until somebody reboots the host. */
static bool draft_stop(Draft *draft)
{
    const char *configured = draft->order->command;
    bool runs = !is(draft, "inactive") && !is(draft, "failed");
    bool is_masked = is(draft, "masked") || foreseen_hold(draft) == HOLD_MASK;
    /* With two writers, the hold matters more than the unit's own stop command. */
    bool must_stay_masked = procedure_is_urgent(draft->task) && !may(draft, ONLY(MASK_ON_DISK));
    if (!runs || !is_masked || !may(draft, MASK_COMMANDS) || must_stay_masked)
        return configured || add(draft, STOP);
    Arena *arena = draft->task->arena;
    add(draft, UNMASK);
    if (may(draft, ONLY(MASK_ON_DISK)))
        add(draft, MASK_ON_DISK);
    *ARRAY_PUSH(arena, draft->commands) =
        arena_printf(arena, "{ %s; stopped=$?; %s; exit $stopped; }",
                     configured ? arena_printf(arena, "(%s\n)", configured) : typed(draft, STOP),
                     typed(draft, MASK));
    return configured || require(draft, ONLY(STOP));
}

/* `systemctl start` does nothing to a unit that counts as active, as that of an init script does
 * after its JVM has died; and it refuses one that has failed too often. */
static bool draft_start(Draft *draft)
{
    bool is_down = !task_host(draft->task, draft->order->broker)->own;
    if (is_down && is(draft, "active") && !draft->foresees_hold && !add(draft, STOP))
        return false;
    if (is_down && is(draft, "failed") && may(draft, ONLY(RESET)))
        add(draft, RESET);
    return add(draft, START);
}

static const struct {
    bool (*draft)(Draft *draft);
    unsigned commands; /* that it may use */
} VERBS[] = {
    [VERB_START] = {draft_start, ONLY(START) | ONLY(STOP) | ONLY(RESET)},
    [VERB_STOP] = {draft_stop, ONLY(STOP) | MASK_COMMANDS | ONLY(MASK_ON_DISK)},
    [VERB_HOLD] = {draft_hold, HOLD_COMMANDS},
    [VERB_RELEASE] = {draft_release, HOLD_COMMANDS},
};

static bool service_holds_first(const Task *task)
{
    return task->request->action->resume != &PROCEDURE_BRIEF ||
           request_has(task->request, "--hold");
}

bool systemd_find_command(Task *task, ServiceVerb verb, ServiceCommand *order)
{
    const BrokerConfig *config = &task->pair->brokers[order->broker];
    Draft draft = {
        task, order, arena_strdup(task->arena, task_installation(task, order->broker)->unit),
        config->sudo,
        .foresees_hold = !task->confirmed_at && service_holds_first(task) && !config->hold};
    bool foresees_mask = verb == VERB_STOP && draft.foresees_hold;
    if (!inquire(&draft, VERBS[verb].commands | (foresees_mask ? DROP_IN_COMMANDS : 0)))
        return false;
    if (!is(&draft, "systemd")) {
        order->remark = "systemd does not run on its host";
        return verb >= VERB_HOLD || order->command ||
               TASK_FAIL(task, "%s; put the command in the config", order->remark);
    }
    if (!VERBS[verb].draft(&draft))
        return false;
    if (draft.commands.count) {
        order->by = order->by == BY_CONFIG ? BY_CONFIG : BY_UNIT;
        order->command = str_join(task->arena, draft.commands, " && ");
        order->as = AS_LOGIN;
    }
    return true;
}
