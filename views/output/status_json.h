/* `amqtop status --json`. Scripts rely on these keys: add one if you must, and never take one away.
 */
#ifndef AMQTOP_VIEWS_OUTPUT_STATUS_JSON_H
#define AMQTOP_VIEWS_OUTPUT_STATUS_JSON_H

#include <stdio.h>

#include "probes/model/snapshot.h"

void status_print_json(FILE *out, const Snapshot *snapshot);

#endif
