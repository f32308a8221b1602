/* Checks and parses SSH destinations, Jolokia URLs and the URIs of transport connectors. */
#ifndef AMQTOP_CONFIG_ADDRESS_H
#define AMQTOP_CONFIG_ADDRESS_H

#include "probes/base/arena.h"
#include "probes/base/error.h"

/* For `return REFUSE(...)` in a function that checks a value, and returns NULL on failure. */
#define REFUSE(error, ...) (error_set((error), ERROR_MALFORMED, __VA_ARGS__), NULL)

/* These two return the address in canonical form, in the arena. On failure they return NULL, and
 * the error's text continues a sentence that begins with the key's name. It quotes no password. */
const char *address_check_ssh(Arena *arena, const char *text, Error *error);
const char *address_check_url(Arena *arena, const char *text, Error *error);

typedef struct {
    const char *shown;  /* for messages: without credentials or a query, which may be secret */
    const char *origin; /* always http://HOST: Jolokia 2 behind a TLS proxy refuses https */
    const char *host;   /* an IPv6 address without its brackets */
    int port;
} Url;

bool url_parse(Arena *arena, const char *text, Url *url); /* only http and https */

typedef struct {
    const char *host; /* an IPv6 address without its brackets */
    int port;
    bool tls;
} TransportAddress;

/* Returns false unless `uri` is that of a connector that speaks OpenWire. Options are ignored. */
bool address_parse_transport(Arena *arena, const char *uri, TransportAddress *address);

/* Whether `text` starts as USER:PASSWORD@HOST does. */
bool address_has_password(const char *text);

/* Returns the HOST[:PORT] of a checked destination, borrowed. */
const char *address_without_user(const char *destination);

#endif
