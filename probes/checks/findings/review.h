/* This directory produces the findings that `amqtop review` and the Findings view show.
 *
 * A check (check.h) examines one risk, and raises a finding for each subject that has it. A check
 * that lacks the data to decide reports a gap instead, so that "not checked" never reads as
 * "passed". The checks are rows of tables, one table in each of incidents.c, failover.c,
 * capacity.c, settings.c, subscriptions.c, queues.c and growth.c. review.c runs them all, compares
 * the findings with the last review, applies the mutes and sorts by urgency. advice.c makes sure
 * that no finding advises a command that a guard would refuse. */
#ifndef AMQTOP_CHECKS_FINDINGS_REVIEW_H
#define AMQTOP_CHECKS_FINDINGS_REVIEW_H

#include "probes/checks/findings/check.h"

/* Returns a shared value that the caller releases. The result does not point into `input`. */
const Review *review_run(const CheckInput *input);

/* Like review_run(), but runs only one group of checks. */
const Review *review_run_group(const CheckInput *input, const CheckGroup *group);

/* CHANGE_NEW if `before` is NULL; otherwise CHANGE_WORSE or CHANGE_SAME. */
FindingChange finding_change_since(const Finding *before, const Finding *now);

/* Fails if a mute names a finding id that does not exist. */
bool review_validate_mutes(const PairConfig *pair, Error *error);

#endif
