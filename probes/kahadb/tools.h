/* Small tools for the files of this folder. */
#ifndef AMQTOP_KAHADB_TOOLS_H
#define AMQTOP_KAHADB_TOOLS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "probes/base/arena.h"

/* ARRAY_PUSH on the heap, for arrays so long that an arena's stale copies would count. The item is
 * not zeroed, and the owner frees `items`. */
#define HEAP_PUSH(array)                                                                  \
    ((array).items = heap_make_room((array).items, (array).count, sizeof *(array).items), \
     &(array).items[(array).count++])

static inline void *heap_make_room(void *items, size_t count, size_t size)
{
    bool has_room = items && (count & (count - 1)) != 0;
    return has_room ? items : xreallocarray(items, count ? count * 2 : 1, size);
}

#define SORT(array, compare) \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

#define FIND(key, array, compare)                                                               \
    ((array).count ? bsearch(key, (array).items, (array).count, sizeof *(array).items, compare) \
                   : NULL)

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* A file's id and an offset in it, which sort as the journal does. 0 is nowhere. */
typedef uint64_t Spot;

static inline Spot spot_at(int64_t file, int64_t offset)
{
    return (uint64_t)file << 32 | (uint32_t)offset;
}

static inline int64_t spot_file(Spot spot)
{
    return (int64_t)(spot >> 32);
}

static inline int64_t spot_offset(Spot spot)
{
    return (uint32_t)spot;
}

/* For whatever starts with a Spot, or with a Number that is not negative. */
static inline int spot_compare(const void *a, const void *b)
{
    return ORDER(*(const Spot *)a, *(const Spot *)b);
}

/* Finds borrowed things whose first member is their name, a `const char *`. It starts zeroed. */
typedef struct {
    void *root;
} NameTree;

void *tree_find(const NameTree *tree, const char *name); /* or NULL */
void tree_add(NameTree *tree, void *thing);
void tree_remove(NameTree *tree, const void *thing);
void *tree_any(const NameTree *tree); /* NULL if it is empty */
void tree_forget(NameTree *tree);

int name_compare(const void *a, const void *b); /* of two such things */

#endif
