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
    static const char *const WORDS[][2] = {
        [OPERAND_NONE] = {""},
        [OPERAND_QUEUE] = {"QUEUE", "QUEUE..."},
        [OPERAND_DLQ] = {"DLQ", "DLQ..."},
        [OPERAND_SUBSCRIPTION] = {"CLIENT NAME", "CLIENT NAME..."},
        [OPERAND_FILE] = {"FILE"},
        [OPERAND_BROKER] = {"BROKER"},
        [OPERAND_STORE] = {"[STORE]"},
    };
    return WORDS[action->operand][action->many_operands];
}

const char *action_why_not_allowed(Arena *arena, const PairConfig *pair, const char *word)
{
    if (strings_contain(pair->allow, word))
        return NULL;
    if (pair->read_only)
        return arena_printf(arena, "%s is not allowed under --read-only; leave that out", word);
    return arena_printf(
        arena, "%s is not allowed on %s; add it to `allow` in the config file%s", word, pair->name,
        pair->allow.count ? "" : arena_printf(arena, ", or give -o allow=%s", word));
}
