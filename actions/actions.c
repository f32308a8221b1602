/* The one list of actions. engine/action.h explains what an action is, and how it is run. */
#include <strings.h>

#include "actions/clients/clients.h"
#include "actions/contain/contain.h"
#include "actions/engine/action.h"
#include "actions/messages/messages.h"

extern const Action ACTION_CANARY, ACTION_STOP, ACTION_START, ACTION_FAILOVER, ACTION_REBUILD_INDEX,
    ACTION_DISCARD_STORE, ACTION_REPAIR, ACTION_REMOVE_BACKUPS;

const Action *const ACTIONS[] = {
    &ACTION_EXPORT,     &ACTION_PURGE,       &ACTION_RETRY,          &ACTION_EDIT,
    &ACTION_MOVE,       &ACTION_COPY,        &ACTION_SEND,           &ACTION_DELETE,
    &ACTION_RESTORE,    &ACTION_UNSUBSCRIBE, &ACTION_PAUSE,          &ACTION_RESUME,
    &ACTION_DISCONNECT, &ACTION_RESOLVE,     &ACTION_CANARY,         &ACTION_STOP,
    &ACTION_START,      &ACTION_FAILOVER,    &ACTION_REBUILD_INDEX,  &ACTION_DISCARD_STORE,
    &ACTION_CONTAIN,    &ACTION_REPAIR,      &ACTION_REMOVE_BACKUPS, NULL,
};

AllowWords action_allow_words(Arena *arena)
{
    AllowWords words = {0};
    for (const Action *const *action = ACTIONS; *action; action++) {
        Strings *list = (*action)->not_in_all ? &words.not_in_all : &words.in_all;
        if (!(*action)->read_only)
            *ARRAY_PUSH(arena, *list) = (*action)->name;
    }
    *ARRAY_PUSH(arena, words.not_in_all) = "no-backup"; /* permits the option --no-backup */
    return words;
}

const Action *action_find(const char *name)
{
    const Action *const *action = ACTIONS;
    while (*action && strcasecmp((*action)->name, name) != 0)
        action++;
    return *action;
}
