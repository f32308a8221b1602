/* `contain` ends a split-brain, in which two broker processes write to one store. It keeps one
 * process running, the survivor, and stops the other, the loser. It does not repair the store; it
 * saves what `repair` will need for that.
 *
 * Each process has overwritten records of the other, so a message may now exist only in a broker's
 * memory. Stopping the loser destroys that memory, and can delete journal files. The steps are
 * therefore in this order:
 *
 *   1. Mark the store as contested, so that no operator restarts a broker on it.
 *   2. Back up the store's files, and export the messages in each broker's memory.
 *   3. Hold the loser, disconnect its clients, and read its final counters.
 *   4. Stop the loser.
 *   5. Back up the store again, and verify that only the survivor is active.
 *
 * Both brokers go on writing until step 4. So every export has a time limit, and a failure to save
 * something optional is only a warning. contain_record.h describes what is saved. memory_export.h
 * describes how a broker is browsed without making it read an overwritten record.
 *
 * Unless its comment says otherwise, a function in this directory that returns false or NULL has
 * set the task's error, and a result is in the task's arena. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_H

#include "actions/engine/action.h"

extern const Action ACTION_CONTAIN;

#endif
