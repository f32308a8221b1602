/* The output of `amqtop review`, for a terminal, a mail from cron, or a wiki. */
#ifndef AMQTOP_VIEWS_OUTPUT_REVIEW_REPORT_H
#define AMQTOP_VIEWS_OUTPUT_REVIEW_REPORT_H

#include <stdio.h>

#include "probes/model/snapshot.h"

/* The snapshot must have a review. */
void review_print_text(FILE *out, const Snapshot *snapshot);
void review_print_markdown(FILE *out, const Snapshot *snapshot);

#endif
