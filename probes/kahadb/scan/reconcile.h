/* Corrects the books by the index. The clean-up does not keep the record of a deleted queue or
 * subscription, nor always that of an ack or a commit, so a replay alone can show too much. That
 * can only be so for messages that are older than a deleted file, and only those are looked up. */
#ifndef AMQTOP_KAHADB_SCAN_RECONCILE_H
#define AMQTOP_KAHADB_SCAN_RECONCILE_H

#include "probes/kahadb/scan/damage.h"
#include "probes/kahadb/scan/replay.h"

typedef struct {
    Replay *replay;
    const JournalSet *journals;
    KahaIndex *index;
    const StoreScan *scan; /* with its bad ranges, and no missing files yet */
    bool trust_index;      /* if not, no message is taken away: it is counted as doubtful */
    MissingFiles *missing; /* is added to, in the shelf's arena */
} Reconciliation;

/* On failure, what was corrected until then stays so. */
bool reconcile(const Reconciliation *work, Error *error);

#endif
