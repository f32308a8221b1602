#include "probes/messages/dlq_groups.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/name_tree.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/openwire/properties.h"

static const char DIGITS[] = "0123456789";

/* The length of the id or number that `text` starts with, or 0. The 2 of `api.v2` is neither. */
static size_t varying_length(const char *text, bool starts_word)
{
    size_t digits = strspn(text, DIGITS);
    if (!starts_word)
        return digits > 2 ? digits : 0;
    if (str_starts(text, "ID:"))
        return strcspn(text, " ,;)]}\r\n");
    size_t hex = isxdigit((unsigned char)*text) ? strspn(text, "0123456789abcdefABCDEF-") : 0;
    bool is_id = hex >= 8 && strcspn(text, DIGITS) < hex && !isalnum((unsigned char)text[hex]);
    return is_id ? hex : digits;
}

/* The length of the RedeliveryPolicy dump that a client appends when it gives up, or 0. */
static size_t policy_length(const char *text)
{
    const char *close = str_starts(text, "RedeliveryPolicy {") ? strchr(text, '}') : NULL;
    return close ? (size_t)(close + 1 - text) + strspn(close + 1, ",") : 0;
}

const char *dlq_normalize_cause(Arena *arena, const char *cause)
{
    static const char WRAPPER[] = "java.lang.Throwable: ";
    const char *start = cause + (str_starts(cause, WRAPPER) ? strlen(WRAPPER) : 0);
    Buf normal = {0};
    for (const char *at = start; !strchr("\r\n", *at);) {
        size_t varying = varying_length(at, at == start || !isalnum((unsigned char)at[-1]));
        size_t skipped = varying ? varying : policy_length(at);
        if (varying || !skipped)
            buf_add(&normal, varying ? "#" : at, 1);
        at += skipped ? skipped : 1;
    }
    return buf_finish(&normal, arena);
}

/* Causes that differ in words may make a group of every message, so memory is limited. */
enum { MAX_GROUPS = 5000, MAX_KEY_BYTES = 8 * 1024 * 1024 };

typedef struct {
    const char *key; /* the cause, which is one line, and then the origin */
    DlqGroup group;
} KeyedGroup;

struct DlqGroups {
    ARRAY(KeyedGroup *) groups;
    NameTree by_key;
    size_t key_bytes;
    Number ungrouped;
};

/* A DlqGroups is a shared value only so that the lists that were copied from it keep its strings.
 */
DlqGroups *dlq_groups_new(void)
{
    return SHARED_NEW(DlqGroups);
}

void dlq_groups_free(DlqGroups *groups)
{
    if (groups)
        name_tree_clear(&groups->by_key);
    shared_release(groups);
}

static KeyedGroup empty_group_for(Arena *arena, const JmsMessage *message)
{
    const char *origin = jms_destination_text(arena, message->original_destination);
    const char *cause = properties_text(arena, message->properties, CAUSE_PROPERTY);
    origin = origin ? origin : DLQ_NO_ORIGIN;
    cause = cause ? dlq_normalize_cause(arena, cause) : DLQ_NO_CAUSE;
    return (KeyedGroup){arena_printf(arena, "%s\n%s", cause, origin),
                        {origin, cause, .oldest = UNKNOWN, .newest = UNKNOWN}};
}

bool dlq_is_in_group(const JmsMessage *message, const char *origin, const char *cause)
{
    Arena *scratch = arena_new();
    DlqGroup group = empty_group_for(scratch, message).group;
    bool same = str_equal(group.origin, origin) && str_equal(group.cause, cause);
    arena_free(scratch);
    return same;
}

/* NULL if the message has no group, and there is no room for another. */
static DlqGroup *group_for(DlqGroups *groups, const JmsMessage *message)
{
    Arena *scratch = arena_new(), *arena = shared_arena(groups);
    KeyedGroup *found = name_tree_find(&groups->by_key, empty_group_for(scratch, message).key);
    arena_free(scratch);
    if (!found && groups->groups.count < MAX_GROUPS && groups->key_bytes < MAX_KEY_BYTES) {
        found = *ARRAY_PUSH(arena, groups->groups) = ARENA_NEW(arena, KeyedGroup);
        *found = empty_group_for(arena, message);
        groups->key_bytes += strlen(found->key) + message->properties.length;
        name_tree_add(&groups->by_key, found);
    }
    return found ? &found->group : NULL;
}

void dlq_groups_add(DlqGroups *groups, const JmsMessage *message)
{
    DlqGroup *group = group_for(groups, message);
    if (!group) {
        groups->ungrouped++;
        return;
    }
    group->count++;
    if (message->timestamp <= 0)
        return;
    if (!known(group->oldest) || message->timestamp < group->oldest)
        group->oldest = message->timestamp;
    if (message->timestamp > group->newest)
        group->newest = message->timestamp;
}

void dlq_groups_add_match(DlqGroups *groups, const JmsMessage *message)
{
    DlqGroup *group = group_for(groups, message);
    if (group)
        group->matches++;
}

void dlq_groups_copy(const DlqGroups *groups, MessagePage *list)
{
    shared_keep(list, groups);
    list->ungrouped = groups->ungrouped;
    FOR_EACH (KeyedGroup *const, keyed, groups->groups)
        *ARRAY_PUSH(shared_arena(list), list->groups) = (*keyed)->group;
}
