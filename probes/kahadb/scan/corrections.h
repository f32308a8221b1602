/* Writes the extra journal records that make an index rebuild end with the store's present
 * contents.
 *
 * A broker without an index replays its journal file by file. Even on an undamaged store, that can
 * give other messages than the index has, for three reasons:
 *
 *   - The clean-up deletes the record that removed a queue or a subscription, and keeps older ones.
 *   - A rebuild skips a whole ack compaction file while the compacted file exists, including all
 *     that a restarted broker has appended to it.
 *   - Ack compaction moves acks and commits to a later position.
 *
 * The corrections go into new files after the last one. No existing file is changed. */
#ifndef AMQTOP_KAHADB_SCAN_CORRECTIONS_H
#define AMQTOP_KAHADB_SCAN_CORRECTIONS_H

#include "probes/kahadb/scan/store_scanner.h"

/* Receives each new journal file, in the order of the ids. The last has no record that changes
 * anything. The broker appends to that file, so that the others can be removed again. */
typedef struct {
    bool (*put)(void *context, Number id, const Buf *bytes, Error *error);
    void *context;
} CorrectionSink;

/* The strings are sentences, and belong to the arena. */
typedef struct {
    Strings corrected;   /* what a rebuild would get wrong without the new files */
    Strings uncorrected; /* what a rebuild gets wrong, or fails at, even with them */
    Number bytes;        /* the approximate size of the new files; 0 if none are needed */
    Number last_file;    /* the id of the last file that the sink received; 0 for none */
    /* What corrections_replay_checksum() returns once the files are in the store. */
    Number checksum;
} Corrections;

/* With a zeroed sink, this only works out the result, and reads no message. `stopped` means that no
 * broker ran during the scan. It needs the memory of a second scan, and of one journal file. */
bool corrections_make(StoreScanner *scanner, bool stopped, CorrectionSink sink, Arena *arena,
                      Corrections *result, Error *error);

/* Computes a checksum of the subscriptions and the ordered messages that a rebuild leaves. */
bool corrections_replay_checksum(StoreScanner *scanner, Number *checksum, Error *error);

#endif
