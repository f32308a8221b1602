/* Spans of borrowed bytes, and the big-endian, length-prefixed encoding that SSH (RFC 4251),
 * OpenWire and KahaDB have in common. */
#ifndef AMQTOP_BASE_BYTES_H
#define AMQTOP_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>

#include "probes/base/buf.h"

/* A parser consumes a span from the front. Taking more bytes than remain sets `data` to NULL,
 * and every later take gives nothing. So a parser needs to check `data` only once, at its end. */
typedef struct {
    const unsigned char *data;
    size_t length;
} ByteSpan;

ByteSpan bytes_of(const Buf *buf);                          /* valid until the buffer changes */
ByteSpan bytes_of_text(const char *text);                   /* borrows `text`, which may be NULL */
ByteSpan bytes_copy(Arena *arena, ByteSpan bytes);          /* the copy is followed by a NUL */
ByteSpan bytes_from_base64(Arena *arena, const char *text); /* NULL `data` if it is invalid */
bool bytes_equal(ByteSpan a, ByteSpan b);                   /* false if either is empty */
bool bytes_start_with(ByteSpan bytes, const char *prefix);

/* A string is a 32-bit length and that many bytes. A text is a string that has been copied into
 * the arena; it is "" if the input is too short. */
ByteSpan bytes_take(ByteSpan *input, size_t length);
uint32_t bytes_take_u32(ByteSpan *input);
ByteSpan bytes_take_string(ByteSpan *input);
const char *bytes_take_text(ByteSpan *input, Arena *arena);

void bytes_add_u32(Buf *buf, uint32_t number);
void bytes_add_string(Buf *buf, const void *bytes, size_t length);
void bytes_add_text(Buf *buf, const char *text);

#endif
