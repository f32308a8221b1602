/* The parts of an http or https URL. */
#ifndef AMQTOP_LINK_URL_H
#define AMQTOP_LINK_URL_H

#include <stdbool.h>

#include "probes/base/arena.h"

typedef struct {
    const char *shown;  /* without a login or a query, which may hold secrets */
    const char *origin; /* http://HOST: behind a TLS proxy, Jolokia 2 refuses an https one */
    const char *host;   /* an IPv6 address without its brackets */
    int port;
} Url;

bool url_parse(Arena *arena, const char *text, Url *url);

#endif
