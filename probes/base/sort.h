/* Sorting and searching an ARRAY. An empty one may not be given to qsort() or bsearch(). */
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

/* For texts, and for whatever starts with its name, a `const char *`. */
static inline int name_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

#endif
