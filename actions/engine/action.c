#include "actions/engine/action.h"

#include "probes/base/str.h"

const ActionOption *action_option(const Action *action, const char *name)
{
    for (const ActionOption *option = action->options; option && option->name; option++)
        if (str_equal(option->name, name))
            return option;
    return NULL;
}

const char *action_operand_help(const Action *action)
{
    static const char *const OPERANDS[][2] = {
        [OPERAND_NONE] = {""},
        [OPERAND_QUEUE] = {"QUEUE", "QUEUE..."},
        [OPERAND_DLQ] = {"DLQ", "DLQ..."},
        [OPERAND_SUBSCRIPTION] = {"CLIENT NAME", "CLIENT NAME..."},
        [OPERAND_FILE] = {"FILE"},
        [OPERAND_BROKER] = {"BROKER"},
        [OPERAND_STORE] = {"[STORE]"},
        [OPERAND_CLIENT] = {"CLIENT"},
        [OPERAND_TRANSACTION] = {"XID"},
    };
    return OPERANDS[action->operand][action->many_operands];
}

const char *action_why_not_allowed(Arena *arena, const PairConfig *pair, const char *name)
{
    if (strings_contain(pair->allow, name))
        return NULL;
    if (pair->read_only)
        return arena_printf(
            arena, "%s is not allowed with --read-only; run amqtop without that option", name);
    return arena_printf(
        arena, "%s is not allowed on %s; add it to `allow` in the config file%s", name, pair->name,
        pair->allow.count ? "" : arena_printf(arena, ", or give -o allow=%s", name));
}
