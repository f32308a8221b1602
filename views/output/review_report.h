/* The output of `amqtop review`, for a terminal, a mail from cron, or a wiki. */
#ifndef AMQTOP_VIEWS_OUTPUT_REVIEW_REPORT_H
#define AMQTOP_VIEWS_OUTPUT_REVIEW_REPORT_H

#include <stdio.h>

#include "probes/model/snapshot.h"

/* The snapshot must have a review. With `quiet`, only what is new or worse is printed in full. */
void review_print_text(FILE *out, const Snapshot *snapshot, bool quiet);
void review_print_markdown(FILE *out, const Snapshot *snapshot, bool quiet);

/* Whether `review --quiet` prints: a finding is new or worse, or that cannot be ruled out. */
bool review_has_news(const Snapshot *snapshot);

#endif
