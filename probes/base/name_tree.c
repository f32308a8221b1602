#include "probes/base/name_tree.h"

#include <search.h>

#include "probes/base/alloc.h"
#include "probes/base/sort.h"

void *name_tree_find(const NameTree *tree, const char *name)
{
    void **node = tfind(&name, &tree->root, name_compare);
    return node ? *node : NULL;
}

void name_tree_add(NameTree *tree, void *item)
{
    if (!tsearch(item, &tree->root, name_compare))
        fatal("out of memory");
}

void name_tree_remove(NameTree *tree, const void *item)
{
    tdelete(item, &tree->root, name_compare);
}

void *name_tree_any(const NameTree *tree)
{
    return tree->root ? *(void **)tree->root : NULL;
}

static void keep_item(void *item)
{
    (void)item;
}

void name_tree_clear(NameTree *tree)
{
    tdestroy(tree->root, keep_item);
    tree->root = NULL;
}
