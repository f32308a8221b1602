/* Sorts and searches an ARRAY. The macros accept an empty array, which qsort() and bsearch() do
 * not. */
#ifndef AMQTOP_BASE_SORT_H
#define AMQTOP_BASE_SORT_H

#include <stdlib.h>
#include <string.h>

#define SORT(array, compare) \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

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
