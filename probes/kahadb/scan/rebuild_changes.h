/* What an index rebuild would lose or bring back. */
#ifndef AMQTOP_KAHADB_SCAN_REBUILD_CHANGES_H
#define AMQTOP_KAHADB_SCAN_REBUILD_CHANGES_H

#include "probes/kahadb/scan/pending.h"

typedef ARRAY(RebuildChange) RebuildChanges;

/* Each adds a row for every queue and subscription, with one side of it filled in. */
void rebuild_changes_add_replayed(RebuildChanges *rows, Arena *arena, const PendingSet *set);
void rebuild_changes_add_current(RebuildChanges *rows, Arena *arena, const PendingSet *set);

/* Puts those that differ into the scan. Unless its `rebuild_known`, counts are not compared. */
void rebuild_changes_report(RebuildChanges rows, StoreScan *scan);

#endif
