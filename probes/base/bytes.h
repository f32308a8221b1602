/* SSH's binary encoding (RFC 4251), which key files, the agent and OpenSSH's master all use. */
#ifndef AMQTOP_BASE_BYTES_H
#define AMQTOP_BASE_BYTES_H

#include <stdint.h>

#include "probes/base/buf.h"
#include "probes/base/wait.h"

/* Borrowed bytes. Taking more than there are leaves `data` NULL, and later takes give nothing. */
typedef struct {
    const unsigned char *data;
    size_t length;
} ByteSpan;

ByteSpan bytes_of(const Buf *buf);
ByteSpan bytes_copy(Arena *arena, ByteSpan wire);
ByteSpan bytes_from_base64(Arena *arena, const char *text);
bool bytes_equal(ByteSpan a, ByteSpan b); /* false if either is empty */

ByteSpan bytes_take(ByteSpan *wire, size_t length);
uint32_t bytes_take_u32(ByteSpan *wire);
ByteSpan bytes_take_string(ByteSpan *wire);
const char *bytes_take_text(ByteSpan *wire, Arena *arena);

void bytes_add_u32(Buf *buf, uint32_t number);
void bytes_add_string(Buf *buf, const void *bytes, size_t length);
void bytes_add_text(Buf *buf, const char *text);

#endif
