/* Small tools for the files of this folder. */
#ifndef AMQTOP_KAHADB_TOOLS_H
#define AMQTOP_KAHADB_TOOLS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/kahadb/spot.h"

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

/* Finds borrowed things whose first member is their name, a `const char *`. It starts zeroed. */
typedef struct {
    void *root;
} NameTree;

void *tree_find(const NameTree *tree, const char *name); /* or NULL */
void tree_add(NameTree *tree, void *thing);
void tree_remove(NameTree *tree, const void *thing);
void *tree_any(const NameTree *tree); /* NULL if it is empty */
void tree_forget(NameTree *tree);

#endif
