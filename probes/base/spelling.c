#include "probes/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Whether at most `edits` insertions, deletions, changes or swaps of letters turn `a` into `b`. */
static bool is_within(const char *a, const char *b, int edits) /* NOLINT(misc-no-recursion) */
{
    for (; *a && same_letter(*a, *b); b++)
        a++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)edits;
    if (edits-- == 0)
        return false;
    bool swapped = same_letter(a[0], b[1]) && same_letter(a[1], b[0]);
    return is_within(a + 1, b, edits) || is_within(a, b + 1, edits) ||
           is_within(a + 1, b + 1, edits) || (swapped && is_within(a + 2, b + 2, edits));
}

const char *spelling_nearest(const char *typed, Strings words)
{
    int max_edits = strlen(typed) > 4 ? 2 : 1;
    for (int edits = 0; edits <= max_edits; edits++)
        for (size_t i = 0; i < words.count; i++)
            if (is_within(typed, words.items[i], edits))
                return words.items[i];
    return NULL;
}

const char *spelling_suggestion(Arena *arena, const char *typed, Strings words,
                                const char *otherwise)
{
    const char *nearest = spelling_nearest(typed, words);
    return nearest ? arena_printf(arena, "did you mean %s?", nearest) : otherwise;
}
