/* The broker's clean-up, run until it has nothing more to delete. Ack compaction is left out. */
#ifndef AMQTOP_KAHADB_CLEANUP_H
#define AMQTOP_KAHADB_CLEANUP_H

#include "probes/kahadb/estate.h"

/* What is taken away first. */
typedef struct {
    size_t tenant;    /* NOWHERE for nothing */
    const bool *left; /* for each file, whether it still has some there; NULL: all of it goes */
} Supposition;

typedef struct {
    bool *deleted; /* for each file */
    bool *moved;   /* for each claimant: its record is removed, or written anew */
    size_t audit_file, ack_map_file;
} Aftermath;

/* The caller passes the result to aftermath_free(). */
Aftermath cleanup_settle(const Estate *estate, Supposition supposed);
void aftermath_free(Aftermath *aftermath);

/* Whether `after` has deleted a file that `before` has not. */
bool aftermath_frees(const Aftermath *before, const Aftermath *after, size_t file);

#endif
