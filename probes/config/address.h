/* Checks SSH destinations and URLs. Both give the one spelling, in the arena; or NULL, with an
 * error in words that follow the key's name and that quote no password. */
#ifndef AMQTOP_CONFIG_ADDRESS_H
#define AMQTOP_CONFIG_ADDRESS_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

const char *address_check_ssh(Arena *arena, const char *text, Error *error);
const char *address_check_url(Arena *arena, const char *text, Error *error);

typedef struct {
    const char *host; /* an IPv6 address without its brackets */
    int port;
    bool tls;
} TransportAddress;

/* False unless it is the URI of a connector that speaks OpenWire. Options are ignored. */
bool address_parse_transport(Arena *arena, const char *uri, TransportAddress *address);

/* Whether `text` starts as USER:PASSWORD@HOST does. */
bool address_has_password(const char *text);

/* HOST[:PORT] of a checked destination. Borrowed. */
const char *address_without_user(const char *destination);

#endif
