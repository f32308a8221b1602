#include "probes/link/wire.h"

#include <arpa/inet.h>
#include <libssh2.h>
#include <stdlib.h>
#include <string.h>

#include "probes/link/socket.h"

enum { MESSAGE_LIMIT = 256 * 1024 };

Wire wire_of(const Buf *buf)
{
    return (Wire){(const unsigned char *)buf_text(buf), buf->length};
}

Wire wire_copy(Arena *arena, Wire wire)
{
    if (!wire.data)
        return wire;
    return (Wire){memcpy(arena_alloc(arena, wire.length + 1, 1), wire.data, wire.length),
                  wire.length};
}

Wire wire_from_base64(Arena *arena, const char *text)
{
    LIBSSH2_SESSION *allocator = libssh2_session_init();
    char *bytes = NULL;
    unsigned length = 0;
    Wire wire = {0};
    if (allocator &&
        libssh2_base64_decode(allocator, &bytes, &length, text, (unsigned)strlen(text)) == 0) {
        wire = wire_copy(arena, (Wire){(unsigned char *)bytes, length});
        explicit_bzero(bytes, length);
        libssh2_free(allocator, bytes);
    }
    if (allocator)
        libssh2_session_free(allocator);
    return wire;
}

bool wire_equal(Wire a, Wire b)
{
    return a.length && a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

Wire wire_take(Wire *wire, size_t length)
{
    if (!wire->data || length > wire->length) {
        *wire = (Wire){0};
        return *wire;
    }
    Wire taken = {wire->data, length};
    wire->data += length;
    wire->length -= length;
    return taken;
}

uint32_t wire_take_number(Wire *wire)
{
    uint32_t number = 0;
    Wire bytes = wire_take(wire, sizeof number);
    if (bytes.data)
        memcpy(&number, bytes.data, sizeof number);
    return ntohl(number);
}

Wire wire_take_string(Wire *wire)
{
    return wire_take(wire, wire_take_number(wire));
}

const char *wire_take_text(Wire *wire, Arena *arena)
{
    Wire text = wire_copy(arena, wire_take_string(wire));
    return text.data ? (const char *)text.data : "";
}

void wire_add_number(Buf *buf, uint32_t number)
{
    number = htonl(number);
    buf_add(buf, &number, sizeof number);
}

void wire_add_string(Buf *buf, const void *bytes, size_t length)
{
    wire_add_number(buf, (uint32_t)length);
    buf_add(buf, bytes, length);
}

void wire_add_text(Buf *buf, const char *text)
{
    wire_add_string(buf, text, strlen(text));
}

bool wire_send(int fd, const Buf *message, Deadline deadline)
{
    uint32_t length = htonl((uint32_t)message->length);
    return socket_send_all(fd, &length, sizeof length, deadline) &&
           socket_send_all(fd, message->data, message->length, deadline);
}

bool wire_receive(int fd, Buf *message, Deadline deadline)
{
    buf_clear(message);
    if (!socket_receive_all(fd, message, sizeof(uint32_t), deadline))
        return false;
    Wire header = wire_of(message);
    size_t length = wire_take_number(&header);
    buf_clear(message);
    return length <= MESSAGE_LIMIT && socket_receive_all(fd, message, length, deadline);
}
