/* A text that thousands of rows have in common but for their name, such as the name of a queue's
 * MBean. The rows share the parts before and after the name. */
#ifndef AMQTOP_BASE_TEMPLATE_H
#define AMQTOP_BASE_TEMPLATE_H

#include "probes/base/arena.h"

/* A zeroed template has no text. */
typedef struct {
    const char *before;
    const char *after; /* NULL if `before` is the whole text */
} Template;

/* Returns a template that gives `text`, which may be NULL, for `name`. That is `previous` if it
 * fits; otherwise its parts are in the arena. */
Template template_of(Arena *arena, const char *text, const char *name, Template previous);

/* Returns the text, or NULL. It is in the arena, or borrowed from `parts`. */
const char *template_fill(Arena *arena, Template parts, const char *name);

#endif
