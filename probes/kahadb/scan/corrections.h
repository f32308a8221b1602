/* Makes a replay of a store's journals end as the store stands now.
 *
 * A broker without an index replays its journals file by file, and on a sound store that can give
 * other messages than the index has. The clean-up deletes the record that removed a queue or a
 * subscription, and keeps older ones. A replay skips a whole ack compaction file while its source
 * exists, with all that a restarted broker has appended to it. Compaction moves acks and commits to
 * a later place. So records are added, in new files after the last, that put the difference right.
 * No file that exists is changed. */
#ifndef AMQTOP_KAHADB_SCAN_CORRECTIONS_H
#define AMQTOP_KAHADB_SCAN_CORRECTIONS_H

#include "probes/kahadb/scan/store_scanner.h"

/* Gets each new journal file, by rising id. The last has no record that changes anything: it is
 * for the broker to append to, so that the others can be taken away again. */
typedef struct {
    bool (*put)(void *context, Number id, const Buf *bytes, Error *error);
    void *context;
} CorrectionSink;

/* The texts are sentences, and belong to the arena. */
typedef struct {
    Strings corrected;   /* what a plain replay would get wrong */
    Strings uncorrected; /* what it gets wrong, or fails at, all the same */
    Number bytes;        /* about what the new files take; 0 if there are none */
    Number last_file;    /* the id of the last that was put; 0 for none */
    Number checksum;     /* what corrections_replay_checksum() gives once they are in the store */
} Corrections;

/* With a zeroed sink it only finds out, and reads no message. `stopped`: no broker ran during the
 * scan. Memory is that of a second scan, and one journal file. */
bool corrections_make(StoreScanner *scanner, bool stopped, CorrectionSink sink, Arena *arena,
                      Corrections *result, Error *error);

/* Of the subscriptions that a replay leaves, and of their and each queue's messages, in order. */
bool corrections_replay_checksum(StoreScanner *scanner, Number *checksum, Error *error);

#endif
