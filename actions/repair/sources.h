/* Finds the sources of a repair, reads them into a RecordIndex and merges them. The sources are the
 * store, its backup copies, and the exports of the brokers' memory. */
#ifndef AMQTOP_ACTIONS_REPAIR_SOURCES_H
#define AMQTOP_ACTIONS_REPAIR_SOURCES_H

#include "actions/contain/contain_record.h"
#include "actions/repair/state.h"

/* Replaces the repair's `index` and `merge`, and cross-checks the merge. A copy or an export that
 * cannot be read is added to `unreadable`, and is not a failure. */
bool repair_read_and_merge(Task *task, ReadPhase phase);

/* Makes a new record in `*fresh`. If the survivor has clients, its memory is exported into it. */
bool repair_browse(Task *task, ContainRecord *fresh);

/* Adds a second reading of the survivor's counters to the record that repair_browse() made. */
bool repair_count_again(Task *task, ContainRecord *fresh);

#endif
