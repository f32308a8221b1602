/* All that has been read of one log, and where to read on. A shared value. */
#ifndef AMQTOP_HOST_LOG_STORY_H
#define AMQTOP_HOST_LOG_STORY_H

#include "probes/host/log_clock.h"
#include "probes/model/log.h"

enum { LOG_STEP_LIMIT = 2000, LOG_TROUBLE_LIMIT = 100 /* of each kind */ };

struct LogStory {
    Events events;         /* in the log's order */
    WallTime reaches_back; /* nothing has been missed since; or UNKNOWN */
    bool dateless;
    Millis zone;
    ZoneChanges declared;

    /* The last record may yet grow, and so is read again. */
    const char *place, *mark;
    WallTime mark_at;
    bool mark_matters;  /* the script prints it */
    size_t open_events; /* the last ones, which came from it */
};

/* Brings a new LogTail, its story included, up to date with the output of log.sh. */
void log_story_continue(LogTail *log, char *text);

#endif
