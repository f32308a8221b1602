/* Uses the journal scan as an independent check on the merge, for the old store and for the new
 * one. The scan shares no rules with the merge. It also reads the old db.data, which alone can tell
 * a missing file from one that the clean-up deleted, and which knows of deletions whose records are
 * gone. */
#ifndef AMQTOP_ACTIONS_REPAIR_SCANS_H
#define AMQTOP_ACTIONS_REPAIR_SCANS_H

#include "actions/repair/state.h"

/* Scans a store that is not contested, and adds what only its db.data knows to the record index.
 * `live` means that a broker is writing to the store. */
bool repair_scan_old(Task *task, const KahaStore *kaha_store, KahaSource *reader, bool live);
void repair_free_scans(Repair *repair);

/* Compares the merge with the survivor and with the scans, and sets `cross_checks` and
 * `shortfalls`. It merges again if an intact db.data has more to say. */
bool repair_cross_check(Task *task);

/* Fails if there is a shortfall, unless --unverified was given. */
bool repair_check_shortfalls(Task *task);

/* Fails unless a scan of the new files in `directory` finds just what the merge has for `store`. */
bool repair_scan_new(Task *task, const RepairStore *store, const char *directory);

#endif
