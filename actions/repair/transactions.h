/* Decides how each transaction ended when its commit may have been destroyed, and which
 * transactions may have lost some of their messages. */
#ifndef AMQTOP_ACTIONS_REPAIR_TRANSACTIONS_H
#define AMQTOP_ACTIONS_REPAIR_TRANSACTIONS_H

#include "actions/repair/merge_result.h"

/* Call this before the messages are merged. It sets the `outcome` that other records prove,
 * `may_have_committed` and `damaged_before_commit`. */
void resolve_transactions(RecordIndex *index);

/* Call this after the losses have been bounded. It sets `may_be_partial`. */
void find_partial_transactions(RecordIndex *index, const MergeResult *merge);

#endif
