/* Reference-counted values: the only thing that threads pass to each other.
 *
 * One thread builds a value in its own arena. Once it has been handed on, it is never changed. */
#ifndef AMQTOP_BASE_SHARED_H
#define AMQTOP_BASE_SHARED_H

#include "probes/base/arena.h"

/* A zeroed value with one reference, which the caller owns. */
void *shared_new(size_t size) __attribute__((returns_nonnull));
#define SHARED_NEW(Type) ((Type *)shared_new(sizeof(Type)))

/* Where the strings and arrays of `value` go while it is being built. */
Arena *shared_arena(void *value) __attribute__((returns_nonnull));

/* Keeps `part`, another shared value or NULL, alive as long as `value`. Returns `part`. */
const void *shared_keep(void *value, const void *part);

/* The same, taking over the caller's reference to `part`. */
const void *shared_adopt(void *value, const void *part);

/* Both take NULL. */
const void *shared_retain(const void *value);
void shared_release(const void *value);

#endif
