/* All that a replay needs of one journal file, without the messages themselves. */
#ifndef AMQTOP_KAHADB_SCAN_FILE_SUMMARY_H
#define AMQTOP_KAHADB_SCAN_FILE_SUMMARY_H

#include "probes/kahadb/format/ack_map.h"
#include "probes/kahadb/format/journal_reader.h"

/* The cache holds these structures as they are: a change to any of them needs a new version. */
enum { SUMMARY_VERSION = 2 };

/* 128 bits that stand for a message's id, or for any other text. */
typedef struct {
    uint64_t low, high;
} Fingerprint;

Fingerprint fingerprint_of(ByteSpan bytes);
Fingerprint fingerprint_of_text(const char *text);
bool fingerprints_equal(Fingerprint a, Fingerprint b);

/* One record. Names are numbered from 1, and 0 is none. */
typedef struct {
    Fingerprint id;
    WallTime sent_at; /* or UNKNOWN */
    uint32_t offset, size;
    uint32_t destination;  /* queue://orders; for an opening, its date */
    uint32_t subscription; /* the destination's name, one more byte, and CLIENT:NAME */
    uint32_t transaction;
    uint16_t id_length;
    uint8_t command; /* a KahaCommand; the only traces are openings */
    uint8_t flags;
} RecordSummary;

enum {
    RECORD_IS_XA = 1,
    RECORD_SUBSCRIBES = 2,
    RECORD_IS_RETROACTIVE = 4,
    RECORD_HAS_OLD_LAYOUT = 8
};

typedef struct {
    uint32_t kind; /* a FlawKind */
    uint32_t offset, length;
} FlawSummary;

/* Offsets are 0 for none. */
typedef struct {
    uint32_t used_bytes;
    uint32_t has_end_marker; /* it has an end marker */
    uint32_t last_add, last_audit, last_ack_map;
    uint32_t ack_map_is_valid;  /* that one could be understood */
    uint32_t compacted_from;    /* a file's id, or 0 */
    uint32_t compacted_records; /* the first so many are copies from that file */
    uint32_t names, adds, retroactive_subscriptions; /* how many it has */
    uint32_t updates;                                /* which count among the adds too */
    uint32_t batches, unchecked_batches;
} FileFacts;

typedef enum {
    SUMMARY_RECORDS,
    SUMMARY_NAMES, /* each ends with a NUL */
    SUMMARY_FLAWS,
    SUMMARY_ACK_MAP, /* the AckLinks of the last */
    SUMMARY_PARTS,
} SummaryPart;

typedef struct {
    FileFacts facts;
    Buf parts[SUMMARY_PARTS];
} FileSummary;

#define SUMMARY_ITEMS(summary, part, Type) ((const Type *)(const void *)(summary)->parts[part].data)
#define SUMMARY_COUNT(summary, part, Type) ((summary)->parts[part].length / sizeof(Type))

/* Whatever the outcome, the caller passes `summary`, which starts zeroed, to file_summary_free().
 */
bool file_summary_read(KahaSource *source, const KahaFile *file, const KahaFile *next,
                       FileSummary *summary, Error *error);
void file_summary_free(FileSummary *summary); /* leaves it zeroed */

/* Whether its parts fit together, as a replay assumes: for one that file_summary_read() did not
 * make. */
bool file_summary_is_valid(const FileSummary *summary);

/* By number; the caller frees the array, whose names are borrowed. */
const char **file_summary_names(const FileSummary *summary);

#endif
