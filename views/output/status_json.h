/* The JSON output of `amqtop status` and `amqtop review`. Scripts rely on the keys, so a key may be
 * added, but never renamed or removed. docs/reference/json.md describes them. */
#ifndef AMQTOP_VIEWS_OUTPUT_STATUS_JSON_H
#define AMQTOP_VIEWS_OUTPUT_STATUS_JSON_H

#include <stdio.h>

#include "probes/base/json_out.h"
#include "probes/model/fleet.h"

void status_print_json(FILE *out, const Snapshot *snapshot);

/* Prints the same object for each pair of the fleet, for --all. */
void pairs_print_json(FILE *out, const Fleet *fleet);

void json_put_finding(JsonOut *json, const char *key, const Finding *finding);

#endif
