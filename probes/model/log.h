/* The latest phase of a broker's life cycle, according to its log. A LogTail is a shared value. */
#ifndef AMQTOP_MODEL_LOG_H
#define AMQTOP_MODEL_LOG_H

#include "probes/model/installation.h"

typedef enum {
    LOG_SILENT, /* no line about the life cycle was found */
    LOG_BOOTING,
    LOG_WAITING,
    LOG_DATABASE_FAILING, /* the broker waits, and cannot reach the database with the lock */
    LOG_OPENING,          /* the broker has the lock */
    LOG_STARTING,
    LOG_AWAITING_STORE, /* the broker has closed its ports until its store responds again */
    LOG_STARTED,
    LOG_STOPPING,
    LOG_STOPPED,
    LOG_FAILED,
} LogPhase;

/* Whether the absence of a line proves anything. A line that was recognised always counts. */
typedef enum {
    LOG_COMPLETE, /* since `events->covered_since`, which is UNKNOWN in all other cases */
    LOG_EMPTY,
    LOG_NOT_UNDERSTOOD, /* the log has lines, but no broker messages can be parsed from them */
    LOG_WARNINGS_ONLY,  /* the level is above INFO, at which a broker logs its start and its wait */
    LOG_CUT_SHORT,      /* the newest lines were not reached in time; `phase` is LOG_SILENT */
} LogCoverage;

/* The log reader's private state. Both are shared values. */
typedef struct LogState LogState;
typedef struct SystemLog SystemLog;

typedef struct {
    Reading reading;
    const char *path;
    const char *version; /* of the file: its inode, size and mtime */
    LogPhase phase;
    const char *message;  /* of the line that determined the phase */
    WallTime at;          /* that line's time by the host's clock; no later than the file's mtime */
    Millis since;         /* when that line was first read */
    WallTime waited_at;   /* when the broker last logged that it waits; or UNKNOWN */
    const char *lock_dir; /* the directory in that line, or NULL */
    Ports ports;          /* the ports on which the broker last said that it listens */

    /* When the broker last logged a failed attempt to get a database lock, since its boot; or 0.
     * The default locker logs the same line after a timeout and when the database is
     * unreachable. */
    WallTime lock_retried_at;
    /* The exception of the last attempt to get the lock; NULL if there is none, or if it only says
     * that another broker has the lock. The file locker and the default database locker log it only
     * at DEBUG. */
    const char *lock_error;

    /* The last line since the broker's boot about a failed write to its store or its database, and
     * the time of that line; or NULL and 0. */
    const char *store_failure;
    WallTime store_failed_at;

    LogCoverage coverage;
    const char *problem, *fix; /* clauses for the user; NULL if the coverage is LOG_COMPLETE */

    /* The LogTail retains these. They are NULL if nothing could be read. The kernel's events are
     * here even if `reading` has an error. */
    const HostEvents *events;
    const LogState *state;
    const SystemLog *system;
} LogTail;

#endif
