/* `amqtop status` for people. */
#ifndef AMQTOP_VIEWS_OUTPUT_STATUS_TEXT_H
#define AMQTOP_VIEWS_OUTPUT_STATUS_TEXT_H

#include <stdio.h>

#include "probes/model/snapshot.h"

/* On a terminal it has colour and fits the width; anywhere else nothing is wrapped or cut. */
void status_print_text(FILE *out, const Snapshot *snapshot);

#endif
