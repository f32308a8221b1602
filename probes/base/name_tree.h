/* A set of borrowed structs, found by name. The name must be a struct's first member, a
 * `const char *`. A zeroed NameTree is empty. */
#ifndef AMQTOP_BASE_NAME_TREE_H
#define AMQTOP_BASE_NAME_TREE_H

typedef struct {
    void *root;
} NameTree;

void *name_tree_find(const NameTree *tree, const char *name); /* or NULL */
void name_tree_add(NameTree *tree, void *item);
void name_tree_remove(NameTree *tree, const void *item);
void *name_tree_any(const NameTree *tree); /* NULL if the tree is empty */
void name_tree_clear(NameTree *tree);      /* frees the nodes, and not the items */

#endif
