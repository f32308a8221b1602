/* The list of all pairs. Its job's value is a Fleet, which the console makes itself. */
#ifndef AMQTOP_VIEWS_SCREENS_PAIRS_H
#define AMQTOP_VIEWS_SCREENS_PAIRS_H

#include <stdio.h>

#include "probes/model/fleet.h"
#include "views/widgets/view.h"

extern const View VIEW_PAIRS;

/* "3 pairs: 1 split-brain, 2 healthy". The fleet is sorted. */
Line pairs_summary_line(Arena *arena, const Fleet *fleet);

void pairs_print_text(FILE *out, const Fleet *fleet);
void pairs_print_json(FILE *out, const Fleet *fleet);

#endif
