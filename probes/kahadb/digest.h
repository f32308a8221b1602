/* All that a replay needs of one journal file, without the messages themselves. */
#ifndef AMQTOP_KAHADB_DIGEST_H
#define AMQTOP_KAHADB_DIGEST_H

#include "probes/kahadb/ack_map.h"
#include "probes/kahadb/walk.h"

/* The cache holds these structures as they are: a change to any of them needs a new version. */
enum { DIGEST_VERSION = 2 };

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
    uint8_t marks;
} Deed;

enum { DEED_XA = 1, DEED_SUBSCRIBES = 2, DEED_RETROACTIVE = 4, DEED_OLD_LAYOUT = 8 };

typedef struct {
    uint32_t kind; /* a FlawKind */
    uint32_t offset, length;
} DigestFlaw;

/* Offsets are 0 for none. */
typedef struct {
    uint32_t used_bytes;
    uint32_t marked; /* it has an end marker */
    uint32_t last_add, last_audit, last_ack_map;
    uint32_t ack_map_read;    /* that one could be understood */
    uint32_t compacted_from;  /* a file's id, or 0 */
    uint32_t compacted_deeds; /* the first so many are copies from that file */
    uint32_t names, adds, retroactive_subscriptions; /* how many it has */
    uint32_t updates;                                /* which count among the adds too */
    uint32_t batches, unchecked_batches;
} DigestFacts;

typedef enum {
    DIGEST_DEEDS,
    DIGEST_NAMES, /* each ends with a NUL */
    DIGEST_FLAWS,
    DIGEST_ACK_MAP, /* the AckLinks of the last */
    DIGEST_PARTS,
} DigestPart;

typedef struct {
    DigestFacts facts;
    Buf parts[DIGEST_PARTS];
} Digest;

#define DIGEST_ITEMS(digest, part, Type) ((const Type *)(const void *)(digest)->parts[part].data)
#define DIGEST_COUNT(digest, part, Type) ((digest)->parts[part].length / sizeof(Type))

/* Whatever the outcome, the caller passes `digest`, which starts zeroed, to digest_free(). */
bool digest_read(KahaSource *source, const KahaFile *file, const KahaFile *next, Digest *digest,
                 Error *error);
void digest_free(Digest *digest); /* leaves it zeroed */

/* Whether its parts fit together, as a replay assumes: for one that digest_read() did not make. */
bool digest_is_sound(const Digest *digest);

/* By number; the caller frees the array, whose names are borrowed. */
const char **digest_names(const Digest *digest);

const char *kaha_scheme(KahaDestinationType type); /* "queue://" */

#endif
