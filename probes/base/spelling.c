#include "probes/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Whether so many letters added, dropped, changed or swapped turn `a` into `b`. */
static bool within(const char *a, const char *b, int slips) /* NOLINT(misc-no-recursion) */
{
    for (; *a && same_letter(*a, *b); b++)
        a++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)slips;
    if (slips-- == 0)
        return false;
    bool swapped = same_letter(a[0], b[1]) && same_letter(a[1], b[0]);
    return within(a + 1, b, slips) || within(a, b + 1, slips) || within(a + 1, b + 1, slips) ||
           (swapped && within(a + 2, b + 2, slips));
}

const char *spelling_nearest(const char *typed, Strings words)
{
    int most = strlen(typed) > 4 ? 2 : 1;
    for (int slips = 0; slips <= most; slips++)
        for (size_t i = 0; i < words.count; i++)
            if (within(typed, words.items[i], slips))
                return words.items[i];
    return NULL;
}

const char *spelling_suggestion(Arena *arena, const char *typed, Strings words,
                                const char *otherwise)
{
    const char *nearest = spelling_nearest(typed, words);
    return nearest ? arena_printf(arena, "did you mean %s?", nearest) : otherwise;
}
