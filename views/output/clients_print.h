/* The output of `amqtop clients`. */
#ifndef AMQTOP_VIEWS_OUTPUT_CLIENTS_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_CLIENTS_PRINT_H

#include <stdio.h>

#include "probes/model/snapshot.h"

void clients_print_text(FILE *out, const PairConfig *pair, const Snapshot *snapshot);
void clients_print_json(FILE *out, const Snapshot *snapshot);

/* EXIT_UNKNOWN unless the lists are complete. */
int clients_exit_code(const Snapshot *snapshot);

#endif
