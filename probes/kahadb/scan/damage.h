/* Reports what is wrong with a store: corrupt ranges, missing files, signs of two writers, and
 * records that the index's OpenWire version cannot read. */
#ifndef AMQTOP_KAHADB_SCAN_DAMAGE_H
#define AMQTOP_KAHADB_SCAN_DAMAGE_H

#include "probes/kahadb/format/index.h"
#include "probes/kahadb/scan/journal_set.h"
#include "probes/kahadb/scan/pending.h"

typedef struct {
    Number id;       /* first, for u64_compare() */
    Number messages; /* how many the index has in this file */
    bool by_index;   /* the index refers to the file; otherwise only the ack map does */
} MissingFile;

typedef ARRAY(MissingFile) MissingFiles;

/* Fills in the scan's damaged ranges, harmless flaws, broker starts, signs of two writers and
 * rebuild problem. `index` may be NULL. */
void damage_assess(StoreScan *scan, const JournalSet *journals, const KahaIndex *index);

/* Whether a damaged range covers `pos`. Call it before damage_add_missing(). */
bool damage_covers(const StoreScan *scan, JournalPos pos);

/* Adds the missing files to the scan's damage. `missing` may name a file twice, or a file that a
 * later listing has shown. */
void damage_add_missing(StoreScan *scan, const JournalSet *journals, MissingFiles missing);

/* Whether the last ack map in the journals is the broker's latest, so that every file that the map
 * names should exist. `index` may be NULL. */
bool ack_map_is_current(const JournalSet *journals, const KahaIndex *index);

/* Sets the scan's `readable_version` and `version_problem`. Call it when `set` is final. */
void damage_assess_version(StoreScan *scan, const PendingSet *set);

#endif
