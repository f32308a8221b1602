/* A growing byte buffer on the heap. A zeroed Buf is empty. `data` is always followed by a NUL. */
#ifndef AMQTOP_BASE_BUF_H
#define AMQTOP_BASE_BUF_H

#include <stddef.h>

#include "probes/base/arena.h"

typedef struct {
    char *data; /* NULL until something is added */
    size_t length;
    size_t capacity;
} Buf;

void buf_add(Buf *buf, const void *bytes, size_t length);
void buf_add_text(Buf *buf, const char *text);
void buf_printf(Buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds `text` as one quoted word of a POSIX shell command. Every value in a command must be added
 * through this function or the next. */
void buf_add_shell_word(Buf *buf, const char *text);
/* Like buf_add_shell_word(), but omits the quotes if the word needs none. */
void buf_add_readable_word(Buf *buf, const char *word);

const char *buf_text(const Buf *buf); /* borrowed; "" when empty */
void buf_drop_front(Buf *buf, size_t length);
void buf_clear(Buf *buf); /* keeps the memory */
void buf_free(Buf *buf);  /* leaves the buffer empty and usable */

/* Moves the text into `arena` and frees the buffer. */
char *buf_finish(Buf *buf, Arena *arena);

#endif
