/* Walks a journal file from end to end, and finds its way back to the batches after damage. */
#ifndef AMQTOP_KAHADB_FORMAT_JOURNAL_READER_H
#define AMQTOP_KAHADB_FORMAT_JOURNAL_READER_H

#include "probes/kahadb/format/record.h"
#include "probes/kahadb/source/source.h"
#include "probes/model/scan.h"

/* A batch is this magic, the length of its records (4 bytes), their Adler-32 (8), and they. */
#define KAHA_BATCH_MAGIC "\0\0\0\x1c\x02WRITE BATCH"
#define KAHA_END_MARKER "-qMa4"
enum {
    KAHA_MAGIC_BYTES = 16,
    KAHA_BATCH_HEADER_BYTES = 28,
    KAHA_MARKER_BYTES = 5,
    KAHA_MAX_BATCH_BYTES = 512 * 1024 * 1024,
};

/* An intact batch: the sizes of its records add up, and its checksum, if it has one, is right. */
typedef struct {
    Number offset;    /* of its head; the first record is KAHA_BATCH_HEADER_BYTES further on */
    ByteSpan whole;   /* head and records; it lasts until the call returns */
    ByteSpan records; /* for kaha_next_record() */
    bool checksummed;
} KahaBatch;

/* The file offset of the first record in `rest`, which is a tail of the batch's `records`. */
static inline Number kaha_record_offset(const KahaBatch *batch, ByteSpan rest)
{
    return batch->offset + (rest.data - batch->whole.data);
}

/* Both are called in the order of the file. */
typedef struct {
    bool (*batch)(void *context, const KahaBatch *batch, Error *error); /* false ends the walk */
    /* FLAW_TAIL is any half-written last batch: outside the current file, that is a cut. */
    void (*flaw)(void *context, FlawKind kind, Number offset, Number length);
    void *context;
    const KahaFile *next; /* the file that will be walked after this one, or NULL */
    /* Read on where the rest of a file seems a hole. A second writer that has just preallocated a
     * file may put a batch at its far end, which no broker would read. */
    bool read_holes;
} JournalVisitor;

/* Memory is a few MB, or the largest batch whose records add up. A broker may be appending. If the
 * file has vanished, the error is ERROR_NOT_FOUND. `*marked` tells if an end marker follows the
 * last batch, which old brokers did not write. */
bool kaha_read_journal(KahaSource *source, const KahaFile *file, JournalVisitor visitor,
                       bool *has_end_marker, Error *error);

#endif
