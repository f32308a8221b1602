/* Corrects a replay by the broker's index, and finds the missing files that the index refers to.
 * The clean-up does not keep the record that deleted a queue or a subscription, and does not always
 * keep an ack or a commit, so a replay alone can show messages that are gone. That can only affect
 * messages that are older than a deleted or damaged file, so only those are looked up in the index.
 */
#ifndef AMQTOP_KAHADB_SCAN_RECONCILE_H
#define AMQTOP_KAHADB_SCAN_RECONCILE_H

#include "probes/kahadb/scan/damage.h"
#include "probes/kahadb/scan/replay.h"

typedef struct {
    Replay *replay;
    const JournalSet *journals;
    KahaIndex *index;
    const StoreScan *scan; /* has its damaged ranges, but no missing files yet */
    bool trust_index;      /* if false, no message is removed; it is counted in `not_in_index` */
    MissingFiles *missing; /* grows in the arena of `journals` */
} Reconciliation;

/* On failure, the corrections that were already made remain. */
bool reconcile(const Reconciliation *work, Error *error);

#endif
