/* The summary of one journal file: all that a replay needs from its records, without the message
 * bodies. A record takes 48 bytes, and refers to names by their number within the file. */
#ifndef AMQTOP_KAHADB_SCAN_FILE_SUMMARY_H
#define AMQTOP_KAHADB_SCAN_FILE_SUMMARY_H

#include <assert.h>

#include "probes/kahadb/format/ack_map.h"
#include "probes/kahadb/format/journal_reader.h"

/* The cache stores these structs byte for byte, so a change of layout needs a new version. */
enum { SUMMARY_VERSION = 2 };

/* A hash of 128 bits that stands for a message id, or for any other text. */
typedef struct {
    uint64_t low, high;
} Fingerprint;

Fingerprint fingerprint_of(ByteSpan bytes);
Fingerprint fingerprint_of_text(const char *text);
bool fingerprints_equal(Fingerprint a, Fingerprint b);
int fingerprint_compare(const void *a, const void *b); /* also of structs that start with one */

/* One record. `destination`, `subscription` and `transaction` are numbers of names, which start at
 * 1; 0 means none. */
typedef struct {
    Fingerprint id;
    WallTime sent_at; /* or UNKNOWN */
    uint32_t offset, size;
    uint32_t destination;  /* queue://orders; for a broker start, its date */
    uint32_t subscription; /* the destination's name, a newline, and CLIENT:NAME */
    uint32_t transaction;
    uint16_t id_length;
    uint8_t command; /* a KahaCommand; a KAHA_TRACE is always a broker start */
    uint8_t flags;
} RecordSummary;

static_assert(sizeof(RecordSummary) == 48, "the cache stores this layout");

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

/* The figures of a whole file. An offset is 0 if the file has no such record. */
typedef struct {
    uint32_t used_bytes;
    uint32_t has_end_marker;
    uint32_t last_add, last_audit, last_ack_map;
    uint32_t ack_map_is_valid;  /* the last ack map could be parsed */
    uint32_t compacted_from;    /* the file from which ack compaction copied, or 0 */
    uint32_t compacted_records; /* how many records at the start are such copies */
    uint32_t names, adds, retroactive_subscriptions; /* counts */
    uint32_t updates;                                /* these are counted in `adds` too */
    uint32_t batches, unchecked_batches;
} FileFacts;

typedef enum {
    SUMMARY_RECORDS,
    SUMMARY_NAMES, /* each ends with a NUL */
    SUMMARY_FLAWS,
    SUMMARY_ACK_MAP, /* the AckLinks of the file's last ack map */
    SUMMARY_PARTS,
} SummaryPart;

typedef struct {
    FileFacts facts;
    Buf parts[SUMMARY_PARTS];
} FileSummary;

#define SUMMARY_ITEMS(summary, part, Type) ((const Type *)(const void *)(summary)->parts[part].data)
#define SUMMARY_COUNT(summary, part, Type) ((summary)->parts[part].length / sizeof(Type))

/* `summary` must be zeroed, and the caller passes it to file_summary_free() even on failure. `next`
 * is the file to prefetch, or NULL. */
bool file_summary_read(KahaSource *source, const KahaFile *file, const KahaFile *next,
                       FileSummary *summary, Error *error);
void file_summary_free(FileSummary *summary); /* leaves it zeroed */

/* Whether a summary that was loaded from the cache is as consistent as a replay assumes. */
bool file_summary_is_valid(const FileSummary *summary);

/* Returns the names by their numbers. The caller frees the array; the names are borrowed. */
const char **file_summary_names(const FileSummary *summary);

#endif
