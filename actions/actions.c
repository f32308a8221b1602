#include <strings.h>

#include "actions/action.h"
#include "probes/base/str.h"

extern const Action ACTION_EXPORT, ACTION_PURGE, ACTION_RETRY, ACTION_RESTORE, ACTION_UNSUBSCRIBE,
    ACTION_CANARY, ACTION_STOP, ACTION_START, ACTION_FAILOVER, ACTION_REBUILD_INDEX,
    ACTION_DISCARD_STORE, ACTION_CONTAIN, ACTION_REPAIR;

const Action *const ACTIONS[] = {
#if __has_include("actions/export.c")
    &ACTION_EXPORT,
#endif
#if __has_include("actions/purge.c")
    &ACTION_PURGE,
#endif
#if __has_include("actions/retry.c")
    &ACTION_RETRY,
#endif
#if __has_include("actions/restore.c")
    &ACTION_RESTORE,
#endif
#if __has_include("actions/unsubscribe.c")
    &ACTION_UNSUBSCRIBE,
#endif
#if __has_include("actions/canary.c")
    &ACTION_CANARY,
#endif
#if __has_include("actions/stop.c")
    &ACTION_STOP,
#endif
#if __has_include("actions/start.c")
    &ACTION_START,
#endif
#if __has_include("actions/failover.c")
    &ACTION_FAILOVER,
#endif
#if __has_include("actions/rebuild_index.c")
    &ACTION_REBUILD_INDEX,
#endif
#if __has_include("actions/discard_store.c")
    &ACTION_DISCARD_STORE,
#endif
#if __has_include("actions/contain.c")
    &ACTION_CONTAIN,
#endif
#if __has_include("actions/repair.c")
    &ACTION_REPAIR,
#endif
    NULL,
};

const Action *action_find(const char *name)
{
    const Action *const *action = ACTIONS;
    while (*action && strcasecmp((*action)->name, name) != 0)
        action++;
    return *action;
}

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
    return WORDS[action->operand][action->several];
}
