/* Runs the checks, and compares what they find with the last review. Pure. */
#ifndef AMQTOP_CHECKS_FINDINGS_REVIEW_H
#define AMQTOP_CHECKS_FINDINGS_REVIEW_H

#include "probes/checks/findings/check.h"

/* A shared value for the caller. It keeps nothing of the facts. */
const Review *review_run(const CheckInput *input);

/* The same with one group of checks. */
const Review *review_run_group(const CheckInput *input, const CheckGroup *group);

/* False if a mute names no check. */
bool review_validate_mutes(const PairConfig *pair, Error *error);

#endif
