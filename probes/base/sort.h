/* Sorts and searches an ARRAY. The macros accept an empty array, which qsort() and bsearch() do
 * not. */
#ifndef AMQTOP_BASE_SORT_H
#define AMQTOP_BASE_SORT_H

#include <stdlib.h>
#include <string.h>

#define SORT(array, compare) \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

/* Sorts, and keeps one of each run of equal items. */
#define SORT_UNIQUE(array, compare)                                                 \
    do {                                                                            \
        SORT(array, compare);                                                       \
        size_t kept = 0;                                                            \
        for (size_t i = 0; i < (array).count; i++)                                  \
            if (!kept || compare(&(array).items[kept - 1], &(array).items[i]) != 0) \
                (array).items[kept++] = (array).items[i];                           \
        (array).count = kept;                                                       \
    } while (0)

#define FIND(key, array, compare)                                                               \
    ((array).count ? bsearch(key, (array).items, (array).count, sizeof *(array).items, compare) \
                   : NULL)

/* -1, 0 or 1, for a comparison function. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Compares strings, or structs whose first member is their name as a `const char *`. */
static inline int name_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

#endif
