/* Texts from a broker's host, as they are there: they may hold secrets. A shared value. */
#ifndef AMQTOP_MODEL_EXHIBIT_H
#define AMQTOP_MODEL_EXHIBIT_H

#include "probes/base/arena.h"

typedef struct {
    const char *name;    /* such as "activemq.xml" */
    const char *text;    /* NULL if it could not be read */
    const char *missing; /* then why, and the mend */
} Exhibit;

typedef struct {
    ARRAY(Exhibit) list;
} Exhibits;

#endif
