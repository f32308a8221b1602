/* Everything that has been read of one log, and where to resume. A shared value. */
#ifndef AMQTOP_HOST_LOG_LOG_STATE_H
#define AMQTOP_HOST_LOG_LOG_STATE_H

#include "probes/host/log/log_records.h"

enum { LOG_LIFECYCLE_LIMIT = 2000, LOG_ERROR_LIMIT = 100 /* of each kind */ };

struct LogState {
    Events events;          /* in the log's order */
    WallTime covered_since; /* nothing has been missed since; or UNKNOWN */
    LogPhase phase;         /* as far as it has been read */
    bool dateless;
    bool has_rotated;      /* the log's beginning may be gone */
    bool level_above_info; /* by the broker's log4j settings, when the log was first read */
    LogTraits traits;
    Millis zone;
    ZoneChanges declared;

    /* Where to resume: the offset or journald time of the last record, and the start of its line.
     * That record may still grow, so it is read again. */
    const char *position, *anchor;
    WallTime anchor_at;
    size_t open_events; /* how many of the last events came from that record */
};

/* Updates a new LogTail and its state from the output of log.sh. Gives ERROR_NOT_FOUND if the log
 * does not exist, and ERROR_FORBIDDEN if this user may not read it. */
ErrorKind log_state_update(LogTail *log, char *text);

#endif
