/* SSH's binary encoding (RFC 4251), which key files, the agent and OpenSSH's master all use. */
#ifndef AMQTOP_LINK_WIRE_H
#define AMQTOP_LINK_WIRE_H

#include <stdint.h>

#include "probes/base/buf.h"
#include "probes/base/wait.h"

/* Borrowed bytes. Taking more than there are leaves `data` NULL, and later takes give nothing. */
typedef struct {
    const unsigned char *data;
    size_t length;
} Wire;

Wire wire_of(const Buf *buf);
Wire wire_copy(Arena *arena, Wire wire);
Wire wire_from_base64(Arena *arena, const char *text);
bool wire_equal(Wire a, Wire b); /* false if either is empty */

Wire wire_take(Wire *wire, size_t length);
uint32_t wire_take_number(Wire *wire);
Wire wire_take_string(Wire *wire);
const char *wire_take_text(Wire *wire, Arena *arena);

void wire_add_number(Buf *buf, uint32_t number);
void wire_add_string(Buf *buf, const void *bytes, size_t length);
void wire_add_text(Buf *buf, const char *text);

/* One message on a local socket, as a string. Receiving replaces `message`. */
bool wire_send(int fd, const Buf *message, Deadline deadline);
bool wire_receive(int fd, Buf *message, Deadline deadline);

#endif
