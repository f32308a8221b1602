/* The parts of an http or https URL. */
#ifndef AMQTOP_LINK_URL_H
#define AMQTOP_LINK_URL_H

#include <stdbool.h>

#include "probes/base/arena.h"

typedef struct {
    const char *shown;  /* for messages: without credentials or a query, which may be secret */
    const char *origin; /* always http://HOST: Jolokia 2 behind a TLS proxy refuses https */
    const char *host;   /* an IPv6 address without its brackets */
    int port;
} Url;

bool url_parse(Arena *arena, const char *text, Url *url);

#endif
