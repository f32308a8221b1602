/* A store's journal files, each read once or found in the cache, as they were at one moment. */
#ifndef AMQTOP_KAHADB_SHELF_H
#define AMQTOP_KAHADB_SHELF_H

#include "probes/base/arena.h"
#include "probes/base/sort.h"
#include "probes/kahadb/cache.h"
#include "probes/kahadb/spot.h"

typedef struct {
    KahaFile file; /* first, to find by id */
    DigestFacts facts;
    ARRAY(DigestFlaw) flaws;
    ARRAY(StoreOpening) openings;
    Digest digest;       /* held here only if the cache does not */
    bool cached, spared; /* it is in the cache; it was before this scan */
} Volume;

typedef ARRAY(Volume) Volumes;

typedef struct {
    Arena *arena;
    KahaSource *source;
    const char *directory;
    DigestCache cache;
    KahaFiles listed;   /* last */
    ARRAY(Number) seen; /* the ids in any listing, sorted: none of these is missing */
    Volumes volumes;    /* by id */
} Shelf;

/* Lists the files. Whatever the outcome, the caller passes `shelf` to shelf_close(). */
bool shelf_open(Shelf *shelf, KahaSource *source, const char *pair, const char *directory,
                Error *error);
void shelf_close(Shelf *shelf);

bool shelf_read(Shelf *shelf, Error *error);

/* Lists the files again, and tells whether they are still as they were read. */
bool shelf_check(Shelf *shelf, bool *unchanged, Error *error);

/* The volume's digest, or NULL. It may be put in `spare`, which the caller frees. */
const Digest *shelf_digest(const Shelf *shelf, const Volume *volume, Digest *spare, Error *error);

const Volume *shelf_volume(const Shelf *shelf, Number id); /* or NULL */
bool shelf_saw(const Shelf *shelf, Number id);

/* The position of the file that the broker writes to, or wrote to last. */
size_t shelf_head(const Shelf *shelf);

/* The last volume with an ack map, or NULL. */
const Volume *shelf_ack_map(const Shelf *shelf);

#endif
