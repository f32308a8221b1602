/* The broker's clean-up, run until it has nothing more to delete. Ack compaction is left out. */
#ifndef AMQTOP_KAHADB_SCAN_GC_MODEL_H
#define AMQTOP_KAHADB_SCAN_GC_MODEL_H

#include "probes/kahadb/scan/file_usage.h"

/* What is taken away first. */
typedef struct {
    size_t target;    /* NOWHERE for nothing */
    const bool *left; /* for each file, whether it still has some there; NULL: all of it goes */
} GcInput;

typedef struct {
    bool *deleted; /* for each file */
    bool *moved;   /* for each claimant: its record is removed, or written anew */
    size_t audit_file, ack_map_file;
} GcResult;

/* The caller passes the result to gc_result_free(). */
GcResult gc_simulate(const FileUsage *usage, GcInput input);
void gc_result_free(GcResult *result);

/* Whether `after` has deleted a file that `before` has not. */
bool gc_result_frees_file(const GcResult *before, const GcResult *after, size_t file);

#endif
