/* Reports what an index rebuild would lose or bring back. */
#ifndef AMQTOP_KAHADB_SCAN_REBUILD_CHANGES_H
#define AMQTOP_KAHADB_SCAN_REBUILD_CHANGES_H

#include "probes/kahadb/scan/pending.h"

typedef ARRAY(RebuildChange) RebuildChanges;

/* Adds a row for every queue and subscription. It fills in `now` if `current`, else `rebuilt`. */
void rebuild_changes_add(RebuildChanges *rows, Arena *arena, const PendingSet *set, bool current);

/* Joins the rows by name, and adds those that differ to the scan. Unless the scan's `rebuild_known`
 * is set, it compares only which exist, and not their counts. */
void rebuild_changes_report(RebuildChanges rows, StoreScan *scan);

#endif
