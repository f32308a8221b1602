/* Reads the batches of a journal file in order, and resynchronises after damage. */
#ifndef AMQTOP_KAHADB_FORMAT_JOURNAL_READER_H
#define AMQTOP_KAHADB_FORMAT_JOURNAL_READER_H

#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"
#include "probes/model/scan.h"

/* A batch is this magic, the length of its records (4 bytes), their Adler-32 checksum (8 bytes, or
 * 0 for none), and the records. The end marker follows the last batch of a file. */
#define KAHA_BATCH_MAGIC "\0\0\0\x1c\x02WRITE BATCH"
#define KAHA_END_MARKER "-qMa4"
enum {
    KAHA_MAGIC_BYTES = 16,
    KAHA_BATCH_HEADER_BYTES = 28,
    KAHA_MARKER_BYTES = 5,
    KAHA_MAX_BATCH_BYTES = 512 * 1024 * 1024,
};

/* An intact batch: the sizes of its records add up, and its checksum, if it has one, matches. */
typedef struct {
    Number offset;    /* of the batch's header in the file */
    ByteSpan whole;   /* the header and the records; valid until the callback returns */
    ByteSpan records; /* for kaha_next_record() */
    bool checksummed;
} KahaBatch;

/* The file offset of the first record in `rest`, which is a tail of the batch's `records`. */
static inline Number kaha_record_offset(const KahaBatch *batch, ByteSpan rest)
{
    return batch->offset + (rest.data - batch->whole.data);
}

/* The callbacks are called in the order of the file. */
typedef struct {
    /* Returning false stops the read with `error`. */
    bool (*batch)(void *context, const KahaBatch *batch, Error *error);
    /* May be NULL. FLAW_TAIL is any half-written last batch. Only the caller knows whether this is
     * the current file; in any other, the flaw is a FLAW_CUT. */
    void (*flaw)(void *context, FlawKind kind, Number offset, Number length);
    void *context;
    const KahaFile *next; /* the file to prefetch after this one, or NULL */
    /* Read to the end even where the rest of the file looks like a hole. A second writer that has
     * just preallocated the file may put a batch at its far end, where no broker would read it. */
    bool read_holes;
} JournalVisitor;

/* Needs a few MB of memory, or the size of the largest batch whose records add up. A broker may be
 * appending to the file. If the file has been deleted, the error is ERROR_NOT_FOUND.
 * `*has_end_marker` says whether an end marker follows the last batch; old brokers wrote none. */
bool kaha_read_journal(KahaSource *source, const KahaFile *file, JournalVisitor visitor,
                       bool *has_end_marker, Error *error);

#endif
