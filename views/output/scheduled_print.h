/* The output of `amqtop scheduled`. */
#ifndef AMQTOP_VIEWS_OUTPUT_SCHEDULED_PRINT_H
#define AMQTOP_VIEWS_OUTPUT_SCHEDULED_PRINT_H

#include <stdio.h>

#include "probes/model/scheduled.h"
#include "probes/model/snapshot.h"

void scheduled_print_text(FILE *out, const Snapshot *snapshot, const ScheduledJobs *scheduled);
void scheduled_print_json(FILE *out, const Snapshot *snapshot, const ScheduledJobs *scheduled);

#endif
