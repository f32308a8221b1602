/* The output of `amqtop status --prometheus`, in the text exposition format. Alert rules rely on
 * the metric names, so none is ever renamed or removed. An unknown value has no sample. */
#ifndef AMQTOP_VIEWS_OUTPUT_PROMETHEUS_H
#define AMQTOP_VIEWS_OUTPUT_PROMETHEUS_H

#include <stdio.h>

#include "probes/model/fleet.h"

void prometheus_print(FILE *out, const Fleet *fleet);

#endif
