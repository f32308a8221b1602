/* A region of memory that is freed all at once, and arrays that grow in one. Not thread-safe. */
#ifndef AMQTOP_BASE_ARENA_H
#define AMQTOP_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "probes/base/alloc.h"

typedef struct Arena Arena;

Arena *arena_new(void) __attribute__((returns_nonnull));
void arena_free(Arena *arena); /* takes NULL */

/* Makes arena_free() call `release(resource)`, for memory that a library has allocated. */
void arena_on_free(Arena *arena, void (*release)(void *resource), void *resource);

/* Every result belongs to the arena. Memory comes zeroed. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(Arena *arena, const char *text); /* NULL gives NULL */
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

/* Appends a zeroed item and gives its address, which the next push may move. With a NULL arena the
 * items are on the heap, and the owner passes them to free(). That suits an array so long that the
 * outgrown copies which an arena keeps would matter. */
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
