/* probes/base has the utilities that all other code uses. It knows nothing of brokers. Four
 * conventions from this directory hold throughout amqtop:
 *
 *   - Memory comes from an arena (this file), and is freed with the arena, never piece by piece.
 *   - Threads exchange only reference-counted values that no longer change (shared.h).
 *   - A function that can fail returns false or NULL, and fills in an Error (error.h).
 *   - What was not observed is UNKNOWN, NAN or TRI_UNKNOWN, never 0 or false (number.h).
 *
 * An arena hands out pieces of large blocks. It is not thread-safe. */
#ifndef AMQTOP_BASE_ARENA_H
#define AMQTOP_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "probes/base/alloc.h"

typedef struct Arena Arena;

Arena *arena_new(void) __attribute__((returns_nonnull));
void arena_free(Arena *arena); /* accepts NULL */

/* Makes arena_free() call `release(resource)`, for memory that a library has allocated. */
void arena_on_free(Arena *arena, void (*release)(void *resource), void *resource);

/* Every result belongs to the arena. New memory is zeroed. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(Arena *arena, const char *text); /* returns NULL for NULL */
char *arena_strndup(Arena *arena, const char *bytes, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))

/* A growing array, which is empty when zeroed. An array that merely points at existing items has
 * the capacity 0, so that the first push copies them. Whoever replaces `items` also sets
 * `capacity`. */
#define ARRAY(Type)                                           \
    struct {                                                  \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

typedef ARRAY(const char *) Strings;

/* Appends a zeroed item and returns its address. The next push may move the items. With a NULL
 * arena the items are on the heap, and the owner passes them to free(). Use that for very long
 * arrays, because an arena keeps every outgrown copy. */
#define ARRAY_PUSH(arena, array)                                                          \
    ((array).items = array_grow((arena), (array).items, (array).count, &(array).capacity, \
                                sizeof *(array).items),                                   \
     &(array).items[(array).count++])
#define HEAP_PUSH(array) ARRAY_PUSH(NULL, array)

void *array_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

/* FOR_EACH (const Store, store, catalog->stores) visits each item through the pointer `store`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(Type, item, array) \
    for (Type *item = (array).items; item && item < (array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
