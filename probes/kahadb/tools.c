#include "probes/kahadb/tools.h"

#include <search.h>

void *tree_find(const NameTree *tree, const char *name)
{
    void **node = tfind(&name, &tree->root, name_compare);
    return node ? *node : NULL;
}

void tree_add(NameTree *tree, void *thing)
{
    if (!tsearch(thing, &tree->root, name_compare))
        fatal("out of memory");
}

void tree_remove(NameTree *tree, const void *thing)
{
    tdelete(thing, &tree->root, name_compare);
}

void *tree_any(const NameTree *tree)
{
    return tree->root ? *(void **)tree->root : NULL;
}

static void keep(void *thing)
{
    (void)thing;
}

void tree_forget(NameTree *tree)
{
    tdestroy(tree->root, keep);
    tree->root = NULL;
}
