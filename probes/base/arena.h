/* A region of memory that is freed all at once, and arrays that grow in one. Not thread-safe. */
#ifndef AMQTOP_BASE_ARENA_H
#define AMQTOP_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "probes/base/alloc.h"

typedef struct Arena Arena;

Arena *arena_new(void) __attribute__((returns_nonnull));
void arena_free(Arena *arena); /* takes NULL */

/* Every result belongs to the arena. Memory comes zeroed. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(Arena *arena, const char *text); /* NULL gives NULL */
char *arena_strndup(Arena *arena, const char *bytes, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc((arena), 1, sizeof(Type)))

/* An array is empty when zeroed. */
#define ARRAY(Type)                                           \
    struct {                                                  \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
    }

typedef ARRAY(const char *) Strings;

/* Appends a zeroed item and gives its address, which the next push may move. Only for arrays
 * that were built by pushing: the capacity is implied by the count. */
#define ARRAY_PUSH(arena, array)                                                        \
    ((array).items =                                                                    \
         arena_make_room((arena), (array).items, (array).count, sizeof *(array).items), \
     &(array).items[(array).count++])

void *arena_make_room(Arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* FOR_EACH (const Store, store, catalog->stores) visits each item through the pointer `store`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(Type, item, array) \
    for (Type *item = (array).items; item && item < (array).items + (array).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
