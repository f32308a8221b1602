/* What is wrong with a store's files. */
#ifndef AMQTOP_KAHADB_SCAN_DAMAGE_H
#define AMQTOP_KAHADB_SCAN_DAMAGE_H

#include "probes/kahadb/format/index.h"
#include "probes/kahadb/scan/journal_set.h"
#include "probes/kahadb/scan/pending.h"

typedef struct {
    Number id;       /* first, to sort by */
    Number messages; /* that the index has in it */
    bool by_index;   /* else only by the acks */
} MissingFile;

typedef ARRAY(MissingFile) MissingFiles;

/* Fills in the scan's bad ranges, remarks, openings, signs of two writers and rebuild problem.
 * `index` may be NULL. */
void damage_assess(StoreScan *scan, const JournalSet *journals, const KahaIndex *index);

/* Whether a bad range covers `pos`. */
bool damage_covers(const StoreScan *scan, JournalPos pos);

/* Adds to the scan's damage. `missing` may name a file twice, or one that has been seen since. */
void damage_add_missing(StoreScan *scan, const JournalSet *journals, MissingFiles missing);

/* Whether the last ack map in the journals is the broker's latest, so that every file which it
 * names should be there. */
bool ack_map_is_current(const JournalSet *journals, const KahaIndex *index);

/* Sets the scan's `readable_version` and `version_problem`, once the books are final. */
void damage_assess_version(StoreScan *scan, const PendingSet *set);

#endif
