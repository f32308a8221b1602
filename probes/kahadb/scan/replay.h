/* Plays a store's records into books. */
#ifndef AMQTOP_KAHADB_SCAN_REPLAY_H
#define AMQTOP_KAHADB_SCAN_REPLAY_H

#include "probes/kahadb/format/index.h"
#include "probes/kahadb/scan/journal_set.h"
#include "probes/kahadb/scan/pending.h"

typedef enum {
    REPLAY_HISTORY,  /* as it happened: acks that compaction moved take effect in their old place */
    REPLAY_REBUILD,  /* as a broker does without an index: file by file */
    REPLAY_TX_STORE, /* mKahaDB's txStore, where a prepare is a decision to commit */
} ReplayMode;

typedef struct {
    RecordSummary record;
    JournalPos pos;
    DestinationState *destination;
    SubscriptionState *subscription;
} ReplayOperation;

typedef struct {
    const char *name;
    bool prepared;
    bool copied; /* compaction moved its first operation, which it does to no open one's */
    JournalPos first, last;
    ARRAY(ReplayOperation) operations;
} ReplayTransaction;

typedef struct {
    PendingSet set;
    ARRAY(ReplayTransaction *) open_transactions; /* oldest first */
    ARRAY(AckLink) links; /* those that the last ack map lacks; some twice */
    size_t checkpointed;  /* so many postings took effect before the index's checkpoint */
} Replay;

/* `index` may be NULL. Whatever the outcome, the caller passes `replay` to replay_free(). */
bool replay_run(Replay *replay, const JournalSet *journals, const KahaIndex *index, ReplayMode mode,
                Error *error);
void replay_free(Replay *replay);

/* Whether the history and a rebuild are sure to leave the same messages. */
bool replay_modes_agree(const JournalSet *journals, const KahaIndex *index);

/* Commits the unfinished transactions that `tx_store` shows to have been decided, as the broker
 * does at its next start. */
bool replay_apply_tx_store(Replay *replay, const JournalSet *tx_store, Error *error);

/* Whether there is any for that to decide. */
bool replay_needs_tx_store(const Replay *replay);

#endif
