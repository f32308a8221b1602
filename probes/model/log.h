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
    LOG_STARTED,
    LOG_STOPPING,
    LOG_STOPPED,
    LOG_FAILED,
} LogPhase;

/* The reader's own notes. Both are shared values. */
typedef struct LogStory LogStory;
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

    /* Kept by this value, and NULL if nothing could be read. The kernel's events are here even if
     * `reading` has an error. */
    const HostEvents *events;
    const LogStory *story;
    const SystemLog *system;
} LogTail;

#endif
