/* Replays a store's records into a PendingSet. replay.c has the rules, with worked examples. */
#ifndef AMQTOP_KAHADB_SCAN_REPLAY_H
#define AMQTOP_KAHADB_SCAN_REPLAY_H

#include "probes/kahadb/format/index.h"
#include "probes/kahadb/scan/journal_set.h"
#include "probes/kahadb/scan/pending.h"

typedef enum {
    REPLAY_HISTORY,  /* as it happened: ack compaction's copies take their old place */
    REPLAY_REBUILD,  /* as a broker without an index does: file by file */
    REPLAY_TX_STORE, /* for mKahaDB's txStore, where a prepare is the decision to commit */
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
    /* Ack compaction moved the first operation, which it never does to an open transaction. */
    bool copied;
    JournalPos first, last;
    ARRAY(ReplayOperation) operations;
} ReplayTransaction;

typedef struct {
    PendingSet set;
    ARRAY(ReplayTransaction *) open_transactions; /* oldest first */
    ARRAY(AckLink) links; /* the links that the last ack map lacks; may have duplicates */
    size_t checkpointed;  /* how many of the set's messages took effect by the index's checkpoint */
} Replay;

/* `index` may be NULL. The caller passes `replay` to replay_free() even on failure. */
bool replay_run(Replay *replay, const JournalSet *journals, const KahaIndex *index, ReplayMode mode,
                Error *error);
void replay_free(Replay *replay);

/* Consecutive records of one file, from index `from` up to `to`, with their place in a replay. */
typedef struct {
    JournalPos order; /* the id of the file that had the records first, then that of this file */
    const LoadedJournal *journal;
    size_t from, to;
    bool copied; /* by ack compaction */
} ReplaySegment;

typedef ARRAY(ReplaySegment) ReplaySegments;

/* The records in the order in which a replay plays them. The caller frees `items`. */
ReplaySegments replay_segments(const JournalSet *journals, ReplayMode mode);

/* Whether REPLAY_HISTORY and REPLAY_REBUILD are sure to leave the same messages. */
bool replay_modes_agree(const JournalSet *journals, const KahaIndex *index);

/* Commits the open transactions that `tx_store` has decided, as the broker's next start does. */
bool replay_apply_tx_store(Replay *replay, const JournalSet *tx_store, Error *error);

/* Whether any open transaction spans stores, so that replay_apply_tx_store() could change it. */
bool replay_needs_tx_store(const Replay *replay);

#endif
