/* `amqtop status --prometheus`: the text exposition format. Alert rules rely on these names, so
 * none is ever taken away. What is unknown has no sample. */
#ifndef AMQTOP_VIEWS_OUTPUT_PROMETHEUS_H
#define AMQTOP_VIEWS_OUTPUT_PROMETHEUS_H

#include <stdio.h>

#include "probes/model/fleet.h"

void prometheus_print(FILE *out, const Fleet *fleet);

#endif
