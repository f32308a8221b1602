/* The text output of `amqtop status`. On a terminal it has colour and fits the width. In a pipe or
 * a file nothing is wrapped or clipped. */
#ifndef AMQTOP_VIEWS_OUTPUT_STATUS_TEXT_H
#define AMQTOP_VIEWS_OUTPUT_STATUS_TEXT_H

#include <stdio.h>

#include "probes/model/fleet.h"

void status_print_text(FILE *out, const Snapshot *snapshot);

/* Prints one row for each pair of a sorted fleet, for --all. */
void pairs_print_text(FILE *out, const Fleet *fleet);

#endif
