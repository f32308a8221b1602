#include "probes/messages/selector.h"

#include <inttypes.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"

const char *selector_literal(Arena *arena, const char *text)
{
    Buf literal = {0};
    buf_add_text(&literal, "'");
    for (; *text; text++)
        buf_add(&literal, *text == '\'' ? "''" : text, *text == '\'' ? 2 : 1);
    buf_add_text(&literal, "'");
    return buf_finish(&literal, arena);
}

const char *selector_in(Arena *arena, const char *field, Strings texts)
{
    Strings literals = {0};
    FOR_EACH (const char *, text, texts)
        *ARRAY_PUSH(arena, literals) = selector_literal(arena, *text);
    return arena_printf(arena, "%s IN (%s)", field, str_join(arena, literals, ", "));
}

const char *selector_arrived_by(Arena *arena, WallTime time)
{
    return arena_printf(arena, "JMSActiveMQBrokerInTime <= %" PRId64, time);
}

static const char *bracketed(Arena *arena, const char *selector, const char **prefix)
{
    const char *rest = str_after(selector, SELECTOR_CONVERTS_STRINGS);
    if (rest)
        *prefix = SELECTOR_CONVERTS_STRINGS;
    return arena_printf(arena, "(%s)", rest ? rest : selector);
}

const char *selector_and(Arena *arena, const char *first, const char *second)
{
    if (!first || !second)
        return first ? first : second;
    const char *prefix = "";
    const char *left = bracketed(arena, first, &prefix), *right = bracketed(arena, second, &prefix);
    return arena_printf(arena, "%s%s AND %s", prefix, left, right);
}

const char *selector_complement(Arena *arena, const char *selector)
{
    const char *prefix = "", *inner = bracketed(arena, selector, &prefix);
    return arena_printf(arena, "%sNOT %s OR %s IS NULL", prefix, inner, inner);
}
