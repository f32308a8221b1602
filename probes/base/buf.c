#include "probes/base/buf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void reserve(Buf *buf, size_t extra)
{
    size_t needed = buf->length + extra + 1;
    if (buf->data && needed <= buf->capacity)
        return;
    buf->capacity = needed > buf->capacity * 2 ? needed : buf->capacity * 2;
    buf->data = xreallocarray(buf->data, buf->capacity, 1);
}

void buf_add(Buf *buf, const void *bytes, size_t length)
{
    reserve(buf, length);
    if (length)
        memcpy(buf->data + buf->length, bytes, length);
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_add_text(Buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(Buf *buf, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        fatal("out of memory");
    buf_add(buf, text, (size_t)length);
    free(text);
}

void buf_add_shell_word(Buf *buf, const char *text)
{
    buf_add_text(buf, "'");
    for (const char *quote; (quote = strchr(text, '\'')); text = quote + 1) {
        buf_add(buf, text, (size_t)(quote - text));
        buf_add_text(buf, "'\\''");
    }
    buf_add_text(buf, text);
    buf_add_text(buf, "'");
}

void buf_add_readable_word(Buf *buf, const char *word)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+./:@,";
    if (*word && !word[strspn(word, PLAIN)])
        buf_add_text(buf, word);
    else
        buf_add_shell_word(buf, word);
}

const char *buf_text(const Buf *buf)
{
    return buf->data ? buf->data : "";
}

void buf_drop_front(Buf *buf, size_t length)
{
    if (!buf->data)
        return;
    if (length > buf->length)
        length = buf->length;
    buf->length -= length;
    memmove(buf->data, buf->data + length, buf->length + 1);
}

void buf_clear(Buf *buf)
{
    buf_drop_front(buf, buf->length);
}

void buf_free(Buf *buf)
{
    free(buf->data);
    *buf = (Buf){0};
}

char *buf_finish(Buf *buf, Arena *arena)
{
    char *text = arena_strndup(arena, buf_text(buf), buf->length);
    buf_free(buf);
    return text;
}
