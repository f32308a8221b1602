/* The steps of `rebuild-index` that make the replay end with exactly what the store had.
 *
 * A broker without an index replays every journal file. That can lose messages and bring back
 * deleted ones, because some changes are recorded only in the index. So while the old index is
 * still in place, amqtop writes journal records that correct the replay. They go to the backup
 * first, and are added to the store only after the index has been moved. A rollback takes them out
 * again. */
#ifndef AMQTOP_ACTIONS_STORES_REBUILD_REPLAY_H
#define AMQTOP_ACTIONS_STORES_REBUILD_REPLAY_H

#include "actions/stores/rebuild_plan.h"

Step rebuild_correct_step(Task *task); /* runs right before the index is moved */
Step rebuild_prepare_step(Task *task); /* runs right after the index is moved */
Step rebuild_queues_step(Task *task);  /* runs right after the replay */

/* Where the corrections are, within the backup. NULL until they have been written. */
const char *rebuild_corrections_directory(Task *task);

#endif
