#include "probes/jolokia/dlq_groups.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/buf.h"
#include "probes/base/sort.h"
#include "probes/base/str.h"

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

typedef struct {
    const char *origin, *cause;
    const Message *message;
} Member;

static int compare_keys(const char *origin, const char *cause, const char *other_origin,
                        const char *other_cause)
{
    int order = strcmp(origin, other_origin);
    return order ? order : strcmp(cause, other_cause);
}

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    int order = compare_keys(a->origin, a->cause, b->origin, b->cause);
    return order ? order : ORDER(a->message, b->message);
}

static int compare_groups(const void *left, const void *right)
{
    const MessageGroup *a = left, *b = right;
    int order = ORDER(b->messages.count, a->messages.count);
    return order ? order : compare_keys(a->origin, a->cause, b->origin, b->cause);
}

static void add_to_group(Arena *arena, MessageGroup *group, const Message *message)
{
    *ARRAY_PUSH(arena, group->messages) = message;
    if (!known(message->sent_at))
        return;
    if (!known(group->oldest) || message->sent_at < group->oldest)
        group->oldest = message->sent_at;
    if (message->sent_at > group->newest)
        group->newest = message->sent_at;
}

void dlq_group_messages(Arena *arena, Browse *browse)
{
    size_t count = browse->messages.count;
    if (!count)
        return;
    Member *members = xcalloc(count, sizeof *members);
    for (size_t i = 0; i < count; i++) {
        const Message *message = &browse->messages.items[i];
        members[i] = (Member){
            message->origin ? message->origin : DLQ_NO_ORIGIN,
            message->cause ? dlq_normalize_cause(arena, message->cause) : DLQ_NO_CAUSE, message};
    }
    qsort(members, count, sizeof *members, compare_members);
    MessageGroup *group = NULL;
    for (const Member *member = members; member < members + count; member++) {
        if (!group ||
            compare_keys(group->origin, group->cause, member->origin, member->cause) != 0) {
            group = ARRAY_PUSH(arena, browse->groups);
            *group =
                (MessageGroup){member->origin, member->cause, .oldest = UNKNOWN, .newest = UNKNOWN};
        }
        add_to_group(arena, group, member->message);
    }
    free(members);
    qsort(browse->groups.items, browse->groups.count, sizeof *group, compare_groups);
}
