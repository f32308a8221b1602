/* What an index rebuild would lose or bring back. */
#ifndef AMQTOP_KAHADB_REBUILD_CHANGES_H
#define AMQTOP_KAHADB_REBUILD_CHANGES_H

#include "probes/kahadb/books.h"

typedef ARRAY(RebuildChange) RebuildChanges;

/* Each adds a row for every queue and subscription, with one side of it filled in. */
void rebuild_note_replayed(RebuildChanges *rows, Arena *arena, const Books *books);
void rebuild_note_present(RebuildChanges *rows, Arena *arena, const Books *books);

/* Puts those that differ into the scan. Unless its `rebuild_known`, counts are not compared. */
void rebuild_report(RebuildChanges rows, StoreScan *scan);

#endif
