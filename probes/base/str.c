#include "probes/base/str.h"

#include <string.h>

#include "probes/base/buf.h"

bool str_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *str_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool str_starts(const char *text, const char *prefix)
{
    return str_after(text, prefix) != NULL;
}

bool str_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

Strings str_split(Arena *arena, const char *text, const char *separators)
{
    Strings pieces = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        *ARRAY_PUSH(arena, pieces) = arena_strndup(arena, text, length);
        text += length;
    }
    return pieces;
}

char *str_join(Arena *arena, Strings pieces, const char *separator)
{
    Buf joined = {0};
    for (size_t i = 0; i < pieces.count; i++) {
        buf_add_text(&joined, i ? separator : "");
        buf_add_text(&joined, pieces.items[i]);
    }
    return buf_finish(&joined, arena);
}

const char *str_join_first(Arena *arena, Strings names, size_t limit)
{
    size_t more = names.count > limit ? names.count - limit : 0;
    names.count -= more;
    const char *text = str_join(arena, names, ", ");
    return more ? arena_printf(arena, "%s and %zu more", text, more) : text;
}

const char *str_readable_word(Arena *arena, const char *word)
{
    Buf text = {0};
    buf_add_readable_word(&text, word);
    return buf_finish(&text, arena);
}

bool strings_contain(Strings strings, const char *text)
{
    for (size_t i = 0; i < strings.count; i++)
        if (str_equal(strings.items[i], text))
            return true;
    return false;
}

void strings_add_once(Arena *arena, Strings *strings, const char *text)
{
    if (text && !strings_contain(*strings, text))
        *ARRAY_PUSH(arena, *strings) = text;
}
