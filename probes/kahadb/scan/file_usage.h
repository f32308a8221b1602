/* What refers to each journal file: the result of a replay, summed up by file for the rules of the
 * clean-up. Here a file is identified by its index in the JournalSet's `loaded`, and not by its id.
 * A queue, topic or subscription is identified by its row, which is its index in `rows`. */
#ifndef AMQTOP_KAHADB_SCAN_FILE_USAGE_H
#define AMQTOP_KAHADB_SCAN_FILE_USAGE_H

#include "probes/kahadb/scan/replay.h"

#define NO_INDEX SIZE_MAX

/* The owner of a backlog: a queue, or a subscription on one topic. */
typedef struct {
    const DestinationState *destination;
    const SubscriptionState *subscription; /* NULL for a queue */
    size_t row;
    size_t topic_row;   /* the row of a subscription's topic, or NO_INDEX */
    size_t rank;        /* the destination's place in the order in which the clean-up visits them */
    size_t record_file; /* the file with a subscription's record, or NO_INDEX */
} BacklogOwner;

typedef struct {
    const BacklogOwner *owner;
    Number count;
    WallTime oldest;
} PendingInFile;

typedef struct {
    ARRAY(PendingInFile) pending; /* sorted by the owner's rank */
    ARRAY(size_t) acks_for;       /* the other files that this one has acks for, ascending */
    const ReplayTransaction *transaction; /* an open one that pins the file, or NULL */
} FileRefs;

typedef struct {
    const PendingSet *set;
    const JournalSet *journals;
    ARRAY(ScannedDestination) rows; /* with the message counts, but not yet the file counts */
    ARRAY(BacklogOwner) owners;     /* sorted by rank */
    ARRAY(FileRefs) files;
    size_t current;
    size_t audit_file, ack_map_file; /* NO_INDEX if the broker is about to write a new one */
    bool has_acks;
} FileUsage;

/* The result is in the arena, and borrows `replay` and `journals`. `ack_map` is the AckLinks of the
 * last ack map in the journals. */
FileUsage file_usage_make(Arena *arena, const Replay *replay, const JournalSet *journals,
                          ByteSpan ack_map);

size_t file_usage_index(const FileUsage *usage, JournalPos pos); /* or NO_INDEX */
size_t file_usage_row(const FileUsage *usage, const char *name); /* or NO_INDEX */

/* Whether `row` is the owner's own row, or that of its topic. */
bool owner_is(const BacklogOwner *owner, size_t row);

/* About how many bytes the broker writes to acknowledge one of the owner's messages. */
Number owner_ack_bytes(const BacklogOwner *owner);

#endif
