/* Reference-counted values, which are the only data that threads pass to each other. Other headers
 * call such a struct "a shared value".
 *
 * One thread builds a value in the value's own arena. Once another thread has a reference, the
 * value never changes. Releasing the last reference frees the arena. */
#ifndef AMQTOP_BASE_SHARED_H
#define AMQTOP_BASE_SHARED_H

#include "probes/base/arena.h"

/* Returns a zeroed value with one reference, which the caller owns. */
void *shared_new(size_t size) __attribute__((returns_nonnull));
#define SHARED_NEW(Type) ((Type *)shared_new(sizeof(Type)))

/* The arena for the strings and arrays of `value`, while the value is being built. */
Arena *shared_arena(void *value) __attribute__((returns_nonnull));

/* Keeps `part`, another shared value or NULL, alive as long as `value`. Returns `part`. */
const void *shared_keep(void *value, const void *part);

/* Like shared_keep(), but takes over the caller's reference to `part`. */
const void *shared_adopt(void *value, const void *part);

/* Both accept NULL. */
const void *shared_retain(const void *value);
void shared_release(const void *value);

#endif
