/* The last steps of a broker's life, as its log tells them. A shared value. */
#ifndef AMQTOP_MODEL_LOG_H
#define AMQTOP_MODEL_LOG_H

#include "probes/model/installation.h"

typedef enum {
    LOG_SILENT, /* no line about the broker's life was found */
    LOG_BOOTING,
    LOG_WAITING,
    LOG_DATABASE_FAILING, /* it waits, and cannot reach the database that holds the lock */
    LOG_OPENING,          /* past the lock */
    LOG_STARTING,
    LOG_AWAITING_STORE, /* it has closed its ports, and opens them when its store answers again */
    LOG_STARTED,
    LOG_STOPPING,
    LOG_STOPPED,
    LOG_FAILED,
} LogPhase;

/* Whether the absence of a line proves anything. Lines that were recognised count in every case. */
typedef enum {
    LOG_COMPLETE, /* since `events->covered_since`, which is UNKNOWN in all the other cases */
    LOG_EMPTY,
    LOG_NOT_UNDERSTOOD, /* it has lines, and the broker's messages cannot be made out in them */
    LOG_WARNINGS_ONLY,  /* its level is above INFO, at which a broker logs its start and its wait */
    LOG_CUT_SHORT,      /* its newest lines were not reached in time; `phase` is LOG_SILENT */
} LogCoverage;

/* The reader's own notes. Both are shared values. */
typedef struct LogState LogState;
typedef struct SystemLog SystemLog;

typedef struct {
    Reading reading;
    const char *path;
    const char *version; /* of the file: its inode, size and mtime */
    LogPhase phase;
    const char *message;  /* of the line that gave the phase */
    WallTime at;          /* of that line by the host's clock; at the latest, the file's mtime */
    Millis since;         /* when that line was first read */
    WallTime waited_at;   /* of the last line that said it waits; or UNKNOWN */
    const char *lock_dir; /* where it last said that it waits, or NULL */
    Ports ports;          /* where it last said that it listens */

    /* Of the last line since its boot that said that an attempt at a database's lock failed; or
     * 0. The default locker says so alike after a timeout and when the database is unreachable. */
    WallTime lock_retried_at;
    /* The exception of its last attempt at the lock, unless that says only that another broker has
     * it; or NULL. The file locker and the default database locker log it only at DEBUG. */
    const char *lock_error;

    /* The last line since its boot that told of a failed write to its store or its database, and
     * the time of that line; or NULL and 0. */
    const char *store_failure;
    WallTime store_failed_at;

    LogCoverage coverage;
    const char *problem, *fix; /* clauses for the user, unless it is LOG_COMPLETE; else NULL */

    /* Kept by this value, and NULL if nothing could be read. The kernel's events are here even if
     * `reading` has an error. */
    const HostEvents *events;
    const LogState *state;
    const SystemLog *system;
} LogTail;

#endif
