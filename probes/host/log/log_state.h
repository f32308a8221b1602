/* All that has been read of one log, and where to read on. A shared value. */
#ifndef AMQTOP_HOST_LOG_LOG_STATE_H
#define AMQTOP_HOST_LOG_LOG_STATE_H

#include "probes/host/log/log_records.h"

enum { LOG_STEP_LIMIT = 2000, LOG_ERROR_LIMIT = 100 /* of each kind */ };

struct LogState {
    Events events;          /* in the log's order */
    WallTime covered_since; /* nothing has been missed since; or UNKNOWN */
    LogPhase phase;         /* as far as it has been read */
    bool dateless;
    bool has_rotated;      /* its beginning may be gone */
    bool level_above_info; /* by the broker's log4j settings, when the log was first read */
    LogTraits traits;
    Millis zone;
    ZoneChanges declared;

    /* The last record may yet grow, and so is read again. */
    const char *place, *mark;
    WallTime mark_at;
    size_t open_events; /* the last ones, which came from it */
};

/* Brings a new LogTail, its story included, up to date with the output of log.sh. Gives
 * ERROR_NOT_FOUND if the log does not exist, and ERROR_FORBIDDEN if it may not be read. */
ErrorKind log_state_update(LogTail *log, char *text);

#endif
