/* Who has what in each file: the books, summed up for the clean-up's rules. Files are numbered by
 * their position on the shelf, and tenants by theirs in `destinations`. */
#ifndef AMQTOP_KAHADB_SCAN_FILE_USAGE_H
#define AMQTOP_KAHADB_SCAN_FILE_USAGE_H

#include "probes/kahadb/scan/replay.h"

#define NO_INDEX SIZE_MAX

/* A queue, or a subscription on one topic. */
typedef struct {
    const DestinationState *destination;
    const SubscriptionState *subscription; /* NULL for a queue */
    size_t target;
    size_t topic;       /* the tenant that is its topic, or NOWHERE */
    size_t rank;        /* when the clean-up comes to its destination */
    size_t record_file; /* of a subscription, or NOWHERE */
} BacklogOwner;

typedef struct {
    const BacklogOwner *owner;
    Number count;
    WallTime oldest;
} PendingInFile;

typedef struct {
    ARRAY(PendingInFile) pending;         /* by rank */
    ARRAY(size_t) acks_for;               /* other files, ascending */
    const ReplayTransaction *transaction; /* that keeps it, or NULL */
} FileRefs;

typedef struct {
    const PendingSet *set;
    const JournalSet *journals;
    ARRAY(ScannedDestination) destinations; /* with their messages, but not yet their files */
    ARRAY(BacklogOwner) owners;             /* by rank */
    ARRAY(FileRefs) files;
    size_t current;
    size_t audit_file, ack_map_file; /* or NOWHERE, if the record is about to be written anew */
    bool has_acks;
} FileUsage;

/* It borrows `replay` and `journals`, and lives in the arena. `ack_map` is the AckLinks of the
 * last.
 */
FileUsage file_usage_make(Arena *arena, const Replay *replay, const JournalSet *journals,
                          ByteSpan ack_map);

size_t file_usage_index(const FileUsage *usage, JournalPos pos); /* or NOWHERE */
size_t file_usage_row(const FileUsage *usage, const char *name); /* or NOWHERE */

/* Whether `target` is the claimant, or its topic. */
bool owner_is(const BacklogOwner *owner, size_t target);

/* About what the broker writes to acknowledge one of the home's messages. */
Number owner_ack_bytes(const BacklogOwner *owner);

#endif
