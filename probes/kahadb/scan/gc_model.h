/* Simulates the broker's clean-up of journal files, until it has nothing more to delete. gc_model.c
 * explains the rules, with a worked example. */
#ifndef AMQTOP_KAHADB_SCAN_GC_MODEL_H
#define AMQTOP_KAHADB_SCAN_GC_MODEL_H

#include "probes/kahadb/scan/file_usage.h"

/* What is purged or unsubscribed before the clean-up runs. */
typedef struct {
    size_t row;       /* NO_INDEX for nothing */
    const bool *left; /* for each file: whether the row still has messages there; NULL for none */
} GcInput;

typedef struct {
    bool *deleted; /* for each file */
    bool *moved;   /* for each owner: its subscription record was removed, or copied forward */
    size_t audit_file, ack_map_file;
} GcResult;

/* The caller passes the result to gc_result_free(). */
GcResult gc_simulate(const FileUsage *usage, GcInput input);
void gc_result_free(GcResult *result);

/* Whether `after` has deleted a file that `before` has not. */
bool gc_result_frees_file(const GcResult *before, const GcResult *after, size_t file);

#endif
