/* Decides what each backup is still good for: whether unfinished work needs it, and which commands
 * undo the action that made it. Where the pair's state is unknown, a backup counts as needed. */
#ifndef AMQTOP_CHECKS_BACKUP_USE_H
#define AMQTOP_CHECKS_BACKUP_USE_H

#include "probes/model/action_records.h"
#include "probes/model/backups.h"
#include "probes/model/snapshot.h"

/* Fills in `kept_because` and the members after it, in a list that is still being built. */
void backups_add_uses(BackupList *list, const PairConfig *pair, const Snapshot *snapshot,
                      const ActionRecords *records);

#endif
