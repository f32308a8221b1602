#include "probes/base/template.h"

#include <string.h>

#include "probes/base/str.h"

static bool fits(Template parts, const char *text, const char *name)
{
    if (!parts.after)
        return str_equal(parts.before, text);
    const char *rest = str_after(text, parts.before);
    return rest && str_equal(str_after(rest, name), parts.after);
}

Template template_of(Arena *arena, const char *text, const char *name, Template previous)
{
    if (!text)
        return (Template){0};
    if (fits(previous, text, name))
        return previous;
    const char *at = strstr(text, name);
    if (!at)
        return (Template){arena_strdup(arena, text), NULL};
    return (Template){arena_strndup(arena, text, (size_t)(at - text)),
                      arena_strdup(arena, at + strlen(name))};
}

const char *template_fill(Arena *arena, Template parts, const char *name)
{
    return parts.after ? arena_printf(arena, "%s%s%s", parts.before, name, parts.after)
                       : parts.before;
}
