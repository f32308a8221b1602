/* The broker's network bridges and its scheduler, which an action asks about before it starts. */
#ifndef AMQTOP_JOLOKIA_SERVICES_H
#define AMQTOP_JOLOKIA_SERVICES_H

#include "probes/jolokia/jolokia.h"

/* Names, in `arena`, whatever may turn a consumer here into demand on another broker: a network
 * connector, the far end of a duplex one, or a bridge that another broker has made to this one. */
bool jolokia_read_bridges(Jolokia *jolokia, const Pulse *pulse, Arena *arena, Strings *bridges,
                          Deadline deadline, Error *error);

/* When the next scheduled job is due, by the broker's clock and in its words, in `arena`; or NULL
 * if no job is pending. The broker is not asked for a count, for which it would load every job. */
bool jolokia_read_next_job(Jolokia *jolokia, const Pulse *pulse, Arena *arena, const char **due,
                           Deadline deadline, Error *error);

#endif
