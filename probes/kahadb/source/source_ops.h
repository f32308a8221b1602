/* The operations that a KahaSource needs from the machine that has the files. */
#ifndef AMQTOP_KAHADB_SOURCE_SOURCE_OPS_H
#define AMQTOP_KAHADB_SOURCE_SOURCE_OPS_H

#include <sys/stat.h>

#include "probes/base/arena.h"
#include "probes/base/buf.h"
#include "probes/base/error.h"
#include "probes/base/number.h"

typedef struct {
    const char *name;
    const char *inode;
    Number bytes, allocated_bytes;
    struct timespec written, changed; /* the mtime and the ctime */
} DirectoryEntry;

typedef struct {
    ARRAY(DirectoryEntry) journals; /* regular files named db-*.log */
    Strings others;                 /* which of db.data and scheduleDB.data exist */
    Strings directories;            /* the subdirectories that are not hidden */
    time_t now;                     /* by that machine's clock, just before the files were listed */
    bool on_network;                /* the files are read past that machine's page cache */
} DirectoryContents;

typedef struct {
    const char *path;
    Number offset;
    size_t length;
} FileRange;

typedef struct {
    size_t chunk; /* the most bytes that are worth reading at once */
    bool (*list)(void *self, Arena *arena, const char *directory, DirectoryContents *contents,
                 Error *error);
    bool (*read)(void *self, FileRange range, Buf *bytes, Error *error);
    void (*prefetch)(void *self, FileRange range); /* starts the next read; may be NULL */
    void (*disconnect)(void *self);                /* may be NULL */
    void (*free)(void *self);
} SourceOps;

#endif
