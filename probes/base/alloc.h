/* Allocation that cannot fail: running out of memory ends the program. */
#ifndef AMQTOP_BASE_ALLOC_H
#define AMQTOP_BASE_ALLOC_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Prints the message and aborts. It is for failures from which no caller could recover. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1, 2);

/* fatal() first calls `hook`, which may be NULL, on whichever thread failed. The console uses the
 * hook to restore the terminal. */
void fatal_set_hook(void (*hook)(void));

/* The caller owns each result and passes it to free(). */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Wipes a password, then frees it. Accepts NULL. */
void secret_free(char *secret);

#endif
