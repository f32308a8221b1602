/* What shows a broker's way through its store, while it opens it. */
#ifndef AMQTOP_MODEL_ACTIVITY_H
#define AMQTOP_MODEL_ACTIVITY_H

#include "probes/base/arena.h"
#include "probes/base/number.h"
#include "probes/model/reading.h"

/* A place in a journal: db-FILE.log, and a byte in it. */
typedef struct {
    Number file, offset;
} Location;

static inline bool location_precedes(Location a, Location b)
{
    return a.file != b.file ? a.file < b.file : a.offset < b.offset;
}

/* A folder in which the broker has journal files or an index open. */
typedef struct {
    const char *directory;
    Number journals;          /* 0, 1, or more if several different ones are open */
    Location lowest, highest; /* of the places that it has reached in them */
    Number index_fd;          /* UNKNOWN while the index is not open */
} OpenStore;

/* Figures that stand still when a process does. */
typedef struct {
    Millis uptime; /* the host's, at which they were read */
    Millis cpu;
    Number bytes_read;
    Number positions; /* a sum of where it is in each of the store's files */
} ProcessCounters;

/* One look at /proc. A shared value. */
typedef struct {
    ProcessCounters counters;
    ARRAY(OpenStore) stores;
} ActivitySample;

typedef struct {
    ARRAY(const ActivitySample *) samples; /* oldest first; none if this user may not look */
    ProcessCounters idle_since;            /* it has done next to nothing since it showed this */
} Activity;

typedef struct {
    Number id;
    Number bytes;  /* in use: a journal file is made at its full length, with a hole at the end */
    Number before; /* in use in the store's files with lower ids */
} JournalFile;

typedef struct {
    const char *directory;
    ARRAY(JournalFile) files; /* by id; at least one */
    Number bytes;
    bool has_index;
} Journal;

/* The journal of each store that has to be opened. A shared value. */
typedef struct {
    Reading reading;
    ARRAY(Journal) stores; /* sorted by folder */
} Journals;

#endif
