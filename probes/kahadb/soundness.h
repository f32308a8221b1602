/* What is wrong with a store's files. */
#ifndef AMQTOP_KAHADB_SOUNDNESS_H
#define AMQTOP_KAHADB_SOUNDNESS_H

#include "probes/kahadb/books.h"
#include "probes/kahadb/index.h"
#include "probes/kahadb/shelf.h"

typedef struct {
    Number id;       /* first, to sort by */
    Number messages; /* that the index has in it */
    bool by_index;   /* else only by the acks */
} MissingFile;

typedef ARRAY(MissingFile) MissingFiles;

/* Fills in the scan's bad ranges, remarks, openings, signs of two writers and rebuild problem.
 * `index` may be NULL. */
void soundness_assess(StoreScan *scan, const Shelf *shelf, const KahaIndex *index);

/* Whether a bad range covers `spot`. */
bool soundness_is_damaged(const StoreScan *scan, Spot spot);

/* Adds to the scan's damage. `missing` may name a file twice, or one that has been seen since. */
void soundness_add_missing(StoreScan *scan, const Shelf *shelf, MissingFiles missing);

/* Whether the last ack map in the journals is the broker's latest, so that every file which it
 * names should be there. */
bool soundness_trusts_ack_map(const Shelf *shelf, const KahaIndex *index);

/* Sets the scan's `readable_version` and `version_problem`, once the books are final. */
void soundness_assess_version(StoreScan *scan, const Books *books);

#endif
