/* What /proc shows of a broker's progress through its journals, while the broker opens its
 * store. */
#ifndef AMQTOP_MODEL_ACTIVITY_H
#define AMQTOP_MODEL_ACTIVITY_H

#include "probes/base/arena.h"
#include "probes/base/number.h"
#include "probes/model/reading.h"

/* A position in a journal: the N of db-N.log, and a byte offset in that file. */
typedef struct {
    Number file, offset;
} Location;

static inline bool location_precedes(Location a, Location b)
{
    return a.file != b.file ? a.file < b.file : a.offset < b.offset;
}

/* A directory in which the broker has journal files or an index open. */
typedef struct {
    const char *directory;
    Number journals;          /* how many different files are open: 0, 1, or more */
    Location lowest, highest; /* of the broker's file positions in them */
    Number index_fd;          /* UNKNOWN while the index is not open */
} OpenStore;

/* Counters that stop when a process stops working. */
typedef struct {
    Millis uptime; /* the host's uptime when the counters were read */
    Millis cpu;
    Number bytes_read;
    Number positions; /* the sum of the process's positions in the store's files */
} ProcessCounters;

/* One reading of /proc. A shared value. */
typedef struct {
    ProcessCounters counters;
    ARRAY(OpenStore) stores;
} ActivitySample;

typedef struct {
    ARRAY(const ActivitySample *) samples; /* oldest first; none if access is denied */
    ProcessCounters idle_since; /* the process has been almost idle since it had these counters */
} Activity;

typedef struct {
    Number id;
    Number bytes;  /* in use; a journal file is created at full length, with a hole at the end */
    Number before; /* bytes in use in the store's files with lower ids */
} JournalFile;

typedef struct {
    const char *directory;
    ARRAY(JournalFile) files; /* sorted by id; at least one */
    Number bytes;
    bool has_index;
} Journal;

/* The journal of each store that the broker has to open. A shared value. */
typedef struct {
    Reading reading;
    ARRAY(Journal) stores; /* sorted by directory */
} Journals;

#endif
