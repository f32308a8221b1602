/* The output of `amqtop timeline --markdown`: a draft post-mortem, for people to finish. */
#ifndef AMQTOP_VIEWS_OUTPUT_POST_MORTEM_H
#define AMQTOP_VIEWS_OUTPUT_POST_MORTEM_H

#include "probes/model/action_records.h"
#include "views/output/timeline_print.h"

void post_mortem_print(FILE *out, const Snapshot *snapshot, Period period,
                       const ActionRecords *records);

#endif
